import { specDigestOf } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { haveDifferentKeys } from '../../api/key.ts';
import type { Deploy } from '../../api/record.ts';
import { releaseNamespacesOf } from '../../apply/plan/placement.ts';
import { isSameRender, templateDigestOf } from '../../render/differences.ts';
import { withLiveValues, withNamesOf, withRecoveredSpelling, withValuesOf } from '../storage/recover.ts';
import { changedSettings } from './changes.ts';
import { adoptDigests, objectsDigestOf } from './digests.ts';
import type { RenderInputs } from './inputs.ts';
import {
  digestsFor,
  planRender,
  upgradeDigestOf,
  type RenderedRelease,
  type RenderJob,
  type RenderAttempt,
} from './render-release.ts';
import { releaseFrom } from './stored-release.ts';

/**
 * If a render gives the same objects as the current deploy's, returns it with that deploy's objects, and so its random
 * values, in place of its own. The result is the current release itself, unless a setting such as `prune` has changed.
 */
export async function ifUnchanged(
  job: RenderJob,
  deploy: Deploy,
  attempt: RenderAttempt,
): Promise<RenderAttempt | undefined> {
  const { inputs, result: fresh } = attempt;
  if (fresh instanceof Failure) return undefined;
  const { context, placement, redaction } = job;
  const current = job.current ?? (await completeUnopened(job, deploy, fresh.release));
  const hasSameDigest = await isRenderedFrom(job, deploy, inputs, current ?? fresh.release);
  const hasLostKey = haveDifferentKeys(deploy.externalInputs, fresh.externalInputs);
  // Towline 0.1 did not record the external inputs.
  const hasSameExternals = deploy.inputs
    ? deploy.externalInputs === fresh.externalInputs || hasLostKey
    : !inputs.trace.reachesOutside && context.app.status?.pending === undefined;
  const hasSameInputs = hasSameDigest && hasSameExternals;
  const keep = async (release: RenderedRelease, replacesLost?: boolean): Promise<RenderAttempt> => {
    const id = hasSameInputs || replacesLost ? deploy.release : await inputs.releaseId(fresh.release);
    return { inputs, result: { ...fresh, release, id, renderedAs: deploy.renderedAs, replacesLost } };
  };
  if (current === undefined) {
    const hasSameId =
      (await inputs.releaseId(fresh.release)) === deploy.release || (deploy.inputs === undefined && hasSameDigest);
    const rendersTheSame = !context.store.record.hold && deploy.objects === (await objectsDigestOf(fresh.release));
    if (!hasSameInputs && !hasSameId && !rendersTheSame) return undefined;
    const isRebuilt = (!hasSameId && fresh.externalInputs !== undefined) || Boolean(fresh.release.varying?.length);
    const change = deploy.change ?? fresh.release.change;
    const isRollback = deploy.kind === 'rollback';
    return keep(await planRender(job, { ...fresh.release, change, isRollback, isRebuilt }), true);
  }
  learnRandomFields(current, fresh.release, hasSameDigest);
  learnChartCrds(current, fresh.release);
  // A rollback ran no hooks. The commit that ends its hold does, even if it gives the same objects.
  const endsRollback = deploy.kind === 'rollback' && context.store.record.hold !== undefined && !hasSameDigest;
  if (endsRollback && fresh.release.change !== undefined) return undefined;
  if ((!hasSameInputs || hasLostKey) && !(await hasSameObjects(job, current, fresh.release))) return undefined;
  if (changedSettings(current.placement, placement).length === 0) return keep(current, current !== job.current);
  // Only a setting such as `prune` has changed. That makes a new release, of the objects as they are.
  redaction.include(current.redaction);
  const digests = await digestsFor({ ...job, current }, current.objects, current.readsSecrets);
  return keep(
    await planRender(job, { ...current, placement, ...digests, redaction, isRollback: false, isRebuilt: false }),
  );
}

/** Whether a deploy was rendered from the job's files, values and spec. `release` has that deploy's objects. */
async function isRenderedFrom(
  job: RenderJob,
  deploy: Deploy,
  inputs: RenderInputs,
  release: RenderedRelease,
): Promise<boolean> {
  // Towline 0.1 recorded only the id, which derives from the inputs and the objects.
  if (deploy.inputs === undefined)
    return [await inputs.releaseId(release), await inputs.formerIdOf(release)].includes(deploy.release);
  if (!haveDifferentKeys(deploy.inputs, inputs.digest)) return deploy.inputs === inputs.digest;
  const { status, spec } = job.context.app;
  // Only the status knows of later commits that left the App's files as they were.
  const revisions = [deploy.revision, status?.appliedDigest === deploy.release ? status.appliedRevision : undefined];
  const revision = job.request.sources.map((source) => source.revision).join(',');
  return revisions.includes(revision) && deploy.versions === job.versions && deploy.recipe === specDigestOf(spec);
}

/**
 * The release of a render whose sealed values are not all in live objects, as when a hook was deleted after it ran.
 * Those that are missing are taken from a new render. Undefined if that has no place for them.
 */
async function completeUnopened(
  job: RenderJob,
  deploy: Deploy,
  fresh: RenderedRelease,
): Promise<RenderedRelease | undefined> {
  const { unopened, context, key, redaction } = job;
  if (unopened === undefined) return undefined;
  const partial = await withLiveValues(await withNamesOf(unopened, fresh.objects), context);
  const whole = await withValuesOf(partial, fresh.objects);
  if (whole.masked?.length) return undefined;
  const release = await releaseFrom(whole, deploy, context, key, redaction);
  adoptDigests(context.store, release, true);
  return { ...release, isRebuilt: whole.varying?.some(({ index }) => partial.masked?.includes(index)) };
}

/**
 * A render that Towline 0.1 stored learns its random fields from the first render of the same inputs. One whose key is
 * lost learns what its sealed random fields were made from.
 */
function learnRandomFields(current: RenderedRelease, fresh: RenderedRelease, hasSameDigest: boolean): void {
  if (current.varying === undefined && hasSameDigest) {
    current.varying = fresh.varying;
    current.templateDigest = fresh.templateDigest;
  }
  const [known, learnt] = [current, fresh].map(({ templateDigest = '' }) => templateDigest.split(','));
  if (!current.varying?.length || !known?.includes('')) return;
  const byField = new Map(fresh.varying?.map((field, at) => [JSON.stringify(field), learnt?.[at]]));
  for (const field of current.varying) {
    if (field.isCarried) byField.set(JSON.stringify(field), templateDigestOf([field], fresh));
  }
  current.templateDigest = current.varying.map((field, at) => known[at] || byField.get(JSON.stringify(field))).join();
}

/** An object can move into or out of a chart's `crds/` and stay the same, and older stored renders do not say where it was. */
function learnChartCrds({ plan, objects }: RenderedRelease, fresh: RenderedRelease): void {
  for (const [key, { isChartCrd }] of fresh.plan.objects) {
    const planned = plan.objects.get(key);
    if (planned === undefined || planned.isChartCrd === isChartCrd) continue;
    for (const object of [planned, objects[planned.index]]) if (object !== undefined) object.isChartCrd = isChartCrd;
  }
}

/** Whether new inputs, which leave an install as it is, change what an upgrade of it would render. */
export async function changesOnlyAnUpgrade(job: RenderJob, install: Deploy): Promise<boolean> {
  const { current } = job;
  if (current?.upgradeDigest === undefined || install.inputs === job.key.keyed(job.digest)) return false;
  return current.upgradeDigest !== (await upgradeDigestOf(job, current, install.renderedAs));
}

async function hasSameObjects(
  { context }: RenderJob,
  current: RenderedRelease,
  fresh: RenderedRelease,
): Promise<boolean> {
  // An object that was kept only because the chart looked it up is to be pruned once the chart stops doing so.
  const isStillWanted = (key: string): boolean =>
    current.plan.objects.has(key) || fresh.lookedUp.includes(key) || key in fresh.ownLookups;
  const hasMoved = releaseNamespacesOf(current.objects).join() !== releaseNamespacesOf(fresh.objects).join();
  return (
    !hasMoved &&
    current.lookedUp.every(isStillWanted) &&
    isSameRender(
      { ...current, varying: current.varying ?? [] },
      { ...fresh, objects: await withRecoveredSpelling(current, fresh, context) },
    )
  );
}
