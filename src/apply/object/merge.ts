import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { withoutCededFields } from '../fields/ceded.ts';
import { displacingFields } from '../fields/displacing.ts';
import { leavesOf } from '../fields/field-set.ts';
import { overlaps, type Path } from '../fields/path.ts';
import { withSharedEntries } from '../fields/shared.ts';
import { withUnmanagedFields } from '../fields/unmanaged.ts';
import type { Target } from './task.ts';

/** How a manifest and what others have written into its object fit together. */
export interface Merge {
  /** With the entries of known controllers, and without the fields that it cedes. */
  manifest: KubeObject;
  /** Digests of those entries. */
  kept: string[];
  ceded: Path[];
  /** The fields of others that have to go, as paths in this or a later version of the object. */
  displacingIn(version: KubeObject): Path[];
}

/** Drift, the write and the preview all start from this, so they agree. */
export function mergeOf(
  { planned, tracked }: Target,
  { live, unmanaged }: { live: KubeObject; unmanaged: readonly Path[] },
  isUnchanged = [annotationOf(live, ANNOTATION.digest), tracked.applied?.digest].includes(planned.digest),
): Merge {
  const shared = withSharedEntries(planned.manifest, live, { isUnchanged, kept: tracked.sharedEntries });
  const { manifest, ceded } = withoutCededFields(shared.manifest, live, planned.targetedBy);
  const displacing = displacingFields(withUnmanagedFields(manifest, live, unmanaged), live, isUnchanged);
  const isManaged = (path: Path): boolean => !unmanaged.some((other) => overlaps(path, other));
  return {
    manifest,
    kept: shared.kept,
    ceded,
    displacingIn: (version) => leavesOf(displacing, version).filter(isManaged),
  };
}
