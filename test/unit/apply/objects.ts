import { expect } from 'vitest';
import { Failure, type FailureDetails } from '../../../src/api/failure.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { ANNOTATION, identityOf, ownerLabels, type Owner } from '../../../src/api/marks.ts';
import { idOf, type KubeObject, type ObjectMeta } from '../../../src/api/object.ts';

/** Property tests give the same result on every run. */
export const SEEDED = { seed: 20_260_101, numRuns: 200 };

export const SHOP: Owner = { namespace: 'team', name: 'shop', remote: false };
export const BLOG: Owner = { namespace: 'team', name: 'blog', remote: false };

const API_VERSIONS: Readonly<Record<string, string[]>> = {
  'apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'],
  'batch/v1': ['Job', 'CronJob'],
  'autoscaling/v2': ['HorizontalPodAutoscaler'],
  'networking.k8s.io/v1': ['Ingress'],
  'rbac.authorization.k8s.io/v1': ['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
  'apiregistration.k8s.io/v1': ['APIService'],
  'admissionregistration.k8s.io/v1': ['ValidatingWebhookConfiguration'],
  'towline.dev/v1alpha1': ['App'],
  'example.com/v1': ['Widget'],
};
const CLUSTER_SCOPED = /^(Cluster.*|Namespace|PersistentVolume|CustomResourceDefinition|APIService|Validating.*)$/;

/** An object of a kind, named `web` and in the namespace `team` unless `metadata` says otherwise. */
export function object(kind: string, metadata: Partial<ObjectMeta> = {}, content: JsonMap = {}): KubeObject {
  const apiVersion = Object.entries(API_VERSIONS).find(([, kinds]) => kinds.includes(kind))?.[0] ?? 'v1';
  const place = CLUSTER_SCOPED.test(kind) ? {} : { namespace: 'team' };
  return { apiVersion, kind, metadata: { name: 'web', ...place, ...metadata }, ...content };
}

export function annotated(kind: string, annotations: Record<string, string>, name = 'web'): KubeObject {
  return object(kind, { name, annotations });
}

export function ownedBy(owner: Owner, plain: KubeObject): KubeObject {
  const labels = { ...plain.metadata.labels, ...ownerLabels(owner) };
  const annotations = { ...plain.metadata.annotations, [ANNOTATION.identity]: identityOf(owner, idOf(plain)) };
  return { ...plain, metadata: { ...plain.metadata, labels, annotations } };
}

export function failureOf(action: () => unknown): FailureDetails {
  try {
    action();
  } catch (error) {
    if (error instanceof Failure) return error.details;
    throw error;
  }
  return expect.unreachable('it did not fail');
}
