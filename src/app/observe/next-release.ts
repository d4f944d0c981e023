// Only a change starts a release. A chart may print its revision or a random value, so a new render cannot simply be
// compared with the deployed one. The new inputs are first rendered as the deployed release was, and only if that
// gives other objects are they rendered as the next release.
import { Failure } from '../../api/failure.ts';
import type { Deploy } from '../../api/record.ts';
import { changeIdOf } from '../../apply/hooks/marks.ts';
import { isSameRender } from '../../render/differences.ts';
import { changedSettings } from './changes.ts';
import { RenderInputs } from './inputs.ts';
import {
  planRender,
  renderAs,
  upgradeDigestOf,
  type Attempt,
  type FreshRender,
  type RenderedAs,
  type RenderedRelease,
  type RenderJob,
} from './render-release.ts';
import { findTakeover } from './takeover.ts';

/** Its `release` is `RenderJob.current` itself, if nothing has changed. */
export type NextRelease = FreshRender & Pick<Deploy, 'kind' | 'releaseRevision'>;

/** The release that the job's inputs give. The agent and `towline diff` both use this. */
export async function nextRelease(job: RenderJob): Promise<Attempt<NextRelease>> {
  const { context, current } = job;
  const [deploy] = context.store.record.deploys ?? [];
  let next = releaseAfter(deploy);
  const finish = ({ inputs, result }: Attempt): Attempt<NextRelease> => {
    const position = { kind: next.isUpgrade ? 'upgrade' : 'install', releaseRevision: next.revision } as const;
    return { inputs, result: result instanceof Failure ? result : { ...result, ...position } };
  };
  if (current && deploy?.inputs === job.digest && deploy.externalInputs === undefined) {
    const { release: id, renderedAs } = deploy;
    const result = { release: current, id, renderedAs, skippedFiles: current.skippedFiles };
    return finish({ inputs: new RenderInputs(job), result });
  }

  let attempt = await renderAs(job, deploy?.renderedAs ?? next, current?.ownLookups);
  const { trace, lookups } = attempt.inputs;
  const adopted = next.isUpgrade ? undefined : await takeoverBy(job, attempt);
  if (adopted !== undefined) next = { revision: Math.max(next.revision, adopted + 1), isUpgrade: true };
  const comparable = adopted === undefined ? deploy : undefined;
  let unchanged = comparable && (await ifUnchanged(job, comparable, attempt));
  if (unchanged && comparable && next.isUpgrade && (await changesOnlyAnUpgrade(job, comparable))) unchanged = undefined;
  if (!unchanged && next.revision > 1 && (trace.readsRelease || lookups.hasReplayed)) {
    attempt = await renderAs(job, next);
    unchanged = comparable && (await ifUnchanged(job, comparable, attempt));
  }
  if (!unchanged && !next.isUpgrade && trace.readsRelease && !(attempt.result instanceof Failure)) {
    attempt.result.release.upgradeDigest = await upgradeDigestOf(job, attempt.result.release, next);
  }
  return finish(unchanged ?? attempt);
}

/** An App is being installed until a first release has succeeded. */
function releaseAfter(deploy: Deploy | undefined): RenderedAs {
  if (deploy === undefined) return { revision: 1, isUpgrade: false };
  return { revision: deploy.releaseRevision + 1, isUpgrade: deploy.kind !== 'install' || deploy.phase === 'Deployed' };
}

/** Only hooks and charts can tell an install from an upgrade, so no other release costs these reads. */
async function takeoverBy({ context }: RenderJob, { inputs, result }: Attempt): Promise<number | undefined> {
  if (result instanceof Failure || !(inputs.trace.readsRelease || result.release.change)) return undefined;
  return findTakeover(context, result.release.plan);
}

async function changesOnlyAnUpgrade(job: RenderJob, deploy: Deploy): Promise<boolean> {
  const { current } = job;
  if (current?.upgradeDigest === undefined || deploy.inputs === job.digest) return false;
  return current.upgradeDigest !== (await upgradeDigestOf(job, current, deploy.renderedAs));
}

/** If a render gives the same as the current deploy's, returns it with that deploy's objects in place of its own. */
async function ifUnchanged(job: RenderJob, deploy: Deploy, attempt: Attempt): Promise<Attempt | undefined> {
  const { context, current, placement } = job;
  const { inputs, result: fresh } = attempt;
  if (fresh instanceof Failure) return undefined;
  const hasSameDigest = await inputs.hasDigestOf(deploy, current);
  // Towline 0.1 recorded neither the external inputs nor which fields are random.
  const hasSameExternals = deploy.inputs
    ? deploy.externalInputs === fresh.externalInputs
    : !inputs.trace.reachesOutside && context.app.status?.pending === undefined;
  const hasSameInputs = hasSameDigest && hasSameExternals;
  if (current !== undefined && current.varying === undefined && hasSameDigest) {
    current.varying = fresh.release.varying;
    current.templateDigest = fresh.release.templateDigest;
  }
  const keep = (release: RenderedRelease, replacesLost?: boolean): Attempt => {
    const id = hasSameInputs ? deploy.release : fresh.id;
    return { inputs, result: { ...fresh, release, id, renderedAs: deploy.renderedAs, replacesLost } };
  };
  if (current === undefined) {
    if (!hasSameInputs && fresh.id !== deploy.release) return undefined;
    const isRebuilt = fresh.id !== deploy.release || Boolean(fresh.release.varying?.length);
    const change = deploy.change ?? fresh.release.change;
    return keep(
      await planRender(job, { ...fresh.release, change, isRollback: deploy.kind === 'rollback', isRebuilt }),
      true,
    );
  }
  // A rollback ran no hooks. The commit that ends its hold does, even if it gives the same objects.
  const endsRollback = deploy.kind === 'rollback' && context.store.record.hold !== undefined && !hasSameDigest;
  if (endsRollback && fresh.release.change !== undefined) return undefined;
  if (!hasSameInputs && !hasSameObjects(current, fresh.release)) return undefined;
  if (changedSettings(current.placement, placement).length === 0) return keep(current);
  // Only a setting such as `prune` has changed. That makes a new release, of the objects as they are.
  const change = changeIdOf(current.objects, placement);
  return keep(await planRender(job, { ...current, placement, change, isRollback: false, isRebuilt: false }));
}

function hasSameObjects(current: RenderedRelease, fresh: RenderedRelease): boolean {
  // An object that was kept only because the chart looked it up is to be pruned once the chart stops doing so.
  const isStillWanted = (key: string): boolean =>
    current.plan.objects.has(key) || fresh.lookedUp.includes(key) || key in fresh.ownLookups;
  return current.lookedUp.every(isStillWanted) && isSameRender({ ...current, varying: current.varying ?? [] }, fresh);
}
