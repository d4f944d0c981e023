import { textAt } from '../../../../api/json.ts';
import { groupOf, kindKeyOf } from '../../../../api/object.ts';
import { compareText } from '../../../../api/wording.ts';
import { tierOf } from '../../../../apply/plan/order.ts';
import type { Draft } from '../draft.ts';
import type { Estimate } from './estimate.ts';
import type { Kinds } from './kinds.ts';

export const RBAC = 'rbac.authorization.k8s.io';
/** As the namespace of a grant: the whole cluster. */
export const EVERYWHERE = '';

const DEPLOY = ['get', 'list', 'create', 'patch', 'delete'];
const READ = ['get', 'list'];
const VERB_ORDER = ['get', 'list', 'create', 'update', 'patch', 'delete', 'escalate', 'bind'];
/** What explains the health of a workload. Whoever may create pods in a namespace can read its Secrets anyway. */
const FOR_WORKLOADS: readonly [group: string, resource: string, verbs: string[]][] = [
  ['', 'pods', ['list']],
  ['', 'pods/log', ['get']],
  ['', 'events', ['list']],
  ['', 'secrets', ['get']],
  ['apps', 'replicasets', ['list']],
  ['autoscaling', 'horizontalpodautoscalers', ['list']],
];

export interface Grant {
  namespace: string;
  group: string;
  resource: string;
  verbs: readonly string[];
  /** The one object that the verbs are limited to. */
  name?: string;
}

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** What an account needs in order to deploy, judge and prune an App's objects. */
export function grantsFor(estimate: Estimate, kinds: Kinds): Grant[] {
  const grants: Grant[] = [];
  const grant = (namespace: string, group: string, resource: string, verbs: readonly string[], name?: string): void =>
    void grants.push({ namespace, group, resource, verbs, name });
  for (const { manifest, namespace: target } of [...estimate.objects, ...estimate.possible]) {
    const { group, resource, isNamespaced } = kinds.of(manifest);
    const namespace = isNamespaced ? target : EVERYWHERE;
    const tier = tierOf(manifest);
    if (kindKeyOf(manifest) === 'Namespace') {
      grant(namespace, group, resource, ['get', 'list', 'create']);
      grant(namespace, group, resource, ['patch', 'delete'], manifest.metadata.name);
    } else {
      // Kubernetes lets an account hand out only the rights that it has, unless it may escalate and bind.
      grant(namespace, group, resource, group === RBAC && tier === 'role' ? [...DEPLOY, 'escalate'] : DEPLOY);
    }
    if (tier === 'binding') {
      const roles = textAt(manifest, 'roleRef', 'kind') === 'Role' ? 'roles' : 'clusterroles';
      grant(namespace, RBAC, roles, ['bind'], textAt(manifest, 'roleRef', 'name') ?? '');
    }
    const runsPods =
      ['apps', 'batch'].includes(group) || ['Pod', 'ReplicationController'].includes(kindKeyOf(manifest));
    if (runsPods) for (const extra of FOR_WORKLOADS) grant(namespace, ...extra);
    if (kindKeyOf(manifest) === 'PersistentVolumeClaim') grant(namespace, '', 'events', ['list']);
    // Before an object is deleted, the claims that it owns are released from it.
    const mayOwnClaims = manifest.kind === 'StatefulSet' || (tier === 'custom' && group !== 'towline.dev');
    if (mayOwnClaims && isNamespaced) grant(namespace, '', 'persistentvolumeclaims', ['get', 'patch']);
  }
  for (const release of estimate.releases) {
    for (const { apiVersion, kind, namespace = release } of estimate.lookups) {
      const { group, resource, isNamespaced } = kinds.of({ apiVersion, kind, metadata: { namespace } });
      // A look-up may never run, so it is no reason to hand out the Secrets of other namespaces.
      if (!kinds.has(groupOf(apiVersion)) || (kind === 'Secret' && namespace !== release)) continue;
      grant(isNamespaced ? namespace : EVERYWHERE, group, resource, READ);
    }
  }
  return grants;
}

/** What an account needs in order to retire the record of a HelmRelease. */
export function takeoverGrantsFor({ helmRelease }: Draft): Grant[] {
  if (helmRelease === undefined) return [];
  const verbs = ['get', 'list', 'create', 'update', 'delete'];
  return [
    { namespace: helmRelease.storageNamespace, group: '', resource: 'secrets', verbs },
    { namespace: helmRelease.namespace, group: 'helm.toolkit.fluxcd.io', resource: 'helmreleases', verbs: READ },
  ];
}

/** The fewest rules that give these grants, in an order that does not depend on theirs. */
export function rulesOf(grants: readonly Grant[]): PolicyRule[] {
  const verbsOf = new Map<string, { grant: Grant; verbs: Set<string> }>();
  for (const grant of grants) {
    const key = JSON.stringify([grant.group, grant.resource, grant.name]);
    verbsOf.set(key, { grant, verbs: new Set([...(verbsOf.get(key)?.verbs ?? []), ...grant.verbs]) });
  }
  const rules = new Map<string, PolicyRule>();
  for (const [, { grant, verbs: all }] of [...verbsOf].sort(([a], [b]) => compareText(a, b))) {
    const { group, resource, name } = grant;
    const verbs = VERB_ORDER.filter((verb) => all.has(verb));
    const key = JSON.stringify([group, verbs, name === undefined ? null : resource]);
    const rule = rules.get(key) ?? { apiGroups: [group], resources: [], resourceNames: undefined, verbs };
    rules.set(key, rule);
    if (!rule.resources.includes(resource)) rule.resources.push(resource);
    if (name !== undefined) (rule.resourceNames ??= []).push(name);
  }
  return [...rules.values()];
}
