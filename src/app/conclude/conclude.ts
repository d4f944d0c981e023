import { clip } from '../../api/clip.ts';
import { describeFailure, type FailureDetails } from '../../api/failure.ts';
import type { Deploy, ReleaseState } from '../../api/record.ts';
import { applyOptionsOf } from '../../api/spec/deploy.ts';
import { shortRevision } from '../../api/wording.ts';
import type { ApplyResult } from '../../apply/apply-release.ts';
import type { Requeue } from '../../host/queue.ts';
import type { Decision } from '../decide/decide.ts';
import { deadlineOf, withCurrentDeploy } from '../decide/deploys.ts';
import { haltOf, type Facts } from '../decide/facts.ts';
import { stopOverduePlan } from '../decide/plans.ts';
import { rollbackTargetOf } from '../history.ts';
import { judgeDeploy } from '../promotion/verdict.ts';
import type { Outcome, Report } from '../status/status.ts';
import { deployOutcome } from './outcome.ts';
import { reportsOf } from './reports.ts';
import { requeueOf } from './requeue.ts';

const MAX_CAUSE_LENGTH = 1500;
/** No retry corrects these failures. Any other may be a passing fault of the cluster. */
const PERMANENT_REASONS = ['Unhealthy', 'Timeout', 'HookFailed', 'InvalidObject', 'ImmutableField', 'Denied'];

export interface Conclusion {
  state: ReleaseState;
  /** To be published in this order. */
  reports: Report[];
  requeue: Requeue;
}

/** Decides whether the current deploy has succeeded, has failed, must be rolled back or is verified. This function is pure. */
export function conclude(stored: ReleaseState, facts: Facts, decision: Decision, result?: ApplyResult): Conclusion {
  const [before] = stored.deploys ?? [];
  let state = stored;
  let outcome: Outcome | undefined;
  if (before !== undefined && result !== undefined) {
    // A deploy that has succeeded stays Deployed. What goes wrong later is drift or ill health.
    const isUnderWay = decision.mode === 'all' && before.phase !== 'Deployed';
    const deploy = isUnderWay ? withTimeout(before, result, facts, decision) : before;
    outcome = outcomeOf(deploy, result, facts);
    if (isUnderWay) state = withCurrentDeploy(stored, withOutcome(deploy, outcome));
    // The run that fails a deploy does not roll it back yet, so that the failure hooks start first.
    if (isUnderWay && before.phase === 'Failed' && outcome.phase === 'ReconcileFailed') {
      state = withRollbackOnFailure(state, outcome.failure, facts, decision);
    }
  }
  if (decision.mode !== 'none') state = stopOverduePlan(state, facts);
  state = judgeDeploy(state, facts, decision.version, runsWell(state, facts, result));
  const reports = reportsOf(state, facts, decision, outcome, result);
  return { state, reports, requeue: requeueOf(state, facts, decision, result) };
}

/**
 * Whether the current deploy has succeeded, and its objects are healthy. An outcome cannot tell that, since it leaves
 * out the hooks while nothing may be written. What is changed by hand during a pause may be all that makes it healthy.
 */
function runsWell({ deploys }: ReleaseState, { app }: Facts, result: ApplyResult | undefined): boolean {
  if (deploys?.[0]?.phase !== 'Deployed' || result === undefined || result.failures.length > 0) return false;
  return result.components.every(({ health }) => health === 'Healthy') && !(haltOf(app) && result.drifted.length > 0);
}

/** A deploy fails if a hook, an apply or the prune fails, if an object reports failure, or at its deadline. */
function outcomeOf(deploy: Deploy, result: ApplyResult, facts: Facts): Outcome {
  const { release: digest } = deploy;
  if (deploy.phase === 'Deployed')
    return deployOutcome({ digest, failures: result.failures, awaited: [], terminating: [] });
  if (isOnlyPruneLeft(result))
    return { phase: 'Reconciling', reason: 'Pruning', message: 'the prune waits for the source' };
  // A release that is available at its deadline fails only if it does not stay so.
  const isSpared = deploy.phase === 'Progressing' && result.awaitsUptime;
  const expired = facts.now >= deadlineOf(deploy, facts) && !isSpared ? applyOptionsOf(facts.spec).timeout : undefined;
  return deployOutcome({ ...result, digest, expired });
}

function withOutcome(deploy: Deploy, outcome: Outcome): Deploy {
  if (outcome.phase === 'ReconcileSucceeded') return { ...deploy, phase: 'Deployed' };
  if (outcome.phase !== 'ReconcileFailed') return { ...deploy, phase: 'Progressing' };
  // When only pruned objects are left at the deadline, the release is healthy, whatever happens to it later.
  const isHealthy = outcome.failure.stage === 'prune' && outcome.failure.reason === 'Timeout';
  return { ...deploy, phase: 'Failed', cannotRollBack: isHealthy || deploy.cannotRollBack };
}

/**
 * The timeout measures how long the cluster takes. Time that the source or the agent was down, a HealthRule was
 * broken or a child App waited at a gate must fail no deploy.
 */
function withTimeout(deploy: Deploy, result: ApplyResult, facts: Facts, { starts }: Decision): Deploy {
  const { now, wasInterrupted } = facts;
  const { timeoutStoppedAt } = deploy;
  const isStopped = result.stopsTimeout && result.awaited.length > 0 && result.failures.length === 0;
  if (isStopped || isOnlyPruneLeft(result)) return { ...deploy, timeoutStoppedAt: timeoutStoppedAt ?? now };
  const timeoutFrom = deploy.timeoutFrom + now - (timeoutStoppedAt ?? now);
  const running = { ...deploy, timeoutFrom, timeoutStoppedAt: undefined };

  const isOverdue = now >= deadlineOf(running, facts);
  // The agent was down, locked out or canceled since the last run of this deploy.
  const resumes = wasInterrupted && !starts && deploy.phase === 'Progressing';
  // Work that begins only now, such as a later wave or a hook's second attempt, gets the whole timeout.
  const startsLate = result.madeProgress && (isOverdue || resumes);
  return startsLate || (resumes && isOverdue) ? { ...running, timeoutFrom: now } : running;
}

function isOnlyPruneLeft({ isPruneBlocked, failures, awaited }: ApplyResult): boolean {
  return isPruneBlocked && failures.length === 0 && awaited.length === 0;
}

/**
 * Under `rollbackOnFailure`, a permanent failure calls for a rollback at once, and any other at the deadline. A failed
 * prune calls for none, since it leaves the new objects in good order.
 */
function withRollbackOnFailure(
  state: ReleaseState,
  failure: FailureDetails,
  facts: Facts,
  { version }: Decision,
): ReleaseState {
  const [deploy] = state.deploys ?? [];
  const target = rollbackTargetOf(state.deploys ?? []);
  if (!applyOptionsOf(facts.spec).rollbackOnFailure || haltOf(facts.app) || !deploy || !target) return state;
  if (deploy.kind === 'rollback' || deploy.cannotRollBack || failure.stage === 'prune') return state;
  if (!PERMANENT_REASONS.includes(failure.reason) && facts.now < deadlineOf(deploy, facts)) return state;

  const { revision } = version ?? deploy;
  const { release, recipe, files, images, sameFilesAs } = deploy;
  const inputs = deploy.statedInputs ?? deploy.inputs;
  const cause = facts.redact(describeFailure({ ...failure, hint: undefined }));
  const image = images?.find((one) => !target.images?.includes(one));
  // The App goes on running that revision if only an image, the spec or the values differed.
  const what =
    revision === target.revision ? (image ?? "a change of the App's spec or values") : shortRevision(revision);
  const message = clip(`${what} failed and was undone: ${cause}`, MAX_CAUSE_LENGTH);
  const hold = {
    revision,
    release,
    recipe,
    inputs,
    files,
    images,
    sameFilesAs,
    failure: message,
    dueRollback: target.number,
  };
  return { ...state, hold };
}
