import { ANNOTATION, annotationOf, isOfNamesake, ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { describeObject, type KubeObject } from '../../api/object.ts';
import { retry, type RetryPolicy } from '../../host/retry.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { claimWithSharing, isSharedCrd } from '../chart-crds.ts';
import { isUnserved, ownershipFailure } from '../failures.ts';
import type { Path } from '../fields/path.ts';
import { checkHealth } from '../health/check.ts';
import { describeTerminating } from '../health/health.ts';
import { HEALTHY, progressing } from '../health/verdict.ts';
import { noteHelmRelease } from '../helm-release/note.ts';
import { stampPathsOf } from '../hooks/change.ts';
import { isHookOfBothTools } from '../hooks/marks.ts';
import type { ObjectResult } from '../live/tracked.ts';
import { hasOwnerLabels } from '../removal/leftovers.ts';
import { claimFor } from '../siblings.ts';
import { handleDrift, findDrift, tolerateWhatRemains, type LeftDrift } from './drift.ts';
import { findExpiredJob, noteExpiringJob } from './expiring-job.ts';
import { findExternal, passOver } from './external.ts';
import { inheritJobRecord } from './moving-job.ts';
import { hasLostName, randomFieldsToKeep } from './rebuilt.ts';
import { replaceDigest, standsFor } from './replace-digest.ts';
import { markAsOfChart, markAsShared, useShared } from './shared-crd.ts';
import type { ObjectTask } from './task.ts';
import { unmanagedFieldsOf } from './unmanaged.ts';
import { create, restoreMarks, update, type Existing } from './write.ts';

const MAX_ATTEMPTS = 8;
const NEW_KIND_DELAY_MS = 100;
const TERMINATING_RECHECK_MS = 2000;

export const NOT_YET_APPLIED: ObjectResult = {
  health: progressing('it waits for the objects before it'),
  applied: false,
};

/** Brings one object as close to its manifest as the mode allows. */
export function converge(task: ObjectTask): Promise<ObjectResult> {
  const { context, planned, resource, tracked } = task;
  // A CRD is established a moment before every API server serves it.
  const isTooEarly = (error: unknown): boolean => planned.definedBy !== undefined && isUnserved(error);
  const policy: RetryPolicy = {
    maxAttempts: MAX_ATTEMPTS,
    isRetriable: (error) => isTooEarly(error) || hasCode(error, 409),
    delayMs: (attempt, error) => (isTooEarly(error) ? NEW_KIND_DELAY_MS * attempt : 0),
    signal: context.signal,
  };
  return retry(policy, async (attempt) => {
    if (planned.external !== undefined) return findExternal(task);
    if (task.deploy.phase === 'Deployed' && isHookOfBothTools(planned.manifest)) return passOver(task);
    inheritJobRecord(task);
    const created = attempt === 1 && isProbablyNew(task) ? await ignoreCodes([409], create(task)) : undefined;
    if (created !== undefined) return afterWrite(task, created, []);
    const live = await context.client.get(resource, planned.manifest.metadata);
    tracked.saw(live);
    return live === undefined ? convergeMissing(task) : convergeFound(task, live);
  });
}

/** For such an object, trying to create it is cheaper than reading it first. */
function isProbablyNew({ context: { store }, deploy, planned: { key }, tracked, mode }: ObjectTask): boolean {
  const isUnseen = tracked.uid === undefined && tracked.applied === undefined && !store.record.jobs?.[key];
  return mode === 'all' && deploy.phase !== 'Deployed' && isUnseen && tracked.watch?.versionOf(key) === undefined;
}

function wasApplied({ deploy, planned, tracked }: ObjectTask): boolean {
  return deploy.phase === 'Deployed' || tracked.applied?.digest === planned.digest;
}

async function convergeMissing(task: ObjectTask): Promise<ObjectResult> {
  const { deploy, tracked, mode } = task;
  if (deploy.phase === 'Deployed' && hasLostName(task)) return { health: HEALTHY, applied: true };
  const expired = await findExpiredJob(task, deploy.phase === 'Deployed' && task.release.isRebuilt);
  if (expired !== undefined) return expired;
  const recreate = async (): Promise<ObjectResult> => afterWrite(task, await create(task), []);
  // Each new deploy creates what is missing, whatever `drift` says.
  if (mode === 'all' && deploy.phase !== 'Deployed' && tracked.applied?.deploy !== deploy.number) return recreate();
  if (!wasApplied(task)) return NOT_YET_APPLIED;
  const health = { state: 'Missing', message: 'it was deleted' } as const;
  return handleDrift(task, 'it was deleted', recreate, async (left) => ({ health, applied: true, ...left }));
}

/** An object that has its manifest, under a digest that is out of date, gets the new digest and nothing else. */
async function convergeFound(task: ObjectTask, found: KubeObject): Promise<ObjectResult> {
  const { context, release, planned } = task;
  const isOwn = provenOwnerOf(found) === ownerKey(context.owner);
  const hasManifest =
    standsFor(release, annotationOf(found, ANNOTATION.digest), planned.digest, wasApplied(task)) ||
    randomFieldsToKeep(task, found) !== undefined;
  if (!isOwn || !hasManifest) return convergeExisting(task, found);
  const mode = found.metadata.deletionTimestamp === undefined ? task.mode : 'none';
  const { live, isDue } = await replaceDigest({ ...task, mode }, found);
  const result = await convergeExisting(task, live);
  return isDue
    ? { ...result, recheckAt: Math.min(result.recheckAt ?? Infinity, Date.now() + context.syncPeriodMs) }
    : result;
}

async function convergeExisting(task: ObjectTask, found: KubeObject): Promise<ObjectResult> {
  const { context, deploy, planned, tracked, mode } = task;
  const claim = await claimFor(context, planned, found);
  const ownership = claimWithSharing(claim, planned, found, mode === 'all' && deploy.phase !== 'Deployed');
  if (ownership.verdict === 'share') return useShared(task, found, ownership);
  // The App that a chart's CRD is taken from goes on using it.
  const marked = ownership === claim ? found : await markAsShared(task, found);
  if (ownership.verdict === 'yield') return yielded(task);
  const isOwn = ownership.verdict === 'own';
  const live = isOwn ? await markAsOfChart(task, marked) : marked;
  if (isOwn) context.inventory.markFound(planned.scope);
  const randomFields = isOwn ? randomFieldsToKeep(task, live) : undefined;
  const digest = isOwn ? annotationOf(live, ANNOTATION.digest) : undefined;
  const hasManifest = digest === planned.digest || randomFields !== undefined;
  if (live.metadata.deletionTimestamp !== undefined) return terminating(task, live, hasManifest);
  if (ownership.verdict === 'refuse') throw ownershipFailure('apply', planned, ownership);
  if (mode !== 'none') await noteHelmRelease(task, live, ownership);

  const existing: Existing = {
    live,
    ownership,
    unmanaged: [
      ...(await unmanagedFieldsOf(task, live)),
      ...(randomFields ?? []),
      ...(hasManifest ? stampPathsOf(planned.manifest) : []),
    ],
  };
  // An object that was applied and has lost its digest has drifted, and needs no new apply.
  if (!hasManifest && (digest !== undefined || !wasApplied(task))) {
    if (mode === 'none')
      return { ...(await checkHealth(task, live, { ...deploy, phase: 'Deployed' })), applied: false };
    return mode === 'drift' ? NOT_YET_APPLIED : applyTo(task, existing);
  }
  // All Apps share one field manager, so what another App has written never shows as drift.
  if (('isMove' in ownership || (!isOwn && isSharedCrd(live))) && mode !== 'none') return applyTo(task, existing);
  // A deploy takes the object up, as when the App has moved to another management cluster.
  const isDeploying = mode === 'all' && deploy.phase !== 'Deployed' && tracked.applied?.deploy !== deploy.number;
  if (isDeploying && isOfNamesake(context.owner, live)) return applyTo(task, existing);
  if (isOwn && hasOwnerLabels(context.owner, live)) return checkDrift(task, existing);
  // Without the App's labels no watch sees the object, and no teardown finds it.
  if (mode === 'none') return { ...(await checkDrift(task, existing)), recheckAt: Date.now() + context.syncPeriodMs };
  if (context.options.drift === 'correct') return checkDrift(task, existing);
  return checkDrift(task, { ...existing, live: await restoreMarks(task, existing) });
}

async function applyTo(task: ObjectTask, existing: Existing): Promise<ObjectResult> {
  return afterWrite(task, await update(task, existing), existing.unmanaged);
}

async function checkDrift(task: ObjectTask, existing: Existing): Promise<ObjectResult> {
  const drift = task.context.options.drift === 'ignore' ? undefined : await findDrift(task, existing);
  if (drift === undefined) return asApplied(task, existing.live);
  const leave = async (left: LeftDrift): Promise<ObjectResult> => {
    const result = await asApplied(task, existing.live);
    return { ...result, ...left, recheckAt: Math.min(result.recheckAt ?? Infinity, left.recheckAt ?? Infinity) };
  };
  return handleDrift(task, drift, () => applyTo(task, existing), leave);
}

async function afterWrite(task: ObjectTask, live: KubeObject, unmanaged: readonly Path[]): Promise<ObjectResult> {
  if (live.metadata.deletionTimestamp !== undefined) return terminating(task, live, false);
  task.tracked.unhealthySince = task.tracked.correcting = undefined;
  tolerateWhatRemains(task, live, unmanaged);
  return asApplied(task, live);
}

async function asApplied(task: ObjectTask, live: KubeObject): Promise<ObjectResult> {
  const { context, deploy, planned, tracked, mode } = task;
  tracked.applied = { digest: planned.digest, deploy: deploy.number };
  noteExpiringJob(task, live);
  // A running Job is saved at once, since its TTL may remove it while a killed agent restarts.
  if (tracked.job !== undefined && mode !== 'none') await context.store.flush();
  return { ...(await checkHealth(task, live, deploy)), applied: true };
}

function terminating(task: ObjectTask, live: KubeObject, hasManifest: boolean): ObjectResult {
  const finished = hasManifest ? noteExpiringJob(task, live) : undefined;
  if (finished !== undefined) return { health: finished, applied: true };
  // No watch tells when an object without the App's labels has gone.
  const recheckAt = hasManifest ? undefined : Date.now() + Math.min(TERMINATING_RECHECK_MS, task.context.syncPeriodMs);
  return { health: progressing(describeTerminating(live)), applied: hasManifest, recheckAt };
}

function yielded({ context, planned, tracked }: ObjectTask): ObjectResult {
  if (!tracked.result.yielded) {
    context.report.event('Normal', 'Yielded', `${describeObject(planned.id)} was taken over by another App`);
  }
  return { health: HEALTHY, applied: true, yielded: true };
}
