import { posix } from 'node:path';
import type { FileTree } from '../../api/files.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { problem } from '../problem.ts';
import type { Following, Snapshot, Source } from '../source.ts';
import type { Checkout } from '../store/store.ts';
import { NodeTree } from '../tree/node-tree.ts';
import type { FolderNode } from '../tree/nodes.ts';
import type { Origin } from './origins.ts';
import type { Watch } from './poller.ts';
import type { Target } from './remote.ts';

/** A target that is named by its content never moves, so it is not watched. */
export type Choice<Wish, T> = { wish: Wish } | { pinned: T };

export interface RemoteSourceOptions<Wish, T extends Target> {
  origin: Origin<Wish, T>;
  choice: Choice<Wish, T>;
  root: string;
  following: Following | undefined;
  /** What a message calls the revision. */
  describe(target: T): string;
  /** Checks or completes a revision before it is used. `held` aborts when the source has moved on. */
  prepare?(checkout: Checkout, target: T, held: AbortSignal): Promise<FolderNode>;
}

/** One App's hold on a shared remote. */
export class RemoteSource<Wish, T extends Target> implements Source {
  at: string | undefined;
  private readonly aim: { watch: Watch<Wish> } | { pinned: T };
  private current: { id: string; snapshot: Snapshot } | undefined;
  private closed = false;
  private hold: AbortController | undefined;

  constructor(private readonly options: RemoteSourceOptions<Wish, T>) {
    const { origin, choice, following } = options;
    origin.join(this);
    this.aim = 'wish' in choice ? { watch: origin.poller.watch(choice.wish, following) } : choice;
  }

  async fetch(signal: AbortSignal): Promise<Snapshot> {
    const { aim, options } = this;
    const target = 'watch' in aim ? await options.origin.poller.resolve(aim.watch, signal) : aim.pinned;
    const isRetry = this.at === target.id;
    this.at = target.id;
    if (this.current?.id !== target.id || this.current.snapshot.revision !== target.revision) {
      this.current = { id: target.id, snapshot: await untilAborted(this.checkout(target, isRetry), signal) };
    }
    return this.current.snapshot;
  }

  async poll(): Promise<void> {
    if ('watch' in this.aim) await this.options.origin.poller.pollNow();
  }

  close(): void {
    this.closed = true;
    if ('watch' in this.aim) this.options.origin.poller.unwatch(this.aim.watch);
    this.options.origin.leave(this);
    this.hold?.abort();
  }

  private async checkout(target: T, isRetry: boolean): Promise<Snapshot> {
    const { options } = this;
    const { origin, root, following } = options;
    this.current = undefined;
    this.hold?.abort();
    const hold = (this.hold = options.prepare && new AbortController());
    if (this.closed) hold?.abort();
    const checkout = await origin.store.checkout(target, isRetry ? following?.periodMs : 0);
    const top = hold && (await options.prepare?.(checkout, target, hold.signal));
    const tree = new NodeTree(top ?? checkout.top, origin.services.limits);
    await checkRoot(tree, root, options.describe(target));
    return { revision: target.revision, commit: checkout.about, tree, root };
  }
}

async function checkRoot(tree: FileTree, root: string, at: string): Promise<void> {
  const kind = await tree.kindOf(root);
  if (kind === 'folder') return;
  if (kind === 'file') {
    const hint = `Name its folder, ${JSON.stringify(posix.dirname(root))}.`;
    throw problem('PathNotFound', `${JSON.stringify(root)} is a file in ${at}, not a folder`, hint, 'subPath');
  }
  const hint = 'Check its spelling and the revision. An empty folder does not count.';
  throw problem('PathNotFound', `${at} has no folder ${JSON.stringify(root)}`, hint, 'subPath');
}
