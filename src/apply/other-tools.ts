import type { KubeObject } from '../api/object.ts';
import { marksMeaning } from '../api/other-tools/read.ts';

export function otherDeployerOf(object: KubeObject): string | undefined {
  const tools = marksMeaning(object, 'deployed by it').map(({ tool }) => tool);
  // Flux deploys charts with Helm, so those objects have the marks of both.
  if (tools.length > 0) return tools.includes('Flux') ? 'Flux' : tools[0];
  // Argo CD's older tracking label is common in manifests anyway, so the field manager is checked instead.
  const byArgo = object.metadata.managedFields?.some((entry) => entry.manager === 'argocd-controller');
  return byArgo ? 'Argo CD' : undefined;
}
