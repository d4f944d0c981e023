import { clip } from '../../api/clip.ts';
import type { RunRecord } from '../../api/record.ts';
import type { ApplyContext } from '../context.ts';
import { mayHaveExpired } from '../live/schedule.ts';
import type { PlannedObject } from '../plan/plan.ts';
import { logTailOf } from './log-tail.ts';
import { isOfAttempt, extendedTtlOf, ttlOf } from './marks.ts';
import type { StepResult } from './step.ts';

const MAX_CAUSE_LENGTH = 1500;

export type StepFailure = Required<RunRecord>['failure'];

export async function describeFailed(
  context: ApplyContext,
  { planned, object, health }: StepResult,
): Promise<StepFailure> {
  const tail = await logTailOf(context, object);
  return failureAt(
    context,
    planned,
    `${health.message ?? ''}${tail === undefined ? '' : `. Its log ends:\n${tail}\n`}`,
  );
}

/** When each running Job with a TTL was first seen, by its key. */
export function startTimesOfExpiring(
  running: readonly StepResult[],
  { expiring, attempt }: RunRecord,
): RunRecord['expiring'] {
  const since = running.flatMap(({ planned: { key }, object }) =>
    ttlOf(object) !== undefined && isOfAttempt(object, attempt) ? [[key, expiring?.[key] ?? Date.now()] as const] : [],
  );
  return since.length > 0 ? Object.fromEntries(since) : undefined;
}

/** A Job may have ended and expired while nobody looked, as on a paused App. It fails, since creating it again would run it twice. */
export async function findExpiredStep(
  context: ApplyContext,
  planned: PlannedObject,
  { expiring }: RunRecord,
): Promise<StepFailure | undefined> {
  const { key, resource, manifest } = planned;
  const since = expiring?.[key];
  if (since === undefined || !resource || !mayHaveExpired(Date.now() - since, (extendedTtlOf(manifest) ?? 0) * 1000))
    return undefined;
  const live = await context.client.get(resource, manifest.metadata);
  return live ? undefined : failureAt(context, planned, 'it has gone, and was not seen to succeed');
}

function failureAt({ app, report }: ApplyContext, { key }: PlannedObject, cause: string): StepFailure {
  return { key, cause: clip(report.redact(cause), MAX_CAUSE_LENGTH), generation: app.metadata.generation ?? 0 };
}
