import { textAt } from '../../api/json.ts';
import { annotationOf } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { EVENTS, STORAGE_CLASSES } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { Target } from '../object/task.ts';
import { maskedQuote, maskedReport } from '../redact/foreign-text.ts';
import { AWAITING_STATUS, STATUS_GRACE_MS, UNBOUND } from './health.ts';
import { judge } from './judge.ts';
import { ifAllowed } from './optional-read.ts';
import { podSpecOf } from './pods.ts';
import { HEALTHY, type Health } from './verdict.ts';
import { checkWorkload, type Checked } from './workload-check.ts';

/** `isDeployed`: the object's release has succeeded, so failing pods are looked up at once. */
export async function checkHealth(target: Target, live: KubeObject, isDeployed = false): Promise<Checked> {
  const { context, planned, tracked } = target;
  const checked = await check(target, live, isDeployed);
  if (checked.health.state === 'Healthy') {
    tracked.unhealthySince = undefined;
    context.tracker.unhealthy.delete(planned.key);
  }
  return checked;
}

async function check(target: Target, live: KubeObject, isDeployed: boolean): Promise<Checked> {
  const { context, planned, tracked } = target;
  const now = Date.now();
  const plain = await plainHealth(target, live, now);
  if (plain === AWAITING_STATUS) return { health: plain, recheckAt: tracked.createdAt + STATUS_GRACE_MS };
  if (plain === UNBOUND) {
    const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= now), now, context.syncPeriodMs);
    return (await awaitsConsumer(context, live)) ? { health: HEALTHY } : { health: plain, recheckAt };
  }
  const health = plain.message ? { ...plain, message: await maskedReport(context, [live], plain.message) } : plain;
  if (podSpecOf(live) === undefined) return { health };
  const isByRule = context.options.healthChecks?.some((one) => kindKeyOf(one) === kindKeyOf(planned.manifest)) ?? false;
  return checkWorkload(target, live, { health, isByRule, isDeployed });
}

async function plainHealth({ context, resource, tracked }: Target, live: KubeObject, now: number): Promise<Health> {
  // An App that deploys itself would wait for itself.
  if (live.metadata.uid === context.app.metadata.uid) return HEALTHY;
  return judge(live, {
    healthChecks: context.options.healthChecks,
    expectsStatus: resource.hasStatus && now < tracked.createdAt + STATUS_GRACE_MS,
    mask: (quote) => maskedQuote(context, live, quote),
  });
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
