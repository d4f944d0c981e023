import { clip } from '../../api/clip.ts';
import { ruleFor, type HealthRule } from '../../api/health-rule.ts';
import { groupOf, idOf, type KubeObject } from '../../api/object.ts';
import type { HealthCheck } from '../../api/spec/deploy.ts';
import { catalogue } from './catalogue.ts';
import { hasStatus, isPaused, isStale } from './generic/freshness.ts';
import { genericHealth } from './generic/generic.ts';
import { lackOf } from './generic/lack.ts';
import { namesError } from './generic/reported.ts';
import { alwaysReports } from './generic/reporting-kinds.ts';
import { AWAITING_STATUS, builtInHealth, describeTerminating, isCustom, preemptingHealth } from './health.ts';
import { HEALTHY, NOT_OBSERVED, progressing, type Finding, type Health } from './verdict.ts';

const MAX_QUOTE_LENGTH = 500;

export interface JudgeOptions {
  healthChecks?: readonly HealthCheck[];
  healthRules?: readonly HealthRule[];
  /** In place of the built-in catalogue. */
  catalogue?: readonly HealthRule[];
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
  const by = (rule: string, finding: Finding): Promise<Health> => worded(finding, rule, object, options);
  const check = healthChecks.find(({ apiVersion, kind }) => kind === id.kind && groupOf(apiVersion) === id.group);
  if (check !== undefined) {
    const { checkedHealth } = await import('./cel.ts');
    const finding = await unlessPreempted(check, object, async () =>
      withLastReport(checkedHealth(check, object), object),
    );
    return by('healthChecks', finding);
  }
  const rule = ruleFor(healthRules, id);
  if (rule !== undefined) {
    return by(`HealthRule ${rule.metadata.name}`, await unlessPreempted(rule.spec, object, () => ruled(rule, object)));
  }

  if (!isCustom(object)) return builtInHealth(object);
  if (object.metadata.deletionTimestamp !== undefined) return progressing(describeTerminating(object));
  if (expectsStatus && !hasStatus(object)) return AWAITING_STATUS;
  const known = ruleFor(options.catalogue ?? catalogue(), id);
  const isOld = isStale(object, { readsText: known === undefined });
  if (known === undefined) {
    const finding = alwaysReports(id) && !hasStatus(object) ? AWAITING_STATUS : genericHealth(object);
    return by('the generic rule', qualified(finding, object, isOld));
  }
  // No user can correct the catalogue, so a status that its rule cannot read must not stop a deploy's timeout.
  const { isUnjudged: _isUnjudged, ...finding } = await ruled(known, object);
  return by(`the catalogue's ${known.metadata.name}`, qualified(finding, object, isOld));
}

/**
 * A user's rule does not judge an object that is terminating, or a status of an older generation. But it may call that
 * status healthy if it reads none, or if `ready` looks at the generation itself.
 */
async function unlessPreempted(
  { ready, failed = '' }: Pick<HealthCheck, 'ready' | 'failed'>,
  object: KubeObject,
  evaluate: () => Promise<Finding>,
): Promise<Finding> {
  const early = preemptingHealth(object);
  if (early === undefined) return evaluate();
  const mayOverride =
    early === NOT_OBSERVED && (ready.includes('observedGeneration') || !/status/.test(ready + failed));
  return mayOverride && (await evaluate()).state === 'Healthy' ? HEALTHY : withLastReport(early, object);
}

/** What holds for the catalogue and the generic rule alike. A pause ends the wait for progress, and hides no error. */
function qualified(finding: Finding, object: KubeObject, isOld: boolean): Finding {
  if (isPaused(object)) {
    const hasError = finding.state === 'Failed' || (finding.state !== 'Healthy' && namesError(genericHealth(object)));
    if (!hasError) return HEALTHY;
    return isOld ? withLastReport(progressing('it is paused'), object) : finding;
  }
  if (isOld) return withLastReport(NOT_OBSERVED, object);
  const lacks = finding.state === 'Progressing' ? lackOf(finding, object) : undefined;
  return lacks === undefined ? finding : { ...finding, lacks };
}

/** Where a rule gives no message, the object's conditions or phase may explain its verdict, or else a missing field. */
async function ruled({ spec }: HealthRule, object: KubeObject): Promise<Finding> {
  const { missing, ...finding } = (await import('./cel.ts')).ruledHealth(spec, object);
  if (finding.state === 'Healthy' || finding.message || finding.quote) return finding;
  const reported = hasStatus(object) || !isCustom(object) ? genericHealth(object) : AWAITING_STATUS;
  if (reported.state === 'Healthy' && missing) return { ...progressing('it is not ready yet'), quote: missing };
  return { ...reported, state: finding.state };
}

/** Adds what the controller says. Some, such as Flux's, note a generation only once they have succeeded with it. */
function withLastReport(finding: Finding, object: KubeObject): Finding {
  if (finding.state === 'Healthy' || !isCustom(object)) return finding;
  const { state, message, quote } = genericHealth(object);
  if (state === 'Healthy') return finding;
  const joined = [`${finding.message ?? ''}; it last said`, message].filter(Boolean).join(': ');
  return { state: finding.state, message: joined, quote };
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
