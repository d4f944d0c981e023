import { textAt } from '../../api/json.ts';
import { annotationOf } from '../../api/marks.ts';
import { groupOf, type KubeObject } from '../../api/object.ts';
import { ApiError } from '../../kube/errors.ts';
import { EVENTS, PODS, STORAGE_CLASSES } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { Target } from '../object/task.ts';
import { maskedReport } from '../redact/foreign-text.ts';
import { AWAITING_STATUS, healthOf, preemptingHealth, STATUS_GRACE_MS, UNBOUND } from './health.ts';
import { explainPods, podSelectorOf } from './pods.ts';
import { HEALTHY, type Health } from './verdict.ts';

/** Pods are listed only after this long, by when most successful rollouts are done. */
const EXPLAIN_AFTER_MS = 1000;
const MAX_PODS = 100;

/** `wasHealthy`: the object's release has succeeded, so failing pods are looked up at once. */
export async function checkHealth(
  target: Target,
  live: KubeObject,
  wasHealthy = false,
): Promise<Pick<ObjectResult, 'health' | 'recheckAt'>> {
  const { context, tracked } = target;
  const now = Date.now();
  const health = await plainHealth(target, live, now);
  if (health.state === 'Healthy') {
    tracked.unhealthySince = undefined;
    return { health };
  }
  if (health === AWAITING_STATUS) return { health, recheckAt: tracked.createdAt + STATUS_GRACE_MS };

  const since = (tracked.unhealthySince ??= now);
  const recheckAt = nextHealthCheckAt(since, now, context.syncPeriodMs);
  if (health === UNBOUND) return (await awaitsConsumer(context, live)) ? { health: HEALTHY } : { health, recheckAt };
  const selector = podSelectorOf(live);
  const own = { ...health, message: health.message && (await maskedReport(context, [live], health.message)) };
  if (selector === undefined) return { health: own };
  if (!wasHealthy && health.state !== 'Failed' && now - since < EXPLAIN_AFTER_MS) return { health: own, recheckAt };
  const options = { namespace: live.metadata.namespace, labelSelector: selector, pageSize: MAX_PODS };
  const pods = await context.report.timed('health', () => ifAllowed(context.client.firstPage(PODS, options)));
  const problem = explainPods(pods ?? []);
  if (problem === undefined) return { health: own, recheckAt };
  const message = `${own.message ?? ''}; ${await maskedReport(context, pods ?? [], problem)}`;
  return { health: { ...own, message }, recheckAt };
}

async function plainHealth(target: Target, live: KubeObject, now: number): Promise<Health> {
  const { context, planned, resource, tracked } = target;
  // An App that deploys itself would wait for itself.
  if (live.metadata.uid === context.app.metadata.uid) return HEALTHY;
  const { group, kind } = planned.id;
  const check = context.options.healthChecks?.find(
    (other) => other.kind === kind && groupOf(other.apiVersion) === group,
  );
  if (check !== undefined) return preemptingHealth(live) ?? (await import('./cel.ts')).checkedHealth(check, live);
  return healthOf(live, { expectsStatus: resource.hasStatus && now < tracked.createdAt + STATUS_GRACE_MS });
}

/** For optional reads: an App does not need the right to make them. */
async function ifAllowed<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

/** Whether a claim waits for its first consumer. It then counts as healthy, and its pod is checked instead. */
async function awaitsConsumer({ client }: ApplyContext, claim: KubeObject): Promise<boolean> {
  const name = textAt(claim, 'spec', 'storageClassName');
  if (!name || annotationOf(claim, 'volume.kubernetes.io/selected-node') !== undefined) return false;
  const storageClass = await ifAllowed(client.get(STORAGE_CLASSES, { name }));
  if (storageClass !== undefined) return storageClass.volumeBindingMode === 'WaitForFirstConsumer';
  const { namespace, uid = '' } = claim.metadata;
  const fieldSelector = `involvedObject.uid=${uid},reason=WaitForFirstConsumer`;
  return Boolean((await ifAllowed(client.list(EVENTS, { namespace, fieldSelector })))?.length);
}
