import { posix } from 'node:path';
import type { Commit } from '../../api/status.ts';
import { attempt } from '../../host/attempt.ts';
import { type Access, accessForLink, accessTo, identityOf, parseHttpUrl, trimmedUrl } from '../net/access.ts';
import type { SourceSecret } from '../net/secret.ts';
import { save } from '../net/body.ts';
import { hasReason, problem } from '../problem.ts';
import type { RemotePool, SharedRemote } from '../shared/pool.ts';
import {
  resolverOf,
  type RefResolver,
  type Remote,
  type RemoteContext,
  type StoreWriter,
  type StoredRevision,
} from '../shared/remote.ts';
import type { RequestKind } from '../source.ts';
import { treeOfCommit, type GitObject } from '../store/objects.ts';
import { HttpTransport } from './http-transport.ts';
import { ERROR_BAND, Refusal, isPackPacket, linesOf, remoteError } from './packets.ts';
import {
  type GitConnection,
  type PackRequest,
  type Protocol,
  encodeFetch,
  encodeLsRefs,
  parseRefs,
} from './protocol.ts';
import {
  type GitRef,
  type GitTarget,
  type Listing,
  isBroad,
  prefixesFor,
  resolveRange,
  resolveRef,
  targetOf,
} from './refs.ts';
import { type SshAccess, addressOf, parseSshUrl, sshAccessTo } from './ssh/access.ts';

/** Enough for a commit's headers, including a signature, and the start of its message. */
const MAX_COMMIT_BYTES = 64 * 1024;
const MAX_FIELD_LENGTH = 1000;
/** How far behind a tip a commit is looked for. The first is enough for most, and far cheaper. */
const HISTORY_DEPTHS = [32, 1024];

export type GitAccess = Access | SshAccess;

/** One git repository, reached over HTTP or SSH. */
export class GitRemote implements Remote<GitRef, GitTarget> {
  private readonly http: HttpTransport;
  private broad = false;
  private refusesFilter = false;
  /** The protocol version of the last download. */
  private version: Protocol['version'] | undefined;
  /** The last commit that was not in its branch's history, and that branch's tip. */
  private lastMiss: string | undefined;

  constructor(
    private readonly access: GitAccess,
    private readonly context: RemoteContext,
  ) {
    this.http = new HttpTransport(access, context);
  }

  /** While a ref is missing, all branches and tags are listed, so that the error can suggest similar names. */
  async poll(refs: readonly GitRef[]): Promise<RefResolver<GitRef, GitTarget>> {
    const first = await this.list(prefixesFor(refs, this.broad));
    this.broad = refs.some((ref) => typeof ref === 'string' && !targetOf(first, ref));
    const listing = this.broad && !isBroad(first) ? await this.list(prefixesFor(refs, true)) : first;
    const { href } = this.access.url;
    const ranges = refs.filter((ref) => typeof ref !== 'string');
    const ofRange = await resolverOf(ranges, (range) => resolveRange(listing, range, href));
    return (ref) => (typeof ref === 'string' ? resolveRef(listing, ref, href) : ofRange(ref));
  }

  async download(target: GitTarget, writer: StoreWriter): Promise<StoredRevision> {
    const { id, revision: commit } = target;
    await this.store({ want: id, haves: writer.haves }, writer).catch(async (error: unknown) => {
      if (!hasReason(error, 'RefNotFound') || !(await this.findInHistory(target, writer))) throw error;
    });
    const object = await writer.read(commit);
    const { href } = this.access.url;
    if (!object) throw problem('InvalidDownload', `${href} did not send commit ${commit}`, 'Check that it was pushed.');
    const tree = treeOfCommit(object);
    if (tree !== undefined) return { tree, commit, commitInfo: describeCommit(object) };
    throw problem('RefNotFound', `${commit} is a ${object.type}, not a commit`, 'Name a commit.', 'ref');
  }

  /** With protocol version 0, git serves only the tips of its refs over SSH. An older commit comes with its branch. */
  private async findInHistory({ name, revision }: GitTarget, writer: StoreWriter): Promise<boolean> {
    if (name === undefined || this.version !== 0) return false;
    const want = (await this.list([name])).refs.get(name)?.id;
    if (want === undefined || this.lastMiss === `${revision} ${want}`) return false;
    for (const depth of HISTORY_DEPTHS) {
      await this.store({ want, haves: [], depth }, writer);
      if (await writer.read(revision)) return true;
    }
    this.lastMiss = `${revision} ${want}`;
    return false;
  }

  private async store(request: Omit<PackRequest, 'fileBytes'>, writer: StoreWriter): Promise<void> {
    const pack = writer.newFile();
    await this.context.throttle.run('download', () => this.fetchPack(request, pack));
    await writer.unpackPack(pack);
  }

  /** A host that offers `filter` may still refuse a limit on size, as Azure DevOps does. It is then asked for all files. */
  private async fetchPack(wanted: Omit<PackRequest, 'fileBytes'>, file: string): Promise<void> {
    let sentFilter = false;
    const fetch = (fileBytes: number | undefined): Promise<void> =>
      this.connect('download', (host) => {
        sentFilter = fileBytes !== undefined && host.protocol.capabilities.has('filter');
        this.version = host.protocol.version;
        const request = encodeFetch(host.protocol, { ...wanted, fileBytes });
        return host.send(request, (packets) => save(this.packData(packets), file));
      });
    try {
      await fetch(this.refusesFilter ? undefined : this.context.limits.fileBytes);
    } catch (error) {
      if (!sentFilter || !(error instanceof Refusal)) throw error;
      await fetch(undefined);
      this.refusesFilter = true;
    }
  }

  private async list(prefixes: readonly string[]): Promise<Listing> {
    const lines = await this.context.throttle.run('poll', () =>
      this.connect('poll', async (host) =>
        host.protocol.version === 0 ? host.advertisement : host.send(encodeLsRefs(prefixes), linesOf),
      ),
    );
    return { prefixes, refs: await parseRefs(lines, prefixes) };
  }

  /** May call `work` again after a failure. */
  private async connect<T>(kind: RequestKind, work: (host: GitConnection) => Promise<T>): Promise<T> {
    const { access, context } = this;
    if (!('ssh' in access)) return this.http.connect(kind, work);
    return (await import('./ssh/transport.ts')).connectOverSsh(access, context, kind, work);
  }

  private async *packData(packets: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const content of packets) {
      if (content[0] === ERROR_BAND) throw remoteError(content.toString('utf8', 1), this.access);
      if (isPackPacket(content)) yield content.subarray(1);
    }
  }
}

export function describeCommit({ content }: GitObject): Commit {
  const start = content.subarray(0, MAX_COMMIT_BYTES);
  const encoding = /\nencoding ([\w-]+)/.exec(start.toString('latin1').split('\n\n', 1).join())?.[1];
  const text = (attempt(() => new TextDecoder(encoding)) ?? new TextDecoder()).decode(start);
  const end = text.includes('\n\n') ? text.indexOf('\n\n') : text.length;
  const author = /^author ([^<\n]*)/m.exec(text.slice(0, end))?.[1] ?? '';
  const [subject = ''] = text.slice(end).trimStart().split('\n', 1);
  // A substring would keep the whole text in memory.
  const copy = (part: string): string => Buffer.from(part.trim().slice(0, MAX_FIELD_LENGTH)).toString();
  return { author: copy(author), subject: copy(subject) };
}

export function gitAccessTo(url: string, secret: SourceSecret | undefined): GitAccess {
  const address = parseSshUrl(url);
  return address ? sshAccessTo(address, secret) : accessTo(parseHttpUrl(url), secret, 'x-access-token');
}

/** A submodule gets its parent's credentials only with the same protocol, host and port. */
export function submoduleAccess(parent: GitAccess, given: string): GitAccess {
  const url = trimmedUrl(given);
  const ssh = 'ssh' in parent ? parent.ssh : undefined;
  const isRelative = /^\.\.?\//.test(url);
  const address =
    isRelative && ssh
      ? addressOf(parent.url.hostname, ssh.port, ssh.user, posix.join(ssh.path, url).replace(/\/$/, ''))
      : parseSshUrl(url);
  if (!address && ssh) return { ...accessTo(parseHttpUrl(url), undefined), ca: parent.ca };
  if (!address) {
    return accessForLink(parent, isRelative ? new URL(url, parent.url.href.replace(/\/*$/, '/')) : parseHttpUrl(url));
  }
  if (ssh && address.url.host === parent.url.host) {
    return { ...parent, url: address.url, ssh: { ...ssh, path: address.path, user: address.user ?? ssh.user } };
  }
  const hint = 'Give it a relative or https:// URL in .gitmodules, or add it to spec.fetch with a Secret of its own.';
  throw problem('AuthenticationFailed', `${address.url.href} needs an SSH key, and none was given for its host`, hint);
}

export function repositoryAt(remotes: RemotePool, access: GitAccess): SharedRemote<GitRef, GitTarget> {
  const identity = 'ssh' in access ? [access.url.host, access.ssh] : identityOf(access);
  return remotes.get('git', identity, (context) => new GitRemote(access, context));
}
