import { haveDifferentKeys, isKeyed } from '../../api/key.ts';
import { ANNOTATION, annotationOf, FIELD_MANAGER, withAnnotation } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Release } from '../release.ts';
import type { ObjectTask, Target } from './task.ts';

/**
 * Whether a live object's digest stands for the planned manifest. One that another key made cannot be checked, and
 * counts if the manifest is known to have been applied.
 */
export function standsFor(
  { keying }: Release,
  live: string | undefined,
  planned: string,
  wasApplied: boolean,
): boolean {
  if (live === planned) return true;
  if (live === undefined || keying === undefined) return false;
  return keying.key.areSame(live, planned) || (wasApplied && haveDifferentKeys(live, keying.key.keyed(planned)));
}

/**
 * Gives an object that has its manifest the planned digest in place of an unkeyed one, or of another key's. It changes
 * nothing else. The result has the planned digest even if the write is left out. `isDue`: the write must wait.
 */
export async function replaceDigest(task: ObjectTask, live: KubeObject): Promise<{ live: KubeObject; isDue?: true }> {
  const { context, planned, release, mode } = task;
  const digest = annotationOf(live, ANNOTATION.digest);
  if (digest === undefined || digest === planned.digest) return { live };
  const asPlanned = withAnnotation(live, ANNOTATION.digest, planned.digest);
  // A key that ends with the process would have the objects written at each restart.
  const hasNewKey = haveDifferentKeys(digest, planned.digest) && release.keying?.key.isStored;
  const isUnkeyed = !isKeyed(digest) && isKeyed(planned.digest);
  if (mode === 'none' || !(isUnkeyed || hasNewKey)) return { live: asPlanned };
  if (context.isVersionNeeded?.(planned.id)) return { live: asPlanned, isDue: true };
  const patched = await writeDigest(task, live, planned.digest);
  task.tracked.saw(patched);
  return { live: patched };
}

/** Conflicts if the object has changed since `live`. */
export function writeDigest(
  { context, resource }: Pick<Target, 'context' | 'resource'>,
  { metadata }: KubeObject,
  digest: string,
): Promise<KubeObject> {
  const change = { resourceVersion: metadata.resourceVersion, annotations: { [ANNOTATION.digest]: digest } };
  return context.client.patch(resource, metadata, { metadata: change }, { fieldManager: FIELD_MANAGER });
}
