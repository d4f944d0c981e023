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

const loopTurns = new Sequence();

/** Resumes one caller per event loop iteration, so that probes are answered when many Apps wake at once. */
export function yieldToEventLoop(): Promise<void> {
  return loopTurns.run(() => setImmediate());
}
