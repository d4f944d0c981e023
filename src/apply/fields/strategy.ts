import { textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { groupOf, type KubeObject } from '../../api/object.ts';

/**
 * A merge patch for a workload that switches away from RollingUpdate. No manager owns the defaulted `rollingUpdate`
 * field, so an apply cannot remove it, and the server rejects the new strategy while it is set.
 */
export function strategyPatchOf(manifest: KubeObject, live: KubeObject): JsonMap | undefined {
  const field = manifest.kind === 'Deployment' ? 'strategy' : 'updateStrategy';
  const type = textAt(manifest, 'spec', field, 'type');
  const isLeaving =
    ['Recreate', 'OnDelete'].includes(type ?? '') && textAt(live, 'spec', field, 'type') === 'RollingUpdate';
  if (groupOf(manifest.apiVersion) !== 'apps' || !isLeaving || !valueAt(live, 'spec', field, 'rollingUpdate'))
    return undefined;
  return {
    metadata: { resourceVersion: live.metadata.resourceVersion },
    spec: { [field]: { type, rollingUpdate: null } },
  };
}
