import { setTimeout as delay } from 'node:timers/promises';
import { numberAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient, ListOptions } from './client.ts';
import { ApiError, hasCode } from './errors.ts';
import { pathOf, type Resource } from './resources.ts';
import type { ApiRequest } from './transport.ts';

const METADATA_EVENTS = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
const DEFAULT_TIMEOUT_MS = 60_000;
const FIRST_RETRY_MS = 200;
const MAX_RETRY_MS = 3000;
/** For 403, 404 and 405, which are unlikely to change soon. */
const MAX_REFUSED_RETRY_MS = 60_000;
const MIN_WATCH_MS = 500;

export interface WatchOptions extends ListOptions {
  /** Reports only changes, and passes an empty list to `listed`. */
  changesOnly?: boolean;
  /** How long one watch request lasts. A connection that stays silent for longer is dropped. */
  timeoutMs?: number;
}

interface ReflectorHandlers<T> {
  /** Reduces an object to what needs to be kept. */
  transform(object: KubeObject): T;
  /** Receives all objects after each list. Changes before the list may have been missed. */
  listed(items: T[]): void;
  changed(item: T, deleted: boolean): void;
  /** `failures` is the number of failures in a row. */
  failed?(error: unknown, failures: number): void;
}

/** Lists, then watches, and starts over after any error, until it is stopped. */
export class Reflector<T> {
  private readonly stopped = new AbortController();
  private failures = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly resource: Resource,
    private readonly options: WatchOptions,
    private readonly handlers: ReflectorHandlers<T>,
  ) {
    void this.run();
  }

  stop(): void {
    this.stopped.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopped;
    while (!signal.aborted) {
      try {
        let version = await this.list();
        while (!signal.aborted) version = await this.watch(version);
      } catch (error) {
        if (signal.aborted) return;
        // 410 Gone means that the resource version has expired, and only calls for a new list.
        if (!hasCode(error, 410)) this.handlers.failed?.(error, ++this.failures);
        const limit = hasCode(error, 403, 404, 405) ? MAX_REFUSED_RETRY_MS : MAX_RETRY_MS;
        await this.pause(Math.min(FIRST_RETRY_MS * 2 ** this.failures, limit) * (0.5 + Math.random() / 2));
      }
    }
  }

  private async list(): Promise<string> {
    const { changesOnly } = this.options;
    const client = this.client.with({ signal: this.stopped.signal });
    const items: T[] = [];
    let version = '';
    for await (const page of client.pages(this.resource, { ...this.options, pageSize: changesOnly ? 1 : undefined })) {
      version = page.resourceVersion;
      if (changesOnly) break;
      for (const item of page.items) items.push(this.handlers.transform(item));
    }
    if (!this.stopped.signal.aborted) this.handlers.listed(items);
    return version;
  }

  /** Returns the resource version to resume from. */
  private async watch(from: string): Promise<string> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, timeoutMs = DEFAULT_TIMEOUT_MS } = this.options;
    const { apiVersion, kind } = this.resource;
    const timeoutSeconds = String(Math.ceil((timeoutMs / 1000) * (0.8 + Math.random() / 5)));
    const started = performance.now();
    const watch = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion: from, timeoutSeconds };
    const request: ApiRequest = {
      method: 'GET',
      path: pathOf(this.resource, { namespace }),
      query: { ...watch, labelSelector, fieldSelector },
      headers: metadataOnly ? { accept: METADATA_EVENTS } : undefined,
      signal: this.stopped.signal,
    };
    const lines = this.client.transport.lines(request, timeoutMs * 1.1 + 2000, () => (this.failures = 0));
    let version = from;
    for await (const line of lines) {
      if (this.stopped.signal.aborted) break;
      const { type, object } = JSON.parse(line) as { type: string; object: KubeObject };
      if (type === 'ERROR') throw new ApiError(numberAt(object, 'code') ?? 500, object);
      version = object.metadata.resourceVersion ?? version;
      if (type !== 'BOOKMARK')
        this.handlers.changed(this.handlers.transform({ ...object, apiVersion, kind }), type === 'DELETED');
    }
    // Avoids a tight loop if the server ends each watch at once.
    if (performance.now() - started < MIN_WATCH_MS) await this.pause(MIN_WATCH_MS);
    return version;
  }

  private async pause(ms: number): Promise<void> {
    await delay(ms, undefined, { signal: this.stopped.signal }).catch(() => undefined);
  }
}
