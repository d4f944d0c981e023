import { z } from 'zod';
import { DURATION_PATTERN, parseDuration } from '../duration.ts';
import { Failure } from '../failure.ts';

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';

export const namespaceName = z
  .string()
  .max(63)
  .regex(new RegExp(`^${LABEL}$`));
export const objectName = z
  .string()
  .max(253)
  .regex(new RegExp(`^${LABEL}(\\.${LABEL})*$`));
export const filePath = z.string().max(1024);

export function localRef(description: string): z.ZodObject<{ name: z.ZodString }, z.core.$strict> {
  return z.strictObject({ name: objectName.describe("Its name, in the App's namespace.") }).describe(description);
}

interface Rule<T> {
  /** For the API server. */
  cel: string;
  /** The same rule for Apps that are read from a file. */
  holds: (value: T) => boolean;
  message: string;
}

/** Adds rules that both zod and the API server enforce. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  return rules
    .reduce((checked, { holds, message }) => checked.refine(holds, message), schema)
    .meta({ 'x-kubernetes-validations': rules.map(({ cel, message }) => ({ rule: cel, message })) });
}

export function exactlyOneOf<T extends object>(...fields: (keyof T & string)[]): Rule<T> {
  return {
    cel: `${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')} == 1`,
    holds: (value) => fields.filter((field) => value[field] !== undefined).length === 1,
    message: `set exactly one of: ${fields.join(', ')}`,
  };
}

/** Only the API server knows the old value. */
export function immutable<T extends object>(field: keyof T & string): Rule<T> {
  return {
    cel: `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
    holds: () => true,
    message: `${field} is immutable`,
  };
}

export function durationFrom(least: string): z.ZodString {
  return withRules(z.string().max(32).regex(DURATION_PATTERN, { abort: true }), {
    cel: `duration(self) >= duration('${least}') && duration(self) <= duration('168h')`,
    holds: (text) => parseDuration(text) >= parseDuration(least) && parseDuration(text) <= parseDuration('168h'),
    message: `must be between ${least} and 168h`,
  });
}

export const duration = durationFrom('1s');

/** For what no API server has checked, and to fill in defaults. */
export function parseSpec<S extends z.ZodType>(schema: S, spec: unknown): z.output<S> {
  const { data, error } = schema.safeParse(spec, {
    error: ({ input }) => (input === undefined ? 'is required' : undefined),
  });
  if (error === undefined) return data;
  const [issue] = error.issues;
  throw new Failure({
    stage: 'spec',
    reason: 'InvalidSpec',
    where: z.core.toDotPath(['spec', ...(issue?.path ?? [])]),
    cause: issue?.message ?? 'is invalid',
    terminal: true,
  });
}

export const paths = z.array(filePath).max(64).optional();
