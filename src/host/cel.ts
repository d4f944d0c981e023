import { celEnv, isCelList, isCelMap, isCelUint, parse, plan, type CelInput } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { isMap } from '../api/json.ts';
import { withinCpuLimit } from './time-limit.ts';

/** Returns a CEL value or a CEL error. Throws if it takes too long. */
export type Program = (self: unknown) => unknown;

const environment = celEnv({ funcs: strings });

/** Throws for an expression that does not parse. */
export function compileCel(expression: string): Program {
  const program = withinCpuLimit(() => plan(environment, parse(expression)));
  return (value) => {
    const self = celValueOf(value);
    return withinCpuLimit(() => program({ self }));
  };
}

/** Returns undefined for a CEL error, and for a value that JSON cannot express. */
export function jsonOf(value: unknown): unknown {
  if (isCelList(value)) return [...value].map((item) => jsonOf(item) ?? null);
  if (isCelMap(value)) return Object.fromEntries([...value].map(([key, item]) => [String(jsonOf(key)), jsonOf(item)]));
  if (isCelUint(value)) return Number(value.value);
  if (typeof value === 'bigint') return Number(value);
  return typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value) ? value : undefined;
}

/**
 * CEL distinguishes integers from floats, and whole numbers in Kubernetes objects are integers. A Program takes the
 * result as it is, so that several can share one conversion.
 */
export function celValueOf(value: unknown): CelInput {
  if (value instanceof Map) return value as CelInput;
  if (Array.isArray(value)) return value.map(celValueOf);
  if (isMap(value)) return new Map(Object.entries(value).map(([key, item]) => [key, celValueOf(item)]));
  return Number.isInteger(value) ? BigInt(value as number) : (value as CelInput);
}
