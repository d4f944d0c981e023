import type { KubeClient, ListOptions } from './client.ts';
import { ListReader, type ListPool, type Read, type Reading } from './list-reader.ts';
import { OutageMonitor } from './outages.ts';
import type { Resource } from './resources.ts';
import { WatchedList } from './watched-list.ts';

/** How long an unused list stays watched, in case a reader returns. */
const LINGER_MS = 30_000;

/** Lists that informers keep up to date, shared by all their readers. */
export class LiveLists implements ListPool {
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
    if (ends.some(({ aborted }) => aborted)) return;
    const reader = new ListReader(this, read);
    for (const one of ends) one.addEventListener('abort', reader.end);
    try {
      yield* reader.readings();
    } finally {
      for (const one of ends) one.removeEventListener('abort', reader.end);
      reader.end();
    }
  }

  close(): void {
    this.closed.abort();
    this.monitor.stop();
    for (const list of this.lists.values()) list.stop();
    this.lists.clear();
  }

  beforeRead(): void {
    this.monitor.tick();
  }

  acquire(key: string, resource: Resource, options: ListOptions, wake: () => void): WatchedList {
    const list = this.lists.get(key) ?? new WatchedList(this.client, resource, options);
    if (!this.lists.has(key)) this.monitor.start(list);
    this.lists.set(key, list);
    clearTimeout(list.expiry);
    list.readers.add(wake);
    return list;
  }

  release(key: string, wake: () => void): void {
    const list = this.lists.get(key);
    if (!list?.readers.delete(wake) || list.readers.size > 0) return;
    list.expiry = setTimeout(() => {
      list.stop();
      this.lists.delete(key);
    }, LINGER_MS).unref();
  }
}

export async function withLiveLists<T>(client: KubeClient, work: (lists: LiveLists) => Promise<T>): Promise<T> {
  const lists = new LiveLists(client);
  try {
    return await work(lists);
  } finally {
    lists.close();
  }
}
