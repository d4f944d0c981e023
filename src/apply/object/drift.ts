import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../../api/json.ts';
import { describeObject, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { managersOf, SHARED_FIELDS } from '../fields/controllers.ts';
import { describeDrift, driftOf } from '../fields/drift.ts';
import { holdersOf } from '../fields/field-set.ts';
import { handAddedFields, type FieldChange } from '../fields/hand-edits.ts';
import { formatPath, isWithin, type Path } from '../fields/path.ts';
import { isBackingOff, nextCorrectionAt, withDriftSeen } from '../live/schedule.ts';
import type { ObjectResult } from '../live/tracked.ts';
import { mergeOf, type Merge } from './merge.ts';
import type { ObjectTask, Target } from './task.ts';
import { dryRun, type Existing } from './write.ts';

export type LeftDrift = Pick<ObjectResult, 'drift' | 'recheckAt'>;

const SHARING_MANAGERS = new Set(managersOf(SHARED_FIELDS));

/** What differs between a live object and its manifest, and an apply would change. */
export async function findDrift(task: Target, existing: Existing): Promise<string | undefined> {
  const { tracked } = task;
  const { live, unmanaged } = existing;
  const merge = mergeOf(task, existing, true);
  tracked.sharedEntries = merge.kept;
  const changes = changesIn(live, merge, unmanaged);
  // A controller writes a shared list back with the server's defaults, which only the server can tell from a change.
  const isShared = ({ managers }: FieldChange): boolean => managers.some((name) => SHARING_MANAGERS.has(name));
  const needsDryRun = changes.some((change) => tracked.tolerated === undefined || isShared(change));
  const afterApply = needsDryRun ? await ignoreCodes([400, 403, 422], dryRun(task, existing)) : undefined;
  if (afterApply !== undefined && tracked.tolerated === undefined) tolerateWhatRemains(task, afterApply, unmanaged);
  const isOnlyDefaults = (change: FieldChange): boolean =>
    isShared(change) && isDeepStrictEqual(valueAt(afterApply, ...change.path), valueAt(live, ...change.path));
  const real = changes.filter(
    (change) => !tracked.tolerated?.includes(formatPath(change.path)) && !isOnlyDefaults(change),
  );
  const displacing = merge
    .displacingIn(live)
    .filter((path) => !real.some((change) => isWithin(change.path, path)))
    .map((path) => ({ path, managers: holdersOf(live, path).map(({ manager = '' }) => manager) }));
  return real.length + displacing.length > 0 ? describeDrift([...real, ...displacing]) : undefined;
}

function changesIn(live: KubeObject, { manifest, ceded }: Merge, unmanaged: readonly Path[]): FieldChange[] {
  return driftOf(manifest, live, unmanaged).filter(({ path }) => !ceded.some((field) => isWithin(path, field)));
}

/** A field that still differs after an apply does not count as drift, or it would be corrected for ever. */
export function tolerateWhatRemains(target: Target, applied: KubeObject, unmanaged: readonly Path[]): void {
  const handAdded = new Set(handAddedFields(applied, unmanaged).map(({ path }) => formatPath(path)));
  const remaining = changesIn(applied, mergeOf(target, { live: applied, unmanaged }, true), unmanaged);
  target.tracked.tolerated = remaining.map(({ path }) => formatPath(path)).filter((field) => !handAdded.has(field));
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
