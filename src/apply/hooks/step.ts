import { Failure } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { unknownKind, whereIs } from '../failures.ts';
import { describeHold } from '../health/health.ts';
import { judge } from '../health/judge.ts';
import { progressing, type Health } from '../health/verdict.ts';
import { jobProgress, SUSPENDED } from '../health/workloads.ts';
import { Tracked } from '../live/tracked.ts';
import type { Target } from '../object/step.ts';
import { create, update } from '../object/write.ts';
import { claimOf } from '../ownership.ts';
import type { Pass } from '../pass.ts';
import type { Planned } from '../plan/plan.ts';
import { protectionOf } from '../protection.ts';
import type { Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { hasHookMark, isOfAttempt, stampedForAttempt } from './marks.ts';

export interface StepResult extends Owned {
  planned: Planned;
  /** Healthy once it has finished. */
  health: Health;
}

/** Starts one object of a run unless this attempt has, and says how far it is. `deployed`: it is an ordinary object too. */
export async function runStep(pass: Pass, planned: Planned, attempt: string, deployed: boolean): Promise<StepResult> {
  const { resource, key, scope } = planned;
  if (resource === undefined) throw unknownKind(planned, await pass.cluster.discovery.catalogue());
  const stamped = { ...planned, manifest: stampedForAttempt(planned.manifest, attempt) };
  const target: Target = { pass, planned: stamped, resource, tracked: new Tracked(key) };
  const found = await pass.client.get(resource, planned.manifest.metadata);
  const object = found === undefined ? await create(target) : await renewed(target, found, attempt, deployed);
  target.tracked.saw(object);
  target.tracked.unhealthySince = target.tracked.bornAt;
  return { planned, object, resource, scope, health: await progressOf(target, object) };
}

async function renewed(target: Target, live: KubeObject, attempt: string, deployed: boolean): Promise<KubeObject> {
  const { pass, planned, resource } = target;
  const title = claimOf(pass.owner, planned.manifest, live, pass.options);
  if (title.verdict === 'refuse') {
    const { reason, cause, hint } = title;
    throw new Failure({ stage: 'hooks', where: whereIs(planned), reason, cause, hint });
  }
  const started = title.verdict === 'own' && isOfAttempt(live, attempt);
  if (started || deployed || title.verdict === 'yield' || live.metadata.deletionTimestamp !== undefined) return live;
  // Only what an earlier run left is made anew. Anything else of that name is adopted like an ordinary object.
  if (!hasHookMark(live) || protectionOf(live).verdict !== 'none') return update(target, { live, title, ceded: [] });
  await pass.confirm();
  const { uid, resourceVersion } = live.metadata;
  return (await pass.client.delete(resource, live.metadata, { uid, resourceVersion })) ?? create(target);
}

async function progressOf(target: Target, live: KubeObject): Promise<Health> {
  if (live.metadata.deletionTimestamp !== undefined) return progressing(describeHold(live));
  if (kindKeyOf(live) === 'Job.batch' && jobProgress(live) === SUSPENDED) return SUSPENDED;
  const { health } = await judge(target, live);
  const running = kindKeyOf(live) === 'Pod' && textAt(live, 'status', 'phase') === 'Running';
  return running && health.state === 'Healthy' ? progressing('it has not finished') : health;
}

/** Carries out a delete policy. */
export async function discard(pass: Pass, { resource, manifest }: Planned): Promise<void> {
  const live = resource && (await pass.client.get(resource, manifest.metadata));
  const [owned] = leftoversOf(pass.owner, live ? [live] : [], NOTHING_APPLIED);
  if (resource === undefined || owned === undefined || protectionOf(owned).verdict !== 'none') return;
  const { uid, resourceVersion } = owned.metadata;
  await pass.client.delete(resource, owned.metadata, { uid, resourceVersion });
}
