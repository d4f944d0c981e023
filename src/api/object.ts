import type { JsonMap } from './json.ts';

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: JsonMap;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

/** A rendered object and where it was written, as `file:line`. */
export interface RenderedObject {
  manifest: KubeObject;
  origin: string;
  /** Where it goes if it names no namespace, if that is not the App's default. */
  releaseNamespace?: string;
  /** It comes from a chart's `crds/`, so other Apps may render it too. */
  isChartCrd?: true;
}

export interface GroupKind {
  /** Empty for the core group. */
  group: string;
  kind: string;
}

/** What makes an object the same object across API versions and restores. */
export interface ObjectId extends GroupKind {
  /** Empty for a cluster-scoped object. */
  namespace: string;
  name: string;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function idOf({ apiVersion, kind, metadata }: KubeObject): ObjectId {
  return { group: groupOf(apiVersion), kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

/** `Deployment.apps`, or `Secret` in the core group. */
export function kindKey({ group, kind }: GroupKind): string {
  return group === '' ? kind : `${kind}.${group}`;
}

export function kindKeyOf({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): string {
  return kindKey({ group: groupOf(apiVersion), kind });
}

export function objectKey(id: ObjectId): string {
  return `${kindKey(id)}/${id.namespace}/${id.name}`;
}

/** `Deployment team-a/shop`, for messages. */
export function describeObject({ kind, namespace, name }: Omit<ObjectId, 'group'>): string {
  return namespace === '' ? `${kind} ${name}` : `${kind} ${namespace}/${name}`;
}
