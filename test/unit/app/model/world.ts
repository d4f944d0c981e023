import assert from 'node:assert';
import type { JsonMap } from '../../../../src/api/json.ts';
import type { Deploy, ReleaseState } from '../../../../src/api/record.ts';
import type { AppStatus } from '../../../../src/api/status.ts';
import { conclude } from '../../../../src/app/conclude/conclude.ts';
import { decide, type Decision } from '../../../../src/app/decide/decide.ts';
import { withCurrentDeploy } from '../../../../src/app/decide/deploys.ts';
import type { Facts } from '../../../../src/app/decide/facts.ts';
import { openRequestOf } from '../../../../src/app/decide/requests.ts';
import { holdAndRequestsOf } from '../../../../src/app/status/hold-and-requests.ts';
import { nextStatus } from '../../../../src/app/status/status.ts';
import type { ApplyResult } from '../../../../src/apply/apply-release.ts';
import { applied, appWith, candidate, factsOf, JOB, NOW } from '../facts.ts';

/** What a commit's objects do in the cluster. */
export type Quality = 'good' | 'hookFails' | 'crashes' | 'hangs' | 'unrenderable';
export type CrashPoint = 'beforePersist' | 'afterPersist' | 'afterApply' | 'beforePublish';

/** A hook takes this long, and so does each of a release's two waves. Together they stay well inside the timeout. */
const STEP_MS = 20_000;

/**
 * One App, its repository and its cluster. The real `decide` and `conclude` run against it. Every release has a pre
 * hook, two waves and something to prune. A change is named `QUALITY-N`, and a revision `CHANGE@N`.
 */
export class World {
  now = NOW;
  head = 'good-0@0';
  isSourceDown = false;
  /** An admission policy refuses corrections of drift. */
  deniesCorrections = false;
  spec: JsonMap = { deploy: [{ apply: { rollbackOnFailure: true } }] };
  requests: Record<string, string> = {};
  /** The record, as JSON: nothing else survives a restart. */
  record = '{}';
  status: AppStatus = {};
  wasInterrupted = true;
  /** What the test must have seen happen for its result to mean something. */
  readonly seen = new Set<string>();
  /** When each wave's objects were last changed, and to what. */
  readonly waves: { change: string; at: number }[] = [];
  private hook: { change: string; attempt: string; at: number } | undefined;
  private pruned: string | undefined;
  private readonly answers = new Set<string>();
  private attempts = 0;

  get state(): ReleaseState {
    return JSON.parse(this.record) as ReleaseState;
  }

  /** One run of the agent, which may be killed on its way. Returns when the next run is due. */
  run(crashAt?: CrashPoint): number {
    const before = this.state;
    const facts = this.observe(before);
    const decision = decide(before, facts);
    const crashes = (point: CrashPoint): boolean => point === crashAt && (this.wasInterrupted = true);
    if (crashes('beforePersist')) return this.now;
    this.check(before, decision, facts);
    const render = { digest: decision.state.deploys?.[0]?.release ?? '' };
    this.record = JSON.stringify(decision.starts ? withCurrentDeploy(decision.state, { render }) : decision.state);
    if (crashes('afterPersist')) return this.now;
    const result = this.apply(decision);
    if (crashes('afterApply')) return this.now;
    const { state, reports, requeue } = conclude(this.state, facts, decision, result);
    const wasDeployed = decision.state.deploys?.[0]?.phase === 'Deployed';
    assert(!wasDeployed || state.deploys?.[0]?.phase === 'Deployed', 'a deploy that had succeeded has failed');
    this.record = JSON.stringify(state);
    if (crashes('beforePublish')) return this.now;
    this.wasInterrupted = decision.mode !== 'all';
    for (const report of reports) {
      const holdAndRequests = holdAndRequestsOf(state, facts.app, this.status);
      this.status = nextStatus(this.status, { ...report, generation: 1, holdAndRequests }, String, new Date(this.now));
    }
    return Math.min(requeue.dueAt ?? Infinity, this.now + (requeue.retryWithinMs ?? Infinity));
  }

  private observe(state: ReleaseState): Facts {
    const { now, status, wasInterrupted } = this;
    const app = appWith(this.spec, this.requests);
    const [deploy] = state.deploys ?? [];
    const request = openRequestOf('rollback', state, { app, status });
    const numbered = (number?: number): Deploy | undefined => state.deploys?.find((other) => other.number === number);
    const requested = numbered(Number.parseInt(request ?? ''));
    const rollbackRefusal = request !== undefined && requested === undefined ? 'unknown' : undefined;
    const target = requested ?? numbered(state.hold?.dueRollback);
    const rollback = target && { revision: target.revision };
    const isRunning = this.hook !== undefined && now < this.hook.at + STEP_MS;
    const runningHook = isRunning && this.hook?.attempt === state.runs?.pre?.attempt ? 'Job team/migrate' : undefined;
    const newest = this.spec.paused || target ? undefined : this.newest(deploy);
    const current = deploy && { revision: deploy.revision };
    return factsOf(app, { now, status, wasInterrupted, rollback, rollbackRefusal, runningHook, newest, current });
  }

  private newest(deploy: Deploy | undefined): Facts['newest'] {
    const [change, revision] = [changeOf(this.head), this.head];
    if (this.isSourceDown) return { failure: { stage: 'fetch', reason: 'ConnectionFailed', cause: '' } };
    if (qualityOf(change) === 'unrenderable') {
      return { revision, failure: { stage: 'render', reason: 'InvalidYaml', cause: '', terminal: true } };
    }
    return candidate(change, { revision, isCurrent: deploy?.change === `change-${change}` });
  }

  /** Follows the contract of `applyRelease`: hooks keep their progress in the state, and a rollback runs none. */
  private apply({ mode, mayPrune }: Decision): ApplyResult | undefined {
    const { state } = this;
    const [deploy] = state.deploys ?? [];
    if (deploy === undefined) return undefined;
    if (deploy.phase === 'Deployed' && this.deniesCorrections) {
      return applied({ failures: [{ stage: 'apply', reason: 'Denied', cause: '' }] });
    }
    if (mode !== 'all' || deploy.phase === 'Deployed') return applied();
    const change = changeOf(deploy.revision);
    const quality = qualityOf(change);
    let madeProgress = false;
    const waitFor = (since: number, health: 'Progressing' | 'Failed' = 'Progressing'): ApplyResult => {
      const dueAt = since + STEP_MS > this.now ? since + STEP_MS : Infinity;
      return applied({ awaited: [{ ...JOB, health }], madeProgress, dueAt });
    };

    if (deploy.kind !== 'rollback' && !state.runs?.pre?.finished) {
      const run = state.runs?.pre ?? { name: 'pre', id: deploy.change ?? '', attempt: `${++this.attempts}`, done: [] };
      if (this.hook?.attempt !== run.attempt) {
        this.hook = { change, attempt: run.attempt, at: this.now };
        madeProgress = true;
      }
      const hasEnded = this.now >= this.hook.at + STEP_MS;
      const finished = hasEnded && quality !== 'hookFails';
      this.record = JSON.stringify({ ...state, runs: { ...state.runs, pre: { ...run, finished } } });
      if (!hasEnded) return waitFor(this.hook.at);
      if (!finished) return applied({ failures: [{ stage: 'hooks', reason: 'HookFailed', cause: '' }] });
    }
    for (const index of [0, 1]) {
      let wave = this.waves[index];
      if (wave?.change !== change) {
        wave = this.waves[index] = { change, at: this.now };
        madeProgress = true;
      }
      if (this.now < wave.at + STEP_MS || quality === 'hangs') return waitFor(wave.at);
      if (quality === 'crashes') return waitFor(wave.at, 'Failed');
    }
    if (mayPrune) this.pruned = change;
    if (this.pruned !== change) this.seen.add('a prune waits');
    return applied({ isPruneBlocked: this.pruned !== change, madeProgress });
  }

  private check(before: ReleaseState, { state, starts, wait, mayPrune, mode }: Decision, facts: Facts): void {
    const [was, is] = [before.deploys?.[0], state.deploys?.[0]];
    this.seen.add(starts ?? wait?.reason ?? 'nothing');
    assert((is?.number !== was?.number) === (starts !== undefined), 'a deploy began unannounced');
    assert(starts !== 'release' || is?.change !== was?.change, 'a release began with no change');
    assert(starts || state.runs?.pre?.attempt === before.runs?.pre?.attempt, 'a hook would run twice for one change');
    assert(
      is?.number !== was?.number || was?.phase !== 'Deployed' || is?.phase === 'Deployed',
      'a finished deploy ran again',
    );
    assert(
      !starts || facts.runningHook === undefined || facts.now > (was?.timeoutFrom ?? 0) + 300_000 - 1,
      'a running hook was cut short',
    );
    const prunesBlindly = facts.newest && 'failure' in facts.newest && mayPrune && mode === 'all' && !state.hold;
    assert(!prunesBlindly, 'a prune was allowed while the newest revision is unknown');
    if (starts === 'rollback' && state.hold?.failure !== undefined) {
      this.seen.add('rollbackOnFailure');
      assert(qualityOf(changeOf(was?.revision ?? '')) !== 'good', `the healthy ${was?.revision} was rolled back`);
    }

    const isQueued = (one: ReleaseState): boolean => one.hold?.dueRollback !== undefined && !one.hold.failure;
    const effects = {
      rollback:
        facts.rollback &&
        !isQueued(before) &&
        state.hold?.failure === undefined &&
        (starts === 'rollback' || isQueued(state)),
      resume: before.hold !== undefined && state.hold === undefined && facts.newest === undefined,
      run: state.runs?.plan?.attempt !== before.runs?.plan?.attempt,
    };
    for (const [name, hadEffect] of Object.entries(effects)) {
      if (!hadEffect) continue;
      const request = `${name} ${this.requests[name]}`;
      assert(!this.answers.has(request), `${request} was answered twice`);
      this.answers.add(request);
      this.seen.add(`${name} request`);
    }
  }
}

export function changeOf(revision: string): string {
  return revision.split('@')[0] ?? '';
}

function qualityOf(change: string): Quality {
  return change.split('-')[0] as Quality;
}
