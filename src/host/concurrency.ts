import { setImmediate } from 'node:timers/promises';

/** After an error nothing new starts, and what is under way ends before the error is thrown. */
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

/** Stops waiting for work that others share, without stopping the work. */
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

  take<T>(task: () => Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result.then(forget, forget);
    return result;
  }
}

const turns = new Sequence();

/** Lets one caller go on in each turn of the event loop, so that probes are answered between many that wake at once. */
export function ownTurn(): Promise<void> {
  return turns.take(() => setImmediate());
}
