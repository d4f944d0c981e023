import { valueAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, ownerKey, provenOwnerOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { AUTOSCALERS } from '../../kube/resources.ts';
import type { Path } from '../fields/path.ts';
import { unmanagedPaths, REPLICAS, scalerOf } from '../fields/unmanaged.ts';
import { scaleTargetKey } from '../plan/scalers.ts';
import type { Target } from './task.ts';

const AUTOSCALING_MANAGER = 'kube-controller-manager';

/** The fields of a live object that are left to others. */
export async function unmanagedFieldsOf(target: Target, live: KubeObject): Promise<Path[]> {
  const { manifest, ignored } = target.planned;
  return unmanagedPaths(manifest, live, ignored, await isAutoscaled(target, live));
}

async function isAutoscaled({ context, planned }: Target, live: KubeObject): Promise<boolean> {
  const wanted = valueAt(planned.manifest, ...REPLICAS);
  if (wanted === undefined || wanted === valueAt(live, ...REPLICAS)) return false;
  const scaler = scalerOf(live);
  const unchanged = annotationOf(live, ANNOTATION.digest) === planned.digest;
  if (scaler === AUTOSCALING_MANAGER && unchanged) return true;

  const { namespace } = planned.id;
  if (namespace === '') return false;
  const autoscalers = await ignoreCodes([403], context.client.list(AUTOSCALERS, { namespace }));
  if (autoscalers === undefined) return scaler === AUTOSCALING_MANAGER || (scaler !== undefined && unchanged);
  // The App's own autoscalers do not count here: the plan has accounted for them, or they are about to be pruned.
  return autoscalers.some(
    (other) => scaleTargetKey(other, namespace) === planned.key && provenOwnerOf(other) !== ownerKey(context.owner),
  );
}
