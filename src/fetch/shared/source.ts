import { posix } from 'node:path';
import type { Failure } from '../../api/failure.ts';
import type { FileTree } from '../../api/files.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { orFailure, problem } from '../problem.ts';
import type { Snapshot, Source, Subscription } from '../source.ts';
import type { Checkout } from '../store/store.ts';
import { NodeTree } from '../tree/node-tree.ts';
import type { FolderNode } from '../tree/nodes.ts';
import type { Seen, Watch } from './poller.ts';
import type { SharedRemote } from './pool.ts';
import type { Target } from './remote.ts';

/** A pinned target is addressed by its content and cannot change, so it is not polled. */
export type Selection<Ref, T> = { ref: Ref } | { pinned: T } | LookedUpOnce<Ref, T>;

/** A target that is pinned after one look at its ref. */
interface LookedUpOnce<Ref, T> {
  ref: Ref;
  /** Gives the target to pin, or throws a Failure. */
  settle(found: T | Failure): T;
}

/** A check that one target must pass before any of it is downloaded. */
export interface Verification {
  /** Throws a Failure unless the target has passed. The subscription learns when a target that failed passes. */
  check(revision: string, signal: AbortSignal): Promise<void>;
  /** Checks a target that has not passed again now. Never rejects. */
  poll(): Promise<void>;
  close(): void;
}

export interface RemoteSourceOptions<Ref, T extends Target> {
  remote: SharedRemote<Ref, T>;
  selection: Selection<Ref, T>;
  root: string;
  subscription: Subscription | undefined;
  /** Names the revision in error messages. */
  describe(target: T): string;
  /** See `SourceRevision.refs`. */
  refsOf?(target: T): string[] | undefined;
  verify?: ((id: string) => Verification) | undefined;
  /** Verifies or extends a revision before use. `inUse` aborts when the source closes or moves to another revision. */
  prepare?(checkout: Checkout, target: T, inUse: AbortSignal): Promise<FolderNode>;
}

/** One App's source, served by a shared remote. */
export class RemoteSource<Ref, T extends Target> implements Source {
  targetId: string | undefined;
  private selected: { watch: Watch<Ref> } | { pinned: T } | LookedUpOnce<Ref, T>;
  private current: { id: string; snapshot: Snapshot } | undefined;
  private verifying: { id: string; verification: Verification } | undefined;
  private closed = false;
  private inUse: AbortController | undefined;

  constructor(private readonly options: RemoteSourceOptions<Ref, T>) {
    const { remote, selection, subscription } = options;
    remote.acquire(this);
    const isPolled = 'ref' in selection && !('settle' in selection);
    this.selected = isPolled ? { watch: remote.poller.watch(selection.ref, subscription) } : selection;
  }

  async fetch(signal: AbortSignal): Promise<Snapshot> {
    const target = await this.resolve(signal);
    await this.verificationOf(target)?.check(target.revision, signal);
    const isRetry = this.targetId === target.id;
    this.targetId = target.id;
    if (this.current?.id !== target.id || this.current.snapshot.revision !== target.revision) {
      this.current = { id: target.id, snapshot: await untilAborted(this.checkout(target, isRetry), signal) };
    }
    return { ...this.current.snapshot, seen: target.seen, refs: this.options.refsOf?.(target) };
  }

  async poll(): Promise<void> {
    if ('watch' in this.selected) await this.options.remote.poller.pollNow();
    await this.verifying?.verification.poll();
  }

  close(): void {
    this.closed = true;
    if ('watch' in this.selected) this.options.remote.poller.unwatch(this.selected.watch);
    this.options.remote.release(this);
    this.verifying?.verification.close();
    this.inUse?.abort();
  }

  private async resolve(signal: AbortSignal): Promise<Seen<T>> {
    const { selected } = this;
    const { poller } = this.options.remote;
    if ('watch' in selected) return poller.resolve(selected.watch, signal);
    // Nothing says when a commit id or a digest was the newest, so any other revision counts as later.
    if ('pinned' in selected) return { ...selected.pinned, seen: 0 };
    const watch = poller.watch(selected.ref, undefined);
    const found = await orFailure(poller.resolve(watch, signal)).finally(() => poller.unwatch(watch));
    this.selected = { pinned: selected.settle(found) };
    return this.resolve(signal);
  }

  private verificationOf({ id }: T): Verification | undefined {
    const { verify } = this.options;
    if (!verify) return undefined;
    if (this.closed) throw new Error('The source is closed.');
    if (this.verifying?.id !== id) {
      this.verifying?.verification.close();
      this.verifying = { id, verification: verify(id) };
    }
    return this.verifying.verification;
  }

  private async checkout(target: T, isRetry: boolean): Promise<Snapshot> {
    const { options } = this;
    const { remote, root, subscription } = options;
    this.current = undefined;
    this.inUse?.abort();
    const inUse = (this.inUse = options.prepare && new AbortController());
    if (this.closed) inUse?.abort();
    const checkout = await remote.store.checkout(target, isRetry ? subscription?.periodMs : 0);
    const top = inUse && (await options.prepare?.(checkout, target, inUse.signal));
    const tree = new NodeTree(top ?? checkout.top, remote.services.limits);
    await checkRoot(tree, root, options.describe(target));
    return { revision: target.revision, commit: checkout.commitInfo, defaultBranch: target.defaultBranch, tree, root };
  }
}

async function checkRoot(tree: FileTree, root: string, revision: string): Promise<void> {
  const kind = await tree.kindOf(root);
  if (kind === 'folder') return;
  if (kind === 'file') {
    const hint = `Name its folder, ${JSON.stringify(posix.dirname(root))}.`;
    throw problem('PathNotFound', `${JSON.stringify(root)} is a file in ${revision}, not a folder`, hint, 'subPath');
  }
  const hint = 'Check its spelling and the revision. An empty folder does not count.';
  throw problem('PathNotFound', `${revision} has no folder ${JSON.stringify(root)}`, hint, 'subPath');
}
