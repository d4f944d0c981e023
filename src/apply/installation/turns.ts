import { ANNOTATION, annotationOf, type Action } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { isStuck } from '../hooks/stuck.ts';

/** Whether an action may delete the installation's unfinished Job instead of waiting for it. */
export function mayDisplace(action: Action, job: KubeObject, pods: readonly KubeObject[], now: number): boolean {
  // A deploy makes its Job again, so the two would keep deleting each other's.
  if (action === 'modify' && annotationOf(job, ANNOTATION.action) !== 'modify') return false;
  return isStuck(job, pods, now);
}
