import { parseDuration } from '../api/duration.ts';
import { Failure, type FailureDetails } from '../api/failure.ts';
import type { Component, Notice, PlanStatus } from '../api/status.ts';
import { componentOf, lingeringComponent, nameOf, runningComponent } from '../apply/components.ts';
import type { ApplyContext } from '../apply/context.ts';
import { DeployHooks } from '../apply/hooks/deploy-hooks.ts';
import { advanceRequestedPlan } from '../apply/hooks/requested-plan.ts';
import { followUntracked } from '../apply/live/follow.ts';
import type { ObjectResult } from '../apply/live/tracked.ts';
import type { WriteMode } from '../apply/object/step.ts';
import { planFor, type PlannedObject } from '../apply/plan/plan.ts';
import { keepTime, type Release } from '../apply/release.ts';
import { searchScopes } from '../apply/removal/find.ts';
import { prune } from '../apply/removal/prune.ts';
import type { Remains } from '../apply/removal/remove.ts';
import { Rollout } from '../apply/rollout.ts';
import { deployOutcome } from './outcome.ts';
import type { Outcome } from './status/status.ts';

export interface Deployed {
  outcome: Outcome;
  components: Component[];
  drifted: Notice[];
  plan: PlanStatus | undefined;
  /** When the next pass is due, if nothing changes before. */
  dueAt: number;
  /** It failed in a way that has no schedule of its own. */
  retry: boolean;
}

const NOTHING: Remains = { lingering: [], waiting: [] };

/** One pass over a release: runs what is due of hooks, applies, health and prune, as far as the mode allows. It never waits. */
export async function deploy(context: ApplyContext, release: Release, mode: WriteMode): Promise<Deployed> {
  const { options, inventory, tracker } = context;
  if (release.plan.provisional)
    release.plan = await planFor(release.rendered, release.placement, context.cluster.discovery, true);
  keepTime(release, mode === 'all');
  const hooks = new DeployHooks(context, release);
  const rollout = new Rollout(context, release);
  await rollout.run(mode, () => hooks.run('pre'));
  release.visited = true;
  const findings = [...release.plan.objects.values()].flatMap((planned): [PlannedObject, ObjectResult][] => {
    const finding = rollout.results.get(planned);
    return finding === undefined || finding.yielded ? [] : [[planned, finding]];
  });
  const failures = findings.flatMap(([, { failure }]) => failure ?? []);
  const unready = findings.filter(([, { applied, health }]) => !applied || health.state !== 'Healthy');
  const unapplied = unready.filter(([, { applied }]) => !applied);

  if (mode === 'all') await settleRecord(context, release, findings);
  const isApplied =
    mode === 'all' && hooks.state.finished && (options.pruneWhenHealthy ? unready : unapplied).length === 0;
  // The spec that turns pruning on may be waiting at a gate. Turning it off holds at once.
  const prunes = options.prune && release.placement.options.prune;
  const { lingering, pruneFailure } = await tryPrune(context, release, isApplied && prunes);
  if (!prunes)
    for (const key of tracker.objects.keys()) if (!release.plan.objects.has(key)) tracker.objects.delete(key);

  const deadline = release.startedAt + parseDuration(options.timeout);
  // What holds a wave up comes before what waits for it.
  const awaited =
    unapplied.length > 0 || options.wait ? [...unready.filter(([, { applied }]) => applied), ...unapplied] : [];
  const ownLingering = lingering.filter(({ object }) => options.wait && release.pruned.has(object.metadata.uid));
  const outcomeNow = (): Outcome =>
    deployOutcome({
      digest: release.id,
      failures: [hooks.state.failure ?? [], pruneFailure ?? failures].flat(),
      awaited: release.settled ? [] : [...hooks.state.running.map(runningComponent), ...awaited.map(componentOf)],
      lingering: release.settled ? [] : ownLingering.map(lingeringComponent),
      expired: Date.now() >= deadline ? options.timeout : undefined,
    });
  if (mode === 'all' && outcomeNow().phase === 'ReconcileSucceeded') await hooks.run('post');
  const outcome = outcomeNow();
  if (mode === 'all' && outcome.phase === 'ReconcileFailed') await hooks.runOnFailure();
  if (mode === 'all' && outcome.phase === 'ReconcileSucceeded') release.settled = true;
  if (release.settled) release.pruned.clear();

  const plan =
    mode === 'none' ? undefined : await advanceRequestedPlan(context, release.plan, outcome.phase !== 'Reconciling');
  const followDueAt = await followUntracked(context, [...lingering, ...hooks.state.awaited, ...(plan?.awaited ?? [])]);
  if (mode !== 'none') await inventory.flush();
  return {
    outcome,
    components: [...findings.map(componentOf), ...lingering.map(lingeringComponent)],
    drifted: findings.flatMap(([{ manifest }, { drift }]) => (drift ? [{ ...nameOf(manifest), message: drift }] : [])),
    plan: plan?.status,
    dueAt: Math.min(rollout.dueAt(), followDueAt, outcome.phase === 'Reconciling' ? deadline : Infinity),
    retry: Boolean(pruneFailure ?? (hooks.retry || plan?.retry || (release.plan.provisional && failures.length > 0))),
  };
}

async function settleRecord(
  context: ApplyContext,
  { plan }: Release,
  findings: readonly [PlannedObject, ObjectResult][],
): Promise<void> {
  const { inventory } = context;
  for (const scope of inventory.isIncomplete ? await searchScopes(context) : []) inventory.touch(scope);
  inventory.isIncomplete = false;
  const wanted = new Set([...plan.objects.values()].map(({ scope }) => scope));
  const failed = new Set(findings.flatMap(([{ scope }, { failure }]) => (failure ? [scope] : [])));
  inventory.dropUntouched((scope) => wanted.has(scope), failed);
  inventory.keepJobs((key) => plan.objects.has(key));
}

async function tryPrune(
  context: ApplyContext,
  release: Release,
  allowed: boolean,
): Promise<Remains & { pruneFailure?: FailureDetails }> {
  try {
    return allowed ? await prune(context, release) : NOTHING;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { ...NOTHING, pruneFailure: error.details };
  }
}
