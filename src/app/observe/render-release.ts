import { Failure } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import type { Key } from '../../api/key.ts';
import type { RenderedObject } from '../../api/object.ts';
import type { Deploy, ManifestFiles } from '../../api/record.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { changeIdOf } from '../../apply/hooks/change.ts';
import { keyingOf, publishedChangeOf, type Keying } from '../../apply/plan/keying.ts';
import type { Placement } from '../../apply/plan/placement.ts';
import { planRelease, type Release } from '../../apply/release.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { digestInSlices } from '../../host/json-slices.ts';
import { withoutVarying } from '../../render/differences.ts';
import type { Rendered, RenderRequest } from '../../render/request.ts';
import type { Trace } from '../../render/trace.ts';
import type { Redaction } from '../redaction.ts';
import type { StoredRender } from '../storage/stored-render.ts';
import { checkAbsences, refuseBrokenFiles } from './absence.ts';
import { departuresOf, pullRequestListsOf, type PullRequestLists } from './departures.ts';
import { inFormerPlaces } from './former-placement.ts';
import { RenderInputs } from './inputs.ts';
import type { OwnLookups } from './lookup-log.ts';

export type RenderedAs = Deploy['renderedAs'];

export interface RenderedRelease extends Release, Pick<Rendered, 'templateDigest'> {
  skippedFiles: readonly string[];
  ownLookups: OwnLookups;
  /** For an install, from `upgradeDigestOf`. */
  upgradeDigest?: string;
  /** The indexes of the objects whose sealed values were read from live objects, as the API server spells them. */
  recovered?: number[];
  pullRequests?: PullRequestLists;
  redaction: Redaction;
  readsSecrets: boolean;
  keying: Keying;
}

export interface RenderJob {
  context: ApplyContext;
  request: RenderRequest;
  key: Key;
  /** From `inputsDigestOf`. It is not keyed. */
  digest: string;
  /** From `versionsDigestOf`. */
  versions?: string;
  /** From `filesDigestOf`. */
  filesDigest: string;
  placement: Placement;
  /** The release of the current deploy, unless its render is lost. */
  current: RenderedRelease | undefined;
  /** The current deploy's stored render, if it lacks sealed values and `current` is therefore undefined. */
  unopened?: StoredRender;
  render(request: RenderRequest, trace: Trace): Promise<Rendered>;
  /** Collects the secrets that the renders read and give. */
  redaction: Redaction;
}

export interface ProposedRelease extends Pick<Deploy, 'renderedAs' | 'externalInputs'> {
  release: RenderedRelease;
  /** Set if the render is the same as the current deploy's. */
  id?: string;
  skippedFiles: readonly string[];
  /** For the record. Undefined if nothing was rendered. */
  manifestFiles?: ManifestFiles;
  /** The current deploy's render is lost, and `release` takes its place. */
  replacesLost?: boolean;
}

/** The result of a render, or its terminal failure, with all that the render read. */
export interface RenderAttempt<T = ProposedRelease> {
  inputs: RenderInputs;
  result: T | Failure;
}

/** Renders and plans. A chart's lookups of the App's own objects give `replayed`, where that has them. */
export async function renderAs(job: RenderJob, renderedAs: RenderedAs, replayed?: OwnLookups): Promise<RenderAttempt> {
  const { context, placement, redaction } = job;
  const inputs = new RenderInputs(job, replayed);
  try {
    const request: RenderRequest = {
      ...job.request,
      release: renderedAs,
      openCluster: () => inputs.openCluster(context),
    };
    const rendered = await job.render(request, inputs.trace).finally(() => redaction.addTexts(inputs.secretTexts));
    rendered.objects = inFormerPlaces(rendered.objects, context.store.record, context.app);
    await redaction.addRendered(rendered.objects);
    inputs.lookups.markRendered(rendered.objects);
    for (const check of context.options.healthChecks ?? []) (await import('../../apply/health/cel.ts')).compile(check);
    const digests = await digestsFor(job, rendered.objects, redaction.inputTexts.length > 0);
    const { found: lookedUp, own: ownLookups } = inputs.lookups;
    refuseBrokenFiles(context, rendered.reading);
    const release = await planRender(job, { ...rendered, lookedUp, ownLookups, placement, ...digests, redaction });
    release.pullRequests = pullRequestListsOf(job);
    release.departures = await departuresOf(job, release, (generated) =>
      renderAs({ ...job, request: { ...job.request, generated } }, renderedAs, replayed),
    );
    const manifestFiles = await checkAbsences(
      { ...job, filesDigest: job.key.keyed(digestOf(job.filesDigest)) },
      release,
      rendered.reading,
    );
    const externalInputs = inputs.externalDigest;
    return {
      inputs,
      result: { release, externalInputs, renderedAs, skippedFiles: rendered.skippedFiles, manifestFiles },
    };
  } catch (error) {
    if (error instanceof Failure && error.details.terminal) return { inputs, result: error };
    throw error;
  }
}

/** How these objects are keyed. The same change keeps the id that the current release has, whichever key made that. */
export async function digestsFor(
  { key, placement, redaction, current }: RenderJob,
  objects: readonly RenderedObject[],
  readsSecrets: boolean,
): Promise<Pick<RenderedRelease, 'keying' | 'change' | 'readsSecrets'>> {
  const secrets = { redact: redaction.all, readsSecrets };
  const keying = keyingOf(key, objects, await changeIdOf(objects, placement), secrets);
  const isSameChange = current !== undefined && current.keying.unkeyedChange === keying.unkeyedChange;
  return { keying, readsSecrets, change: isSameChange ? current.change : publishedChangeOf(keying) };
}

/**
 * The digest of what the job's inputs would give as an upgrade of `install`. It shows a change that no install renders,
 * such as to a hook inside `if .Release.IsUpgrade`.
 */
export async function upgradeDigestOf(job: RenderJob, install: Release, { revision }: RenderedAs): Promise<string> {
  const installed = [...install.plan.objects, ...install.plan.notDeployed].map(([key, { manifest }]) => [
    key,
    manifest,
  ]);
  const { result } = await renderAs(job, { revision: revision + 1, isUpgrade: true }, Object.fromEntries(installed));
  return result instanceof Failure
    ? 'failed'
    : digestInSlices([withoutVarying(result.release), result.release.templateDigest]);
}

export function planRender(
  { context }: RenderJob,
  input: Omit<RenderedRelease, 'plan' | 'progress'>,
): Promise<RenderedRelease> {
  return untilAborted(planRelease(input, context.cluster.discovery), context.signal);
}
