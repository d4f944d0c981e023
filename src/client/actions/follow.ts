import type { KubeObject } from '../../api/object.ts';
import type { KubeClient, ListOptions } from '../../kube/client.ts';
import { isOutage } from '../../kube/errors.ts';
import { listKey, named } from '../../kube/lists.ts';
import { withLiveLists, type LiveLists } from '../../kube/live-lists.ts';
import type { Resource } from '../../kube/resources.ts';
import { isNewer } from '../../kube/versions.ts';

interface Watched<T> {
  resource: Resource;
  object: T;
}

/** Calls `check` with each version of an object until it returns a result. Undefined if the time ends first. */
export type Until = <T extends KubeObject, Result>(
  watched: Watched<T>,
  check: (version: T) => Result | undefined,
) => Promise<Result | undefined>;

/** Follows one object until `signal` aborts. */
export function watchUntil<T extends KubeObject, Result>(
  client: KubeClient,
  watched: Watched<T>,
  signal: AbortSignal,
  check: (version: T) => Result | undefined,
): Promise<Result | undefined> {
  return withWatches(
    client,
    signal,
    ({ metadata }) => named(metadata),
    (until) => until(watched, check),
  );
}

/** Follows any number of objects until `signal` aborts. Those for which `listOf` gives the same list share its watch. */
export function withWatches<R>(
  client: KubeClient,
  signal: AbortSignal,
  listOf: (object: KubeObject) => ListOptions,
  work: (until: Until) => Promise<R>,
): Promise<R> {
  return withLiveLists(client, (lists) => {
    const watches = new Map<string, Snapshots>();
    return work(async ({ resource, object }, check) => {
      const options = listOf(object);
      const key = listKey(resource, options);
      const watch = watches.get(key) ?? new Snapshots(lists, resource, options, signal);
      watches.set(key, watch);
      const { uid } = object.metadata;
      let [last, result] = [object, check(object)];
      for (let next = watch.latest; result === undefined;) {
        const snapshot = await next;
        if (snapshot === undefined) return undefined;
        next = snapshot.next;
        try {
          if (snapshot.error !== undefined) throw snapshot.error;
          // A shared watch may lag behind the write that gave `object`.
          const found = snapshot.byUid?.get(uid) ?? (await client.get(resource, object.metadata));
          if (found === undefined || found.metadata.uid !== uid) throw new Error(`the ${resource.kind} was deleted`);
          if (!isNewer(found.metadata.resourceVersion ?? '', last.metadata.resourceVersion)) continue;
          last = found as typeof object;
        } catch (error) {
          if (isOutage(error)) continue;
          throw error;
        }
        result = check(last);
      }
      return result;
    });
  });
}

interface Snapshot {
  byUid?: ReadonlyMap<string | undefined, KubeObject>;
  error?: unknown;
  /** Undefined once the watch has ended. */
  next: Promise<Snapshot | undefined>;
}

/** The states of one watched list, each indexed once however many wait for it. */
class Snapshots {
  latest: Promise<Snapshot | undefined>;
  private readonly states: AsyncGenerator<Omit<Snapshot, 'next'>>;

  constructor(lists: LiveLists, resource: Resource, options: ListOptions, signal: AbortSignal) {
    this.states = lists.follow(
      (list) =>
        list(resource, options).then(
          (objects) => ({ byUid: new Map(objects.map((object) => [object.metadata.uid, object])) }),
          (error: unknown) => (isOutage(error) ? Promise.reject(error as Error) : { error }),
        ),
      signal,
    );
    this.latest = this.advance();
  }

  private async advance(): Promise<Snapshot | undefined> {
    const state = await this.states.next();
    if (state.done) return undefined;
    const snapshot = { ...state.value, next: this.advance() };
    this.latest = Promise.resolve(snapshot);
    return snapshot;
  }
}
