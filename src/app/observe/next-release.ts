// Only a change starts a release. A chart may print its revision or a random value, so a new render cannot simply be
// compared with the deployed one. The new inputs are first rendered as the deployed release was, and only if that
// gives other objects are they rendered as the next release.
import { Failure } from '../../api/failure.ts';
import type { Deploy } from '../../api/record.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { changeIdOf } from '../../apply/hooks/marks.ts';
import type { Placement } from '../../apply/plan/desired.ts';
import { planRelease, type Release } from '../../apply/release.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { isSameRender } from '../../render/differences.ts';
import type { Rendered, RenderRequest } from '../../render/request.ts';
import type { Trace } from '../../render/trace.ts';
import type { Redaction } from '../redaction.ts';
import { changedSettings } from './changes.ts';
import { RenderInputs } from './inputs.ts';
import { findTakeover } from './takeover.ts';

type RenderedAs = Deploy['renderedAs'];

export interface RenderedRelease extends Release, Pick<Rendered, 'templateDigest'> {
  skippedFiles: readonly string[];
  /** The keys of the objects that a chart looked up by name and did not find. */
  notFound: readonly string[];
  redaction: Redaction;
}

export interface RenderJob {
  context: ApplyContext;
  request: RenderRequest;
  /** From `inputsDigestOf`. */
  digest: string;
  /** From `filesDigestOf`. */
  filesDigest: string;
  placement: Placement;
  /** The release of the current deploy, unless its render is lost. */
  current: RenderedRelease | undefined;
  render(request: RenderRequest, trace: Trace): Promise<Rendered>;
  /** Collects the secrets that the renders read and give. */
  redaction: Redaction;
}

export interface NextRelease extends Pick<Deploy, 'kind' | 'releaseRevision' | 'renderedAs' | 'externalInputs'> {
  /** `RenderJob.current` itself, if nothing has changed. */
  release: RenderedRelease;
  id: string;
  skippedFiles: readonly string[];
  /** The current deploy's render is lost, and `release` takes its place. */
  replacesLost?: boolean;
}

/** The result of a render, or its terminal failure, with all that the render read. */
interface Attempt<T> {
  inputs: RenderInputs;
  result: T | Failure;
}

type Fresh = Omit<NextRelease, 'kind' | 'releaseRevision'>;

/** The release that the job's inputs give. The agent and `towline diff` both use this. */
export async function nextRelease(job: RenderJob): Promise<Attempt<NextRelease>> {
  const { context, current } = job;
  const [deploy] = context.store.record.deploys ?? [];
  let next = releaseAfter(deploy);
  const finish = ({ inputs, result }: Attempt<Fresh>): Attempt<NextRelease> => {
    const position = { kind: next.isUpgrade ? 'upgrade' : 'install', releaseRevision: next.revision } as const;
    return { inputs, result: result instanceof Failure ? result : { ...result, ...position } };
  };
  if (current && deploy?.inputs === job.digest && deploy.externalInputs === undefined) {
    const result = {
      release: current,
      id: deploy.release,
      renderedAs: deploy.renderedAs,
      skippedFiles: current.skippedFiles,
    };
    return finish({ inputs: new RenderInputs(job), result });
  }

  const first = deploy?.renderedAs ?? next;
  let attempt = await renderAs(job, first, current?.notFound);
  const adopted = next.isUpgrade ? undefined : await takeoverBy(job, attempt);
  if (adopted !== undefined) next = { revision: Math.max(next.revision, adopted + 1), isUpgrade: true };
  const comparable = adopted === undefined ? deploy : undefined;
  let unchanged = comparable && (await ifUnchanged(job, comparable, attempt));
  const { trace, lookups } = attempt.inputs;
  if (!unchanged && next !== first && (trace.readsRelease || lookups.hasHiddenAny)) {
    attempt = await renderAs(job, next);
    unchanged = comparable && (await ifUnchanged(job, comparable, attempt));
  }
  return finish(unchanged ?? attempt);
}

/** An App is being installed until a first release has succeeded. */
function releaseAfter(deploy: Deploy | undefined): RenderedAs {
  if (deploy === undefined) return { revision: 1, isUpgrade: false };
  return { revision: deploy.releaseRevision + 1, isUpgrade: deploy.kind !== 'install' || deploy.phase === 'Deployed' };
}

/** Only hooks and charts can tell an install from an upgrade, so no other release costs these reads. */
async function takeoverBy({ context }: RenderJob, { inputs, result }: Attempt<Fresh>): Promise<number | undefined> {
  if (result instanceof Failure || !(inputs.trace.readsRelease || result.release.change)) return undefined;
  return findTakeover(context, result.release.plan);
}

/** A chart's lookups do not find those of the App's objects whose keys are `hidden`. */
async function renderAs(job: RenderJob, renderedAs: RenderedAs, hidden?: readonly string[]): Promise<Attempt<Fresh>> {
  const { context, placement, redaction } = job;
  const inputs = new RenderInputs(job, hidden);
  try {
    const request: RenderRequest = {
      ...job.request,
      release: renderedAs,
      openCluster: () => inputs.openCluster(context),
    };
    const rendered = await job.render(request, inputs.trace).finally(() => redaction.addTexts(inputs.secretTexts));
    redaction.addRendered(rendered.objects);
    inputs.lookups.markRendered(rendered.objects);
    for (const check of context.options.healthChecks ?? []) (await import('../../apply/health/cel.ts')).compile(check);
    const change = changeIdOf(rendered.objects, placement);
    const [lookedUp, notFound] = [[...inputs.lookups.found], [...inputs.lookups.missing]];
    const release = await plan(job, { ...rendered, lookedUp, notFound, placement, change, redaction });
    const [id, externalInputs] = await Promise.all([inputs.releaseId(rendered), inputs.externalDigest()]);
    return { inputs, result: { release, id, externalInputs, renderedAs, skippedFiles: rendered.skippedFiles } };
  } catch (error) {
    if (error instanceof Failure && error.details.terminal) return { inputs, result: error };
    throw error;
  }
}

/** If a render gives the same as the current deploy's, returns it with that deploy's objects in place of its own. */
async function ifUnchanged(
  job: RenderJob,
  deploy: Deploy,
  attempt: Attempt<Fresh>,
): Promise<Attempt<Fresh> | undefined> {
  const { current, placement } = job;
  const { inputs, result: fresh } = attempt;
  if (fresh instanceof Failure) return undefined;
  const hasSameDigest = await inputs.hasDigestOf(deploy, current);
  // Towline 0.1 recorded neither the external inputs nor which fields are random.
  const hasSameExternals = deploy.inputs
    ? deploy.externalInputs === fresh.externalInputs
    : !inputs.trace.reachesOutside && job.context.app.status?.pending === undefined;
  const hasSameInputs = hasSameDigest && hasSameExternals;
  if (current !== undefined && current.varying === undefined && hasSameDigest) {
    current.varying = fresh.release.varying;
    current.templateDigest = fresh.release.templateDigest;
  }
  const keep = (release: RenderedRelease, replacesLost?: boolean): Attempt<Fresh> => {
    const id = hasSameInputs ? deploy.release : fresh.id;
    return { inputs, result: { ...fresh, release, id, renderedAs: deploy.renderedAs, replacesLost } };
  };
  if (current === undefined) {
    if (!hasSameInputs && fresh.id !== deploy.release) return undefined;
    const isRebuilt = fresh.id !== deploy.release || Boolean(fresh.release.varying?.length);
    const change = deploy.change ?? fresh.release.change;
    return keep(await plan(job, { ...fresh.release, change, isRollback: deploy.kind === 'rollback', isRebuilt }), true);
  }
  if (!hasSameInputs && !rendersSameObjects(job, deploy, current, fresh.release)) return undefined;
  if (changedSettings(current.placement, placement).length === 0) return keep(current);
  // Only a setting such as `prune` has changed. That makes a new release, of the objects as they are.
  const change = changeIdOf(current.objects, placement);
  return keep(await plan(job, { ...current, placement, change, isRollback: false, isRebuilt: false }));
}

function rendersSameObjects(job: RenderJob, deploy: Deploy, current: RenderedRelease, fresh: RenderedRelease): boolean {
  // A rollback ran no hooks. The commit that ends its hold does, even if it gives the same objects.
  const hasNewInputsWhileHeld = job.context.store.record.hold !== undefined && deploy.inputs !== job.digest;
  if (deploy.kind === 'rollback' && hasNewInputsWhileHeld && fresh.change !== undefined) return false;
  // An object that was kept only because the chart looked it up is to be pruned once the chart stops doing so.
  const isStillWanted = (key: string): boolean =>
    current.plan.objects.has(key) || fresh.lookedUp.includes(key) || fresh.notFound.includes(key);
  return current.lookedUp.every(isStillWanted) && isSameRender({ ...current, varying: current.varying ?? [] }, fresh);
}

function plan({ context }: RenderJob, input: Omit<RenderedRelease, 'plan' | 'progress'>): Promise<RenderedRelease> {
  return untilAborted(planRelease(input, context.cluster.discovery), context.signal);
}
