import type { KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { EVENTS } from '../../kube/resources.ts';
import { failed, HEALTHY, progressing, type Health } from '../health/verdict.ts';
import { jobProgress } from '../health/workloads.ts';
import { ttlOf } from '../hooks/marks.ts';
import { mayHaveExpired, nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { Target } from './step.ts';

/** A Job's last Event may be written a moment after its TTL has removed it. */
const EVENT_GRACE_MS = 5000;
/** After this no Event is expected any more. */
const EVENT_PATIENCE_MS = 10 * 60_000;
const UNSEEN = 'it has gone, and was not seen to succeed. Change its manifest to run it again';

/**
 * Records a Job that its TTL will remove, which an admission policy may have given it. Returns its health if it has
 * finished, which its removal does not change.
 */
export function noteExpiringJob({ context, planned, tracked }: Target, live: KubeObject): Health | undefined {
  const ttl = ttlOf(live);
  if (ttl === undefined) return undefined;
  const health = jobProgress(live);
  const running = health.state === 'Progressing';
  tracked.job = running ? { runningAt: Date.now(), ttlMs: ttl * 1000 } : undefined;
  const result = running ? { running: live.metadata.uid } : { failure: health.message };
  context.inventory.noteJob(planned.key, { digest: planned.digest, ...result });
  return running ? undefined : health;
}

/** What became of a Job that is missing. Undefined if it has not run, or was certainly deleted while it did. */
export async function findExpiredJob(step: Target): Promise<ObjectResult | undefined> {
  const { context, planned, tracked } = step;
  const { digest, running, failure } = context.inventory.job(planned.key) ?? {};
  if (digest !== planned.digest) return undefined;
  if (running === undefined) return { health: failure === undefined ? HEALTHY : failed(failure), applied: true };
  const now = Date.now();
  const seen = (tracked.job ??= { runningAt: -Infinity, ttlMs: 0 });
  const missedAt = (seen.missedAt ??= now);
  if (!mayHaveExpired(missedAt - seen.runningAt, seen.ttlMs)) return undefined;

  const completed = await hasCompletedEvent(step, running);
  if (completed || now >= missedAt + EVENT_PATIENCE_MS) {
    const health = completed ? HEALTHY : failed(UNSEEN);
    context.inventory.noteJob(planned.key, { digest, failure: health.message });
    return { health, applied: true };
  }
  // Events come late or get lost, so the lack of one is no reason to run it twice.
  const isEarly = now < missedAt + EVENT_GRACE_MS;
  const health = isEarly ? progressing('it has gone, and its result is not known yet') : failed(UNSEEN);
  return { health, applied: true, recheckAt: nextHealthCheckAt(missedAt, now, context.syncPeriodMs) };
}

/** Reads metadata alone. False also if neither the agent nor the App may. */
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
