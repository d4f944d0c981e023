import type { ApiResources } from '../kube/discovery.ts';
import { APPS, type Resource } from '../kube/resources.ts';

export const NOT_INSTALLED = 'Towline is not installed in this cluster. Install it with: towline install';

/** PredefinedApp, and the kind of each definition. */
export function instanceKinds(catalogue: ApiResources): Resource[] {
  const isApp = ({ apiVersion, kind }: Resource): boolean => apiVersion === APPS.apiVersion && kind === APPS.kind;
  return catalogue
    .preferredVersions()
    .filter((resource) => resource.namespaced && resource.categories?.includes('towline') && !isApp(resource));
}
