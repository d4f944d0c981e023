import { setImmediate } from 'node:timers/promises';

/** Runs up to `limit` calls at once. After an error, starts no more and waits for the running ones, then throws. */
export async function mapLimited<T, R>(
  items: readonly T[],
  limit: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const errors: unknown[] = [];
  const queue = items.entries();
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (errors.length > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, drain));
  if (errors.length > 0) throw errors[0];
  return results;
}

/** Rejects when `signal` aborts. The work itself goes on, since others may share it. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

const forget = (): void => {};

/** Runs tasks one at a time, in the order of the calls. */
export class Sequence {
  private last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result.then(forget, forget);
    return result;
  }
}

const SLICE_MS = 10;
const blockingCalls = new Sequence();
let sliceEndsAt = 0;

/** Runs short blocking calls in order, as many in one event loop iteration as fit into `SLICE_MS`. */
export function runBlocking<T>(call: () => T): Promise<T> {
  return blockingCalls.run(async () => {
    if (performance.now() >= sliceEndsAt) {
      await setImmediate();
      sliceEndsAt = performance.now() + SLICE_MS;
    }
    return call();
  });
}
