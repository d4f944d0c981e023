import { save } from '../net/body.ts';
import { problem } from '../problem.ts';
import type { Answers, Intake, Remote, RemoteContext, Stored } from '../shared/remote.ts';
import { treeOfCommit } from '../store/objects.ts';
import { describeCommit } from './commit.ts';
import { ERROR_BAND, isPackPacket, refusal } from './packets.ts';
import { type Wire, parseRefs } from './protocol.ts';
import { type GitTarget, type GitWish, type Listing, answerTo, isBroad, prefixesFor, targetOf } from './refs.ts';

/**
 * One git repository. isomorphic-git's own transport is not used: it holds each pack in memory several times over, and
 * a slow host would keep the worker that runs it alive.
 */
export class GitRemote implements Remote<GitWish, GitTarget> {
  private broad = false;

  constructor(
    private readonly wire: Wire,
    private readonly context: RemoteContext,
  ) {}

  /** While a ref is missing, every branch and tag is listed, to name the nearest. */
  async poll(wishes: readonly GitWish[]): Promise<Answers<GitWish, GitTarget>> {
    const first = await this.list(prefixesFor(wishes, this.broad));
    this.broad = wishes.some((wish) => typeof wish === 'string' && !targetOf(first, wish));
    const listing = this.broad && !isBroad(first) ? await this.list(prefixesFor(wishes, true)) : first;
    return (wish) => answerTo(listing, wish, this.wire.access.url.href);
  }

  async download({ id, revision: commit }: GitTarget, intake: Intake): Promise<Stored> {
    const { pacer, limits } = this.context;
    const pack = intake.newFile();
    const wish = { want: id, haves: intake.haves, fileBytes: limits.fileBytes };
    await pacer.attempt('download', () => this.wire.requestPack(wish, (packets) => save(this.packIn(packets), pack)));
    await intake.unpackPack(pack);
    const object = await intake.read(commit);
    const { href } = this.wire.access.url;
    if (!object) throw problem('InvalidDownload', `${href} did not send commit ${commit}`, 'Check that it was pushed.');
    const tree = treeOfCommit(object);
    if (tree !== undefined) return { tree, commit, about: describeCommit(object) };
    throw problem('RefNotFound', `${commit} is a ${object.type}, not a commit`, 'Name a commit.', 'ref');
  }

  private async list(prefixes: readonly string[]): Promise<Listing> {
    const lines = await this.context.pacer.attempt('poll', () => this.wire.listRefs(prefixes));
    return { prefixes, refs: parseRefs(lines, prefixes) };
  }

  private async *packIn(packets: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const content of packets) {
      if (content[0] === ERROR_BAND) throw refusal(content.toString('utf8', 1), this.wire.access);
      if (isPackPacket(content)) yield content.subarray(1);
    }
  }
}
