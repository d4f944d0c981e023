import { APP_API_VERSION } from '../api/app.ts';
import { ApiError } from './errors.ts';

/** A kind as one API version serves it. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

function namespaced(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: true };
}

function clusterWide(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: false };
}

export const APPS = namespaced(APP_API_VERSION, 'App', 'apps');
export const PREDEFINED_APPS = namespaced(APP_API_VERSION, 'PredefinedApp', 'predefinedapps');
export const CLAIMS = namespaced('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const CONFIG_MAPS = namespaced('v1', 'ConfigMap', 'configmaps');
export const EVENTS = namespaced('v1', 'Event', 'events');
export const PODS = namespaced('v1', 'Pod', 'pods');
export const SECRETS = namespaced('v1', 'Secret', 'secrets');
export const SERVICE_ACCOUNTS = namespaced('v1', 'ServiceAccount', 'serviceaccounts');
export const REPLICA_SETS = namespaced('apps/v1', 'ReplicaSet', 'replicasets');
export const JOBS = namespaced('batch/v1', 'Job', 'jobs');
export const LEASES = namespaced('coordination.k8s.io/v1', 'Lease', 'leases');
export const AUTOSCALERS = namespaced('autoscaling/v2', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers');
export const DEFINITIONS = clusterWide(APP_API_VERSION, 'AppDefinition', 'appdefinitions');
export const HEALTH_RULES = clusterWide(APP_API_VERSION, 'HealthRule', 'healthrules');
export const CLUSTER_ROLES = clusterWide('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles');
export const CRDS = clusterWide('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'customresourcedefinitions');
export const NAMESPACES = clusterWide('v1', 'Namespace', 'namespaces');
export const STORAGE_CLASSES = clusterWide('storage.k8s.io/v1', 'StorageClass', 'storageclasses');
export const VOLUMES = clusterWide('v1', 'PersistentVolume', 'persistentvolumes');

export interface Address {
  namespace?: string;
  name?: string;
}

export function pathOf(resource: Resource, { namespace, name }: Address = {}): string {
  const group =
    resource.apiVersion === 'v1' ? '/api/v1' : `/apis/${resource.apiVersion.split('/').map(segment).join('/')}`;
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  const object = name === undefined ? '' : `/${segment(name)}`;
  return `${group}${scope}/${segment(resource.plural)}${object}`;
}

/**
 * Names come from manifests. An empty name, `.` or `..` would make the path point at something else. So would a slash,
 * which the server decodes: the Service `web/proxy` would be a request to the pods of `web`.
 */
function segment(name: string): string {
  if (['', '.', '..'].includes(name) || name.includes('/'))
    throw new ApiError(422, { kind: 'Status', reason: 'Invalid', message: `"${name}" is not a valid name` });
  return encodeURIComponent(name);
}
