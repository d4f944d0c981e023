// Only a change starts a release. A chart may print its revision or a random value, so a new render cannot simply be
// compared with the deployed one. The new inputs are first rendered as the deployed release was, and only if that
// gives other objects are they rendered as the next release.
import { Failure } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { describeObject, idOf } from '../../api/object.ts';
import type { Deploy } from '../../api/record.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { withGeneratedValues } from './generated-values/carry.ts';
import { refuseUnreadable } from './generated-values/readable.ts';
import { RenderInputs } from './inputs.ts';
import {
  renderAs,
  type RenderedAs,
  type RenderJob,
  type ProposedRelease,
  type RenderAttempt,
} from './render-release.ts';
import { changesOnlyAnUpgrade, ifUnchanged } from './same-release.ts';
import { findTakeover, helmReleasesOf, type Takeover } from './takeover.ts';

/** Its `release` is `RenderJob.current` itself, if nothing has changed. */
export type NextRelease = ProposedRelease & Pick<Deploy, 'kind' | 'releaseRevision'> & { id: string };

/** The release that the job's inputs give. The agent and `towline diff` both use this. */
export async function nextRelease(job: RenderJob): Promise<RenderAttempt<NextRelease>> {
  const { context, current } = job;
  const [deploy] = context.store.record.deploys ?? [];
  const next = releaseAfter(deploy);

  // The deployed render read only the files, values and spec, and those are the same.
  const knowsFiles = context.store.record.manifestFiles?.of === job.key.keyed(digestOf(job.filesDigest));
  if (current && deploy?.inputs === job.key.keyed(job.digest) && deploy.externalInputs === undefined && knowsFiles) {
    const { release: id, renderedAs } = deploy;
    const result = { release: current, id, renderedAs, skippedFiles: current.skippedFiles };
    return asRelease({ inputs: new RenderInputs(job), result }, next);
  }

  const asDeployed = await renderAs(job, deploy?.renderedAs ?? next, (current ?? job.unopened)?.ownLookups);
  const takeover = next.isUpgrade ? undefined : await takeoverBy(job, asDeployed);
  if (takeover) return releaseThatTakesOver(job, asDeployed, takeover, next);
  if (deploy === undefined) return asRelease(asDeployed, next);

  const unchanged = await ifUnchanged(job, deploy, asDeployed);
  const changesUpgrade = unchanged && next.isUpgrade && (await changesOnlyAnUpgrade(job, deploy));
  if (unchanged && !changesUpgrade) return asLaterRelease(job, unchanged, next);
  if (!dependsOnRelease(asDeployed)) return asLaterRelease(job, asDeployed, next);

  const asNext = await renderAs(job, next);
  return asLaterRelease(job, (await ifUnchanged(job, deploy, asNext)) ?? asNext, next);
}

/** An App is being installed until a first release has succeeded. */
export function releaseAfter(deploy: Deploy | undefined): RenderedAs {
  if (deploy === undefined) return { revision: 1, isUpgrade: false };
  return { revision: deploy.releaseRevision + 1, isUpgrade: deploy.kind !== 'install' || deploy.phase === 'Deployed' };
}

/** Only hooks and charts can tell an install from an upgrade, or have random values. No other release costs these reads. */
async function takeoverBy({ context }: RenderJob, { inputs, result }: RenderAttempt): Promise<Takeover | undefined> {
  if (result instanceof Failure) return undefined;
  const hasRandomValues = mayCarry(context, inputs);
  if (hasRandomValues) await refuseUnreadable(context, result.release);
  const canTell = inputs.trace.readsRelease || result.release.change !== undefined || hasRandomValues;
  return canTell ? findTakeover(context, result.release.plan) : undefined;
}

/** A later release may take over from Helm too: it adds the objects of a release, or mends a takeover that failed. */
async function asLaterRelease(
  job: RenderJob,
  render: RenderAttempt,
  next: RenderedAs,
): Promise<RenderAttempt<NextRelease>> {
  const { context, current } = job;
  const { inputs, result } = render;
  if (result instanceof Failure || !mayCarry(context, inputs)) return asRelease(render, next);
  const [deploy] = context.store.record.deploys ?? [];
  const isDeployed = deploy?.phase === 'Deployed';
  // An unfinished deploy that began without `adopt` has not carried anything over, so its objects may still change.
  const isSettled = result.release.objects === current?.objects && (isDeployed || deploy?.adopts);
  if (isSettled || (isDeployed && result.replacesLost)) return asRelease(render, next);

  const { plan } = result.release;
  const deployed = isDeployed ? current?.plan : undefined;
  await refuseUnreadable(context, result.release, deployed);
  const unapplied = [...plan.objects].filter(([key]) => !deployed?.objects.has(key));
  const takeover = await findTakeover(context, { ...plan, objects: new Map(unapplied) });
  const releases = takeover?.releases ?? (isDeployed ? [] : await helmReleasesOf(context, []));
  return asRelease(await withGeneratedValues(job, render, releases), next);
}

function mayCarry({ options }: ApplyContext, { trace }: RenderInputs): boolean {
  return options.adopt && trace.randomCalls.size > 0;
}

/** An install that takes over objects is an upgrade, and goes on from their revision. */
async function releaseThatTakesOver(
  job: RenderJob,
  asInstall: RenderAttempt,
  { example, revision, releases }: Takeover,
  install: RenderedAs,
): Promise<RenderAttempt<NextRelease>> {
  const upgrade = { revision: Math.max(install.revision, revision + 1), isUpgrade: true };
  const render = dependsOnRelease(asInstall) ? await renderAs(job, upgrade) : asInstall;
  if (!(render.result instanceof Failure)) return asRelease(await withGeneratedValues(job, render, releases), upgrade);
  // The failure is retried, since deleting those objects mends it and changes no input.
  const hint = `This first release is an upgrade, because ${describeObject(idOf(example))} exists already.`;
  throw new Failure({ ...render.result.details, hint, terminal: false });
}

/** Whether the same inputs could render differently as another release. */
function dependsOnRelease({ inputs: { trace, lookups } }: RenderAttempt): boolean {
  return trace.readsRelease || lookups.hasReplayed;
}

/** Gives a render its id, its kind and its revision. */
async function asRelease({ inputs, result }: RenderAttempt, next: RenderedAs): Promise<RenderAttempt<NextRelease>> {
  if (result instanceof Failure) return { inputs, result };
  const id = result.id ?? (await inputs.releaseId(result.release));
  const kind = next.isUpgrade ? 'upgrade' : 'install';
  return { inputs, result: { ...result, id, kind, releaseRevision: next.revision } };
}
