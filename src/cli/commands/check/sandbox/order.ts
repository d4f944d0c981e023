import { kindKey, kindKeyOf } from '../../../../api/object.ts';
import { tierOf } from '../../../../apply/plan/order.ts';
import { declaredOfKind, type Entry, type Layout } from './layout.ts';
import { RBAC } from './markers.ts';
import { DEFINITION, paramKindOf, POLICY } from './stored.ts';

/** The objects that decide how the server judges others, in the order of their writes. */
export const RULE_TIERS = ['container', 'role', 'binding', 'admission'] as const;
export const OBJECT_TIERS = ['builtIn', 'custom'] as const;
export type Tier = (typeof RULE_TIERS)[number] | (typeof OBJECT_TIERS)[number];

const ADMISSION_KINDS = ['ResourceQuota', 'LimitRange', 'StorageClass.storage.k8s.io'];

/** All Apps share these tiers, since the agent tries each again until what it needs of the others is there. */
export function tiersIn(layout: Layout): (entry: Entry) => Tier {
  const paramKinds = declaredOfKind(layout, POLICY).flatMap(({ planned }) => paramKindOf(planned.manifest) ?? []);
  const admission = new Set([...ADMISSION_KINDS, ...paramKinds.map(kindKeyOf)]);
  return ({ planned: { id, manifest } }) => {
    const tier = tierOf(manifest);
    if (tier === 'container' || kindKey(id) === DEFINITION) return 'container';
    if (id.group === RBAC) return tier === 'binding' ? 'binding' : 'role';
    if (tier === 'interceptor' || admission.has(kindKey(id))) return 'admission';
    return tier === 'custom' ? 'custom' : 'builtIn';
  };
}

export function isRule(tier: Tier): boolean {
  return RULE_TIERS.some((other) => other === tier);
}
