import { expect, test } from 'vitest';
import type { AppStatus, Component, Notice } from '../../../src/api/status.ts';
import { nextStatus, type StatusUpdate, type Outcome } from '../../../src/app/status/status.ts';
import { redactor } from '../../../src/apply/redact.ts';

const deployed = (revision: string, digest = revision): Partial<StatusUpdate> => ({
  revision,
  number: digest.charCodeAt(0),
  outcome: { phase: 'ReconcileSucceeded', digest },
});
const failure = {
  stage: 'render',
  reason: 'BadTemplate',
  where: 'a.yaml:3',
  cause: 'x is missing',
  hint: 'Set it.',
} as const;
const failing: Outcome = { phase: 'ReconcileFailed', failure };
const running: Outcome = { phase: 'Reconciling', reason: 'Applying', message: 'wave 1' };
const notice = (name: string, message = 'why'): Notice => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'team',
  name,
  message,
});
const component = (name: string, health: Component['health']): Component => ({ ...notice(name), health });

/** One pass a second. */
function after(...passes: Partial<StatusUpdate>[]): AppStatus {
  return passes.reduce<AppStatus>((status, seen, index) => {
    const whole: StatusUpdate = { generation: 1, outcome: { phase: 'Unchanged' }, ...seen };
    return nextStatus(status, whole, redactor(['hunter2']), new Date(index * 1000));
  }, {});
}

const conditionsOf = ({ conditions = [] }: AppStatus): string =>
  conditions.map(({ type, status, reason }) => `${type}=${status}/${reason}`).join(' ');

test.each<[Partial<StatusUpdate>[], string, string]>([
  [[{}], 'Reconciling=True/Pending Ready=False/Pending', 'Reconciling: no run is under way'],
  [[{ outcome: running }], 'Reconciling=True/Applying Ready=False/Applying', 'Reconciling: wave 1'],
  [[deployed('a')], 'ReconcileSucceeded=True/Deployed Ready=True/Healthy', 'Reconcile succeeded'],
  [
    [deployed('a'), { components: [component('a', 'Healthy'), component('b', 'Missing')] }],
    'ReconcileSucceeded=True/Deployed Ready=False/Unhealthy',
    'Deployed, but unhealthy: Pod team/b: why',
  ],
  [
    [deployed('a'), { drifted: [notice('a')] }],
    'ReconcileSucceeded=True/Deployed Ready=True/Healthy',
    'Deployed, but drifted: Pod team/a: why',
  ],
  [
    [deployed('a'), { halted: 'Paused' }],
    'ReconcileSucceeded=True/Deployed Ready=True/Healthy',
    'Paused. Reconcile succeeded',
  ],
  [
    [{ outcome: running }, { halted: 'Canceled' }],
    'Reconciling=True/Canceled Ready=False/Canceled',
    'Canceled: no run is under way',
  ],
  [
    [deployed('a'), { outcome: failing }],
    'ReconcileFailed=True/BadTemplate Ready=False/BadTemplate',
    'Reconcile failed: render: a.yaml:3: x is missing. Set it.',
  ],
  [
    [
      {
        outcome: {
          phase: 'DeleteFailed',
          failure: { stage: 'teardown', reason: 'Stuck', cause: 'one\ntwo', terminal: true },
        },
      },
      {},
    ],
    'DeleteFailed=True/Stuck Ready=False/Stuck Stalled=True/Stuck',
    'Delete failed: teardown: one two',
  ],
  [
    [{ outcome: { phase: 'Deleting', reason: 'not a word', message: 'a\u001b[2Jb' } }],
    'Deleting=True/Unknown Ready=False/Unknown',
    'Deleting: a [2Jb',
  ],
])('case %#: the conditions and the description', (passes, conditions, description) => {
  const status = after(...passes);
  expect([conditionsOf(status), status.friendlyDescription]).toEqual([conditions, description]);
});

test('a failure leaves the applied revision, and a success clears the error', () => {
  const passes = [deployed('a'), { revision: 'b', outcome: failing }];
  expect(after(...passes)).toMatchObject({
    appliedRevision: 'a',
    attemptedRevision: 'b',
    usefulErrorMessage: 'render: a.yaml:3: x is missing. Set it.',
  });
  expect(after(...passes, deployed('c'))).not.toHaveProperty('usefulErrorMessage');
});

test('a condition keeps its time until its status changes', () => {
  const { conditions = [] } = after({ outcome: running }, { outcome: failing }, { outcome: failing });
  expect(conditions.map(({ lastTransitionTime }) => lastTransitionTime)).toEqual([
    '1970-01-01T00:00:01Z',
    '1970-01-01T00:00:00Z',
  ]);
});

test('history has no entry for a retry, nor for a commit that changes nothing', () => {
  const failed = { revision: 'c', outcome: failing };
  const { history = [] } = after(
    deployed('a'),
    deployed('b', 'a'),
    failed,
    { outcome: running },
    failed,
    deployed('d', 'a'),
  );
  expect(history.map(({ revision, result }) => `${revision} ${result}`)).toEqual([
    'd Succeeded',
    'c Failed',
    'a Succeeded',
  ]);
});

test('the worst components come first, and all are counted', () => {
  const well = Array.from({ length: 60 }, (_, index) => component(`ok-${index}`, 'Healthy'));
  const status = after({
    components: [...well, component('c', 'Progressing'), component('b', 'Missing'), component('a', 'Failed')],
  });
  expect(status.componentsReady).toBe('60/63');
  expect(status.components?.slice(0, 4).map(({ name }) => name)).toEqual(['a', 'b', 'c', 'ok-0']);
});

test('a kept object stays listed, once, until the App renders it again', () => {
  const passes = [{ kept: [notice('a'), notice('b')] }, { kept: [notice('b', 'again')] }, {}];
  expect(after(...passes).kept).toEqual([notice('b', 'again'), notice('a')]);
  expect(after(...passes, { components: [component('a', 'Healthy')] }).kept).toEqual([notice('b', 'again')]);
});

test('a secret is masked in names, also inside a word', () => {
  const named = { ...notice('dbhunter2'), namespace: 'hunter2' };
  const status = after({ components: [{ ...named, health: 'Healthy' }], drifted: [named], kept: [named] });
  const masked = [{ name: 'db[redacted]', namespace: '[redacted]' }];
  expect(status).toMatchObject({ components: masked, drifted: masked, kept: masked });
});

test('a secret is masked before a long message is cut, which could leave half of it', () => {
  const { usefulErrorMessage } = after({
    outcome: { phase: 'ReconcileFailed', failure: { ...failure, cause: 'hunter2 '.repeat(999) } },
  });
  expect(usefulErrorMessage).toHaveLength(2000);
  expect(usefulErrorMessage).not.toContain('h');
});

test('a field that the schema lacks is not passed on', () => {
  const extra = { ...notice('a'), uid: 'u' };
  expect(after({ kept: [extra] }).kept).toEqual([notice('a')]);
});
