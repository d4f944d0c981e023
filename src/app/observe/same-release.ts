import { Failure } from '../../api/failure.ts';
import type { Deploy } from '../../api/record.ts';
import { changeIdOf } from '../../apply/hooks/change.ts';
import { isSameRender } from '../../render/differences.ts';
import { changedSettings } from './changes.ts';
import {
  planRender,
  upgradeDigestOf,
  type RenderedRelease,
  type RenderJob,
  type RenderAttempt,
} from './render-release.ts';

/**
 * If a render gives the same objects as the current deploy's, returns it with that deploy's objects, and so its random
 * values, in place of its own. The result is the current release itself, unless a setting such as `prune` has changed.
 */
export async function ifUnchanged(
  job: RenderJob,
  deploy: Deploy,
  { inputs, result: fresh }: RenderAttempt,
): Promise<RenderAttempt | undefined> {
  const { context, current, placement } = job;
  if (fresh instanceof Failure) return undefined;
  const hasSameDigest = await inputs.hasDigestOf(deploy, current);
  // Towline 0.1 did not record the external inputs.
  const hasSameExternals = deploy.inputs
    ? deploy.externalInputs === fresh.externalInputs
    : !inputs.trace.reachesOutside && context.app.status?.pending === undefined;
  const hasSameInputs = hasSameDigest && hasSameExternals;
  // A render that Towline 0.1 stored learns its random fields from the first render of the same inputs.
  if (current !== undefined && current.varying === undefined && hasSameDigest) {
    current.varying = fresh.release.varying;
    current.templateDigest = fresh.release.templateDigest;
  }
  const keep = async (release: RenderedRelease, replacesLost?: boolean): Promise<RenderAttempt> => {
    const id = hasSameInputs || replacesLost ? deploy.release : await inputs.releaseId(fresh.release);
    return { inputs, result: { ...fresh, release, id, renderedAs: deploy.renderedAs, replacesLost } };
  };
  if (current === undefined) {
    const hasSameId = (await inputs.releaseId(fresh.release)) === deploy.release;
    if (!hasSameInputs && !hasSameId) return undefined;
    const isRebuilt = !hasSameId || Boolean(fresh.release.varying?.length);
    const change = deploy.change ?? fresh.release.change;
    const isRollback = deploy.kind === 'rollback';
    return keep(await planRender(job, { ...fresh.release, change, isRollback, isRebuilt }), true);
  }
  // A rollback ran no hooks. The commit that ends its hold does, even if it gives the same objects.
  const endsRollback = deploy.kind === 'rollback' && context.store.record.hold !== undefined && !hasSameDigest;
  if (endsRollback && fresh.release.change !== undefined) return undefined;
  if (!hasSameInputs && !(await hasSameObjects(current, fresh.release))) return undefined;
  if (changedSettings(current.placement, placement).length === 0) return keep(current);
  // Only a setting such as `prune` has changed. That makes a new release, of the objects as they are.
  const change = await changeIdOf(current.objects, placement);
  return keep(await planRender(job, { ...current, placement, change, isRollback: false, isRebuilt: false }));
}

/** Whether new inputs, which leave an install as it is, change what an upgrade of it would render. */
export async function changesOnlyAnUpgrade(job: RenderJob, install: Deploy): Promise<boolean> {
  const { current } = job;
  if (current?.upgradeDigest === undefined || install.inputs === job.digest) return false;
  return current.upgradeDigest !== (await upgradeDigestOf(job, current, install.renderedAs));
}

async function hasSameObjects(current: RenderedRelease, fresh: RenderedRelease): Promise<boolean> {
  // An object that was kept only because the chart looked it up is to be pruned once the chart stops doing so.
  const isStillWanted = (key: string): boolean =>
    current.plan.objects.has(key) || fresh.lookedUp.includes(key) || key in fresh.ownLookups;
  return current.lookedUp.every(isStillWanted) && isSameRender({ ...current, varying: current.varying ?? [] }, fresh);
}
