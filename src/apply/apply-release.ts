import { Failure, type FailureDetails } from '../api/failure.ts';
import type { Component, Notice, PlanStatus } from '../api/status.ts';
import { pauses } from '../host/concurrency.ts';
import {
  abandonedComponent,
  componentOf,
  deferredNotice,
  nameOf,
  runningComponent,
  terminatingComponent,
} from './components.ts';
import type { ApplyContext } from './context.ts';
import { withRulesOf } from './health/release-rules.ts';
import { stopAbandoned } from './hooks/abandoned.ts';
import { DeployHooks } from './hooks/deploy-hooks.ts';
import { advancePlan, planNamesOf } from './hooks/plans.ts';
import { forgetFirstInstall, refuseSecondInstallation } from './installation/known.ts';
import { followUntracked } from './live/follow.ts';
import { nextHealthCheckAt } from './live/schedule.ts';
import type { ObjectResult } from './live/tracked.ts';
import { forgetJobsOutside } from './object/expiring-job.ts';
import type { ApplyRequest } from './object/task.ts';
import { MAX_DISCOVERY_AGE_MS, planFor, type PlannedObject } from './plan/plan.ts';
import { forgetRemovals, noteApprovals, unapprovedPruneOf, type UnapprovedPrune } from './removal/approval.ts';
import { searchScopes } from './removal/find.ts';
import { prune } from './removal/prune.ts';
import { NO_REMAINS, type Remains } from './removal/remove.ts';
import { mayNeedLaterStep, Rollout } from './rollout.ts';

export interface ApplyResult {
  failures: FailureDetails[];
  /** The hooks and objects that the deploy still waits for. */
  awaited: Component[];
  /** The pruned objects that the deploy still waits for. */
  terminating: Component[];
  /** There are objects to prune, and the request did not allow it. */
  isPruneBlocked: boolean;
  /** The only objects that are not healthy are those whose HealthRule is broken, and Apps that wait at a gate. */
  stopsTimeout?: boolean;
  /** The only objects that are not healthy are available workloads whose pods must stay up a little longer. */
  awaitsUptime?: boolean;
  /** A hook was started, or an object applied or pruned. A correction of drift does not count. */
  madeProgress: boolean;
  components: Component[];
  drifted: Notice[];
  /** The objects whose prune waits. Undefined if this run did not look. */
  deferred?: Notice[];
  /** Set while the prune waits for approval, because it would remove more child Apps than `pruneLimit`. */
  unapprovedPrune?: UnapprovedPrune;
  plan: PlanStatus | undefined;
  /** The names of the release's plans. */
  plans?: string[];
  /** When to look again, if no watch reports a change before. */
  dueAt: number;
  /** Something failed that has no retry schedule of its own. */
  shouldRetry: boolean;
}

type Results = readonly (readonly [PlannedObject, ObjectResult])[];

/** Runs the pre hooks, applies, prunes and runs the post hooks, as far as that goes without waiting. */
export async function applyRelease(ofRun: ApplyContext, request: ApplyRequest): Promise<ApplyResult> {
  const context = withRulesOf(ofRun, request.release.plan);
  const { options, tracker } = context;
  const { release, deploy, mode } = request;
  const writesBefore = tracker.writes;
  if (release.plan.hasUnknownKinds) {
    const { discovery } = context.cluster;
    // A deploy must not fail for a kind that came a moment ago. Retries can do with a recent discovery.
    const apis = await (deploy.phase === 'Progressing' ? discovery.newestApis() : discovery.apis(MAX_DISCOVERY_AGE_MS));
    release.plan = await planFor(release, discovery, apis);
  }

  if (mode !== 'none') await noteApprovals(context, request);
  const abandoned = mode === 'none' ? [] : await stopAbandoned(context, request, forgetFirstInstall);
  const hasAbandoned = mode !== 'none' && context.store.record.hasAbandonedRun;
  const hooks = new DeployHooks(context, request, () => refuseSecondInstallation(context, release.plan));
  const rollout = new Rollout(context, request);
  // Each of the steps below goes over every object.
  const pause = pauses();
  const results = await rollout.run(async () => abandoned.length === 0 && hooks.run('pre'));
  await pause();
  if (mode === 'all') await tidyInventory(context, request, results);
  const isJobMoving = mode === 'all' && (await forgetJobsOutside(context, release.plan));
  const unapplied = results.filter(([, { applied }]) => !applied);
  const unhealthy = results.filter(([, { applied, health }]) => applied && health.state !== 'Healthy');

  await pause();
  const isApplied = mode === 'all' && hooks.state.finished && abandoned.length + unapplied.length === 0;
  const pruning = await tryPrune(context, request, isApplied && !(options.pruneWhenHealthy && unhealthy.length > 0));
  await pause();
  const isPruneBlocked = !request.mayPrune && pruning.waiting.length > 0;

  const failures = pruning.failure ? [pruning.failure] : results.flatMap(([, { failure }]) => failure ?? []);
  // The objects that hold up a wave come before those that wait for it.
  const awaited = options.wait || unapplied.length > 0 ? [...unhealthy, ...unapplied] : [];
  const terminating = pruning.terminating.filter(
    ({ object }) => options.wait && release.progress.pruned.has(object.metadata.uid),
  );
  const isPostDue =
    isApplied && !isPruneBlocked && failures.length + terminating.length === 0 && awaited.every(mayNeedLaterStep);
  if (isPostDue) await hooks.run('post');
  const hasSucceeded = isPostDue && hooks.state.finished && awaited.length === 0;
  if (mode === 'all' && deploy.phase === 'Failed' && !hasSucceeded) await hooks.runOnFailure();
  const madeProgress = tracker.writes > writesBefore;

  const plan = mode === 'none' ? undefined : await advancePlan(context, release.plan);
  const watched = [
    ...abandoned,
    ...pruning.terminating,
    ...pruning.deferred,
    ...hooks.state.awaited,
    ...(plan?.awaited ?? []),
  ];
  const recheckAt =
    pruning.deferred.length > 0 || isJobMoving || hasAbandoned
      ? nextHealthCheckAt(Date.parse(deploy.time), Date.now(), context.syncPeriodMs)
      : Infinity;
  const hasUnknownKindFailed = release.plan.hasUnknownKinds && failures.length > 0;
  const waits = [...hooks.state.running, ...unhealthy.map(([, result]) => result)];
  // Under `wait: false`, a pruned object that takes its time, as a Namespace does, is no ill health.
  const going = pruning.terminating.map(terminatingComponent);
  const deferred = [...pruning.deferred.map(deferredNotice), ...(options.wait ? [] : going)];
  return {
    failures: [...(hooks.state.failure ? [hooks.state.failure] : []), ...failures],
    awaited: [
      ...abandoned.map(abandonedComponent),
      ...hooks.state.running.map(runningComponent),
      ...awaited.map(componentOf),
    ],
    terminating: terminating.map(terminatingComponent),
    isPruneBlocked,
    stopsTimeout: waits.length > 0 && waits.every(({ health }) => health.isUnjudged || health.isGated),
    awaitsUptime: waits.length > 0 && waits.every(({ health }) => health.mustStayUp),
    madeProgress,
    components: [...results.map(componentOf), ...(options.wait ? going : [])],
    drifted: results.flatMap(([{ manifest }, { drift }]) => (drift ? [{ ...nameOf(manifest), message: drift }] : [])),
    deferred: mode === 'all' ? deferred : undefined,
    unapprovedPrune: unapprovedPruneOf(context),
    plan: plan?.status,
    plans: planNamesOf(release.plan),
    dueAt: Math.min(
      await followUntracked(context, watched),
      Math.max(rollout.dueAt(), tracker.pause()),
      recheckAt,
      pruning.dueAt ?? Infinity,
    ),
    shouldRetry: Boolean(pruning.failure || hooks.shouldRetry || plan?.shouldRetry || hasUnknownKindFailed),
  };
}

/** Completes an inventory that was lost, and drops the scopes that the release has no use for. */
async function tidyInventory(
  context: ApplyContext,
  { release: { plan } }: ApplyRequest,
  results: Results,
): Promise<void> {
  const { inventory } = context;
  for (const scope of inventory.isIncomplete ? await searchScopes(context) : []) inventory.markWritten(scope);
  inventory.isIncomplete = false;
  const wanted = new Set([...plan.objects.values()].map(({ scope }) => scope));
  const failed = new Set(results.flatMap(([{ scope }, { failure }]) => (failure ? [scope] : [])));
  inventory.removeUnwritten(wanted, failed);
}

async function tryPrune(
  context: ApplyContext,
  request: ApplyRequest,
  isDue: boolean,
): Promise<Remains & { failure?: FailureDetails; dueAt?: number }> {
  const { plan, placement, progress } = request.release;
  // Turning prune off counts at once. Turning it on takes a new release, which may be waiting at a gate.
  if (!context.options.prune || !placement.options.prune) {
    context.tracker.retain(plan.objects);
    forgetRemovals(context);
    return NO_REMAINS;
  }
  try {
    return isDue ? { ...(await prune(context, request)), dueAt: progress.unapproved?.until } : NO_REMAINS;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { ...NO_REMAINS, failure: error.details };
  }
}
