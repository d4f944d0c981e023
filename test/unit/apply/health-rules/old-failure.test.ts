import { expect, test } from 'vitest';
import { awaitingOldFailure } from '../../../../src/apply/health/old-failure.ts';
import { failed, HEALTHY, NOT_OBSERVED, type Health } from '../../../../src/apply/health/verdict.ts';
import { TrackedObject } from '../../../../src/apply/live/tracked.ts';

const [FULL, GONE] = [failed('the disk is full'), failed('the disk is gone')];

test.for<[string, [deploy: number, Health][], string]>([
  ['was there before', [[1, FULL]], 'Progressing'],
  [
    'is only repeated',
    [
      [1, FULL],
      [1, FULL],
    ],
    'Progressing',
  ],
  [
    'has other words',
    [
      [1, FULL],
      [1, GONE],
    ],
    'Failed',
  ],
  [
    'comes back',
    [
      [1, FULL],
      [1, NOT_OBSERVED],
      [1, FULL],
    ],
    'Failed',
  ],
  [
    'is new, and stays',
    [
      [1, HEALTHY],
      [1, FULL],
      [1, FULL],
    ],
    'Failed',
  ],
  [
    'ended the deploy before',
    [
      [1, HEALTHY],
      [1, FULL],
      [2, FULL],
    ],
    'Progressing',
  ],
])('a failure that %s', ([, looks, state]) => {
  const tracked = new TrackedObject('key');
  expect(looks.map(([deploy, health]) => awaitingOldFailure(health, tracked, deploy)).at(-1)?.state).toBe(state);
});
