import { setTimeout as delay } from 'node:timers/promises';
import { Failure } from '../../api/failure.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, type KubeObject } from '../../api/object.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { isUnserved, whereIs } from '../failures.ts';
import type { Path } from '../fields/path.ts';
import { checkHealth } from '../health/check.ts';
import { describeTerminating } from '../health/health.ts';
import { HEALTHY, progressing } from '../health/verdict.ts';
import type { ObjectResult } from '../live/tracked.ts';
import { claimOf } from '../ownership.ts';
import { hasOwnerLabels } from '../removal/leftovers.ts';
import { cededOf } from './ceded.ts';
import { answerDrift, findDrift, tolerateWhatRemains, type LeftDrift } from './drift.ts';
import { findExpiredJob, noteExpiringJob } from './expiring-job.ts';
import { findExternal } from './external.ts';
import type { Step } from './step.ts';
import { create, restoreMarks, update, type Existing } from './write.ts';

const MAX_TRIES = 8;
const NEW_KIND_DELAY_MS = 100;

export const WITHHELD: ObjectResult = { health: progressing('it waits for the objects before it'), applied: false };

/** Brings one object as close to its manifest as the mode allows. */
export async function converge(step: Step): Promise<ObjectResult> {
  const { context, planned, resource, tracked } = step;
  for (let tries = 1; ; tries++) {
    try {
      if (planned.external !== undefined) return await findExternal(step);
      const created = tries === 1 && isProbablyNew(step) ? await ignoreCodes([409], create(step)) : undefined;
      if (created !== undefined) return await written(step, created, []);
      const live = await context.client.get(resource, planned.manifest.metadata);
      tracked.saw(live);
      return await (live === undefined ? convergeMissing(step) : convergeExisting(step, live));
    } catch (error) {
      // A CRD is established a moment before every API server serves it.
      const tooEarly = planned.definedBy !== undefined && isUnserved(error);
      if (tries === MAX_TRIES || !(tooEarly || hasCode(error, 409))) throw error;
      if (tooEarly) await delay(NEW_KIND_DELAY_MS * tries, undefined, { signal: context.signal });
    }
  }
}

/** Then trying to create it is cheaper than asking first. */
function isProbablyNew({ context: { inventory }, release, planned, tracked, mode }: Step): boolean {
  const unseen = tracked.uid === undefined && tracked.delivered === undefined && !inventory.job(planned.key);
  return mode === 'all' && !release.settled && unseen && tracked.watch?.versionOf(planned.key) === undefined;
}

async function convergeMissing(step: Step): Promise<ObjectResult> {
  const { release, planned, tracked, mode } = step;
  const expired = await findExpiredJob(step);
  if (expired !== undefined) return expired;
  const make = async (): Promise<ObjectResult> => written(step, await create(step), []);
  // Each new release makes what is missing, whatever `drift` says.
  if (mode === 'all' && !release.settled && tracked.delivered?.release !== release.id) return make();
  if (!release.settled && tracked.delivered?.digest !== planned.digest) return WITHHELD;
  const health = { state: 'Missing', message: 'it was deleted' } as const;
  return answerDrift(step, 'it was deleted', make, async (left) => ({ health, applied: true, ...left }));
}

async function convergeExisting(step: Step, live: KubeObject): Promise<ObjectResult> {
  const { context, release, planned, tracked, mode } = step;
  const ownership = claimOf(context.owner, planned.manifest, live, context.options);
  if (ownership.verdict === 'yield') return yielded(step);
  const digest = ownership.verdict === 'own' ? annotationOf(live, ANNOTATION.digest) : undefined;
  if (ownership.verdict === 'own') context.inventory.found(planned.scope);
  if (live.metadata.deletionTimestamp !== undefined) return terminating(step, live, digest === planned.digest);
  if (ownership.verdict === 'refuse') {
    const { reason, cause, hint } = ownership;
    throw new Failure({ stage: 'apply', where: whereIs(planned), reason, cause, hint });
  }

  const existing: Existing = { live, ownership, ceded: await cededOf(step, live) };
  const apply = async (): Promise<ObjectResult> => written(step, await update(step, existing), existing.ceded);
  // Losing its marks is drift like any other.
  const wasDelivered = release.settled || tracked.delivered?.digest === planned.digest;
  if (digest === undefined ? !wasDelivered : digest !== planned.digest) {
    if (mode === 'none') return { ...(await checkHealth(step, live, true)), applied: false };
    return mode === 'mend' ? WITHHELD : apply();
  }
  if (ownership.verdict === 'own' && hasOwnerLabels(context.owner, live))
    return withDriftAnswered(step, existing, apply);
  // Without its marks no watch sees the object, and no teardown finds it.
  if (mode === 'none')
    return { ...(await withDriftAnswered(step, existing, apply)), recheckAt: Date.now() + context.syncPeriodMs };
  if (context.options.drift === 'correct') return withDriftAnswered(step, existing, apply);
  return withDriftAnswered(step, { ...existing, live: await restoreMarks(step, existing) }, apply);
}

async function withDriftAnswered(
  step: Step,
  existing: Existing,
  apply: () => Promise<ObjectResult>,
): Promise<ObjectResult> {
  const { context } = step;
  const { live } = existing;
  const leave = async (left: LeftDrift): Promise<ObjectResult> => {
    const result = await delivered(step, live);
    return { ...result, ...left, recheckAt: Math.min(result.recheckAt ?? Infinity, left.recheckAt ?? Infinity) };
  };
  const drift = context.options.drift === 'ignore' ? undefined : await findDrift(step, existing);
  return drift === undefined ? delivered(step, live) : answerDrift(step, drift, apply, leave);
}

async function written(step: Step, live: KubeObject, ceded: readonly Path[]): Promise<ObjectResult> {
  if (live.metadata.deletionTimestamp !== undefined) return terminating(step, live, false);
  step.tracked.unhealthySince = step.tracked.mending = undefined;
  tolerateWhatRemains(step, live, ceded);
  return delivered(step, live);
}

async function delivered(step: Step, live: KubeObject): Promise<ObjectResult> {
  step.tracked.delivered = { digest: step.planned.digest, release: step.release.id };
  noteExpiringJob(step, live);
  // At once, since its TTL may remove it while a killed agent starts again.
  if (step.tracked.job !== undefined && step.mode !== 'none') await step.context.inventory.flush();
  return { ...(await checkHealth(step, live, step.release.settled)), applied: true };
}

function terminating(step: Step, live: KubeObject, current: boolean): ObjectResult {
  const finished = current ? noteExpiringJob(step, live) : undefined;
  if (finished !== undefined) return { health: finished, applied: true };
  // No watch tells when an object without the App's marks has gone.
  const recheckAt = current ? undefined : Date.now() + Math.min(2000, step.context.syncPeriodMs);
  return { health: progressing(describeTerminating(live)), applied: current, recheckAt };
}

function yielded({ context, planned, tracked }: Step): ObjectResult {
  if (!tracked.result.yielded) {
    context.report.event('Normal', 'Yielded', `${describeObject(planned.id)} was taken over by another App`);
  }
  return { health: HEALTHY, applied: true, yielded: true };
}
