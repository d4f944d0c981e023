import { valueAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { AUTOSCALERS } from '../../kube/resources.ts';
import type { Path } from '../fields/path.ts';
import { unmanagedPaths, REPLICAS, scalerOf } from '../fields/unmanaged.ts';
import { isCustomScaler, SCALERS, scaleTargetKey } from '../plan/scalers.ts';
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
  if (planned.targetedBy?.some(isCustomScaler)) return true;
  const scaler = scalerOf(live);
  const unchanged = annotationOf(live, ANNOTATION.digest) === planned.digest;
  if (scaler === AUTOSCALING_MANAGER && unchanged) return true;

  const { namespace } = planned.id;
  if (namespace === '') return false;
  // The App's own scalers do not count here: the plan has accounted for them, or they are about to be pruned.
  const isTargeting = (other: KubeObject): boolean =>
    scaleTargetKey(other, namespace) === planned.key && provenOwnerOf(other) !== ownerKey(context.owner);
  const autoscalers = await ignoreCodes([403], context.client.list(AUTOSCALERS, { namespace }));
  if (autoscalers?.some(isTargeting) ?? (scaler === AUTOSCALING_MANAGER || (scaler !== undefined && unchanged)))
    return true;

  const listed = new Set<string>();
  // A scaler that has scaled may be newer than the cached discovery.
  for (const maxAgeMs of scaler === undefined ? [Infinity] : [Infinity, 0]) {
    for (const resource of (await context.cluster.discovery.apis(maxAgeMs)).preferredVersions()) {
      const kind = kindKeyOf(resource);
      if (!resource.namespaced || !resource.stored || !isCustomScaler(kind) || listed.has(kind)) continue;
      listed.add(kind);
      // A kind that cannot be listed, such as one whose conversion webhook is down, holds up no deploy.
      const scalers = await ignoreCodes([403, 404, 500, 503], context.client.list(resource, { namespace }));
      if (scalers?.some(isTargeting) ?? SCALERS[kind]?.managers.includes(scaler ?? '')) return true;
    }
  }
  return false;
}
