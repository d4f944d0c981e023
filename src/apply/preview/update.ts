import { isDeepStrictEqual } from 'node:util';
import { FIELD_MANAGER } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { hasCode } from '../../kube/errors.ts';
import type { PlannedChange } from '../diff/report.ts';
import { withCededFields } from '../fields/ceded.ts';
import { isOwnEntry } from '../fields/field-set.ts';
import { appliedPartOf, withoutTakenFields } from '../fields/projection.ts';
import { strategyPatchOf } from '../fields/strategy.ts';
import type { Target } from '../object/step.ts';
import { asksForReplacement, checkAsNew, checkReplacement, dryRun, takenOver, type Existing } from '../object/write.ts';

export type Outcome = Pick<PlannedChange, 'action' | 'before' | 'after' | 'note'>;

/** What `update` would do. */
export async function forecastUpdate(target: Target, existing: Existing): Promise<Outcome> {
  const { manifest } = target.planned;
  const { live } = existing;
  try {
    return { action: 'change', before: live, after: await rehearseUpdate(target, existing) };
  } catch (error) {
    if (asksForReplacement(error)) {
      await checkReplacement(target, existing, error);
      return { action: 'replace', before: appliedPartOf(live), after: manifest, note: 'an immutable field changed' };
    }
    // The agent would first clear what stands in the way, and a dry run cannot build on another.
    if (!hasCode(error, 422) || !(strategyPatchOf(manifest, live) ?? takenOver(target, existing))) throw error;
    await checkAsNew(target);
    return estimateUpdate(target, existing, 'checked by the server only as a new object');
  }
}

/** Without the server's help: the manifest against the fields that it takes the place of. */
export function estimateUpdate(target: Target, existing: Existing, note: string): Outcome {
  const { live, ceded } = existing;
  const before = appliedPartOf(live, takenOver(target, existing)?.find(isOwnEntry)?.fieldsV1);
  return { action: 'change', before, after: withCededFields(target.planned.manifest, live, ceded), note };
}

async function rehearseUpdate(target: Target, existing: Existing): Promise<KubeObject> {
  const applied = await dryRun(target, existing);
  const fieldSets = takenOver(target, { ...existing, live: applied });
  const rest = fieldSets === undefined ? applied : withoutTakenFields(applied, fieldSets);
  if (isDeepStrictEqual(rest, applied)) return applied;
  // The server puts its defaults in the place of removed fields.
  const replacement = [{ op: 'replace', path: '', value: rest }];
  return target.context.client.patch(target.resource, applied.metadata, replacement, { fieldManager: FIELD_MANAGER });
}
