import { expect, test } from 'vitest';
import { describeFailure } from '../../../src/api/failure.ts';
import type { Component } from '../../../src/api/status.ts';
import { deployOutcome, teardownOutcome, type Progress } from '../../../src/app/conclude/outcome.ts';
import type { Outcome } from '../../../src/app/status/status.ts';

const pod = (name: string, health: Component['health'] = 'Progressing'): Component => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'team',
  name,
  health,
  message: 'why',
});
const refused = { stage: 'apply', reason: 'Invalid', cause: 'refused' } as const;

function lineOf(outcome: Outcome): string {
  if ('failure' in outcome) return `${outcome.phase}/${outcome.failure.reason} ${describeFailure(outcome.failure)}`;
  return 'reason' in outcome ? `${outcome.phase}/${outcome.reason} ${outcome.message}` : outcome.phase;
}

test.each<[Partial<Progress>, string]>([
  [{}, 'ReconcileSucceeded'],
  [{ expired: '5m' }, 'ReconcileSucceeded'],
  [
    { failures: [refused, refused], awaited: [pod('a', 'Failed')] },
    'ReconcileFailed/Invalid apply: refused (1 more failed too)',
  ],
  [
    { awaited: [pod('a')], terminating: [pod('b')] },
    'Reconciling/Progressing waiting for Pod team/a: why (1 more still to come)',
  ],
  [{ terminating: [pod('b')] }, 'Reconciling/Pruning waiting for Pod team/b: why'],
  [{ awaited: [pod('a'), pod('b', 'Failed')] }, 'ReconcileFailed/Unhealthy health: Pod team/b: why'],
  [{ awaited: [pod('a')], expired: '5m' }, 'ReconcileFailed/Timeout health: Pod team/a: not healthy after 5m: why'],
  [{ terminating: [pod('b')], expired: '5m' }, 'ReconcileFailed/Timeout prune: Pod team/b: not gone after 5m: why'],
])('case %#: the outcome of a deploy', (progress, line) => {
  expect(lineOf(deployOutcome({ digest: 'd', failures: [], awaited: [], terminating: [], ...progress }))).toBe(line);
});

test('a teardown names what is stuck, and fails once the timeout has passed', () => {
  expect(lineOf(teardownOutcome([pod('a'), pod('b')]))).toBe(
    'Deleting/Deleting waiting for Pod team/a: why (1 more still to go)',
  );
  expect(lineOf(teardownOutcome([pod('a')], '5m'))).toMatch(
    /^DeleteFailed\/Timeout teardown: after 5m, Pod team\/a: why\. .*noopDelete/,
  );
});
