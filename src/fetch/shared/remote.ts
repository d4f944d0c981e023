import type { Failure } from '../../api/failure.ts';
import type { Commit } from '../../api/status.ts';
import type { CacheFolder } from '../cache-folder.ts';
import type { Limits } from '../limits.ts';
import type { HttpClient, RequestLimits } from '../net/client.ts';
import type { RequestKind } from '../source.ts';
import type { GitObject } from '../store/objects.ts';
import type { StoredTrees } from '../store/trees.ts';
import type { Layer } from '../store/unpack/archive/entry.ts';
import type { Unpacker } from '../store/unpack/unpacker.ts';
import type { Tasks } from '../tasks/tasks.ts';
import type { Pacer } from './pacer.ts';

/** One revision that a remote offers. */
export interface Target {
  /** Names the content: two targets of a remote with one id have the same files. */
  id: string;
  /** For the App's status. It holds no comma. */
  revision: string;
}

/** What one poll found for a wish, such as a branch or a range of versions. Undefined if it did not look for that. */
export type Answers<Wish, T> = (wish: Wish) => T | Failure | undefined;

/** A revision in the store, by the ids of its objects. */
export interface Stored {
  tree: string;
  commit?: string;
  about?: Commit;
}

/** A store's offer to take in one download. */
export interface Intake {
  /** Commits that are there in full. */
  haves: readonly string[];
  /** A path to download to. The file is removed afterwards. */
  newFile(): string;
  unpackPack(file: string): Promise<unknown>;
  unpackLayers(layers: readonly Layer[]): Promise<Stored>;
  read(id: string): Promise<GitObject | undefined>;
}

/** All that a kind of remote source has to supply. Sharing, timing, retries and the cache are the same for each. */
export interface Remote<Wish, T extends Target> {
  /** Must answer each of the wishes. */
  poll(wishes: readonly Wish[]): Promise<Answers<Wish, T>>;
  download(target: T, intake: Intake): Promise<Stored>;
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
  pacer: Pacer;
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
