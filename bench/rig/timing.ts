import { mapLimited } from '../../src/host/concurrency.ts';

const IN_FLIGHT = 16;

export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  await mapLimited(items, IN_FLIGHT, work);
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Up to `count` items, evenly spread, the last one first. */
export function spread<T>(items: readonly T[], count: number): T[] {
  const step = Math.ceil(items.length / count);
  return items.toReversed().filter((_, index) => index % step === 0);
}
