import { healthRuleSpec, type HealthRule } from '../../api/health-rule.ts';
import { kindKeyOf } from '../../api/object.ts';
import { HEALTH_RULES } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import type { ApplyPlan } from '../plan/plan.ts';

const rulesByPlan = new WeakMap<ApplyPlan, HealthRule[]>();

/**
 * Adds the HealthRules that a release deploys, in place of any of the same name. So they judge its objects from the
 * start, although the agent's watch shows them only later, and never if they go to another cluster.
 */
export function withRulesOf(context: ApplyContext, plan: ApplyPlan): ApplyContext {
  const own = rulesByPlan.get(plan) ?? rulesIn(plan);
  rulesByPlan.set(plan, own);
  if (own.length === 0) return context;
  const names = new Set(own.map(({ metadata }) => metadata.name));
  return {
    ...context,
    healthRules: [...own, ...context.healthRules.filter(({ metadata }) => !names.has(metadata.name))],
  };
}

/** A rule that does not fit the schema is left to the API server to refuse. */
function rulesIn({ objects }: ApplyPlan): HealthRule[] {
  const key = kindKeyOf(HEALTH_RULES);
  return [...objects.values()].flatMap(({ manifest, external }) => {
    const isRule = manifest.kind === HEALTH_RULES.kind && kindKeyOf(manifest) === key && external === undefined;
    const spec = isRule ? healthRuleSpec.safeParse(manifest.spec).data : undefined;
    return spec === undefined ? [] : { metadata: { name: manifest.metadata.name }, spec };
  });
}
