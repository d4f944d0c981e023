import type { KubeObject } from '../../api/object.ts';
import type { JobRecord } from '../../api/record.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { EVENTS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { failed, HEALTHY, progressing, type Health } from '../health/verdict.ts';
import { jobProgress } from '../health/workloads.ts';
import { ttlOf } from '../hooks/marks.ts';
import { mayHaveExpired, nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import type { Target } from './task.ts';

/** A Job's last Event may be written a moment after its TTL has removed it. */
const EVENT_GRACE_MS = 5000;
/** How long to keep looking for the Completed Event of a Job that has gone. */
const EVENT_TIMEOUT_MS = 10 * 60_000;
const UNSEEN = 'it has gone, and was not seen to succeed. Change its manifest to run it again';

/**
 * Records a Job that has a TTL, from its manifest or from an admission policy, so that its removal does not make it
 * run again. Returns its health if it has finished.
 */
export function noteExpiringJob(task: Target, live: KubeObject): Health | undefined {
  const { planned, tracked } = task;
  const ttl = ttlOf(live);
  if (ttl === undefined) return undefined;
  const health = jobProgress(live);
  const running = health.state === 'Progressing';
  tracked.job = running ? { runningAt: Date.now(), ttlMs: ttl * 1000 } : undefined;
  const result = running ? { running: live.metadata.uid } : { failure: health.message };
  recordJob(task, { digest: planned.digest, ...result });
  return running ? undefined : health;
}

/** What became of a Job that is missing. Undefined if it has not run, or was certainly deleted while it did. */
export async function findExpiredJob(task: Target, hasOtherDigest = false): Promise<ObjectResult | undefined> {
  const { context, planned, tracked } = task;
  const { digest, running, failure } = context.store.record.jobs?.[planned.key] ?? {};
  if (digest === undefined || (digest !== planned.digest && !hasOtherDigest)) return undefined;
  if (running === undefined) return { health: failure === undefined ? HEALTHY : failed(failure), applied: true };
  const now = Date.now();
  const seen = (tracked.job ??= { runningAt: -Infinity, ttlMs: 0 });
  const missedAt = (seen.missedAt ??= now);
  if (!mayHaveExpired(missedAt - seen.runningAt, seen.ttlMs)) return undefined;

  const completed = await hasCompletedEvent(task, running);
  if (completed || now >= missedAt + EVENT_TIMEOUT_MS) {
    const health = completed ? HEALTHY : failed(UNSEEN);
    recordJob(task, { digest, failure: health.message });
    return { health, applied: true };
  }
  // Events come late or get lost, so the lack of one is no reason to run it twice.
  const isEarly = now < missedAt + EVENT_GRACE_MS;
  const health = isEarly ? progressing('it has gone, and its result is not known yet') : failed(UNSEEN);
  return { health, applied: true, recheckAt: nextHealthCheckAt(missedAt, now, context.syncPeriodMs) };
}

export function forgetJobsOutside({ store }: ApplyContext, { objects, notDeployed }: ApplyPlan): void {
  const jobs = Object.entries(store.record.jobs ?? {}).filter(([key]) => objects.has(key) || notDeployed.has(key));
  store.update({ jobs: jobs.length > 0 ? Object.fromEntries(jobs) : undefined });
}

function recordJob({ context: { store }, planned }: Target, job: JobRecord): void {
  store.update({ jobs: { ...store.record.jobs, [planned.key]: job } });
}

/** Reads only the metadata of Events. False also if neither the agent nor the App may list them. */
async function hasCompletedEvent({ context, planned }: Target, uid: string): Promise<boolean> {
  const options = {
    namespace: planned.id.namespace,
    fieldSelector: `involvedObject.uid=${uid},reason=Completed`,
    metadataOnly: true,
  };
  const events =
    (await ignoreCodes([403], context.cluster.client.list(EVENTS, options))) ??
    (await ignoreCodes([403], context.client.list(EVENTS, options)));
  return Boolean(events?.length);
}
