import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../api/failure.ts';
import { untilAborted } from '../host/concurrency.ts';
import type { ListOptions } from './client.ts';
import { isOutage } from './errors.ts';
import { listKey, type Lister } from './lists.ts';
import type { Resource } from './resources.ts';
import type { Staleness, WatchedList } from './watched-list.ts';

/** Batches changes that arrive close together. */
const SETTLE_MS = 150;
/** Readers run again this often, since they may depend on things that are not watched, such as discovery. */
const REREAD_MS = 15_000;
/** How soon a reader that met an outage runs again. */
const RETRY_MS = 2000;
/** A read that takes longer leaves its last result stale. */
const SLOW_READ_MS = 8000;

/** `wake` has the read run again, for a change in something that is not a list. */
export type Read<T> = (list: Lister, wake: () => void) => Promise<T>;

/** The result of one read. With `stale` it may have a value too, made of what was last listed. */
export interface Reading<T> {
  value?: T;
  stale?: Staleness;
}

/** Where a reader gets its lists. Each calls `wake` when it changes, until it is released. */
export interface ListPool {
  acquire(key: string, resource: Resource, options: ListOptions, wake: () => void): WatchedList;
  release(key: string, wake: () => void): void;
  beforeRead(): void;
}

/** Runs one read again whenever a list that it used changes. */
export class ListReader<T> {
  private readonly held = new Map<string, WatchedList>();
  private readonly ended = new AbortController();
  private changed = new AbortController();

  constructor(
    private readonly pool: ListPool,
    private readonly read: Read<T>,
  ) {}

  /** Yields until `end`. An outage does not throw. */
  async *readings(): AsyncGenerator<Reading<T>> {
    let wasStale = false;
    while (!this.hasEnded()) {
      this.pool.beforeRead();
      this.changed = new AbortController();
      // The read may hang in the same outage, so the news does not wait for it.
      const stale = [...this.held.values()].find(({ staleness }) => staleness)?.staleness;
      if (stale !== undefined && !wasStale) yield { stale };
      const [since, cpu] = [Date.now(), process.cpuUsage()];
      const outcome = untilAborted(this.readOnce(), this.ended.signal).catch((error: unknown) => {
        if (!this.hasEnded()) throw error;
      });
      if ((await isSlow(outcome)) && stale === undefined) {
        yield { stale: { cause: 'the API server is slow to answer', since } };
      }
      const reading = await outcome;
      if (reading === undefined || this.hasEnded()) return;
      wasStale = reading.stale !== undefined;
      yield reading;
      await this.pauseAfter(reading, process.cpuUsage(cpu).user / 1000);
    }
  }

  readonly end = (): void => {
    this.ended.abort();
    this.wake();
    this.release(this.held.keys());
  };

  private readonly wake = (): void => this.changed.abort();

  private hasEnded(): boolean {
    return this.ended.signal.aborted;
  }

  private async readOnce(): Promise<Reading<T>> {
    const unused = new Set(this.held.keys());
    // A list that recovers during the read has still given it old objects.
    let stale: Staleness | undefined;
    const lister: Lister = async (resource, options) => {
      if (this.hasEnded()) throw new Error('the lists are no longer followed');
      const key = listKey(resource, options);
      const list = this.pool.acquire(key, resource, options, this.wake);
      this.held.set(key, list);
      unused.delete(key);
      return list.read().finally(() => (stale ??= list.staleness));
    };
    try {
      const value = await this.read(lister, this.wake);
      // Only a read that succeeded has reached all the lists that it needs.
      this.release(unused);
      return { value, stale };
    } catch (error) {
      if (!isOutage(error)) throw error;
      return { stale: stale ?? { cause: messageOf(error) } };
    }
  }

  private async pauseAfter(reading: Reading<T>, spentMs: number): Promise<void> {
    const longest = 'value' in reading ? REREAD_MS : RETRY_MS;
    await delay(longest, undefined, { signal: this.changed.signal }).catch(() => undefined);
    // Under constant change, a costly read takes about a fifth of a core.
    if (!this.hasEnded()) await delay(Math.min(Math.max(SETTLE_MS, 4 * spentMs), RETRY_MS));
  }

  private release(keys: Iterable<string>): void {
    for (const key of keys) if (this.held.delete(key)) this.pool.release(key, this.wake);
  }
}

function isSlow(read: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SLOW_READ_MS, true);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(false);
    };
    read.then(settled, settled);
  });
}
