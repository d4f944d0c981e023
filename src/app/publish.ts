import type { FailureDetails } from '../api/failure.ts';
import type { ReleaseState } from '../api/record.ts';
import { isPendingPrune } from '../api/removals.ts';
import { phaseConditionOf, type AppStatus } from '../api/status.ts';
import { shortImages } from '../api/wording.ts';
import type { Requeue } from '../host/queue.ts';
import { unknownHealthReport } from './conclude/reports.ts';
import type { Decision } from './decide/decide.ts';
import { goesOnWhilePaused } from './decide/deploys.ts';
import { haltOf } from './decide/facts.ts';
import { announceHelmReleases } from './helm-releases.ts';
import type { Run } from './run.ts';
import { holdAndRequestsOf } from './status/hold-and-requests.ts';
import { describePending } from './status/line.ts';
import { nextStatus, type Report } from './status/status.ts';

/** The only code that changes an App's status. It also emits the Event and counts the metric for each new result. */
export function publish(run: Run, report: Report): void {
  const { app, redaction } = run;
  const { status, target } = run.cache;
  const { latest, published } = status;
  // A condition that was never written has made no transition.
  const previous = report.outcome.phase === 'Unchanged' ? latest : { ...latest, conditions: published.conditions };
  const holdAndRequests = holdAndRequestsOf(target?.store.record, app, latest, report.answersSync);
  // A prune goes on waiting through the reports that do not tell of it, such as that a deploy has begun.
  const stillWaits =
    isPendingPrune(latest.pending) && latest.pending?.id === target?.store.record.removals?.request?.id;
  const update = {
    pending: stillWaits && app.metadata.deletionTimestamp === undefined ? latest.pending : undefined,
    ...report,
    generation: app.metadata.generation ?? 0,
    kept: run.keptObjects.splice(0),
    holdAndRequests,
  };
  const next = nextStatus(previous, update, redaction.all, new Date(), redaction.ofInputs);
  status.submit(next);
  announce(run, latest, next);
}

/** Says at once that a new spec is being worked on, since the fetch may be slow. */
export function publishFetching(run: Run): void {
  const { app, cache } = run;
  if (cache.status.latest.observedGeneration === app.metadata.generation || haltOf(app)) return;
  publish(run, { outcome: { phase: 'Reconciling', reason: 'Fetching', message: 'fetching the sources' } });
}

/** Says at once that a deploy has begun, since the apply may be slow. A rollback's withdrawal of a verdict must not wait. */
export function publishStart(run: Run, { state, starts, version }: Decision): void {
  if (starts === undefined || version === undefined) return;
  const { revision, commit } = version;
  const message = `${starts === 'rollback' ? 'rolling back to' : 'applying'} ${revision}`;
  publish(run, {
    revision,
    commit,
    halted: haltOf(run.app),
    promotion: { verified: state.verified && run.cache.status.latest.verified, verification: undefined },
    outcome: { phase: 'Reconciling', reason: 'Applying', message },
  });
}

/** For a run that could not reach its conclusion. */
export function publishError(run: Run, error: unknown): Requeue {
  const { target } = run.cache;
  if (target !== undefined && !run.signal.aborted) target.wasInterrupted = true;
  const failure = run.failureOf(error, run.stage);
  if (failure !== undefined) publish(run, reportOfError(run, failure));
  else if (run.keptObjects.length > 0) {
    publish(run, { outcome: { phase: 'Reconciling', reason: 'Pruning', message: 'pruning' } });
  }
  return { retryWithinMs: failure?.terminal ? undefined : run.periodMs };
}

function reportOfError({ app, cache, stage }: Run, failure: FailureDetails): Report {
  const halted = haltOf(app);
  const state: ReleaseState = cache.target?.store.record ?? {};
  if (halted === 'Canceled' || (halted && !goesOnWhilePaused(state))) {
    return unknownHealthReport({ app, status: cache.status.latest }, failure);
  }
  const [deploy] = state.deploys ?? [];
  const { revision, commit } = cache.target?.current?.version ?? {};
  const { number, rollbackTo, causes } = deploy ?? {};
  const ofDeploy = stage === 'apply' ? { revision, commit, number, rollbackTo, causes } : {};
  return { halted, outcome: { phase: 'ReconcileFailed', failure }, answersSync: !halted, ...ofDeploy };
}

function announce(run: Run, before: AppStatus, after: AppStatus): void {
  const [was, is] = [phaseConditionOf(before), phaseConditionOf(after)];
  if (is === undefined) return;
  const { pending } = after;
  if (pending !== undefined && (pending.id !== before.pending?.id || pending.reason !== before.pending.reason)) {
    run.event('Normal', pending.reason, `waiting ${describePending(pending)}`, 'background');
  }
  announceVerdict(run, before, after);
  announceHelmReleases(run, before, after);
  const hasSucceeded = is.type === 'ReconcileSucceeded';
  const isNewFailure = is.type.endsWith('Failed') && is.message !== was?.message;
  const isNewSuccess = hasSucceeded && (was?.type !== is.type || after.appliedDigest !== before.appliedDigest);
  if (isNewFailure) run.event('Warning', is.reason, is.message);
  else if (isNewSuccess) run.event('Normal', is.reason, withImages(is.message, after), 'background');
  else if (hasSucceeded && isReady(before) && !isReady(after)) {
    run.event('Warning', 'Unhealthy', after.friendlyDescription ?? '');
  }
  if (isNewFailure || isNewSuccess || is.type !== was?.type) run.services.metrics.countResult(is.type);
}

/** An App with no soak and no plan has no `verification`, and its Event of success says it all. */
function announceVerdict(run: Run, before: AppStatus, { verified, verification }: AppStatus): void {
  if (verification?.state === 'Failed' && verification.message !== before.verification?.message) {
    run.event('Warning', 'NotVerified', `${verification.revision} is not verified: ${verification.message}`);
  } else if (before.verification && verified && verified.number !== before.verified?.number) {
    run.event('Normal', 'Verified', `verified ${verified.revision}`, 'background');
  }
}

function withImages(message: string, { history: [last] = [] }: AppStatus): string {
  return last?.images ? `${message} with ${shortImages(last.images)}` : message;
}

function isReady({ conditions = [] }: AppStatus): boolean {
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}
