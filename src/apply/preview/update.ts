import { isDeepStrictEqual } from 'node:util';
import { FIELD_MANAGER } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { hasCode } from '../../kube/errors.ts';
import type { PlannedChange } from '../diff/report.ts';
import { isOwnEntry } from '../fields/field-set.ts';
import { appliedPartOf, withoutTakenFields } from '../fields/projection.ts';
import { strategyPatchOf } from '../fields/strategy.ts';
import { withUnmanagedFields } from '../fields/unmanaged.ts';
import { mergeOf } from '../object/merge.ts';
import type { Target } from '../object/task.ts';
import { asksForReplacement, checkAsNew, checkReplacement, dryRun, takenOver, type Existing } from '../object/write.ts';

export type Outcome = Pick<PlannedChange, 'action' | 'before' | 'after' | 'note'>;

/** Predicts the update of an existing object with a server-side dry run. */
export async function previewUpdate(target: Target, existing: Existing): Promise<Outcome> {
  const { manifest } = target.planned;
  const { live } = existing;
  try {
    return { action: 'change', before: live, after: await dryRunUpdate(target, existing) };
  } catch (error) {
    if (asksForReplacement(error)) {
      await checkReplacement(target, existing, error);
      return { action: 'replace', before: appliedPartOf(live), after: manifest, note: 'an immutable field changed' };
    }
    // A real update would first patch the object, and a dry run cannot follow another dry run.
    const merge = mergeOf(target, existing);
    if (!hasCode(error, 422) || !(strategyPatchOf(manifest, live) ?? takenOver(target, existing, merge))) throw error;
    await checkAsNew(target);
    return estimateUpdate(target, existing, 'checked by the server only as a new object');
  }
}

/** Predicts an update without the server, by comparing the manifest with the fields that it replaces. */
export function estimateUpdate(target: Target, existing: Existing, note: string): Outcome {
  const { live, unmanaged } = existing;
  const merge = mergeOf(target, existing);
  const before = appliedPartOf(live, takenOver(target, existing, merge)?.find(isOwnEntry)?.fieldsV1);
  return { action: 'change', before, after: withUnmanagedFields(merge.manifest, live, unmanaged), note };
}

async function dryRunUpdate(target: Target, existing: Existing): Promise<KubeObject> {
  const applied = await dryRun(target, existing);
  const fieldSets = takenOver(target, { ...existing, live: applied }, mergeOf(target, existing));
  const rest = fieldSets === undefined ? applied : withoutTakenFields(applied, fieldSets);
  if (isDeepStrictEqual(rest, applied)) return applied;
  // Another dry run lets the server default the removed fields.
  const replacement = [{ op: 'replace', path: '', value: rest }];
  return target.context.client.patch(target.resource, applied.metadata, replacement, { fieldManager: FIELD_MANAGER });
}
