import { textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { groupOf, type KubeObject } from '../../api/object.ts';

/**
 * A merge patch for a workload that leaves the RollingUpdate strategy. The server's default for `rollingUpdate` is
 * nobody's field, so an apply cannot remove it, and is refused while it stays.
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
