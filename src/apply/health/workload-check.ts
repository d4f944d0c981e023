// A workload's counters say little about why it is not healthy, and a pod that crashes can be ready for a moment.
import { digestOf } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { withLog } from '../../api/wording.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { Target } from '../object/task.ts';
import { explain, type Explanation } from './explain.ts';
import { preemptingHealth } from './health.ts';
import { isAvailableOnStart, isPaused, podSpecOf } from './pods.ts';
import { progressing, type Health } from './verdict.ts';

/** Pods are listed only after this long, by when most successful rollouts are done. */
const EXPLAIN_AFTER_MS = 1000;
/** How long a deploy watches pods that no probe vouches for. The kubelet takes about a second to notice a crash. */
const STAY_UP_MS = 3000;
const JUST_STARTED = progressing(`its pods have no readiness probe, and must stay up for ${STAY_UP_MS / 1000}s`);

/** What is remembered of a workload for as long as it is not healthy. */
export interface UnhealthyWorkload {
  /** Stands for the object and its pod template. */
  digest: string;
  /** Since when its counters have said that it is healthy. */
  availableSince?: number;
  explanation?: Explanation;
}

export interface Judged {
  /** From the workload's own status, and masked. */
  health: Health;
  /** A user's rule gave it, and so has the last word on whether the workload is healthy. */
  isByRule: boolean;
  /** The workload's release has succeeded. */
  isDeployed: boolean;
}

export type Checked = Pick<ObjectResult, 'health' | 'recheckAt'>;

/** The health of a Pod, or of a workload that has pods. A healthy one costs no request unless it was seen to crash. */
export async function checkWorkload(target: Target, live: KubeObject, judged: Judged): Promise<Checked> {
  const { context, planned, tracked } = target;
  const { health, isByRule, isDeployed } = judged;
  const { unhealthy } = context.tracker;
  const isHealthy = health.state === 'Healthy';
  const isFinal = isByRule || live.kind === 'Job' || isPaused(live);
  if (isHealthy && (isFinal || !unhealthy.has(planned.key))) return { health };

  const now = Date.now();
  const digest = digestOf([live.metadata.uid, live.kind === 'Pod' ? undefined : podSpecOf(live)]);
  const before = unhealthy.get(planned.key);
  const memory = before?.digest === digest ? before : { digest };
  unhealthy.set(planned.key, memory);
  const since = (tracked.unhealthySince ??= now);
  const recheckAt = nextHealthCheckAt(since, now, context.syncPeriodMs);
  const isDue = isHealthy
    ? memory.explanation?.run !== undefined
    : preemptingHealth(live) === undefined &&
      (isDeployed || health.state === 'Failed' || now - since >= EXPLAIN_AFTER_MS);
  if (isDue) {
    memory.explanation = await context.report.timed('health', () => explain(context, live, memory.explanation));
  }
  const { explanation } = memory;
  memory.availableSince = isHealthy ? (memory.availableSince ?? now) : undefined;
  if (!isHealthy) {
    const isExplained = explanation !== undefined && live.metadata.deletionTimestamp === undefined;
    return { health: isExplained ? { ...health, message: messageOf(live, explanation, judged) } : health, recheckAt };
  }
  if (explanation?.run !== undefined) {
    const message = messageOf(live, explanation, judged);
    return { health: progressing(message), recheckAt: Math.min(recheckAt, explanation.recoversAt ?? Infinity) };
  }
  const upAt = (memory.availableSince ?? now) + STAY_UP_MS;
  const mustStayUp = !isDeployed && now < upAt && isAvailableOnStart(live);
  return mustStayUp ? { health: JUST_STARTED, recheckAt: upAt } : { health };
}

/** The counters are left out, since they change with each restart. A failure and a rule's verdict are kept. */
function messageOf({ kind }: KubeObject, { pod, text, log }: Explanation, { health, isByRule }: Judged): string {
  const trouble = kind === 'Pod' ? text : `pod ${pod}: ${text}`;
  const verdict = isByRule || (health.state === 'Failed' && kind !== 'Pod') ? health.message : undefined;
  const parts = kind === 'Job' ? [verdict, trouble] : [trouble, verdict];
  return withLog(parts.filter(Boolean).join('; '), log);
}
