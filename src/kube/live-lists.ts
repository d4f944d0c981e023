import { setTimeout as delay } from 'node:timers/promises';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient, ListOptions } from './client.ts';
import { Informer } from './informer.ts';
import { listKey, type Lister } from './lists.ts';
import type { Resource } from './resources.ts';

/** Batches changes that arrive close together. */
const SETTLE_MS = 150;
/** Readers run again this often, since they may depend on things that are not watched, such as discovery. */
const REREAD_MS = 15_000;
/** How long an unused list stays watched, in case a reader returns. */
const LINGER_MS = 30_000;

class WatchedList {
  readonly readers = new Set<() => void>();
  expiry: NodeJS.Timeout | undefined;
  private readonly informer: Informer;
  private error: unknown;
  private justListed = false;
  private wasRead = false;

  constructor(client: KubeClient, resource: Resource, options: ListOptions) {
    this.informer = new Informer(client, resource, {
      ...options,
      onChange: () => this.notify(undefined),
      onSynced: () => {
        this.justListed = true;
        this.notify(undefined);
      },
      onError: (error) => {
        // A failed watch is followed by a new list. Readers get an error only if that list fails too.
        if (!this.justListed) this.notify(error);
        this.justListed = false;
      },
    });
  }

  async read(): Promise<KubeObject[]> {
    await this.informer.waitForSync().catch(() => undefined);
    this.wasRead = true;
    if (this.error !== undefined) throw this.error;
    return [...this.informer.values()];
  }

  stop(): void {
    clearTimeout(this.expiry);
    this.informer.stop();
  }

  private notify(error: unknown): void {
    this.error = error;
    if (this.wasRead) for (const wake of this.readers) wake();
  }
}

/** Lists that informers keep up to date, shared by all their readers. */
export class LiveLists {
  private readonly lists = new Map<string, WatchedList>();
  private readonly closed = new AbortController();

  constructor(private readonly client: KubeClient) {}

  /** Yields the result of `read`, and again whenever a list that it used changes, until `signal` aborts. */
  async *follow<T>(read: (list: Lister) => Promise<T>, signal?: AbortSignal): AsyncGenerator<T> {
    const ends = [this.closed.signal, ...(signal ? [signal] : [])];
    const hasEnded = (): boolean => ends.some(({ aborted }) => aborted);
    let changed = new AbortController();
    const wake = (): void => changed.abort();
    const held = new Set<string>();
    for (const end of ends) end.addEventListener('abort', wake);
    try {
      while (!hasEnded()) {
        changed = new AbortController();
        const unused = new Set(held);
        const result = await read(async (resource, options) => {
          const key = listKey(resource, options);
          held.add(key);
          unused.delete(key);
          return hasEnded() ? [] : this.acquire(key, resource, options, wake).read();
        });
        for (const key of unused) if (held.delete(key)) this.release(key, wake);
        if (hasEnded()) return;
        yield result;
        await delay(REREAD_MS, undefined, { signal: changed.signal }).catch(() => undefined);
        if (!hasEnded()) await delay(SETTLE_MS);
      }
    } finally {
      for (const end of ends) end.removeEventListener('abort', wake);
      for (const key of held) this.release(key, wake);
    }
  }

  close(): void {
    this.closed.abort();
    for (const list of this.lists.values()) list.stop();
    this.lists.clear();
  }

  private acquire(key: string, resource: Resource, options: ListOptions, wake: () => void): WatchedList {
    const list = this.lists.get(key) ?? new WatchedList(this.client, resource, options);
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

export async function withLiveLists<T>(client: KubeClient, work: (lists: LiveLists) => Promise<T>): Promise<T> {
  const lists = new LiveLists(client);
  try {
    return await work(lists);
  } finally {
    lists.close();
  }
}
