import { LRUCache } from 'lru-cache';

type AsyncCache<T> = (key: string, compute: () => Promise<T>) => Promise<T>;

/** An LRU cache of async results, which merges concurrent calls for one key. Failures are not cached. */
export function asyncCache<T extends object>(maxSize: number, sizeOf: (value: T) => number): AsyncCache<T> {
  // A result that is too large to keep would be computed again for each use, as a huge folder is for each of its files.
  const sizeCalculation = (value: T): number => Math.min(sizeOf(value), Math.ceil(maxSize / 3));
  const fetchMethod: LRUCache.Fetcher<string, T, () => Promise<T>> = (_key, _stale, { context }) => context();
  // Without `ignoreFetchAbort`, evicting an entry would fail the calls that still wait for it.
  const cache = new LRUCache({ maxSize, sizeCalculation, fetchMethod, ignoreFetchAbort: true });
  return (key, compute) => cache.forceFetch(key, { context: compute });
}
