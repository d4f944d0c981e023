import { isCelError } from '@bufbuild/cel';
import { Failure, messageOf } from '../../api/failure.ts';
import type { HealthRuleSpec } from '../../api/health-rule.ts';
import type { KubeObject } from '../../api/object.ts';
import type { HealthCheck } from '../../api/spec/deploy.ts';
import { attempt } from '../../host/attempt.ts';
import { celValueOf, compileCel, jsonOf, type Program } from '../../host/cel.ts';
import { TooSlowError } from '../../host/time-limit.ts';
import { failed, HEALTHY, progressing, type Finding } from './verdict.ts';

type Field = 'failed' | 'ready' | 'message';
type Expressions = Pick<HealthRuleSpec, Field>;

/** The CEL errors of an expression that reads what a controller has not written yet. */
const MISSING_DATA = /^(field not found|index -?\d+ out of bounds|type mismatch: iterable vs null_type)/;

const NAME_HINT = 'a field starts with self, as in self.status.phase, and text needs quotes';
const MESSAGE_HINT = `; it is CEL, so text needs quotes of its own, as in message: "'it is broken'"`;

/** What a rule's expressions give for one object. */
export interface Evaluation {
  /** The expression that decided. */
  field: 'failed' | 'ready';
  /** `missing`: it reads a field that is not there. `error`: any other CEL error. `other`: no boolean. */
  result: boolean | 'missing' | 'error' | 'other';
  /** The CEL error, which can quote the object. */
  error?: string;
  /** What `message` gives, if the object is not healthy. */
  message?: string;
}

interface ExpressionError {
  result: 'missing' | 'error';
  error: string;
}

interface RuledFinding extends Finding {
  /** The CEL error of a `ready` that reads a missing field, which can quote the object. */
  missing?: string;
}

/** For each rule, its programs or the error that compiling it gave. */
const compiled = new WeakMap<Expressions, Partial<Record<Field, Program>> | Error>();

/** Throws for an expression that does not parse, or that takes too long. */
export function programsOf(rule: Expressions): Partial<Record<Field, Program>> {
  const known = compiled.get(rule);
  if (known instanceof Error) throw known;
  if (known !== undefined) return known;
  const programs: Partial<Record<Field, Program>> = {};
  for (const field of ['failed', 'ready', 'message'] as const) {
    try {
      if (rule[field] !== undefined) programs[field] = compileCel(rule[field]);
    } catch (error) {
      if (error instanceof TooSlowError) throw error;
      const problem = new Error(
        `${field} does not parse: ${messageOf(error)}${field === 'message' ? MESSAGE_HINT : ''}`,
      );
      compiled.set(rule, problem);
      throw problem;
    }
  }
  compiled.set(rule, programs);
  return programs;
}

/** Throws as `programsOf` does. With `isLenient`, whatever `failed` gives but true counts as false. */
export function evaluate(rule: Expressions, live: KubeObject, { isLenient = false } = {}): Evaluation {
  const programs = programsOf(rule);
  const self = celValueOf(live);
  const run = (field: Evaluation['field']): Evaluation => {
    const value = programs[field]?.(self) ?? false;
    return { field, ...(errorIn(value) ?? { result: typeof value === 'boolean' ? value : 'other' }) };
  };
  const failure = run('failed');
  const goesOn = isLenient ? failure.result !== true : failure.result === false || failure.result === 'missing';
  const decided = goesOn ? run('ready') : failure;
  if (decided.field === 'ready' && decided.result === true) return decided;
  // A message that errs, or that takes too long, gives no text and changes no verdict.
  const message = jsonOf(attempt(() => programs.message?.(self)));
  return { ...decided, message: typeof message === 'string' ? message : JSON.stringify(message) };
}

/** Why one of a rule's expressions gives no value for an object. Throws as `programsOf` does. */
export function errorOf(rule: Expressions, field: Field, live: KubeObject): ExpressionError | undefined {
  const program = programsOf(rule)[field];
  try {
    return errorIn(program?.(live));
  } catch (error) {
    return { result: 'error', error: messageOf(error) };
  }
}

function errorIn(value: unknown): ExpressionError | undefined {
  if (!isCelError(value)) return undefined;
  const error = value.message.startsWith('unresolved attribute') ? `${value.message}: ${NAME_HINT}` : value.message;
  return { result: MISSING_DATA.test(error) ? 'missing' : 'error', error };
}

/** Throws a Failure for an expression that does not parse. */
export function compile(check: HealthCheck): void {
  asHealthCheck(check, () => programsOf(check));
}

/** Throws a Failure for an expression that does not parse, or that takes too long. */
export function checkedHealth(check: HealthCheck, live: KubeObject): Finding {
  const { field, result, error } = asHealthCheck(check, () => evaluate(check, live, { isLenient: true }));
  const expression = check[field] ?? '';
  if (result === true) return field === 'ready' ? HEALTHY : failed(`its health check holds: ${expression}`);
  if (result === false) return progressing(`its health check does not hold: ${expression}`);
  if (result === 'other') return failed(`its health check gives neither true nor false: ${expression}`);
  return { ...progressing(`its health check has no answer yet: ${expression}`), quote: error };
}

/** A rule that is broken makes no object healthy, and fails none: the object's owner may not be able to correct it. */
export function ruledHealth(rule: HealthRuleSpec, live: KubeObject): RuledFinding {
  const broken = (cause: string, quote?: string): Finding => ({
    ...progressing(`its health is unknown, because the rule is broken: ${cause}`),
    quote,
    isUnjudged: true,
  });
  try {
    const { field, result, error, message } = evaluate(rule, live);
    if (result === 'other') return broken(`${field} gives neither true nor false`);
    if (result === 'error') return broken(`${field} cannot be evaluated`, error);
    if (result === true) return field === 'ready' ? HEALTHY : { state: 'Failed', quote: message };
    return { state: 'Progressing', quote: message, missing: error };
  } catch (error) {
    return broken(messageOf(error));
  }
}

function asHealthCheck<T>(check: HealthCheck, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Failure({
      stage: 'health',
      reason: 'InvalidHealthCheck',
      where: `the health check for ${check.kind}`,
      cause: messageOf(error),
      hint: 'Correct it in deploy[0].apply.healthChecks.',
      terminal: !(error instanceof TooSlowError),
    });
  }
}
