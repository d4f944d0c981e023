import { parseDuration } from '../../api/duration.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { ApplyResult } from '../../apply/apply-release.ts';
import type { Requeue } from '../../host/queue.ts';
import type { Decision } from '../decide/decide.ts';
import { deadlineOf } from '../decide/deploys.ts';
import { haltOf, type Facts } from '../decide/facts.ts';
import { duePlanOf, planDeadlineOf } from '../decide/plans.ts';
import { healthySoakOf, soakEndOf } from '../promotion/verdict.ts';

/** A rollback under way waits this long for the sources in each run. */
export const SOURCE_WAIT_MS = 500;

/** When the App must run again, if no watch, poll or request starts a run before. */
export function requeueOf(state: ReleaseState, facts: Facts, decision: Decision, result?: ApplyResult): Requeue {
  const { now } = facts;
  const { wait, mode } = decision;
  const [deploy] = state.deploys ?? [];
  const periodMs = parseDuration(facts.spec.syncPeriod);
  const deadline = deploy && deploy.phase !== 'Deployed' && mode === 'all' ? deadlineOf(deploy, facts) : 0;
  const soak = healthySoakOf(state, facts);
  const soakEnd = soak ? soakEndOf(soak, facts) : 0;
  const times = [
    result?.dueAt,
    wait?.retryAt,
    deadline > now ? deadline : undefined,
    soakEnd > now ? soakEnd : undefined,
    mode === 'none' ? undefined : planDeadlineOf(state),
    facts.needsPolling ? now + periodMs : undefined,
    facts.newest === undefined && !haltOf(facts.app) && !wait ? now + SOURCE_WAIT_MS : undefined,
    hasWorkLeft(state, facts, decision) ? now : undefined,
  ];
  const hasFailed =
    (wait?.failure !== undefined && !wait.failure.terminal) ||
    (mode !== 'none' && result?.shouldRetry) ||
    (mode === 'all' && facts.hasUnsavedRender) ||
    (wait?.pending !== undefined && facts.hasUnsavedPending);
  return { dueAt: Math.min(...times.map((time) => time ?? Infinity)), retryWithinMs: hasFailed ? periodMs : undefined };
}

/** Whether this run's result lets the next run start something: failure hooks, a rollback, a plan or a release. */
function hasWorkLeft(state: ReleaseState, facts: Facts, { state: before, wait }: Decision): boolean {
  const hasJustFailed = state.deploys?.[0]?.phase === 'Failed' && before.deploys?.[0]?.phase !== 'Failed';
  const isRollbackDue = state.hold?.dueRollback !== before.hold?.dueRollback;
  const isSoakOver = wait?.reason === 'Soaking' && healthySoakOf(state, facts) === undefined;
  // The next run ends the Job of a plan that has timed out.
  const isPlanStopped = !!state.hasAbandonedRun && !before.hasAbandonedRun;
  return hasJustFailed || isPlanStopped || isRollbackDue || isSoakOver || duePlanOf(state, facts) !== undefined;
}
