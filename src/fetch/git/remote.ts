import { save } from '../net/body.ts';
import { problem } from '../problem.ts';
import type { RefResolver, Remote, RemoteContext, StoreWriter, StoredRevision } from '../shared/remote.ts';
import type { RequestKind } from '../source.ts';
import { treeOfCommit } from '../store/objects.ts';
import { describeCommit } from './commit.ts';
import { ERROR_BAND, isPackPacket, linesOf, remoteError } from './packets.ts';
import { type GitConnection, type GitTransport, encodeFetch, encodeLsRefs, parseRefs } from './protocol.ts';
import { type GitRef, type GitTarget, type Listing, isBroad, prefixesFor, resolveRef, targetOf } from './refs.ts';

/**
 * One git repository. isomorphic-git's own transport is not used: it holds each pack in memory several times over, and
 * a slow host would keep the worker that runs it alive.
 */
export class GitRemote implements Remote<GitRef, GitTarget> {
  private broad = false;

  constructor(
    private readonly transport: GitTransport,
    private readonly context: RemoteContext,
  ) {}

  /** While a ref is missing, all branches and tags are listed, so that the error can suggest similar names. */
  async poll(refs: readonly GitRef[]): Promise<RefResolver<GitRef, GitTarget>> {
    const first = await this.list(prefixesFor(refs, this.broad));
    this.broad = refs.some((ref) => typeof ref === 'string' && !targetOf(first, ref));
    const listing = this.broad && !isBroad(first) ? await this.list(prefixesFor(refs, true)) : first;
    return (ref) => resolveRef(listing, ref, this.transport.access.url.href);
  }

  async download({ id, revision: commit }: GitTarget, writer: StoreWriter): Promise<StoredRevision> {
    const pack = writer.newFile();
    const request = { want: id, haves: writer.haves, fileBytes: this.context.limits.fileBytes };
    await this.connect('download', (host) =>
      host.send(encodeFetch(host.protocol, request), (packets) => save(this.packData(packets), pack)),
    );
    await writer.unpackPack(pack);
    const object = await writer.read(commit);
    const { href } = this.transport.access.url;
    if (!object) throw problem('InvalidDownload', `${href} did not send commit ${commit}`, 'Check that it was pushed.');
    const tree = treeOfCommit(object);
    if (tree !== undefined) return { tree, commit, commitInfo: describeCommit(object) };
    throw problem('RefNotFound', `${commit} is a ${object.type}, not a commit`, 'Name a commit.', 'ref');
  }

  private async list(prefixes: readonly string[]): Promise<Listing> {
    const lines = await this.connect('poll', async (host) =>
      host.protocol.version === 0 ? host.advertisement : host.send(encodeLsRefs(prefixes), linesOf),
    );
    return { prefixes, refs: parseRefs(lines, prefixes) };
  }

  private connect<T>(kind: RequestKind, work: (host: GitConnection) => Promise<T>): Promise<T> {
    return this.context.throttle.run(kind, () => this.transport.connect(kind, work));
  }

  private async *packData(packets: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const content of packets) {
      if (content[0] === ERROR_BAND) throw remoteError(content.toString('utf8', 1), this.transport.access);
      if (isPackPacket(content)) yield content.subarray(1);
    }
  }
}
