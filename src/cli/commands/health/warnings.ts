// The signs of a typo in a HealthRule that no verdict shows.
import { appliesTo, ruleFor, type HealthRule } from '../../../api/health-rule.ts';
import { idOf, kindKeyOf, type KubeObject } from '../../../api/object.ts';
import { errorOf } from '../../../apply/health/cel.ts';

const MAX_KINDS = 5;

export interface Judged {
  object: KubeObject;
  isHealthy: boolean;
}

/** A warning can quote an object, but not a Secret. */
export function warningsOf(rules: readonly HealthRule[], judged: readonly Judged[]): string[] {
  const byRule = new Map<HealthRule | undefined, Judged[]>(rules.map((rule) => [rule, []]));
  for (const one of judged) byRule.get(ruleFor(rules, idOf(one.object)))?.push(one);
  return rules.flatMap((rule) => {
    const own = byRule.get(rule) ?? [];
    const warnings = own.length === 0 ? [whyUnused(rule, judged)] : expressionWarnings(rule, own);
    return warnings.map((warning) => `HealthRule ${rule.metadata.name}: ${warning}`);
  });
}

function whyUnused(rule: HealthRule, judged: readonly Judged[]): string {
  if (judged.some(({ object }) => appliesTo(rule, idOf(object)))) return 'another rule comes first for all its objects';
  const { group, kind } = rule.spec;
  const kinds = [...new Set(judged.map(({ object }) => kindKeyOf(object)))];
  const given = [...kinds.slice(0, MAX_KINDS), ...(kinds.length > MAX_KINDS ? ['others'] : [])].join(', ');
  return `no object has the group "${group}"${kind ? ` and the kind ${kind}` : ''}. The files have ${given}`;
}

function expressionWarnings({ spec }: HealthRule, judged: readonly Judged[]): string[] {
  const errorsOf = (field: 'failed' | 'message'): { result?: string; isHealthy: boolean; quote: string }[] =>
    judged.map(({ object, isHealthy }) => {
      const { result, error } = errorOf(spec, field, object) ?? {};
      return { result, isHealthy, quote: object.kind === 'Secret' ? '' : `: ${error ?? ''}` };
    });
  const failed = errorsOf('failed');
  const unread = failed.every(({ result }) => result === 'missing') ? failed[0] : undefined;
  // A healthy object often lacks the field that would say what is wrong.
  const lost = errorsOf('message').find(({ result, isHealthy }) => result === 'error' || (result && !isHealthy));
  return [
    ...(unread ? [`failed reads a field that none of its objects has${unread.quote}`] : []),
    ...(lost ? [`message gives no text${lost.quote}`] : []),
  ];
}
