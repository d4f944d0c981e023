// The objects that `Settler` writes, and those that it tries to create in order to see them in force.
import type { KubeObject } from '../../../../api/object.ts';
import type { ResourceAttributes } from '../../../../kube/access-review.ts';

export const RBAC = 'rbac.authorization.k8s.io';
export const GROUP = 'sandbox.towline.dev';
const NAME = 'towline-sandbox';
const inNamespace = { name: NAME, namespace: NAME };

function nameOf(round: number): string {
  return `${NAME}-${round}`;
}

export function namespace(round: number): KubeObject {
  const labels = {
    'pod-security.kubernetes.io/enforce': 'baseline',
    'pod-security.kubernetes.io/enforce-version': `v1.${round}`,
  };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAME, labels } };
}

export function pod(): KubeObject {
  const spec = { hostPID: true, containers: [{ name: NAME, image: NAME }] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: inNamespace, spec };
}

export function crd(round: number): KubeObject {
  const version = (number: number): object => {
    return { name: `v${number}`, served: true, storage: number === 0, schema: { openAPIV3Schema: { type: 'object' } } };
  };
  const names = { kind: 'Marker', plural: 'markers' };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `markers.${GROUP}` },
    spec: { group: GROUP, scope: 'Cluster', names, versions: [version(0), version(round)] },
  };
}

/** Its limit tells the round. */
export function quota(round: number): KubeObject {
  const spec = { hard: { 'requests.ephemeral-storage': `${round}` } };
  return { apiVersion: 'v1', kind: 'ResourceQuota', metadata: inNamespace, spec };
}

export function largePod(): KubeObject {
  const resources = { requests: { 'ephemeral-storage': '1Gi' } };
  return { ...pod(), spec: { containers: [{ name: NAME, image: NAME, resources }] } };
}

export function limitRange(round: number): KubeObject {
  const spec = { limits: [{ type: 'PersistentVolumeClaim', max: { storage: `${round}` } }] };
  return { apiVersion: 'v1', kind: 'LimitRange', metadata: inNamespace, spec };
}

export function claim(): KubeObject {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: inNamespace, spec };
}

/** A role and a binding of each scope. The user has the two rights only if all four are of this round. */
export function rights(round: number): { objects: KubeObject[]; user: string; rights: ResourceAttributes[] } {
  const [user, apiVersion] = [nameOf(round), `${RBAC}/v1`];
  const scopes = [
    { kind: 'Role', metadata: inNamespace },
    { kind: 'ClusterRole', metadata: { name: NAME } },
  ];
  const objects = scopes.flatMap(({ kind, metadata }) => [
    { apiVersion, kind, metadata, rules: [{ apiGroups: [GROUP], resources: [user], verbs: [kind] }] },
    {
      apiVersion,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: NAME },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
    },
  ]);
  const rights = scopes.map(({ kind }) => ({ verb: kind, group: GROUP, resource: user, namespace: NAME }));
  return { objects, user, rights };
}

/** The binding selects only this round's ConfigMap, and the policy's message tells its round. */
export function policy(round: number): KubeObject[] {
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: NAME }];
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] };
  const validations = [{ expression: 'false', message: `round (${round})` }];
  const matchResources = { objectSelector: { matchLabels: configMap(round).metadata.labels } };
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules: [rule] }, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: NAME, validationActions: ['Deny'], matchResources },
    },
  ];
}

export function configMap(round: number): KubeObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...inNamespace, labels: { [GROUP]: `${round}` } } };
}
