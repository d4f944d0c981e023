import { numberAt, textAt, valueAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, type Action } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { cannotStart } from '../health/pods.ts';

/** A pod may have started a moment before its status says so. One that is Pending for this long is taken to be stuck. */
const STUCK_AFTER_MS = 60_000;

/**
 * Whether an action may delete the installation's unfinished Job instead of waiting for it: only if that has not begun,
 * as for want of its image, its account or a Secret. `pods` is empty if they may not be listed.
 */
export function mayDisplace(action: Action, job: KubeObject, pods: readonly KubeObject[], now: number): boolean {
  // A deploy makes its Job again, so the two would keep deleting each other's.
  if (action === 'modify' && annotationOf(job, ANNOTATION.action) !== 'modify') return false;
  if (pods.some(cannotStart)) return true;
  const count = (field: string): number => numberAt(job, 'status', field) ?? 0;
  const uncounted = Object.keys(valueAt(job, 'status', 'uncountedTerminatedPods') ?? {}).length;
  const isPending =
    pods.every((pod) => textAt(pod, 'status', 'phase') === 'Pending') &&
    pods.length >= count('active') + count('succeeded') + count('failed') + uncounted;
  return isPending && now - Date.parse(job.metadata.creationTimestamp ?? '') > STUCK_AFTER_MS;
}
