import { expect, test } from 'vitest';
import type { AppStatus } from '../../../src/api/status.ts';
import { nextStatus } from '../../../src/app/status/status.ts';
import { eventBetween, resultOf, type AppResult } from '../../../src/controllers/notifications/events.ts';

/** `ok 1 a` is a success of revision 1 with digest a. */
function result(words: string): AppResult {
  const [state, revision, digest] = words.split(' ');
  return { failed: state !== 'ok', revision, digest, reason: 'Unhealthy', message: state ?? '' };
}

test.for([
  ['ok 1 a', 'ok 1 a', undefined],
  ['ok 1 a', 'ok 1 b', ['revision']],
  ['ok 1 a', 'bad 1 a', ['failure']],
  ['bad 2 a', 'worse 2 a', undefined],
  ['bad 2 a', 'bad 3 a', ['failure']],
  ['bad 1 a', 'ok 1 a', ['recovery']],
  ['bad 2 a', 'ok 3 b', ['recovery', 'revision']],
] as const)('from %s to %s', ([notified, now, types]) => {
  expect(eventBetween(result(notified), result(now))?.types).toEqual(types);
});

test.for([
  ['Healthy', false],
  ['Progressing', undefined],
  ['Failed', true],
] as const)('a deployed App whose object is %s has failed: %s', ([health, failed]) => {
  const components = [{ apiVersion: 'v1', kind: 'Pod', name: 'a', health }];
  const status = nextStatus(
    {},
    { generation: 1, outcome: { phase: 'ReconcileSucceeded' }, components },
    String,
    new Date(),
  );
  expect(resultOf(status)?.failed).toBe(failed);
});

test('an automatic rollback is a failure of the revision that it holds back', () => {
  const status: AppStatus = {
    hold: { reason: 'RollbackOnFailure', number: 3, rollbackTo: 1, revision: 'good', heldBack: 'bad', since: '' },
  };
  expect(resultOf(status)).toMatchObject({ failed: true, revision: 'bad' });
});
