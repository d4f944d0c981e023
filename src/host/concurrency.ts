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
  const pause = pauses();
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (errors.length > 0) return;
      try {
        results[index] = await work(item);
        await pause();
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

/** For a loop whose length depends on an input. Awaiting the result gives the event loop a turn every `SLICE_MS`. */
export function pauses(): () => Promise<void> | undefined {
  let endsAt = performance.now() + SLICE_MS;
  const pause = async (): Promise<void> => {
    await setImmediate();
    endsAt = performance.now() + SLICE_MS;
  };
  return () => (performance.now() < endsAt ? undefined : pause());
}

export async function forEachInSlices<T>(items: Iterable<T>, work: (item: T, index: number) => unknown): Promise<void> {
  const pause = pauses();
  let index = 0;
  for (const item of items) {
    work(item, index++);
    const pausing = pause();
    if (pausing !== undefined) await pausing;
  }
}

export async function mapInSlices<T, R>(items: Iterable<T>, work: (item: T, index: number) => R): Promise<R[]> {
  const results: R[] = [];
  await forEachInSlices(items, (item, index) => results.push(work(item, index)));
  return results;
}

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
