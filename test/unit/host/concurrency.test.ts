import { expect, test } from 'vitest';
import { runBlocking } from '../../../src/host/concurrency.ts';

/** Makes `count` calls at once, and returns the number of event loop iterations that they ran in. */
async function iterationsOf(count: number, call: () => void): Promise<number> {
  let iteration = 0;
  let next = setImmediate(function advance() {
    iteration++;
    next = setImmediate(advance);
  });
  const iterations = await Promise.all(
    Array.from({ length: count }, () =>
      runBlocking(() => {
        call();
        return iteration;
      }),
    ),
  );
  clearImmediate(next);
  return new Set(iterations).size;
}

test('short blocking calls share event loop iterations', async () => {
  expect(await iterationsOf(1000, () => undefined)).toBeLessThan(500);
});

test('the event loop turns after each long blocking call', async () => {
  expect(await iterationsOf(3, () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20))).toBe(3);
});
