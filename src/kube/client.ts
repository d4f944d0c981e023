import type { KubeObject } from '../api/object.ts';
import { ignoreCodes } from './errors.ts';
import { pathOf, type Address, type Resource } from './resources.ts';
import type { ApiRequest, Transport } from './transport.ts';

const PAGE_SIZE = 500;
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

export interface ListOptions {
  /** Default: all namespaces. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  pageSize?: number;
}

interface Page<T> {
  items: T[];
  resourceVersion: string;
}

interface ClientScope {
  /** The user to impersonate. */
  user?: string;
  signal?: AbortSignal;
  /** Awaited before each request. */
  admit?: () => Promise<void>;
  /** Every write is a dry run, and nothing can be deleted. */
  dryRun?: boolean;
  /** Tells the person who waits why a read does not go on. */
  warn?: (line: string) => void;
  /** For a client that writes nothing: a request that was answered before is answered from here. */
  answers?: Map<string, Promise<unknown>>;
}

type Named = Address & { name: string };

export class KubeClient {
  constructor(
    readonly transport: Transport,
    private readonly scope: ClientScope = {},
  ) {}

  with(scope: ClientScope): KubeClient {
    return new KubeClient(this.transport, { ...this.scope, ...scope });
  }

  warn(line: string): void {
    this.scope.warn?.(line);
  }

  async request<T>(request: ApiRequest): Promise<T> {
    const send = async (): Promise<T> => this.transport.json<T>(await this.admitted(request));
    const { answers, user } = this.scope;
    if (answers === undefined) return send();
    const key = JSON.stringify([user, request]);
    if (!answers.has(key)) {
      answers.set(key, send());
      answers.get(key)?.catch(() => answers.delete(key));
    }
    return answers.get(key) as Promise<T>;
  }

  async text(request: ApiRequest): Promise<string> {
    return this.transport.text(await this.admitted(request));
  }

  private async admitted(request: ApiRequest): Promise<ApiRequest> {
    const { user, signal, admit, dryRun } = this.scope;
    // The server ignores `?dryRun` on a DELETE that has a body, and would really delete.
    if (dryRun && request.method === 'DELETE') throw new Error('a dry run deletes nothing');
    const query = dryRun && request.method !== 'GET' ? { ...request.query, dryRun: 'All' } : request.query;
    await admit?.();
    signal?.throwIfAborted();
    const headers = user === undefined ? request.headers : { ...request.headers, 'impersonate-user': user };
    // Writes are never aborted: the server may carry them out anyway, so the response is needed.
    return { signal: request.method === 'GET' ? signal : undefined, ...request, query, headers };
  }

  /** Undefined when there is no such object. */
  async get<T extends KubeObject = KubeObject>(resource: Resource, address: Named): Promise<T | undefined> {
    return ignoreCodes([404], this.request<T>({ method: 'GET', path: pathOf(resource, address) }));
  }

  async *pages<T extends KubeObject = KubeObject>(resource: Resource, options: ListOptions): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, pageSize = PAGE_SIZE } = options;
    let next: string | undefined;
    do {
      const list = await this.request<{ items: T[] | null; metadata: { resourceVersion: string; continue?: string } }>({
        method: 'GET',
        path: pathOf(resource, { namespace }),
        query: { labelSelector, fieldSelector, limit: String(pageSize), continue: next },
        headers: metadataOnly ? { accept: METADATA_LIST } : undefined,
      });
      const { apiVersion, kind } = resource;
      const items = (list.items ?? []).map((item) => ({ ...item, apiVersion, kind }));
      yield { items, resourceVersion: list.metadata.resourceVersion };
      next = list.metadata.continue || undefined;
    } while (next !== undefined);
  }

  async list<T extends KubeObject = KubeObject>(resource: Resource, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages<T>(resource, options)) items.push(...page.items);
    return items;
  }

  async firstPage(resource: Resource, options: ListOptions): Promise<KubeObject[]> {
    for await (const { items } of this.pages(resource, options)) if (items.length > 0) return items;
    return [];
  }

  create<T extends KubeObject>(resource: Resource, object: T, query?: ApiRequest['query']): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return this.request({ method: 'POST', path, query, body: object });
  }

  update<T extends KubeObject>(resource: Resource, object: T, query?: ApiRequest['query']): Promise<T> {
    return this.request({ method: 'PUT', path: pathOf(resource, object.metadata), query, body: object });
  }

  /** A forced server-side apply. */
  apply(resource: Resource, object: KubeObject, fieldManager: string, dryRun?: 'All'): Promise<KubeObject> {
    return this.request({
      method: 'PATCH',
      path: pathOf(resource, object.metadata),
      query: { fieldManager, force: 'true', fieldValidation: 'Strict', dryRun },
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: object,
    });
  }

  /** A JSON patch if `patch` is a list, else a merge patch. */
  patch<T extends KubeObject = KubeObject>(
    resource: Resource,
    address: Named,
    patch: object,
    { fieldManager, subresource }: { fieldManager?: string; subresource?: string } = {},
  ): Promise<T> {
    return this.request({
      method: 'PATCH',
      path: pathOf(resource, address) + (subresource === undefined ? '' : `/${subresource}`),
      query: { fieldManager },
      headers: { 'content-type': `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json` },
      body: patch,
    });
  }

  /** Returns the object if it is still terminating, and undefined if it is gone. */
  async delete(
    resource: Resource,
    address: Named,
    preconditions?: { uid?: string; resourceVersion?: string },
    propagationPolicy: 'Background' | 'Foreground' | 'Orphan' = 'Background',
  ): Promise<KubeObject | undefined> {
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy, preconditions };
    const request = this.request<KubeObject>({ method: 'DELETE', path: pathOf(resource, address), body });
    const response = await ignoreCodes([404], request);
    return response?.metadata.deletionTimestamp === undefined ? undefined : response;
  }
}
