import { z } from 'zod';
import type { GroupKind } from './object.ts';
import { compareText } from './wording.ts';

export const HEALTH_RULE_KIND = 'HealthRule';

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
/** What the API server asks of a CRD's kind. It need not start with a capital, and Zalando's postgresql does not. */
const KIND = /^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$/;
const expression = z.string().min(1).max(4096);

export const healthRuleSpec = z.strictObject({
  group: z
    .string()
    .max(253)
    .regex(new RegExp(`^((\\*\\.)?${LABEL}(\\.${LABEL})*)?$`))
    .describe('The API group of the objects to judge. *.example.com is every group below it, and "" the core group.'),
  kind: z.string().max(63).regex(KIND).optional().describe('The kind of the objects to judge. Default: every kind.'),
  failed: expression.optional().describe('CEL over the live object, self: true when it has failed. Checked first.'),
  ready: expression.describe('CEL over self: true when it is healthy.'),
  message: expression
    .optional()
    .describe('CEL over self: the text that says why it is not healthy. Default: what its conditions or phase say.'),
});

export type HealthRuleSpec = z.output<typeof healthRuleSpec>;

export interface HealthRule {
  metadata: { name: string };
  spec: HealthRuleSpec;
}

export function appliesTo({ spec }: HealthRule, { group, kind }: GroupKind): boolean {
  const isOfGroup = isWildcard(spec) ? group.endsWith(spec.group.slice(1)) : group === spec.group;
  return isOfGroup && (spec.kind === undefined || spec.kind === kind);
}

/** The most specific rule: one that names the kind, then the group itself, then the longer suffix, then by name. */
export function ruleFor(rules: readonly HealthRule[], groupKind: GroupKind): HealthRule | undefined {
  return rules
    .filter((rule) => appliesTo(rule, groupKind))
    .sort(
      (a, b) =>
        Number(a.spec.kind === undefined) - Number(b.spec.kind === undefined) ||
        Number(isWildcard(a.spec)) - Number(isWildcard(b.spec)) ||
        b.spec.group.length - a.spec.group.length ||
        compareText(a.metadata.name, b.metadata.name),
    )[0];
}

function isWildcard({ group }: HealthRuleSpec): boolean {
  return group.startsWith('*.');
}
