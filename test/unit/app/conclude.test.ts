import { expect, test } from 'vitest';
import type { FailureDetails } from '../../../src/api/failure.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import type { Deploy } from '../../../src/api/record.ts';
import { conclude, type Conclusion } from '../../../src/app/conclude/conclude.ts';
import { decide } from '../../../src/app/decide/decide.ts';
import type { Facts } from '../../../src/app/decide/facts.ts';
import { nextStatus } from '../../../src/app/status/status.ts';
import type { ApplyResult } from '../../../src/apply/apply-release.ts';
import { applied, appWith, candidate, deploy, factsOf, JOB, NOW, TIMEOUT_MS } from './facts.ts';

const UNDOING = { deploy: [{ apply: { rollbackOnFailure: true } }] };
const WAITING = applied({ awaited: [{ ...JOB, health: 'Progressing' }] });
const NEXT_WAVE = { ...WAITING, madeProgress: true };
const CRASHED = applied({ awaited: [{ ...JOB, health: 'Failed' }] });
const PRUNE_LEFT = applied({ isPruneBlocked: true });
const OUTAGE = { newest: { failure: { stage: 'fetch', reason: 'ConnectionFailed', cause: '' } } } as const;
const LATE = { now: NOW + TIMEOUT_MS };

function failing(stage: FailureDetails['stage'], reason: string): ApplyResult {
  return applied({ failures: [{ stage, reason, cause: '' }] });
}

/** One run over deploy 2, which follows a success. */
function run(
  current: Partial<Deploy>,
  result: ApplyResult,
  given: Partial<Facts> = {},
  spec: JsonMap = {},
): Conclusion {
  const state = { deploys: [deploy(2, 'b', 'Progressing', current), deploy(1, 'a', 'Deployed')] };
  const newest = spec.paused ? undefined : candidate('b', { isCurrent: true });
  const facts = factsOf(appWith(spec), { newest, current: { revision: 'b' }, ...given });
  const decision = decide(state, facts);
  return conclude(decision.state, facts, decision, result);
}

function reasonOf({ reports }: Conclusion): string | undefined {
  const update = reports.reduce(
    (status, report) => nextStatus(status, { ...report, generation: 1 }, String, new Date()),
    {},
  );
  return (update as ReturnType<typeof nextStatus>).conditions?.[0]?.reason;
}

test.for<[string, Partial<Deploy>, ApplyResult, Partial<Facts>, Deploy['phase'], reason: string]>([
  ['all is healthy', {}, applied(), {}, 'Deployed', 'Deployed'],
  ['an object is on its way', {}, WAITING, {}, 'Progressing', 'Progressing'],
  ['an object has failed', {}, CRASHED, {}, 'Failed', 'Unhealthy'],
  [
    'a HealthRule is broken past the timeout',
    {},
    { ...WAITING, stopsTimeout: true },
    LATE,
    'Progressing',
    'Progressing',
  ],
  ['pods must stay up past the timeout', {}, { ...WAITING, awaitsUptime: true }, LATE, 'Progressing', 'Progressing'],
  ['pods are up again after it', { phase: 'Failed' }, { ...WAITING, awaitsUptime: true }, LATE, 'Failed', 'Timeout'],
  ['the timeout has passed', {}, WAITING, LATE, 'Failed', 'Timeout'],
  ['a failed deploy gets healthy', { phase: 'Failed' }, applied(), LATE, 'Deployed', 'Deployed'],
  ['a deployed object fails later', { phase: 'Deployed' }, CRASHED, LATE, 'Deployed', 'Deployed'],
  ['a correction of drift fails', { phase: 'Deployed' }, failing('apply', 'Denied'), {}, 'Deployed', 'Denied'],
  ['a deploy ends during an outage', {}, applied(), OUTAGE, 'Deployed', 'ConnectionFailed'],
  [
    'only the prune is left during an outage',
    {},
    PRUNE_LEFT,
    { ...OUTAGE, ...LATE },
    'Progressing',
    'ConnectionFailed',
  ],
  [
    'an object hangs during an outage',
    {},
    { ...WAITING, isPruneBlocked: true },
    { ...OUTAGE, ...LATE },
    'Failed',
    'ConnectionFailed',
  ],
  ['the source is back after a long outage', { timeoutStoppedAt: NOW }, WAITING, LATE, 'Progressing', 'Progressing'],
  [
    'the agent was down past the deadline',
    {},
    WAITING,
    { ...LATE, wasInterrupted: true },
    'Progressing',
    'Progressing',
  ],
  [
    'the agent restarts after a timeout',
    { phase: 'Failed' },
    WAITING,
    { ...LATE, wasInterrupted: true },
    'Failed',
    'Timeout',
  ],
  ['a later wave begins after a timeout', { phase: 'Failed' }, NEXT_WAVE, LATE, 'Progressing', 'Progressing'],
])('when %s', ([, current, result, facts, ...expected]) => {
  const conclusion = run(current, result, facts);
  expect([conclusion.state.deploys?.[0]?.phase, reasonOf(conclusion)]).toEqual(expected);
});

test.for<[string, ApplyResult, Partial<Facts>, dueInMs: number]>([
  ['a wave', NEXT_WAVE, {}, TIMEOUT_MS - 1000],
  ['a short restart', WAITING, { wasInterrupted: true }, TIMEOUT_MS - 1000],
  ['a wave that waited for the agent', NEXT_WAVE, { wasInterrupted: true }, TIMEOUT_MS],
])('the deadline after %s', ([, result, facts, dueInMs]) => {
  expect(run({}, result, facts).requeue.dueAt).toBe(NOW + dueInMs);
});

test.for<[string, Partial<Deploy>, ApplyResult, Partial<Facts>, JsonMap, rollsBack: boolean]>([
  ['a failed object', { phase: 'Failed' }, CRASHED, {}, UNDOING, true],
  ['a failed object, without the option', { phase: 'Failed' }, CRASHED, {}, {}, false],
  ['a failure whose hooks have not started', {}, CRASHED, {}, UNDOING, false],
  ['a failure during an outage', { phase: 'Failed' }, CRASHED, OUTAGE, UNDOING, true],
  ['a wave that hangs during an outage', { phase: 'Failed' }, WAITING, { ...OUTAGE, ...LATE }, UNDOING, true],
  ['a prune that waits out an outage', {}, PRUNE_LEFT, { ...OUTAGE, ...LATE }, UNDOING, false],
  ['a fault that may pass', { phase: 'Failed' }, failing('apply', 'ApiServerError'), {}, UNDOING, false],
  ['a fault that has not passed', { phase: 'Failed' }, failing('apply', 'ApiServerError'), LATE, UNDOING, true],
  ['a failed prune', { phase: 'Failed' }, failing('prune', 'Denied'), LATE, UNDOING, false],
  ['a failed rollback', { phase: 'Failed', kind: 'rollback' }, CRASHED, {}, UNDOING, false],
  ['a failure with no usable render', { phase: 'Failed', cannotRollBack: true }, CRASHED, {}, UNDOING, false],
  ['a failure after a success', { phase: 'Deployed' }, failing('apply', 'Denied'), LATE, UNDOING, false],
  ['a failure while paused', { phase: 'Failed' }, CRASHED, {}, { ...UNDOING, paused: true }, false],
])('whether %s is rolled back', ([, current, result, facts, spec, rollsBack]) => {
  expect(run(current, result, facts, spec).state.hold?.dueRollback).toBe(rollsBack ? 1 : undefined);
});

test.for<[string, Partial<Deploy>, JsonMap, Partial<Facts>, reason: string]>([
  ['its spec is deployed', { phase: 'Deployed' }, {}, {}, 'Deployed'],
  ['it has new values', { phase: 'Deployed' }, { values: { a: 1 } }, {}, 'Paused'],
  ['it has a new setting', { phase: 'Deployed' }, {}, { hasChangedSettings: true }, 'Paused'],
  ['it has new values, and finishes a deploy', {}, { values: { a: 1 } }, {}, 'Paused'],
])('a paused App when %s', ([, current, spec, facts, reason]) => {
  expect(reasonOf(run(current, applied(), facts, { ...spec, paused: true }))).toBe(reason);
});

test('a deploy that ends during an outage gets into the history, once', () => {
  expect(run({}, applied(), OUTAGE).reports.map(({ number }) => number)).toEqual([2, undefined]);
  const status = { history: [{ number: 2, revision: 'b', generation: 1, result: 'Failed', time: '' } as const] };
  expect(run({ phase: 'Failed' }, CRASHED, { ...OUTAGE, status }).reports).toHaveLength(1);
});

test('a failure, and then the call for a rollback, each start the next run at once', () => {
  const dueAtAfter = (phase: Deploy['phase'], spec: JsonMap): number | undefined =>
    run({ phase }, CRASHED, {}, spec).requeue.dueAt;
  expect([dueAtAfter('Progressing', {}), dueAtAfter('Failed', UNDOING)]).toEqual([NOW, NOW]);
  expect(dueAtAfter('Failed', {})).toBeGreaterThan(NOW);
});

test('a deploy that timed out only in its prune is not rolled back when an object is unhealthy later', () => {
  const stuck = applied({ terminating: [{ ...JOB, health: 'Progressing' }] });
  const [timedOut] = run({}, stuck, LATE, UNDOING).state.deploys ?? [];
  expect(timedOut?.phase).toBe('Failed');
  expect(run({ ...timedOut }, WAITING, LATE, UNDOING).state.hold).toBeUndefined();
});
