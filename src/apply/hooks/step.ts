import { valueAt } from '../../api/json.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { ApplyContext } from '../context.ts';
import { unknownKind, ownershipFailure } from '../failures.ts';
import { withValueAt } from '../fields/path.ts';
import { checkHealth } from '../health/check.ts';
import { describeTerminating } from '../health/health.ts';
import { hasEnded } from '../health/pods.ts';
import { HEALTHY, progressing, type Health } from '../health/verdict.ts';
import { jobProgress, SUSPENDED } from '../health/workloads.ts';
import { TrackedObject } from '../live/tracked.ts';
import { findExpiredJob, noteExpiringJob } from '../object/expiring-job.ts';
import type { Target } from '../object/task.ts';
import { create, update } from '../object/write.ts';
import type { PlannedObject } from '../plan/plan.ts';
import { CRD_KIND, protectionOf } from '../protection.ts';
import { deleteObject } from '../removal/delete.ts';
import type { Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { Lister } from '../removal/lister.ts';
import { findUsers } from '../removal/users.ts';
import { claimFor } from '../siblings.ts';
import { hasHookMark, isHelmHook, isOfAttempt, RUNNABLE_KINDS, stampedForAttempt } from './marks.ts';

export interface StepResult extends Owned {
  planned: PlannedObject;
  /** Healthy once the step has succeeded. */
  health: Health;
}

/**
 * Creates a hook or a step of a plan, unless this attempt already has, and says how far it is. If the object is also
 * `deployed` with the release, it is only waited for.
 */
export async function runStep(
  context: ApplyContext,
  planned: PlannedObject,
  attempt: string,
  deployed: boolean,
): Promise<StepResult> {
  const { resource, key, scope } = planned;
  if (resource === undefined) throw unknownKind(planned, await context.cluster.discovery.apis());
  const stamped = { ...planned, manifest: stampedForAttempt(planned.manifest, attempt) };
  const target: Target = { context, planned: stamped, resource, tracked: new TrackedObject(key) };
  const found = await context.client.get(resource, planned.manifest.metadata);
  const expired = found === undefined ? await findExpiredJob(target) : undefined;
  if (expired !== undefined) return { planned, object: planned.manifest, resource, scope, health: expired.health };
  const object = found === undefined ? await create(target) : await recreate(target, found, attempt, deployed);
  target.tracked.saw(object);
  target.tracked.unhealthySince = target.tracked.createdAt;
  const result = isOfAttempt(object, attempt) ? noteExpiringJob(target, object) : undefined;
  // A Job that its TTL is removing still shows its result.
  const health = (object.metadata.deletionTimestamp !== undefined && result) || (await progressOf(target, object));
  return { planned, object, resource, scope, health };
}

async function recreate(target: Target, live: KubeObject, attempt: string, deployed: boolean): Promise<KubeObject> {
  const { context, planned, resource } = target;
  const ownership = await claimFor(context, planned, live);
  if (ownership.verdict === 'refuse') throw ownershipFailure('hooks', planned, ownership);
  const started = ownership.verdict === 'own' && isOfAttempt(live, attempt);
  if (started || deployed || ownership.verdict === 'yield' || live.metadata.deletionTimestamp !== undefined)
    return live;
  // Only what an earlier run left is recreated. Any other object of that name is adopted and updated.
  if (hasHookMark(live) && mayDelete(live))
    return (await deleteObject(context, resource, live, 'hooks')) ?? create(target);
  // A Job that is kept was suspended if its earlier run was given up.
  const isResumed = isSuspended(live) && valueAt(planned.manifest, 'spec', 'suspend') === undefined;
  const manifest = isResumed ? withValueAt(planned.manifest, ['spec', 'suspend'], false) : planned.manifest;
  return update({ ...target, planned: { ...planned, manifest } }, { live, ownership, unmanaged: [] });
}

export function isSuspended(live: KubeObject): boolean {
  return kindKeyOf(live) === 'Job.batch' && jobProgress(live) === SUSPENDED;
}

/** Whether a Job or Pod has started and not ended. */
export function isRunning(live: KubeObject): boolean {
  if (live.metadata.deletionTimestamp !== undefined) return false;
  return kindKeyOf(live) === 'Pod' ? !hasEnded(live) : jobProgress(live).state === 'Progressing' && !isSuspended(live);
}

async function progressOf(target: Target, live: KubeObject): Promise<Health> {
  const kind = kindKeyOf(live);
  if (live.metadata.deletionTimestamp !== undefined) return progressing(describeTerminating(live));
  // Helm waits only for Jobs and Pods. A later hook may need a CRD to be established.
  if (isHelmHook(live) && ![...RUNNABLE_KINDS, CRD_KIND].includes(kind)) return HEALTHY;
  if (isSuspended(live)) return SUSPENDED;
  const { health } = await checkHealth(target, live);
  return kind === 'Pod' && isRunning(live) && health.state === 'Healthy' ? progressing('it has not finished') : health;
}

/** Carries out a delete policy, unless a pod of a deployed workload uses the object. */
export async function deleteStep(context: ApplyContext, { resource, manifest }: PlannedObject): Promise<void> {
  const live = resource && (await context.client.get(resource, manifest.metadata));
  const [owned] = leftoversOf(context.owner, live ? [live] : [], NOTHING_APPLIED);
  if (resource === undefined || owned === undefined || !mayDelete(owned)) return;
  const lister = new Lister(context, 'hooks');
  const user = [...(await findUsers(context, lister, [owned])).values()].flat().find((other) => !hasHookMark(other));
  if (user === undefined) await deleteObject(context, resource, owned, 'hooks', lister);
  else {
    const why = `kept despite its delete policy, because a pod of ${describeObject(idOf(user))} uses it`;
    context.report.event('Normal', 'Kept', `${describeObject(idOf(owned))}: ${why}`);
  }
}

/** As under Helm, a keep mark does not stop a hook's Job or Pod from being deleted to run again. */
export function mayDelete(live: KubeObject): boolean {
  return protectionOf(live).verdict === 'none' || (isHelmHook(live) && RUNNABLE_KINDS.includes(kindKeyOf(live)));
}
