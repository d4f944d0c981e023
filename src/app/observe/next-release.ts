// Only a change starts a release. A chart may print its revision or a random value, so a new render cannot simply be
// compared with the deployed one. The new inputs are first rendered as the deployed release was, and only if that
// gives other objects are they rendered as the next release.
import { Failure } from '../../api/failure.ts';
import type { Deploy } from '../../api/record.ts';
import { RenderInputs } from './inputs.ts';
import { renderAs, type RenderedAs, type RenderJob, type RenderOutput, type RenderResult } from './render-release.ts';
import { changesOnlyAnUpgrade, ifUnchanged } from './same-release.ts';
import { findTakeover } from './takeover.ts';

/** Its `release` is `RenderJob.current` itself, if nothing has changed. */
export type NextRelease = RenderOutput & Pick<Deploy, 'kind' | 'releaseRevision'> & { id: string };

/** The release that the job's inputs give. The agent and `towline diff` both use this. */
export async function nextRelease(job: RenderJob): Promise<RenderResult<NextRelease>> {
  const { context, current } = job;
  const [deploy] = context.store.record.deploys ?? [];
  const next = releaseAfter(deploy);

  // The deployed render read only the files, values and spec, and those are the same.
  if (current && deploy?.inputs === job.digest && deploy.externalInputs === undefined) {
    const { release: id, renderedAs } = deploy;
    const result = { release: current, id, renderedAs, skippedFiles: current.skippedFiles };
    return identified({ inputs: new RenderInputs(job), result }, next);
  }

  const asDeployed = await renderAs(job, deploy?.renderedAs ?? next, current?.ownLookups);
  const takeover = next.isUpgrade ? undefined : await takeoverBy(job, asDeployed, next);
  if (takeover) return identified((await renderAgainAs(job, asDeployed, takeover)) ?? asDeployed, takeover);
  if (deploy === undefined) return identified(asDeployed, next);

  const unchanged = await ifUnchanged(job, deploy, asDeployed);
  if (unchanged && !(next.isUpgrade && (await changesOnlyAnUpgrade(job, deploy)))) return identified(unchanged, next);

  const asNext = await renderAgainAs(job, asDeployed, next);
  if (asNext === undefined) return identified(asDeployed, next);
  return identified((await ifUnchanged(job, deploy, asNext)) ?? asNext, next);
}

/** An App is being installed until a first release has succeeded. */
export function releaseAfter(deploy: Deploy | undefined): RenderedAs {
  if (deploy === undefined) return { revision: 1, isUpgrade: false };
  return { revision: deploy.releaseRevision + 1, isUpgrade: deploy.kind !== 'install' || deploy.phase === 'Deployed' };
}

/** An install that takes over objects which exist is an upgrade, and goes on from their revision. */
async function takeoverBy(job: RenderJob, render: RenderResult, install: RenderedAs): Promise<RenderedAs | undefined> {
  const { inputs, result } = render;
  // Only hooks and charts can tell an install from an upgrade, so no other release costs these reads.
  if (result instanceof Failure || !(inputs.trace.readsRelease || result.release.change)) return undefined;
  const adopted = await findTakeover(job.context, result.release.plan);
  return adopted === undefined ? undefined : { revision: Math.max(install.revision, adopted + 1), isUpgrade: true };
}

/** Undefined if the earlier render read nothing that differs for the next release, and so stands for it too. */
async function renderAgainAs(
  job: RenderJob,
  { inputs: { trace, lookups } }: RenderResult,
  next: RenderedAs,
): Promise<RenderResult | undefined> {
  return trace.readsRelease || lookups.hasReplayed ? renderAs(job, next) : undefined;
}

/** Gives a render its id, and its place among the App's releases. */
async function identified({ inputs, result }: RenderResult, next: RenderedAs): Promise<RenderResult<NextRelease>> {
  if (result instanceof Failure) return { inputs, result };
  const id = result.id ?? (await inputs.releaseId(result.release));
  const kind = next.isUpgrade ? 'upgrade' : 'install';
  return { inputs, result: { ...result, id, kind, releaseRevision: next.revision } };
}
