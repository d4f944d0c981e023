import { setTimeout as delay } from 'node:timers/promises';
import { Failure } from '../../api/failure.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, type KubeObject } from '../../api/object.ts';
import { hasCode, unless } from '../../kube/errors.ts';
import { isUnserved, whereIs } from '../failures.ts';
import type { Path } from '../fields/path.ts';
import { describeHold } from '../health/health.ts';
import { judge } from '../health/judge.ts';
import { HEALTHY, progressing } from '../health/verdict.ts';
import type { Finding } from '../live/tracked.ts';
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

export const WITHHELD: Finding = { health: progressing('it waits for the objects before it'), applied: false };

/** Brings one object as close to its manifest as the mode allows. */
export async function converge(step: Step): Promise<Finding> {
  const { pass, planned, resource, tracked } = step;
  for (let tries = 1; ; tries++) {
    try {
      if (planned.external !== undefined) return await findExternal(step);
      const created = tries === 1 && isProbablyNew(step) ? await unless([409], create(step)) : undefined;
      if (created !== undefined) return await written(step, created, []);
      const live = await pass.client.get(resource, planned.manifest.metadata);
      tracked.saw(live);
      return await (live === undefined ? convergeMissing(step) : convergeExisting(step, live));
    } catch (error) {
      // A CRD is established a moment before every API server serves it.
      const tooEarly = planned.definedBy !== undefined && isUnserved(error);
      if (tries === MAX_TRIES || !(tooEarly || hasCode(error, 409))) throw error;
      if (tooEarly) await delay(NEW_KIND_DELAY_MS * tries, undefined, { signal: pass.signal });
    }
  }
}

/** Then trying to create it is cheaper than asking first. */
function isProbablyNew({ pass: { ledger }, release, planned, tracked, mode }: Step): boolean {
  const unseen = tracked.uid === undefined && tracked.delivered === undefined && !ledger.job(planned.key);
  return mode === 'all' && !release.settled && unseen && tracked.watch?.versionOf(planned.key) === undefined;
}

async function convergeMissing(step: Step): Promise<Finding> {
  const { release, planned, tracked, mode } = step;
  const expired = await findExpiredJob(step);
  if (expired !== undefined) return expired;
  const make = async (): Promise<Finding> => written(step, await create(step), []);
  // Each new release makes what is missing, whatever `drift` says.
  if (mode === 'all' && !release.settled && tracked.delivered?.release !== release.id) return make();
  if (!release.settled && tracked.delivered?.digest !== planned.digest) return WITHHELD;
  const health = { state: 'Missing', message: 'it was deleted' } as const;
  return answerDrift(step, 'it was deleted', make, async (left) => ({ health, applied: true, ...left }));
}

async function convergeExisting(step: Step, live: KubeObject): Promise<Finding> {
  const { pass, release, planned, tracked, mode } = step;
  const title = claimOf(pass.owner, planned.manifest, live, pass.options);
  if (title.verdict === 'yield') return yielded(step);
  const digest = title.verdict === 'own' ? annotationOf(live, ANNOTATION.digest) : undefined;
  if (title.verdict === 'own') pass.ledger.found(planned.scope);
  if (live.metadata.deletionTimestamp !== undefined) return terminating(step, live, digest === planned.digest);
  if (title.verdict === 'refuse') {
    const { reason, cause, hint } = title;
    throw new Failure({ stage: 'apply', where: whereIs(planned), reason, cause, hint });
  }

  const existing: Existing = { live, title, ceded: await cededOf(step, live) };
  const apply = async (): Promise<Finding> => written(step, await update(step, existing), existing.ceded);
  // Losing its marks is drift like any other.
  const wasDelivered = release.settled || tracked.delivered?.digest === planned.digest;
  if (digest === undefined ? !wasDelivered : digest !== planned.digest) {
    if (mode === 'none') return { ...(await judge(step, live, true)), applied: false };
    return mode === 'mend' ? WITHHELD : apply();
  }
  if (title.verdict === 'own' && hasOwnerLabels(pass.owner, live)) return withDriftAnswered(step, existing, apply);
  // Without its marks no watch sees the object, and no teardown finds it.
  if (mode === 'none')
    return { ...(await withDriftAnswered(step, existing, apply)), recheckAt: Date.now() + pass.syncPeriodMs };
  if (pass.options.drift === 'correct') return withDriftAnswered(step, existing, apply);
  return withDriftAnswered(step, { ...existing, live: await restoreMarks(step, existing) }, apply);
}

async function withDriftAnswered(step: Step, existing: Existing, apply: () => Promise<Finding>): Promise<Finding> {
  const { pass } = step;
  const { live } = existing;
  const leave = async (left: LeftDrift): Promise<Finding> => {
    const finding = await delivered(step, live);
    return { ...finding, ...left, recheckAt: Math.min(finding.recheckAt ?? Infinity, left.recheckAt ?? Infinity) };
  };
  const drift = pass.options.drift === 'ignore' ? undefined : await findDrift(step, existing);
  return drift === undefined ? delivered(step, live) : answerDrift(step, drift, apply, leave);
}

async function written(step: Step, live: KubeObject, ceded: readonly Path[]): Promise<Finding> {
  if (live.metadata.deletionTimestamp !== undefined) return terminating(step, live, false);
  step.tracked.unhealthySince = step.tracked.mending = undefined;
  tolerateWhatRemains(step, live, ceded);
  return delivered(step, live);
}

async function delivered(step: Step, live: KubeObject): Promise<Finding> {
  step.tracked.delivered = { digest: step.planned.digest, release: step.release.id };
  noteExpiringJob(step, live);
  // At once, since its TTL may remove it while a killed agent starts again.
  if (step.tracked.job !== undefined && step.mode !== 'none') await step.pass.ledger.flush();
  return { ...(await judge(step, live, step.release.settled)), applied: true };
}

function terminating(step: Step, live: KubeObject, current: boolean): Finding {
  const finished = current ? noteExpiringJob(step, live) : undefined;
  if (finished !== undefined) return { health: finished, applied: true };
  // No watch tells when an object without the App's marks has gone.
  const recheckAt = current ? undefined : Date.now() + Math.min(2000, step.pass.syncPeriodMs);
  return { health: progressing(describeHold(live)), applied: current, recheckAt };
}

function yielded({ pass, planned, tracked }: Step): Finding {
  if (!tracked.finding.yielded) {
    pass.report.event('Normal', 'Yielded', `${describeObject(planned.id)} was taken over by another App`);
  }
  return { health: HEALTHY, applied: true, yielded: true };
}
