import { untilAborted } from '../../host/concurrency.ts';
import type { Resource } from '../../kube/resources.ts';
import type { UnhealthyWorkload } from '../health/workload-check.ts';
import type { KindWatch, Subscriber } from './kind-watch.ts';
import { TrackedObject } from './tracked.ts';
import type { Watches } from './watches.ts';

/** A rollout changes an object several times in a row, so the run waits this long to handle them together. */
const BURST_MS = 100;
const PAUSE_PER_OBJECT_MS = 1;
const MAX_PAUSE_MS = 1000;

/** One App's view of its live objects. */
export class Tracker implements Subscriber {
  readonly objects = new Map<string, TrackedObject>();
  /** By key, the workloads that are not healthy. Hooks are among them, although they are not in `objects`. */
  readonly unhealthy = new Map<string, UnhealthyWorkload>();
  /** By `namespace/name`, the version that was last read of each Secret that a pod uses, and when it was first read. */
  readonly secretVersions = new Map<string, { version: string | undefined; seenAt: number }>();
  /** Counts the App's applies and deletes, apart from corrections of drift. */
  writes = 0;
  private pausedUntil = 0;
  /** Each watch in use, with the forbidden cluster-wide watch that it replaces. */
  private readonly followed = new Map<KindWatch, KindWatch | undefined>();

  /** `wake` is told how long the run can wait. */
  constructor(
    readonly owner: string,
    private readonly watches: Watches,
    private readonly wake: (delayMs: number) => void,
  ) {}

  /**
   * Each run goes over every object, so a large App whose objects keep changing pauses between its runs. Call this at
   * the end of one. Returns when the pause ends.
   */
  pause(): number {
    return (this.pausedUntil = Date.now() + Math.min(this.objects.size * PAUSE_PER_OBJECT_MS, MAX_PAUSE_MS));
  }

  of(key: string): TrackedObject {
    const tracked = this.objects.get(key) ?? new TrackedObject(key);
    this.objects.set(key, tracked);
    return tracked;
  }

  /** Forgets the objects whose keys are not among these. */
  retain(keys: ReadonlyMap<string, unknown>): void {
    for (const key of this.objects.keys()) {
      if (keys.has(key)) continue;
      this.objects.delete(key);
      this.unhealthy.delete(key);
    }
  }

  noticed(key: string, version: string, deleted: boolean): void {
    if (this.objects.get(key)?.notice(version) ?? true)
      this.wake(deleted ? 0 : Math.max(BURST_MS, this.pausedUntil - Date.now()));
  }

  resync(): void {
    this.wake(BURST_MS);
  }

  /** The watch that covers a kind in a namespace. Once this resolves, no change is missed while the watch is live. */
  async follow(resource: Resource, namespace: string, signal: AbortSignal): Promise<KindWatch> {
    const open = async (scope?: string, insteadOf?: KindWatch): Promise<KindWatch> => {
      signal.throwIfAborted();
      const watch = this.watches.subscribe(this, resource, scope);
      this.followed.set(watch, insteadOf);
      if (watch.state === 'starting') await untilAborted(watch.started, signal);
      return watch;
    };
    if (!resource.namespaced) return open();
    if (this.watches.confined) return open(namespace);
    const wide = await open();
    return wide.state === 'forbidden' ? open(namespace, wide) : wide;
  }

  /** The keys of all objects that the App may own, as far as memory and the watches tell. */
  *knownKeys(): Generator<string> {
    yield* this.objects.keys();
    for (const watch of this.followed.keys()) yield* watch.keysOf(this.owner);
  }

  /** Ends the subscriptions that neither a tracked object nor `others` needs. */
  trim(others: Iterable<KindWatch>): void {
    const used = new Set<KindWatch | undefined>(others);
    for (const { watch } of this.objects.values()) used.add(watch);
    for (const [watch, insteadOf] of this.followed) if (used.has(watch)) used.add(insteadOf);
    for (const watch of this.followed.keys()) {
      if (used.has(watch)) continue;
      this.followed.delete(watch);
      this.watches.unsubscribe(this, watch);
    }
  }

  close(): void {
    this.objects.clear();
    this.trim([]);
  }
}
