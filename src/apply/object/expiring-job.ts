// A Job's TTL removes the only proof that it has run. So the App's record holds each Job that has a TTL, from its
// manifest or from an admission policy, from before its creation. This covers deployed Jobs, hooks and steps of plans.
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import type { JobRecord } from '../../api/record.ts';
import { hasCode, isRefusal } from '../../kube/errors.ts';
import { EVENTS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { failed, HEALTHY, progressing, type Health } from '../health/verdict.ts';
import { jobProgress } from '../health/workloads.ts';
import { ttlOf } from '../hooks/marks.ts';
import { currentVersion, findCreatedSince, readAsEither } from '../live/creation.ts';
import { mayHaveExpired, nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import { applyManifest } from './apply.ts';
import { jobsYetToMove } from './moving-job.ts';
import type { Target } from './task.ts';

/** A Job's last Event may be written a moment after its TTL has removed it. */
const EVENT_GRACE_MS = 5000;
/** How long to keep looking for the Completed Event of a Job that has gone. */
const EVENT_TIMEOUT_MS = 10 * 60_000;
const UNSEEN = 'it has gone, and was not seen to succeed';
const UNKNOWN = 'its creation was interrupted, and whether it ran can no longer be known';

/** Applies a manifest. Any Job is recorded first, since it may get a TTL and be gone before the answer is seen. */
export async function applyRecordingJob(task: Target, manifest: KubeObject): Promise<KubeObject> {
  const { context, planned } = task;
  if (kindKeyOf(manifest) !== 'Job.batch') return applyManifest(task, manifest);
  const before = context.store.record.jobs?.[planned.key];
  // An update leaves the same Job running or finished, so it is recorded as it will be.
  if (manifest.metadata.uid !== undefined) noteExpiringJob(task, await applyManifest(task, manifest, 'All'));
  else recordJob(task, { ...identityOf(task), since: Date.now(), createdAfter: await currentVersion(task) });
  let isSent = false;
  try {
    await context.store.flush();
    isSent = true;
    return await applyManifest(task, manifest);
  } catch (error) {
    const isUnadmitted = hasCode(error, 500) && error.message.includes('failed calling webhook');
    if (!isSent || isUnadmitted || isRefusal(error) || hasCode(error, 409, 429)) recordJob(task, before);
    throw error;
  }
}

/** Records how far a live Job with a TTL is. Returns its health if it has finished. */
export function noteExpiringJob(task: Target, live: KubeObject): Health | undefined {
  const ttl = ttlOf(live);
  const before = task.context.store.record.jobs?.[task.planned.key];
  if (ttl === undefined) {
    if (before !== undefined) recordJob(task, undefined);
    return undefined;
  }
  const health = jobProgress(live);
  const isRunning = health.state === 'Progressing';
  const running = live.metadata.uid;
  const since = (before?.running === running ? before?.since : undefined) ?? Date.now();
  task.tracked.job = isRunning ? { runningAt: Date.now() } : undefined;
  recordJob(task, { ...identityOf(task), ...(isRunning ? { running, since, ttl } : { failure: health.message }) });
  return isRunning ? undefined : health;
}

/** What became of a Job that is missing. Undefined if it has not run, or was certainly deleted while it did. */
export async function findExpiredJob(task: Target, hasOtherDigest = false): Promise<ObjectResult | undefined> {
  const { context, planned, tracked } = task;
  const { digest, attempt } = identityOf(task);
  let job = context.store.record.jobs?.[planned.key];
  if (job === undefined || job.attempt !== attempt) return undefined;
  if (attempt === undefined && job.digest !== digest && !hasOtherDigest) return undefined;
  const { since, failure } = job;
  if ((job.running ?? since) === undefined) return { health: failure ? failed(failure) : HEALTHY, applied: true };

  if (job.running === undefined && job.ttl === undefined) job = await afterInterruptedCreate(task, job);
  const now = Date.now();
  const missedAt = job?.missedAt ?? now;
  recordJob(task, job && { ...job, missedAt });
  const unseenMs = missedAt - Math.max(tracked.job?.runningAt ?? 0, since ?? 0);
  if (job === undefined || !mayHaveExpired(unseenMs, (job.ttl ?? 0) * 1000)) return undefined;

  const cause = job.running === undefined ? UNKNOWN : UNSEEN;
  // The runner of hooks and plans adds its own advice.
  const unseen = failed(attempt === undefined ? `${cause}. To run it, change its manifest` : cause);
  const completed = await hasCompletedEvent(task, job);
  if (completed || now >= missedAt + EVENT_TIMEOUT_MS) {
    const health = completed ? HEALTHY : unseen;
    recordJob(task, { digest: job.digest, attempt, failure: health.message });
    return { health, applied: true };
  }
  // Events come late or get lost, so the lack of one is no reason to run it twice.
  const health = now < missedAt + EVENT_GRACE_MS ? progressing('it has gone, and its result is not known yet') : unseen;
  return { health, applied: true, recheckAt: nextHealthCheckAt(missedAt, now, context.syncPeriodMs) };
}

/** Completes the record of a missing Job that was never seen. Undefined if it was not created, or had no TTL. */
async function afterInterruptedCreate(
  task: Target,
  { createdAfter, ...job }: JobRecord,
): Promise<JobRecord | undefined> {
  const created = createdAfter === undefined ? undefined : await findCreatedSince(task, createdAfter);
  if (created !== undefined && created.uid === undefined) return undefined;
  // Only a dry run shows what admission has made of the TTL.
  const ttl = ttlOf(await applyManifest(task, task.planned.manifest, 'All'));
  return ttl === undefined ? undefined : { ...job, ttl, running: created?.uid };
}

/** Whether this attempt at hooks or a plan has, or may have, created that Job with a TTL. */
export function hasExpiringJob({ store }: ApplyContext, key: string, attempt: string): boolean {
  return store.record.jobs?.[key]?.attempt === attempt;
}

/** Returns whether a Job stays in the record for a sibling that may take it. */
export async function forgetJobsOutside(context: ApplyContext, { objects, notDeployed }: ApplyPlan): Promise<boolean> {
  const { store } = context;
  const isPlanned = (key: string): boolean => objects.has(key) || notDeployed.has(key);
  const moving = new Set((await jobsYetToMove(context, isPlanned)).map(({ object }) => objectKey(idOf(object))));
  const jobs = Object.entries(store.record.jobs ?? {}).filter(([key]) => isPlanned(key) || moving.has(key));
  store.update({ jobs: jobs.length > 0 ? Object.fromEntries(jobs) : undefined });
  return moving.size > 0;
}

/** A deployed Job runs once for each digest, and a hook or a step once for each attempt. */
function identityOf({ planned: { digest, manifest } }: Target): Pick<JobRecord, 'digest' | 'attempt'> {
  return { digest, attempt: annotationOf(manifest, ANNOTATION.run) };
}

function recordJob({ context: { store }, planned: { key } }: Target, job: JobRecord | undefined): void {
  const { [key]: _before, ...others } = store.record.jobs ?? {};
  const jobs = job === undefined ? others : { ...others, [key]: job };
  store.update({ jobs: Object.keys(jobs).length > 0 ? jobs : undefined });
}

/** Reads only the metadata of Events. With no UID to go by, an Event counts if it is younger than the Job would be. */
async function hasCompletedEvent({ context, planned: { id } }: Target, job: JobRecord): Promise<boolean> {
  const { running, since = 0 } = job;
  const about = running === undefined ? `kind=Job,involvedObject.name=${id.name}` : `uid=${running}`;
  const fieldSelector = `involvedObject.${about},reason=Completed`;
  const options = { namespace: id.namespace, fieldSelector, metadataOnly: true };
  const events = (await readAsEither(context, (client) => client.list(EVENTS, options))) ?? [];
  return events.some(({ metadata }) => running !== undefined || Date.parse(metadata.creationTimestamp ?? '') > since);
}
