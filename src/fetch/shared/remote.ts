import type { Failure } from '../../api/failure.ts';
import { canonicalJson } from '../../api/json.ts';
import type { Commit } from '../../api/status.ts';
import type { CacheFolder } from '../cache-folder.ts';
import type { Limits } from '../limits.ts';
import type { HttpClient, RequestLimits } from '../net/client.ts';
import type { RequestKind } from '../source.ts';
import type { GitObject } from '../store/objects.ts';
import type { StoredTrees } from '../store/trees.ts';
import type { Layer } from '../store/unpack/archive/entry.ts';
import type { Unpacker, Tasks } from '../tasks/tasks.ts';
import type { Throttle } from './pool.ts';

/** One revision that a remote offers. */
export interface Target {
  /** Identifies the content: two targets of a remote with the same id have the same files. */
  id: string;
  /** The revision in the App's status. Must not contain a comma. */
  revision: string;
  /** The branch that a git source with no `ref` follows. */
  defaultBranch?: string;
  /** For git, the full name of the ref. */
  name?: string;
}

export function digestTarget(digest: string): Target {
  return { id: digest, revision: digest };
}

/** Resolves a ref from the result of one poll. Undefined if the poll did not cover the ref. */
export type RefResolver<Ref, T> = (ref: Ref) => T | Failure | undefined;

/** A resolver for just these refs. For refs that take a while to resolve, such as a range among many versions. */
export async function resolverOf<Ref, T>(
  refs: readonly Ref[],
  resolve: (ref: Ref) => Promise<T | Failure>,
): Promise<RefResolver<Ref, T>> {
  const results = new Map<string, T | Failure>();
  for (const ref of refs) results.set(canonicalJson(ref), await resolve(ref));
  return (ref) => results.get(canonicalJson(ref));
}

/** A revision in the store, by the ids of its objects. */
export interface StoredRevision {
  tree: string;
  commit?: string;
  commitInfo?: Commit;
}

/** What a remote uses to add one download to the store. */
export interface StoreWriter {
  /** Commits whose files are all stored. */
  haves: readonly string[];
  /** A path to download to. The file is removed afterwards. */
  newFile(): string;
  unpackPack(file: string): Promise<unknown>;
  unpackLayers(layers: readonly Layer[]): Promise<StoredRevision>;
  read(id: string): Promise<GitObject | undefined>;
}

/** What each kind of remote source implements. Sharing, scheduling, retries and caching are common to all kinds. */
export interface Remote<Ref, T extends Target> {
  /** The result must resolve each of the refs. */
  poll(refs: readonly Ref[]): Promise<RefResolver<Ref, T>>;
  download(target: T, writer: StoreWriter): Promise<StoredRevision>;
}

/** What all remotes share. */
export interface FetchServices {
  http: HttpClient;
  cache: CacheFolder;
  tasks: Tasks;
  trees: StoredTrees;
  unpacker: Unpacker;
  limits: Limits;
}

export interface RemoteContext extends FetchServices {
  throttle: Throttle;
  /** Aborts when no App has used the remote for a while. */
  signal: AbortSignal;
}

/** The limits on size and time of one request. */
export function limitsFor(
  kind: RequestKind,
  { limits, signal }: Pick<RemoteContext, 'limits' | 'signal'>,
): RequestLimits {
  if (kind === 'poll') return { maxBytes: limits.refsBytes, deadlineMs: limits.pollMs, signal };
  return { maxBytes: limits.downloadBytes, deadlineMs: limits.downloadMs, signal };
}
