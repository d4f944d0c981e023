import { isDeepStrictEqual } from 'node:util';
import type { KubeObject, ObjectMeta } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import { Reflector, type WatchOptions } from './reflector.ts';
import type { Resource } from './resources.ts';
import { isNewer } from './versions.ts';

export interface Change<T> {
  key: string;
  before: T | undefined;
  after: T | undefined;
}

export interface InformerOptions<T> extends WatchOptions {
  /** Removes what need not be kept in memory. The object has lost its `managedFields` already. */
  transform?(object: KubeObject, managedFields: ObjectMeta['managedFields']): T;
  onChange(change: Change<T>): void;
  /** Called after each list, once its changes have been reported. */
  onSynced?(): void;
  onError?(error: unknown, failures: number): void;
}

/** `NAMESPACE/NAME`, or the name alone for a cluster-scoped object. */
export function cacheKey({ metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** A cache of the objects of one resource, which a watch keeps up to date. */
export class Informer<T extends KubeObject = KubeObject> {
  /** Whether a list has ever succeeded. */
  hasSynced = false;
  /** The failures in a row, or 0 if a list has succeeded since. */
  failures = 0;

  private readonly objects = new Map<string, T>();
  private readonly reflector: Reflector<T>;
  private isStopped = false;
  private endFirstList: (error?: unknown) => void = () => undefined;
  private readonly firstListError = new Promise<unknown>((resolve) => (this.endFirstList = resolve));

  constructor(
    client: KubeClient,
    readonly resource: Resource,
    private readonly options: InformerOptions<T>,
  ) {
    this.reflector = new Reflector<T>(client, resource, options, {
      transform: (object) => this.transform(object),
      listed: (objects) => this.replaceAll(objects),
      changed: (object, deleted) => (deleted ? this.set(cacheKey(object), undefined) : this.setIfNewer(object)),
      failed: (error, failures) => {
        this.failures = failures;
        this.endFirstList(error);
        options.onError?.(error, failures);
      },
    });
  }

  /** Waits for the first list. Rejects if no list has succeeded and one has failed, or the informer is stopped. */
  async waitForSync(): Promise<void> {
    const error = await this.firstListError;
    if (!this.hasSynced) throw error;
  }

  get(key: string): T | undefined {
    return this.objects.get(key);
  }

  values(): IterableIterator<T> {
    return this.objects.values();
  }

  /** Stores the response to a write, so that nobody acts on an older object while the watch catches up. */
  update(object: KubeObject): void {
    if (!this.isStopped && this.objects.has(cacheKey(object))) this.setIfNewer(this.transform(object));
  }

  stop(): void {
    this.isStopped = true;
    this.reflector.stop();
    this.endFirstList(new Error(`${this.resource.kind} is no longer watched`));
  }

  private transform(object: KubeObject): T {
    const { managedFields, ...metadata } = object.metadata;
    const stripped = { ...object, metadata };
    return this.options.transform?.(stripped, managedFields) ?? (stripped as T);
  }

  /** A list overrides newer cached versions too, since etcd may have been restored from a backup. */
  private replaceAll(objects: readonly T[]): void {
    const listed = new Map(objects.map((object) => [cacheKey(object), object]));
    for (const key of new Set([...listed.keys(), ...this.objects.keys()])) this.set(key, listed.get(key));
    this.hasSynced = true;
    this.failures = 0;
    this.endFirstList();
    this.options.onSynced?.();
  }

  private setIfNewer(object: T): void {
    const key = cacheKey(object);
    if (isNewer(object.metadata.resourceVersion ?? '', this.get(key)?.metadata.resourceVersion)) this.set(key, object);
  }

  private set(key: string, after: T | undefined): void {
    const before = this.get(key);
    // A change of a CRD's schema can change an object without giving it a new version.
    if (isDeepStrictEqual(before, after)) return;
    if (after === undefined) this.objects.delete(key);
    else this.objects.set(key, after);
    this.options.onChange({ key, before, after });
  }
}
