import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { ReleaseState } from '../../../src/api/record.ts';
import { timeOf, type AppStatus } from '../../../src/api/status.ts';
import { conclude } from '../../../src/app/conclude/conclude.ts';
import { decide } from '../../../src/app/decide/decide.ts';
import { withCurrentDeploy } from '../../../src/app/decide/deploys.ts';
import type { Facts, SourceVersion } from '../../../src/app/decide/facts.ts';
import { openRequestOf } from '../../../src/app/decide/requests.ts';
import { holdAndRequestsOf } from '../../../src/app/status/hold-and-requests.ts';
import { nextStatus } from '../../../src/app/status/status.ts';
import { SEEDED } from '../apply/objects.ts';
import { applied, appWith, candidate, factsOf, JOB, NOW, TIMEOUT_MS } from './facts.ts';

const MINUTE = 60_000;
const SOAK = { promotion: { soak: '10m' } };
const SMOKE = { promotion: { plan: 'smoke' } };

/** One App under the real `decide` and `conclude`. A revision is `RENDER` or `RENDER@N`; `bad…` never gets healthy. */
class Stage {
  now = NOW;
  head = 'a';
  versions = 'v1';
  isHealthy = true;
  hasRender = true;
  failure: 'fetch' | 'render' | undefined;
  plan: 'succeeds' | 'fails' | 'hangs' = 'succeeds';
  readonly attempts = new Set<string>();
  requests: Record<string, string> = {};
  state: ReleaseState = {};
  status: AppStatus = {};
  private current: SourceVersion | undefined;
  private wasInterrupted = false;

  constructor(readonly spec: JsonMap = {}) {}

  /** The agent runs only when it has asked to, so a missing wake-up fails a test. */
  work(ms = 0): this {
    const end = this.now + ms;
    for (let dueAt = this.run(), runs = 0; dueAt <= end; dueAt = this.run()) {
      expect(++runs, 'the agent is spinning').toBeLessThan(20);
      this.now = Math.max(dueAt, this.now);
    }
    this.now = end;
    return this;
  }

  with(change: Partial<Stage>, ms = 0): this {
    return Object.assign(this, change).work(ms);
  }

  restart(downMs = 0): this {
    const [deploy] = this.state.deploys ?? [];
    this.current = deploy && { revision: this.status.appliedRevision ?? deploy.revision };
    this.wasInterrupted = true;
    return this.with({ now: this.now + downMs });
  }

  get summary(): (string | undefined)[] {
    return [this.status.appliedRevision, this.status.verified?.revision, this.status.verification?.state];
  }

  private run(): number {
    const facts = this.observe();
    const decision = decide(this.state, facts);
    const state = withCurrentDeploy(decision.state, { render: { digest: '' } });
    this.current = decision.version;
    const isBad = state.deploys?.[0]?.revision.startsWith('bad');
    const components = [{ ...JOB, health: this.isHealthy && !isBad ? 'Healthy' : 'Failed' } as const];
    const result = applied({ components, awaited: components.filter(({ health }) => health !== 'Healthy') });
    this.hasRender ||= decision.starts !== undefined;
    const conclusion = this.hasRender
      ? conclude(this.advancePlan(state), facts, decision, result)
      : conclude(state, facts, decision);
    this.state = JSON.parse(JSON.stringify(conclusion.state)) as ReleaseState;
    this.wasInterrupted = decision.mode !== 'all';
    for (const report of conclusion.reports) {
      const holdAndRequests = holdAndRequestsOf(this.state, facts.app, this.status);
      this.status = nextStatus(this.status, { ...report, holdAndRequests, generation: 1 }, String, new Date(this.now));
    }
    return conclusion.requeue.dueAt ?? Infinity;
  }

  private advancePlan(state: ReleaseState): ReleaseState {
    const run = state.runs?.plan;
    if (run === undefined || run.finished || run.failure) return state;
    this.attempts.add(run.attempt);
    const failure = this.plan === 'fails' ? { key: 'Job', cause: 'exit 1', generation: 1 } : undefined;
    return { ...state, runs: { plan: { ...run, finished: this.plan === 'succeeds', failure } } };
  }

  private observe(): Facts {
    const { now, status, head: revision, versions, current, wasInterrupted, state } = this;
    const app = appWith(this.spec, this.requests);
    const [render = ''] = revision.split('@');
    const sources = [{ source: 'repository', revision, seen: now }];
    const isCurrent = state.deploys?.[0]?.release === `id-${render}`;
    const { failure: stage } = this;
    const failure = stage && { stage, reason: 'Broken', cause: '', terminal: stage === 'render' };
    const newest = failure
      ? { failure, ...(stage === 'render' && { revision, sources }) }
      : candidate(render, { revision, sources, versions, isCurrent });
    const wanted = Number.parseInt(openRequestOf('rollback', state, { app, status }) ?? `${state.hold?.dueRollback}`);
    const target = state.deploys?.find(({ number }) => number === wanted);
    const rollback = target && { revision: target.revision, sources: target.sources };
    return factsOf(app, { now, status, current, wasInterrupted, rollback, newest: target ? undefined : newest });
  }
}

test('an App with no promotion has verified what it is Ready on, and keeps that through a bad commit', () => {
  const stage = new Stage().work();
  expect(stage.summary).toEqual(['a', 'a', undefined]);
  expect(stage.with({ head: 'bad' }).summary).toEqual(['a', 'a', undefined]);
  expect(stage.with({ head: 'bad@2' }).with({ head: 'c', failure: 'render' }).status.failedRevisions).toEqual([
    'c',
    'bad@2',
    'bad',
  ]);
  expect(stage.with({ head: 'd', failure: undefined }).summary).toEqual(['d', 'd', undefined]);
});

test('a soak ends by itself at the time that the status gives', () => {
  const stage = new Stage(SOAK).work(10 * MINUTE - 1);
  expect(stage.status.verification).toMatchObject({ state: 'Soaking', until: timeOf(new Date(NOW + 10 * MINUTE)) });
  expect(stage.status.verified).toBeUndefined();
  expect(new Stage(SOAK).work(10 * MINUTE).summary).toEqual(['a', 'a', undefined]);
});

test('a break starts the soak again, and counts as a failure only until the revision is verified', () => {
  const stage = new Stage(SOAK).work(9 * MINUTE).with({ isHealthy: false }, 30 * MINUTE);
  expect([stage.summary, stage.status.failedRevisions]).toEqual([['a', undefined, 'Failed'], ['a']]);
  expect(stage.with({ isHealthy: true }, 9 * MINUTE).summary).toEqual(['a', undefined, 'Soaking']);
  expect([stage.work(MINUTE).summary, stage.status.failedRevisions]).toEqual([['a', 'a', undefined], undefined]);
  expect(stage.with({ isHealthy: false }).summary).toEqual(['a', 'a', undefined]);
});

test.for(['fetch', 'render'] as const)('a newer commit that fails to %s breaks no soak', (failure) => {
  const stage = new Stage(SOAK).work(MINUTE).with({ head: 'b', failure }, 9 * MINUTE);
  expect(stage.status.verified?.revision).toBe('a');
});

test('a healthy soak ends before a newer commit is taken, and the App stays Ready', () => {
  const stage = new Stage(SOAK).work(MINUTE).with({ head: 'b' }, MINUTE);
  expect(stage.status.pending).toMatchObject({ reason: 'Soaking', revision: 'b' });
  expect(stage.status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
  expect(stage.with({ head: 'c' }, 8 * MINUTE).summary).toEqual(['c', 'a', 'Soaking']);
});

test.for<[string, Partial<Stage>]>([
  ['a failure', { isHealthy: false }],
  ['sync --force', { requests: { sync: 'force/1' } }],
  ['a changed spec or Secret', { versions: 'v2' }],
])('%s ends a soak at once, and what was soaking is not verified', ([, change]) => {
  const stage = new Stage(SOAK).work(MINUTE).with({ head: 'b' }).with(change);
  expect([stage.status.attemptedRevision, stage.status.verified]).toEqual(['b', undefined]);
});

test('a lost render ends a soak and its plan, which nothing could finish', () => {
  const stage = new Stage(SOAK).work(MINUTE).with({ head: 'b' }).with({ hasRender: false });
  expect(stage.summary).toEqual(['b', undefined, 'Soaking']);
  const planned = new Stage(SMOKE).with({ plan: 'hangs' }).with({ hasRender: false, failure: 'fetch' }, 2 * TIMEOUT_MS);
  expect(planned.summary).toEqual(['a', undefined, 'Failed']);
});

test('a soak starts again after its cluster could not be reached', () => {
  const stage = new Stage(SOAK).work(MINUTE);
  const failure = { stage: 'access', reason: 'ClusterUnreachable', cause: '' } as const;
  const report = { generation: 1, outcome: { phase: 'ReconcileFailed', failure } } as const;
  stage.status = nextStatus(stage.status, report, String, new Date(stage.now));
  expect(stage.with({ now: NOW + 20 * MINUTE }, 9 * MINUTE).summary).toEqual(['a', undefined, 'Soaking']);
  expect(stage.work(MINUTE).summary).toEqual(['a', 'a', undefined]);
});

test.for([0, 10])(
  'a branch that is reset to what a rollback has run for %i minutes makes that the latest',
  (minutes) => {
    const stage = new Stage(SOAK).work(10 * MINUTE).with({ head: 'b' }, 11 * MINUTE);
    stage.with({ requests: { rollback: '1/x' } }, minutes * MINUTE);
    const { now } = stage;
    expect(stage.with({ head: 'a' }, 10 * MINUTE).status.verified?.sources).toMatchObject([
      { revision: 'a', seen: now },
    ]);
  },
);

test('a commit that renders the same inherits the soak and the verdict, with no write of the record once verified', () => {
  const stage = new Stage(SOAK).work(MINUTE).with({ head: 'a@2' }, MINUTE).with({ head: 'b' }).restart();
  expect(stage.with({ head: 'a@2' }, 8 * MINUTE).summary).toEqual(['a@2', 'a@2', undefined]);
  const { state } = stage;
  const { status } = stage.with({ head: 'a@3' });
  expect([stage.summary, stage.state]).toEqual([['a@3', 'a@3', undefined], state]);
  expect(stage.restart(MINUTE).status).toEqual(status);
  expect(stage.with({ head: 'bad' }).status.verified?.revision).toBe('a@3');
});

test('a soak survives a restart, and the verdict a restore', () => {
  const stage = new Stage(SOAK)
    .work(MINUTE)
    .with({ head: 'a@2' })
    .with({ head: 'b' })
    .restart(9 * MINUTE);
  expect(stage.summary).toEqual(['b', 'a@2', 'Soaking']);
  expect(stage.with({ status: {} }).summary).toEqual(['b', 'a@2', 'Soaking']);
});

test('a rollback withdraws the verdict, and the fix waits for no soak', () => {
  const stage = new Stage(SOAK)
    .work(10 * MINUTE)
    .with({ head: 'b' }, 10 * MINUTE)
    .with({ head: 'b@2' });
  stage.with({ requests: { rollback: '1/x' } });
  expect([stage.summary, stage.status.failedRevisions]).toEqual([
    ['a', undefined, 'Soaking'],
    ['b', 'b@2'],
  ]);
  expect(stage.with({ head: 'c' }).summary).toEqual(['c', undefined, 'Soaking']);
});

test('a rollback to what is verified leaves that verdict, and runs no plan', () => {
  const stage = new Stage({ ...SMOKE, deploy: [{ apply: { rollbackOnFailure: true } }] }).work().with({ head: 'a@2' });
  expect(stage.with({ head: 'bad' }, MINUTE).state.deploys?.[0]?.kind).toBe('rollback');
  expect([stage.status.verified?.revision, stage.attempts.size]).toEqual(['a@2', 1]);
});

test('the plan runs once for each deploy. One that fails opens the gate, and can be run again by hand', () => {
  const stage = new Stage(SMOKE).work(MINUTE).with({ head: 'a@2' }, MINUTE).restart();
  expect([stage.summary, stage.attempts.size]).toEqual([['a@2', 'a@2', undefined], 1]);
  stage.with({ head: 'b', plan: 'fails' }, MINUTE).restart();
  expect([stage.summary, stage.attempts.size, stage.status.failedRevisions]).toEqual([
    ['b', 'a@2', 'Failed'],
    2,
    ['b'],
  ]);
  expect(stage.with({ head: 'c' }).summary).toEqual(['c', 'a@2', 'Failed']);
  expect(stage.with({ plan: 'succeeds', requests: { run: 'backup/1' } }).summary).toEqual(['c', 'a@2', 'Failed']);
  expect(stage.with({ requests: { run: 'smoke/1' } }).summary).toEqual(['c', 'c', undefined]);
});

test('a plan that hangs holds a newer commit until the timeout, and then has failed', () => {
  const stage = new Stage(SMOKE).with({ plan: 'hangs' }).with({ head: 'b' }, TIMEOUT_MS - 1);
  expect(stage.status.verification).toMatchObject({ state: 'AwaitingPlan', until: timeOf(new Date(NOW + TIMEOUT_MS)) });
  stage.work(1);
  expect([stage.summary, stage.status.failedRevisions]).toEqual([['b', undefined, 'AwaitingPlan'], ['a']]);
});

test('a plan that succeeded while the agent was down has not timed out', () => {
  const stage = Object.assign(new Stage(SMOKE).with({ plan: 'hangs' }), { plan: 'succeeds' });
  expect(stage.restart(2 * TIMEOUT_MS).summary).toEqual(['a', 'a', undefined]);
});

test.for<[string, Record<string, string>]>([
  ['the agent', {}],
  ['a person', { run: 'smoke/1' }],
])('a plan that %s started for one deploy verifies no other', ([, requests]) => {
  const stage = new Stage(SMOKE).with({ plan: 'fails' }).with({ plan: 'hangs', requests });
  stage.with({ head: 'b', versions: 'v2' }, MINUTE);
  const first = stage.attempts.size;
  stage.with({ head: 'c', versions: 'v3', plan: 'succeeds' });
  expect([stage.summary, stage.attempts.size]).toEqual([['c', 'c', undefined], first + 1]);
});

test('whatever happens, only a render that was Ready for the whole soak is verified, and a busy branch starves nobody', () => {
  const event = fc.constantFrom('commit', 'commit', 'same', 'bad', 'break', 'mend', 'mend', 'restart', 'secret');
  const history = fc.array(fc.tuple(event, fc.integer({ min: 0, max: 7 })), { maxLength: 25, size: 'max' });
  const renderOf = (revision = ''): string => revision.split('@')[0] ?? '';
  const property = fc.property(history, (events) => {
    const stage = new Stage(SOAK).work();
    const earned = new Set(['']);
    let ready = { render: 'a', since: NOW };
    const pass = (minutes: number): void => {
      for (let minute = 0; minute <= minutes; minute++) {
        if (stage.now + (minute && MINUTE) - ready.since >= 10 * MINUTE) earned.add(ready.render);
        stage.work(minute && MINUTE);
        const render = stage.isHealthy ? renderOf(stage.state.deploys?.[0]?.revision).replace(/^bad.*/, '') : '';
        if (render !== ready.render) ready = { render, since: stage.now };
        expect(earned).toContain(renderOf(stage.status.verified?.revision));
      }
    };
    for (const [index, [name, minutes]] of events.entries()) {
      if (name === 'commit' || name === 'bad') stage.head = `${name}${index}`;
      if (name === 'same') stage.head = `${renderOf(stage.head)}@${index}`;
      if (name === 'break' || name === 'mend') stage.isHealthy = name === 'mend';
      if (name === 'secret') stage.versions = `v${index}`;
      if (name === 'restart') stage.restart();
      pass(minutes);
    }
    stage.isHealthy = true;
    for (let commit = 0; commit < 8; commit++) stage.with({ head: `busy${commit}` }, 3 * MINUTE);
    expect(stage.status.verified?.revision).toMatch(/^busy/);
  });
  fc.assert(property, { ...SEEDED, numRuns: 60 });
});
