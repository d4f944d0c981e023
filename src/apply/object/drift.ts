import { describeObject, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { describeDrift, driftOf } from '../fields/drift.ts';
import { handAddedFields } from '../fields/hand-edits.ts';
import { formatPath, type Path } from '../fields/path.ts';
import { isFighting, nextCorrectionAt, withDriftSeen } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import type { Step, Target } from './step.ts';
import { dryRun, type Existing } from './write.ts';

export type LeftDrift = Pick<ObjectResult, 'drift' | 'recheckAt'>;

/** What differs between a live object and its manifest, and an apply would change. */
export async function findDrift(step: Target, existing: Existing): Promise<string | undefined> {
  const { tracked, planned } = step;
  const changes = driftOf(planned.manifest, existing.live, existing.unmanaged);
  if (changes.length > 0 && tracked.tolerated === undefined) {
    const afterApply = await ignoreCodes([400, 403, 422], dryRun(step, existing));
    if (afterApply !== undefined) tolerateWhatRemains(step, afterApply, existing.unmanaged);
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
  step: Step,
  drift: string,
  correct: () => Promise<ObjectResult>,
  leave: (left: LeftDrift) => Promise<ObjectResult>,
): Promise<ObjectResult> {
  const { context, tracked, planned, mode } = step;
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

  const fight = withDriftSeen(tracked.fight, Date.now());
  tracked.fight = fight;
  if (Date.now() < nextCorrectionAt(fight)) {
    const advice = 'again and again, so corrections are backing off. Stop the other party, or use ignoreFields';
    return report('DriftFight', { drift: `${drift} ${advice}`, recheckAt: nextCorrectionAt(fight) });
  }
  const first = (tracked.correcting ??= drift);
  const result = await correct();
  tracked.fight = { rounds: fight.rounds + 1, correctedAt: Date.now() };
  context.report.event(isFighting(fight) ? 'Warning' : 'Normal', 'DriftCorrected', `${object}: ${first}`);
  context.report.drift('corrected');
  return result;
}
