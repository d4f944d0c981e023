import { groupOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { CRD_KIND, isContainer, NAMESPACE_KIND } from '../protection.ts';
import { kappRanks } from './kapp-rules.ts';
import { wavesOf } from './waves.ts';

/** Objects of one tier do not need each other, so they are written together. */
const APPLY_TIERS = ['container', 'role', 'binding', 'support', 'workload', 'api', 'custom', 'interceptor'] as const;
type Tier = (typeof APPLY_TIERS)[number];

/** Custom objects are deleted while their operator still runs, and webhooks before their backend. */
const DELETE_TIERS: readonly Tier[] = [
  'custom',
  'interceptor',
  'api',
  'workload',
  'support',
  'binding',
  'role',
  'container',
];

const BUILT_IN_GROUP =
  /^(|apps|autoscaling|batch|policy|(certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|resource|scheduling|storage)\.k8s\.io)$/;
const WORKLOAD_KINDS = new Set(['Pod', 'ReplicationController', 'PersistentVolumeClaim', 'Ingress']);

export function tierOf(object: KubeObject): Tier {
  const group = groupOf(object.apiVersion);
  if (isContainer(object)) return 'container';
  if (group === 'rbac.authorization.k8s.io') return object.kind.endsWith('Binding') ? 'binding' : 'role';
  if (group === 'admissionregistration.k8s.io') return 'interceptor';
  // An APIService comes after its backend, and before the objects that it serves.
  if (group === 'apiregistration.k8s.io') return 'api';
  if (!BUILT_IN_GROUP.test(group)) return 'custom';
  // A token Secret is removed at once if its account is missing.
  if (kindKeyOf(object) === 'ServiceAccount') return 'role';
  return ['apps', 'batch', 'autoscaling'].includes(group) || WORKLOAD_KINDS.has(object.kind) ? 'workload' : 'support';
}

function groupsBy<T>(items: readonly T[], rank: (item: T) => number): T[][] {
  if (items.length === 1) return [[...items]];
  const groups = new Map<number, T[]>();
  for (const item of items) {
    const key = rank(item);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  }
  return [...groups].sort(([a], [b]) => a - b).map(([, group]) => group);
}

/** Groups objects into waves, and each wave into tiers. */
export function applyOrder<T extends { manifest: KubeObject }>(items: readonly T[]): T[][][] {
  const manifests = items.map(({ manifest }) => manifest);
  const waves = wavesOf(manifests, 'refuse');
  return groupsBy(items, ({ manifest }) => waves.get(manifest) ?? 0).map((wave) =>
    groupsBy(wave, ({ manifest }) => APPLY_TIERS.indexOf(tierOf(manifest))),
  );
}

/** Groups objects for deletion. Each group must be gone before the next is deleted. */
export function deleteOrder(objects: readonly KubeObject[]): KubeObject[][] {
  const waves = wavesOf(objects, 'ignore');
  const usual = groupsBy(objects, (object) => DELETE_TIERS.indexOf(tierOf(object))).flatMap((tier) =>
    groupsBy(tier, (object) =>
      isContainer(object) ? [CRD_KIND, NAMESPACE_KIND].indexOf(kindKeyOf(object)) : -(waves.get(object) ?? 0),
    ),
  );
  const places = new Map(usual.flatMap((group, index) => group.map((object) => [object, usual.length - index])));
  // kapp's rules never apply to Namespaces and CRDs, so that no object waits for its own container.
  const contents = objects.filter((object) => !isContainer(object));
  const { ranks } = kappRanks(contents, 'delete', places);
  return groupsBy(objects, (object) => -(ranks.get(object) ?? 0));
}
