// A workload's counters say little about why it is not healthy, and a pod that crashes can be ready for a moment.
import { digestOf, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Deploy } from '../../api/record.ts';
import { withLog } from '../../api/wording.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { Target } from '../object/task.ts';
import { explain, type Explained, type Explanation } from './explain.ts';
import { preemptingHealth } from './health.ts';
import { recoveryDueAt } from './pod-trouble.ts';
import { isAvailableOnStart, isRolloutPaused } from './pods.ts';
import { progressing, type Health } from './verdict.ts';

/** Pods are listed only after this long, by when most successful rollouts are done. */
const EXPLAIN_AFTER_MS = 1000;
/** How long a deploy watches pods that have no probe. The kubelet takes about a second to notice a crash. */
const STAY_UP_MS = 3000;
const JUST_STARTED = stayingUp(`its pods have no readiness probe, and must stay up for ${STAY_UP_MS / 1000}s`);

/** What is remembered of a workload for as long as it is not healthy. */
export interface UnhealthyWorkload extends Explained {
  /** Stands for the object and its pod template. */
  digest: string;
  /** Since when its counters have said that it is healthy. */
  availableSince?: number;
}

export interface Judged {
  /** From the workload's own status, and masked. */
  health: Health;
  /** A user's rule gave it, and so has the last word on whether the workload is healthy. */
  isByRule: boolean;
  /** Of the workload's deploy. */
  phase: Deploy['phase'];
}

export type Checked = Pick<ObjectResult, 'health' | 'recheckAt'>;

/** The health of a Pod, or of a workload that has pods. A healthy one costs no request unless it was seen to crash. */
export async function checkWorkload(target: Target, live: KubeObject, judged: Judged): Promise<Checked> {
  const { context, planned, tracked } = target;
  const { health, isByRule, phase } = judged;
  const { unhealthy } = context.tracker;
  const isHealthy = health.state === 'Healthy';
  if (isHealthy && (isByRule || live.kind === 'Job' || isRolloutPaused(live))) return { health };
  const before = unhealthy.get(planned.key);
  const resumesCrash = before === undefined && isReportedCrashing(target);
  if (isHealthy && before === undefined && !resumesCrash) return { health };

  const now = Date.now();
  const digest = digestOf([live.metadata.uid, valueAt(live, 'spec', 'template')]);
  const memory: UnhealthyWorkload = before?.digest === digest ? before : { digest };
  unhealthy.set(planned.key, memory);
  const since = (tracked.unhealthySince ??= now);
  const recheckAt = nextHealthCheckAt(since, now, context.syncPeriodMs);
  const isUrgent = resumesCrash || phase !== 'Progressing' || health.state === 'Failed';
  const isDue = isHealthy
    ? resumesCrash || memory.explanation?.run !== undefined
    : preemptingHealth(live) === undefined && (isUrgent || now - since >= EXPLAIN_AFTER_MS);
  if (isDue && now >= (memory.pausedUntil ?? 0)) {
    Object.assign(memory, await context.report.timed('health', () => explain(context, live, memory.explanation)));
  }
  const { explanation } = memory;
  if (!isHealthy) {
    memory.availableSince = undefined;
    const isExplained = explanation !== undefined && live.metadata.deletionTimestamp === undefined;
    return {
      health: isExplained ? { ...health, message: explainedMessage(live, explanation, judged) } : health,
      recheckAt,
    };
  }
  const availableSince = (memory.availableSince ??= now);
  const dueAt = recoveryDueAt(explanation?.recoversAt, availableSince, now);
  if (explanation?.run !== undefined && now < dueAt) {
    return { health: stayingUp(explainedMessage(live, explanation, judged)), recheckAt: Math.min(recheckAt, dueAt) };
  }
  const upAt = availableSince + STAY_UP_MS;
  const isTooEarly = phase !== 'Deployed' && now < upAt && isAvailableOnStart(live);
  return isTooEarly ? { health: JUST_STARTED, recheckAt: upAt } : { health };
}

function stayingUp(message: string): Health {
  return { ...progressing(message), mustStayUp: true };
}

/** After a restart of the agent, only the App's status tells that a workload which is available now keeps crashing. */
function isReportedCrashing({ context: { app }, planned: { id } }: Target): boolean {
  return (app.status?.components ?? []).some(
    ({ kind, namespace, name, message }) =>
      kind === id.kind && namespace === id.namespace && name === id.name && message?.includes('CrashLoopBackOff'),
  );
}

/** The counters are left out, since they change with each restart. A failure and a rule's verdict are kept. */
function explainedMessage({ kind }: KubeObject, { pod, text, log }: Explanation, { health, isByRule }: Judged): string {
  const trouble = kind === 'Pod' || pod === undefined ? text : `pod ${pod}: ${text}`;
  const verdict = isByRule || (health.state === 'Failed' && kind !== 'Pod') ? health.message : undefined;
  const parts = kind === 'Job' ? [verdict, trouble] : [trouble, verdict];
  return withLog(parts.filter(Boolean).join('; '), log);
}
