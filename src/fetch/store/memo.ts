import { LRUCache } from 'lru-cache';

/** An LRU cache of async results, which merges concurrent calls for one key. Failures are not cached. */
export class Memo<T extends object> {
  private readonly known: LRUCache<string, T>;
  private readonly running = new Map<string, Promise<T>>();

  constructor(maxBytes: number, bytesOf: (value: T) => number) {
    this.known = new LRUCache({ maxSize: maxBytes, sizeCalculation: bytesOf });
  }

  async get(key: string, compute: () => Promise<T>): Promise<T> {
    const found = this.known.get(key) ?? this.running.get(key);
    if (found) return found;
    const result = compute();
    this.running.set(key, result);
    try {
      this.known.set(key, await result);
      return await result;
    } finally {
      this.running.delete(key);
    }
  }
}
