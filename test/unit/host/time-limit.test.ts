import { expect, test } from 'vitest';
import { TooSlowError, withinCpuLimit } from '../../../src/host/time-limit.ts';

test('work that got no CPU within the limit starts again', () => {
  let attempts = 0;
  const work = (): number => {
    // Blocks the thread without using CPU, as throttling does, until the time limit ends the attempt.
    if (++attempts === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    return attempts;
  };
  expect(withinCpuLimit(work)).toBe(2);
});

test('work that uses up the CPU is stopped', () => {
  expect(() => withinCpuLimit(() => /^(a+)+$/.test(`${'a'.repeat(99)}b`))).toThrow(TooSlowError);
});
