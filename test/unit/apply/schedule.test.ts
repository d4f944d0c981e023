import { expect, test } from 'vitest';
import {
  isBackingOff,
  mayHaveExpired,
  nextCorrectionAt,
  nextHealthCheckAt,
  withDriftSeen,
} from '../../../src/apply/live/schedule.ts';
import { retryDelayMs } from '../../../src/host/retry.ts';

test('retries start at a second and double up to the sync period', () => {
  const delays = [0, 1, 2, 3, 5, 6, 5000].map((failures) => retryDelayMs(failures, 30_000));
  expect(delays).toEqual([1000, 1000, 2000, 4000, 16_000, 30_000, 30_000]);
});

test.each([
  [4, false, 0],
  [5, true, 2100],
  [6, true, 4100],
  [5000, true, 300_100],
])('after %i corrections in a row, fighting is %s and the next is at %i', (rounds, fighting, at) => {
  const fight = { rounds, correctedAt: 100 };
  expect([isBackingOff(fight), nextCorrectionAt(fight)]).toEqual([fighting, at]);
});

test('a fight goes on while drift returns quickly, however long the correction then waits', () => {
  const seen = withDriftSeen({ rounds: 9, correctedAt: 1000 }, 2000);
  expect(seen).toEqual({ rounds: 9, correctedAt: 1000, driftedAt: 2000 });
  expect(withDriftSeen(seen, 900_000)).toEqual(seen);
});

test('first drift, and drift after a quiet time, is corrected at once', () => {
  expect(nextCorrectionAt(withDriftSeen(undefined, 5))).toBe(0);
  expect(nextCorrectionAt(withDriftSeen({ rounds: 9, correctedAt: 1000 }, 31_000))).toBe(0);
});

test('an unhealthy object is looked at less often as time passes', () => {
  const waits = [0, 10_000, 600_000].map((now) => nextHealthCheckAt(0, now, 30_000) - now);
  expect(waits).toEqual([1000, 5000, 30_000]);
});

test.each([
  [0, 0, true],
  [100, 1000, true],
  [8000, 10_000, true],
  [1000, 60_000, false],
  [Infinity, 86_400_000, true],
])('a Job that is gone %d ms after it ran, with a TTL of %d ms, may have expired: %s', (unseenMs, ttlMs, expected) => {
  expect(mayHaveExpired(unseenMs, ttlMs)).toBe(expected);
});
