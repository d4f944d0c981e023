import { Failure } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { ApplyContext } from '../context.ts';
import { unknownKind, whereIs } from '../failures.ts';
import { checkHealth } from '../health/check.ts';
import { describeTerminating } from '../health/health.ts';
import { progressing, type Health } from '../health/verdict.ts';
import { jobProgress, SUSPENDED } from '../health/workloads.ts';
import { TrackedObject } from '../live/tracked.ts';
import type { Target } from '../object/step.ts';
import { create, update } from '../object/write.ts';
import { claimOf } from '../ownership.ts';
import type { PlannedObject } from '../plan/plan.ts';
import { protectionOf } from '../protection.ts';
import type { Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { hasHookMark, isOfAttempt, stampedForAttempt } from './marks.ts';

export interface StepResult extends Owned {
  planned: PlannedObject;
  /** Healthy once it has finished. */
  health: Health;
}

/** Starts one object of a run unless this attempt has, and says how far it is. `deployed`: it is an ordinary object too. */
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
  const object = found === undefined ? await create(target) : await renewed(target, found, attempt, deployed);
  target.tracked.saw(object);
  target.tracked.unhealthySince = target.tracked.bornAt;
  return { planned, object, resource, scope, health: await progressOf(target, object) };
}

async function renewed(target: Target, live: KubeObject, attempt: string, deployed: boolean): Promise<KubeObject> {
  const { context, planned, resource } = target;
  const ownership = claimOf(context.owner, planned.manifest, live, context.options);
  if (ownership.verdict === 'refuse') {
    const { reason, cause, hint } = ownership;
    throw new Failure({ stage: 'hooks', where: whereIs(planned), reason, cause, hint });
  }
  const started = ownership.verdict === 'own' && isOfAttempt(live, attempt);
  if (started || deployed || ownership.verdict === 'yield' || live.metadata.deletionTimestamp !== undefined)
    return live;
  // Only what an earlier run left is made anew. Anything else of that name is adopted like an ordinary object.
  if (!hasHookMark(live) || protectionOf(live).verdict !== 'none')
    return update(target, { live, ownership, ceded: [] });
  await context.confirm();
  const { uid, resourceVersion } = live.metadata;
  return (await context.client.delete(resource, live.metadata, { uid, resourceVersion })) ?? create(target);
}

async function progressOf(target: Target, live: KubeObject): Promise<Health> {
  if (live.metadata.deletionTimestamp !== undefined) return progressing(describeTerminating(live));
  if (kindKeyOf(live) === 'Job.batch' && jobProgress(live) === SUSPENDED) return SUSPENDED;
  const { health } = await checkHealth(target, live);
  const running = kindKeyOf(live) === 'Pod' && textAt(live, 'status', 'phase') === 'Running';
  return running && health.state === 'Healthy' ? progressing('it has not finished') : health;
}

/** Carries out a delete policy. */
export async function discard(context: ApplyContext, { resource, manifest }: PlannedObject): Promise<void> {
  const live = resource && (await context.client.get(resource, manifest.metadata));
  const [owned] = leftoversOf(context.owner, live ? [live] : [], NOTHING_APPLIED);
  if (resource === undefined || owned === undefined || protectionOf(owned).verdict !== 'none') return;
  const { uid, resourceVersion } = owned.metadata;
  await context.client.delete(resource, owned.metadata, { uid, resourceVersion });
}
