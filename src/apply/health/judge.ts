import { clip } from '../../api/clip.ts';
import { ruleFor, type HealthRule } from '../../api/health-rule.ts';
import { groupOf, idOf, type KubeObject } from '../../api/object.ts';
import type { HealthCheck } from '../../api/spec/deploy.ts';
import { healthOf, preemptingHealth } from './health.ts';
import { HEALTHY, type Finding, type Health } from './verdict.ts';

const MAX_QUOTE_LENGTH = 500;

export interface JudgeOptions {
  healthChecks?: readonly HealthCheck[];
  healthRules?: readonly HealthRule[];
  /** The kind has a status subresource, and the object is younger than `STATUS_GRACE_MS`. */
  expectsStatus?: boolean;
  /** Masks secrets in text that a rule copies from the object. It gets that text before it is shortened. */
  mask?: (quote: string) => Promise<string>;
}

/**
 * Judges an object by the first rule that matches: `healthChecks`, a HealthRule, the catalogue, the generic rule. It
 * reads nothing from a cluster. It throws a Failure for a broken entry of `healthChecks`.
 */
export async function judge(object: KubeObject, options: JudgeOptions = {}): Promise<Health> {
  const { healthChecks = [], healthRules = [], expectsStatus = false } = options;
  const id = idOf(object);
  const check = healthChecks.find(({ apiVersion, kind }) => kind === id.kind && groupOf(apiVersion) === id.group);
  if (check !== undefined) {
    const finding = preemptingHealth(object) ?? (await import('./cel.ts')).checkedHealth(check, object);
    return worded(finding, 'healthChecks', object, options);
  }
  const rule = ruleFor(healthRules, id);
  if (rule !== undefined) {
    const finding = preemptingHealth(object) ?? (await import('./cel.ts')).ruledHealth(rule.spec, object);
    return worded(finding, `HealthRule ${rule.metadata.name}`, object, options);
  }
  return healthOf(object, { expectsStatus });
}

async function worded(finding: Finding, rule: string, object: KubeObject, { mask }: JudgeOptions): Promise<Health> {
  const { quote, ...health } = finding;
  if (health.state === 'Healthy') return HEALTHY;
  // An expression can read a Secret's data, and both its result and its error can repeat them.
  const shown = quote && object.kind !== 'Secret' ? ((await mask?.(quote)) ?? quote) : '';
  const text = [health.message, clip(shown.replace(/\s+/g, ' ').trim(), MAX_QUOTE_LENGTH)].filter(Boolean).join(': ');
  const usual = health.state === 'Failed' ? 'it has failed' : 'it is not ready yet';
  return { ...health, message: `${text || usual} (judged by ${rule})` };
}
