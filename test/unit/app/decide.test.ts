import { describe, expect, test } from 'vitest';
import { specDigestOf } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import type { ReleaseState } from '../../../src/api/record.ts';
import { isAnswered, MAX_ANSWERS, withAnswer } from '../../../src/api/requests.ts';
import { decide, type Decision } from '../../../src/app/decide/decide.ts';
import type { Facts } from '../../../src/app/decide/facts.ts';
import { appWith, candidate, deploy, factsOf, NOW, TIMEOUT_MS } from './facts.ts';

const DEPLOYED: ReleaseState = { deploys: [deploy(1, 'a', 'Deployed')] };
const UNDER_WAY: ReleaseState = { deploys: [deploy(2, 'b', 'Progressing'), deploy(1, 'a', 'Deployed')] };
const HOLD = { revision: 'b', release: 'id-b', files: 'files-b', recipe: specDigestOf(appWith().spec) };
const HELD: ReleaseState = {
  deploys: [deploy(3, 'a', 'Deployed', { kind: 'rollback', rollbackTo: 1 }), ...(UNDER_WAY.deploys ?? [])],
  hold: HOLD,
};
const OUTAGE = { newest: { failure: { stage: 'fetch', reason: 'ConnectionFailed', cause: '' } } } as const;
const NEW = { newest: candidate('c') };
const SAME = { newest: candidate('c', { isCurrent: true }) };
const HOOK = { runningHook: 'Job team/migrate' };
const CLOSED = { windows: [{ kind: 'deny', cron: '* * * * *' }] };

interface Given extends Partial<Facts> {
  with?: JsonMap;
  requests?: Record<string, string>;
}

function decideOn(state: ReleaseState, { with: spec, requests, ...facts }: Given): Decision {
  return decide(state, factsOf(appWith(spec, requests), { current: { revision: 'old' }, ...facts }));
}

function summaryOf({ starts, wait, mode, mayPrune }: Decision): string {
  return [starts && `starts ${starts}`, wait && `waits ${wait.reason}`, mode, !mayPrune && 'no prune']
    .filter(Boolean)
    .join(', ');
}

test.for<[string, ReleaseState, Given, string]>([
  ['a first commit', {}, NEW, 'starts release, all'],
  ['a first commit that cannot be fetched', {}, OUTAGE, 'waits ConnectionFailed, none, no prune'],
  ['a new commit', DEPLOYED, NEW, 'starts release, all'],
  ['a commit that renders the same', DEPLOYED, SAME, 'all'],
  ['a new commit during a deploy', UNDER_WAY, NEW, 'starts release, all'],
  ['an outage after a deploy', DEPLOYED, OUTAGE, 'waits ConnectionFailed, drift, no prune'],
  ['an outage during a deploy', UNDER_WAY, OUTAGE, 'waits ConnectionFailed, all, no prune'],
  ['an outage during a hold', HELD, OUTAGE, 'waits ConnectionFailed, all'],
  ['no approval', DEPLOYED, { ...NEW, with: { approval: 'manual' } }, 'waits AwaitingApproval, drift'],
  ['no approval during a deploy', UNDER_WAY, { ...NEW, with: { approval: 'manual' } }, 'waits AwaitingApproval, all'],
  [
    'an approval',
    DEPLOYED,
    { ...NEW, with: { approval: 'manual' }, requests: { approve: 'id-c' } },
    'starts release, all',
  ],
  [
    'the approval of another change',
    DEPLOYED,
    { ...NEW, with: { approval: 'manual' }, requests: { approve: 'id-b' } },
    'waits AwaitingApproval, drift',
  ],
  ['nothing to approve', DEPLOYED, { ...SAME, with: { approval: 'manual', ...CLOSED } }, 'all'],
  ['closed windows', DEPLOYED, { ...NEW, with: CLOSED }, 'waits OutsideWindow, drift'],
  [
    'closed windows and a sync',
    DEPLOYED,
    { ...NEW, with: CLOSED, requests: { sync: 'a' } },
    'waits OutsideWindow, drift',
  ],
  [
    'closed windows and a forced sync',
    DEPLOYED,
    { ...NEW, with: CLOSED, requests: { sync: 'force/a' } },
    'starts release, all',
  ],
  [
    'an invalid window',
    DEPLOYED,
    { ...SAME, with: { windows: [{ kind: 'deny', cron: '61 * * * *' }] } },
    'waits InvalidWindow, drift',
  ],
  [
    'an invalid window during a deploy',
    UNDER_WAY,
    { ...NEW, with: { windows: [{ kind: 'deny', cron: '61 * * * *' }] } },
    'waits InvalidWindow, all',
  ],
  [
    'a missing dependency',
    DEPLOYED,
    { ...NEW, with: { dependsOn: [{ name: 'db' }] } },
    'waits DependencyNotReady, drift',
  ],
  ['a commit while a hook runs', UNDER_WAY, { ...NEW, ...HOOK }, 'waits HookRunning, drift'],
  [
    'a commit while a hook runs past the timeout',
    UNDER_WAY,
    { ...NEW, ...HOOK, now: NOW + TIMEOUT_MS },
    'starts release, all',
  ],
  ['a rollback', UNDER_WAY, { requests: { rollback: '1/a' }, rollback: { revision: 'a' } }, 'starts rollback, all'],
  [
    'a rollback while a hook runs',
    UNDER_WAY,
    { ...HOOK, requests: { rollback: '1/a' }, rollback: { revision: 'a' } },
    'waits HookRunning, drift',
  ],
  [
    'a rollback behind closed gates',
    UNDER_WAY,
    { with: { ...CLOSED, approval: 'manual' }, requests: { rollback: '1/a' }, rollback: { revision: 'a' } },
    'starts rollback, all',
  ],
  [
    'a rollback while paused',
    UNDER_WAY,
    { with: { paused: true }, requests: { rollback: '1/a' }, rollback: { revision: 'a' } },
    'starts rollback, all',
  ],
  ['a rollback while canceled', UNDER_WAY, { with: { canceled: true }, requests: { rollback: '1/a' } }, 'none'],
  ['the release that is held back', HELD, { newest: candidate('b') }, 'all'],
  ['a new commit during a hold', HELD, NEW, 'starts release, all'],
  ['a resume', HELD, { newest: candidate('b'), requests: { resume: 'a' } }, 'starts release, all'],
  ['a pause after a deploy', DEPLOYED, { with: { paused: true } }, 'none'],
  ['a pause during a deploy', UNDER_WAY, { with: { paused: true } }, 'all'],
  ['a pause after a failure', { deploys: [deploy(1, 'a', 'Failed')] }, { with: { paused: true } }, 'none'],
  ['a cancel during a deploy', UNDER_WAY, { with: { canceled: true } }, 'none'],
])('%s', ([, state, given, summary]) => {
  expect(summaryOf(decideOn(state, given))).toBe(summary);
});

test('a commit that renders the same keeps the deploy, and moves only its revision and id', () => {
  const { state, version } = decideOn(DEPLOYED, SAME);
  expect(state.deploys).toEqual([
    { ...deploy(1, 'a', 'Deployed'), release: 'id-c', files: 'files-c', inputs: 'inputs-c' },
  ]);
  expect(version?.revision).toBe('c');
  expect(decideOn(DEPLOYED, { ...SAME, with: { dependsOn: [{ name: 'db' }] } }).version?.revision).toBe('old');
});

test("a rollback takes a revision number as in Helm, and keeps its target's render", () => {
  const { state } = decideOn(UNDER_WAY, { requests: { rollback: '1/a' }, rollback: { revision: 'a' } });
  expect(state.deploys?.[0]).toMatchObject({
    number: 3,
    kind: 'rollback',
    phase: 'Progressing',
    rollbackTo: 1,
    releaseRevision: 3,
    renderedAs: { revision: 1, isUpgrade: false },
    render: { digest: 'render-a' },
  });
  expect(state.hold).toMatchObject({ revision: 'b', release: 'id-b', dueRollback: undefined });
});

test('a hold outlasts a commit elsewhere, although a chart that prints its revision has a new id by then', () => {
  const { state } = decideOn(UNDER_WAY, { requests: { rollback: '1/a' }, rollback: { revision: 'a' } });
  expect(summaryOf(decideOn(state, { newest: candidate('b', { revision: 'elsewhere', id: 'other' }) }))).toBe('all');
});

test('a refused request does not cancel a rollback that waits for a hook', () => {
  const waiting = { ...UNDER_WAY, hold: { ...HOLD, dueRollback: 1 } };
  const given = { requests: { rollback: '9/a' }, rollbackRefusal: 'no render', rollback: { revision: 'a' } };
  expect(decideOn(waiting, given).starts).toBe('rollback');
});

test('a refused rollback is answered with the cause, and leaves the hold as it is', () => {
  const { state, events } = decideOn(HELD, { requests: { rollback: '9/a' }, rollbackRefusal: 'no render' });
  expect(state).toMatchObject({ hold: HOLD, refusal: { request: '9/a', message: 'no render' } });
  expect(events).toEqual([{ type: 'Warning', reason: 'RollbackRefused', message: 'no render' }]);
});

test.for<[string, Partial<ReturnType<typeof candidate>>, string[]]>([
  ['other objects', {}, ['plan']],
  ['the same objects with another setting', { change: 'change-a' }, ['pre', 'post', 'plan']],
])('a release of %s keeps this progress', ([, fields, kept]) => {
  const run = { name: '', id: 'change-a', attempt: '', done: [], finished: true };
  const { state } = decideOn(
    { ...DEPLOYED, runs: { pre: run, post: run, plan: run } },
    { newest: candidate('c', fields) },
  );
  expect(Object.keys(state.runs ?? {})).toEqual(kept);
});

describe('a request whose value comes back', () => {
  const afterAnother = (
    name: 'sync' | 'rollback' | 'resume' | 'run',
    value: string,
    state: ReleaseState,
  ): ReleaseState => withAnswer(withAnswer(state, name, value), name, 'a later value');

  test.for<[Parameters<typeof afterAnother>[0], string, ReleaseState, Given]>([
    ['sync', 'force/a', DEPLOYED, { ...NEW, with: CLOSED }],
    ['rollback', '1/a', UNDER_WAY, { rollback: { revision: 'a' } }],
    ['resume', 'a', HELD, { newest: candidate('b') }],
    ['run', 'backup/a', DEPLOYED, {}],
  ])('is not answered again: %s', ([name, value, before, given]) => {
    const effectsOf = (state: ReleaseState): unknown[] => {
      const decision = decideOn(state, { ...given, requests: { [name]: value } });
      return [decision.starts, decision.state.runs?.plan?.id].filter(Boolean);
    };
    expect(effectsOf(before)).toHaveLength(1);
    expect(effectsOf(afterAnother(name, value, before))).toEqual([]);
  });

  test('counts again if it approves a change that waits again', () => {
    const approve = (state: ReleaseState, name: string): Decision =>
      decideOn(state, { newest: candidate(name), with: { approval: 'manual' }, requests: { approve: `id-${name}` } });
    expect(approve(approve(approve({}, 'a').state, 'b').state, 'a').starts).toBe('release');
  });

  test(`is remembered for ${MAX_ANSWERS} values`, () => {
    const values = Array.from({ length: MAX_ANSWERS + 1 }, (_, index) => `${index}`);
    const state = values.reduce<ReleaseState>((known, value) => withAnswer(known, 'sync', value), {});
    expect(values.filter((value) => !isAnswered(state, 'sync', value))).toEqual(['0']);
  });
});

describe('a plan', () => {
  const backup = { name: 'plan backup', id: 'backup/1', attempt: 'x', done: [] };

  test.for<[string, ReleaseState, JsonMap, string | undefined]>([
    ['starts on a deployed App', DEPLOYED, {}, 'restore/1'],
    ['starts on a failed App', { deploys: [deploy(1, 'a', 'Failed')] }, {}, 'restore/1'],
    ['waits for a deploy', UNDER_WAY, {}, undefined],
    ['waits while the App is paused', DEPLOYED, { paused: true }, undefined],
    ['waits for another plan', { ...DEPLOYED, runs: { plan: backup } }, {}, 'backup/1'],
    ['follows another plan', { ...DEPLOYED, runs: { plan: { ...backup, finished: true } } }, {}, 'restore/1'],
  ])('%s', ([, state, spec, running]) => {
    expect(decideOn(state, { with: spec, requests: { run: 'restore/1' } }).state.runs?.plan?.id).toBe(running);
  });

  test('is abandoned when its annotation is removed', () => {
    expect(decideOn({ ...DEPLOYED, runs: { plan: backup } }, {}).state.runs?.plan?.failure?.cause).toMatch('abandoned');
  });
});

test('a pause does not let through a prune that waits for the source, and the source coming back does', () => {
  const paused = decideOn(decideOn(UNDER_WAY, OUTAGE).state, { with: { paused: true } });
  expect([summaryOf(paused), summaryOf(decideOn(paused.state, SAME))]).toEqual(['all, no prune', 'all']);
});
