import { describeObject, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { describeDrift, driftOf } from '../fields/drift.ts';
import { handAddedFields } from '../fields/hand-edits.ts';
import { formatPath, type Path } from '../fields/path.ts';
import { isBackingOff, nextCorrectionAt, withDriftSeen } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { ObjectTask, Target } from './task.ts';
import { dryRun, type Existing } from './write.ts';

export type LeftDrift = Pick<ObjectResult, 'drift' | 'recheckAt'>;

/** What differs between a live object and its manifest, and an apply would change. */
export async function findDrift(task: Target, existing: Existing): Promise<string | undefined> {
  const { tracked, planned } = task;
  const changes = driftOf(planned.manifest, existing.live, existing.unmanaged);
  if (changes.length > 0 && tracked.tolerated === undefined) {
    const afterApply = await ignoreCodes([400, 403, 422], dryRun(task, existing));
    if (afterApply !== undefined) tolerateWhatRemains(task, afterApply, existing.unmanaged);
  }
  const real = changes.filter(({ path }) => !tracked.tolerated?.includes(formatPath(path)));
  return real.length > 0 ? describeDrift(real) : undefined;
}

/** A field that still differs after an apply does not count as drift, or it would be corrected for ever. */
export function tolerateWhatRemains(
  { tracked, planned }: Target,
  applied: KubeObject,
  unmanaged: readonly Path[],
): void {
  const handAdded = new Set(handAddedFields(applied, unmanaged).map(({ path }) => formatPath(path)));
  const remaining = driftOf(planned.manifest, applied, unmanaged).map(({ path }) => formatPath(path));
  tracked.tolerated = remaining.filter((field) => !handAdded.has(field));
}

/** Corrects drift through `correct`, or reports it and calls `leave`. */
export async function handleDrift(
  task: ObjectTask,
  drift: string,
  correct: () => Promise<ObjectResult>,
  leave: (left: LeftDrift) => Promise<ObjectResult>,
): Promise<ObjectResult> {
  const { context, tracked, planned, mode } = task;
  const object = describeObject(planned.id);
  const report = (reason: string, left: LeftDrift): Promise<ObjectResult> => {
    if (left.drift !== tracked.result.drift) {
      context.report.event('Warning', reason, `${object}: ${left.drift ?? ''}`);
      context.report.drift('reported');
    }
    return leave(left);
  };
  if (context.options.drift === 'ignore') return leave({});
  if (context.options.drift === 'report' || mode === 'none') return report('DriftDetected', { drift });

  const backoff = withDriftSeen(tracked.backoff, Date.now());
  tracked.backoff = backoff;
  if (Date.now() < nextCorrectionAt(backoff)) {
    const advice = 'again and again, so corrections are backing off. Stop the other party, or use ignoreFields';
    return report('DriftFight', { drift: `${drift} ${advice}`, recheckAt: nextCorrectionAt(backoff) });
  }
  const first = (tracked.correcting ??= drift);
  const result = await correct();
  tracked.backoff = { rounds: backoff.rounds + 1, correctedAt: Date.now() };
  context.report.event(isBackingOff(backoff) ? 'Warning' : 'Normal', 'DriftCorrected', `${object}: ${first}`);
  context.report.drift('corrected');
  return result;
}
