import { ruleFor } from '../../api/health-rule.ts';
import { textAt } from '../../api/json.ts';
import { annotationOf } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { Deploy } from '../../api/record.ts';
import { EVENTS, STORAGE_CLASSES } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { Target } from '../object/task.ts';
import { maskedQuote, maskedReport } from '../redact/foreign-text.ts';
import { AWAITING_STATUS, isCustom, STATUS_GRACE_MS, UNBOUND } from './health.ts';
import { judge } from './judge.ts';
import { awaitingOldFailure } from './old-failure.ts';
import { optionalRead } from './optional-read.ts';
import { podSpecOf } from './pods.ts';
import { HEALTHY, type Health } from './verdict.ts';
import { checkWorkload, type Checked } from './workload-check.ts';

/** The deploy that an object belongs to. A hook has none. */
type OfDeploy = Pick<Deploy, 'phase' | 'number'> | undefined;

export async function checkHealth(target: Target, live: KubeObject, deploy?: OfDeploy): Promise<Checked> {
  const { context, planned, tracked } = target;
  const checked = await check(target, live, deploy);
  if (checked.health.state === 'Healthy') {
    tracked.unhealthySince = undefined;
    context.tracker.unhealthy.delete(planned.key);
  }
  return checked;
}

async function check(target: Target, live: KubeObject, deploy: OfDeploy): Promise<Checked> {
  const { context, planned, tracked } = target;
  const now = Date.now();
  let health = await maskedHealth(target, live);
  if (health === AWAITING_STATUS) return { health, recheckAt: tracked.createdAt + STATUS_GRACE_MS };
  if (health === UNBOUND) {
    const recheckAt = nextHealthCheckAt((tracked.unhealthySince ??= now), now, context.syncPeriodMs);
    return (await awaitsConsumer(context, live)) ? { health: HEALTHY } : { health, recheckAt };
  }
  const hasCheck = context.options.healthChecks?.some((one) => kindKeyOf(one) === kindKeyOf(live)) ?? false;
  const rule = ruleFor(context.healthRules, planned.id);
  if (rule !== undefined && health.isUnjudged) context.reportBrokenRule?.(rule, live.kind);
  if (deploy && deploy.phase !== 'Deployed' && !hasCheck && (rule !== undefined || isCustom(live))) {
    health = awaitingOldFailure(health, tracked, deploy.number);
  }
  if (podSpecOf(live) === undefined) return { health };
  return checkWorkload(target, live, {
    health,
    isByRule: hasCheck || rule !== undefined,
    phase: deploy?.phase ?? 'Progressing',
  });
}

async function maskedHealth({ context, resource, tracked }: Target, live: KubeObject): Promise<Health> {
  // An App that deploys itself would wait for itself.
  if (live.metadata.uid === context.app.metadata.uid) return HEALTHY;
  let isMasked = false;
  const health = await judge(live, {
    healthChecks: context.options.healthChecks,
    healthRules: context.healthRules,
    expectsStatus: resource.hasStatus && Date.now() < tracked.createdAt + STATUS_GRACE_MS,
    mask: (quote) => {
      isMasked = true;
      return maskedQuote(context, live, quote);
    },
  });
  // The built-in kinds repeat the messages of their conditions without `mask`.
  const message = health.message && !isMasked ? await maskedReport(context, [live], health.message) : health.message;
  return message === health.message ? health : { ...health, message };
}

/** Whether a claim waits for its first consumer. It then counts as healthy, and its pod is checked instead. */
async function awaitsConsumer({ client }: ApplyContext, claim: KubeObject): Promise<boolean> {
  const name = textAt(claim, 'spec', 'storageClassName');
  if (!name || annotationOf(claim, 'volume.kubernetes.io/selected-node') !== undefined) return false;
  const storageClass = await optionalRead(client.get(STORAGE_CLASSES, { name }));
  if (storageClass !== undefined) return storageClass.volumeBindingMode === 'WaitForFirstConsumer';
  const { namespace, uid = '' } = claim.metadata;
  const fieldSelector = `involvedObject.uid=${uid},reason=WaitForFirstConsumer`;
  return Boolean((await optionalRead(client.list(EVENTS, { namespace, fieldSelector })))?.length);
}
