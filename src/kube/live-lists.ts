import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../api/failure.ts';
import { untilAborted } from '../host/concurrency.ts';
import type { KubeClient, ListOptions } from './client.ts';
import { isOutage } from './errors.ts';
import { listKey, type Lister } from './lists.ts';
import { OutageMonitor } from './outages.ts';
import type { Resource } from './resources.ts';
import { WatchedList, type Staleness } from './watched-list.ts';

/** Batches changes that arrive close together. */
const SETTLE_MS = 150;
/** Readers run again this often, since they may depend on things that are not watched, such as discovery. */
const REREAD_MS = 15_000;
/** How soon a reader that met an outage runs again. */
const RETRY_MS = 2000;
/** A read that takes longer leaves its last result stale. */
const SLOW_READ_MS = 8000;
/** How long an unused list stays watched, in case a reader returns. */
const LINGER_MS = 30_000;

/** `wake` has the read run again, for a change in something that is not a list. */
type Read<T> = (list: Lister, wake: () => void) => Promise<T>;

/** The result of one read. With `stale` it may have a value too, made of what was last listed. */
export interface Reading<T> {
  value?: T;
  stale?: Staleness;
}

/** Lists that informers keep up to date, shared by all their readers. */
export class LiveLists {
  private readonly lists = new Map<string, WatchedList>();
  private readonly closed = new AbortController();
  private readonly monitor: OutageMonitor;

  constructor(private readonly client: KubeClient) {
    this.monitor = new OutageMonitor(client, this.lists);
  }

  /** Yields the values of `readings`, and has the client warn when an outage begins and when it ends. */
  async *follow<T>(read: Read<T>, signal?: AbortSignal): AsyncGenerator<T> {
    let wasStale = false;
    for await (const reading of this.readings(read, signal)) {
      const { stale } = reading;
      if (stale !== undefined && !wasStale) this.client.warn(`Trying again: ${stale.cause}`);
      if (stale === undefined && wasStale) this.client.warn('The API server answers again.');
      wasStale = stale !== undefined;
      if ('value' in reading) yield reading.value as T;
    }
  }

  /** Runs `read`, and again whenever a list that it used changes, until `signal` aborts. An outage does not throw. */
  async *readings<T>(read: Read<T>, signal?: AbortSignal): AsyncGenerator<Reading<T>> {
    const ends = [this.closed.signal, ...(signal ? [signal] : [])];
    const hasEnded = (): boolean => ends.some(({ aborted }) => aborted);
    let changed = new AbortController();
    const wake = (): void => changed.abort();
    const ended = new AbortController();
    const end = (): void => {
      ended.abort();
      wake();
    };
    const held = new Set<string>();
    let wasStale = false;
    for (const one of ends) one.addEventListener('abort', end);
    try {
      while (!hasEnded()) {
        this.monitor.tick();
        changed = new AbortController();
        // The read may hang in the same outage, so the news does not wait for it.
        const stale = [...held].map((key) => this.lists.get(key)?.staleness).find(Boolean);
        if (stale !== undefined && !wasStale) yield { stale };
        const [unused, startedAt, cpu] = [new Set(held), Date.now(), process.cpuUsage()];
        const running = this.readOnce(
          (list) => read(list, wake),
          (resource, options) => {
            const key = listKey(resource, options);
            if (hasEnded()) throw new Error('the lists are no longer followed');
            held.add(key);
            unused.delete(key);
            return this.acquire(key, resource, options, wake);
          },
        );
        const outcome = untilAborted(running, ended.signal).catch((error: unknown) => {
          if (!hasEnded()) throw error;
        });
        if ((await isSlow(outcome)) && stale === undefined)
          yield { stale: { cause: 'the API server is slow to answer', since: startedAt } };
        const reading = await outcome;
        if (reading === undefined || hasEnded()) return;
        // A read that failed has not reached all the lists that it needs.
        if ('value' in reading) for (const key of unused) if (held.delete(key)) this.release(key, wake);
        wasStale = reading.stale !== undefined;
        yield reading;
        const spentMs = process.cpuUsage(cpu).user / 1000;
        const pause = 'value' in reading ? REREAD_MS : RETRY_MS;
        await delay(pause, undefined, { signal: changed.signal }).catch(() => undefined);
        // Under constant change, a costly read takes about a fifth of a core.
        if (!hasEnded()) await delay(Math.min(Math.max(SETTLE_MS, 4 * spentMs), RETRY_MS));
      }
    } finally {
      for (const one of ends) one.removeEventListener('abort', end);
      for (const key of held) this.release(key, wake);
    }
  }

  close(): void {
    this.closed.abort();
    this.monitor.stop();
    for (const list of this.lists.values()) list.stop();
    this.lists.clear();
  }

  private async readOnce<T>(
    read: (list: Lister) => Promise<T>,
    listFor: (resource: Resource, options: ListOptions) => WatchedList,
  ): Promise<Reading<T>> {
    // A list that recovers during the read has still given it old objects.
    let stale: Staleness | undefined;
    try {
      const value = await read(async (resource, options) => {
        const list = listFor(resource, options);
        return list.read().finally(() => (stale ??= list.staleness));
      });
      return { value, stale };
    } catch (error) {
      if (!isOutage(error)) throw error;
      return { stale: stale ?? { cause: messageOf(error) } };
    }
  }

  private acquire(key: string, resource: Resource, options: ListOptions, wake: () => void): WatchedList {
    const list = this.lists.get(key) ?? new WatchedList(this.client, resource, options);
    if (!this.lists.has(key)) this.monitor.start(list);
    this.lists.set(key, list);
    clearTimeout(list.expiry);
    list.readers.add(wake);
    return list;
  }

  private release(key: string, wake: () => void): void {
    const list = this.lists.get(key);
    if (!list?.readers.delete(wake) || list.readers.size > 0) return;
    list.expiry = setTimeout(() => {
      list.stop();
      this.lists.delete(key);
    }, LINGER_MS).unref();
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

export async function withLiveLists<T>(client: KubeClient, work: (lists: LiveLists) => Promise<T>): Promise<T> {
  const lists = new LiveLists(client);
  try {
    return await work(lists);
  } finally {
    lists.close();
  }
}
