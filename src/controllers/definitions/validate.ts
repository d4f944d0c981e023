import { RE2JS } from '@bufbuild/re2';
import { Ajv, type ErrorObject } from 'ajv';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { compileCel, type Program } from '../../host/cel.ts';
import { withinCpuLimit } from '../../host/time-limit.ts';
import { ANY_FIELDS, RULES } from './schema.ts';

interface ValidationResult {
  /** With the schema's own defaults, as the API server would store them. */
  values: JsonMap;
  /** Violations name fields and rules, never values. */
  violations: string[];
}

export type Validator = (values: JsonMap, path: string) => ValidationResult;

/** Matches patterns with RE2, as the API server does. Ajv caches them by `toString`, and requires `code`. */
const goPattern = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(pattern);
    return { test: (text: string): boolean => compiled.test(text), toString: (): string => pattern };
  },
  { code: 'goPattern' },
);

/**
 * Validates values locally, as the API server would. CEL rules that need `oldSelf` or Kubernetes' own functions are
 * skipped. Throws for a schema that cannot be compiled.
 */
export function validatorOf(schema: JsonMap): Validator {
  const options = { strict: false, allErrors: true, ownProperties: true, validateFormats: false, useDefaults: true };
  const validate = new Ajv({ ...options, logger: false, code: { regExp: goPattern } }).compile(jsonSchemaOf(schema));
  const programs = new Map<string, Program | undefined>();
  const breaks = (rule: string, value: unknown): boolean => {
    if (!programs.has(rule)) programs.set(rule, compiledIfPossible(rule));
    return programs.get(rule)?.(value) === false;
  };
  return (given, path) => {
    const values = structuredClone(given);
    const errors = withinCpuLimit(() => (validate(values) ? [] : (validate.errors ?? [])));
    const broken = rulesIn(schema, values, path).filter(({ rule, value }) => breaks(rule, value));
    const violations = [...errors.map((error) => describe(error, path)), ...broken.map(({ violation }) => violation)];
    return { values, violations: [...new Set(violations)] };
  };
}

function compiledIfPossible(rule: string): Program | undefined {
  try {
    return compileCel(rule);
  } catch {
    return undefined;
  }
}

/** Converts a CRD schema to JSON Schema. Fields that the API server would prune become errors. */
function jsonSchemaOf(node: JsonMap): JsonMap {
  const { properties, items, additionalProperties, exclusiveMinimum, exclusiveMaximum, nullable, ...rest } = node;
  const convert = (child: unknown): unknown => (isMap(child) ? jsonSchemaOf(child) : child);
  const fields = isMap(properties) ? Object.entries(properties).map(([name, child]) => [name, convert(child)]) : [];
  const isClosed = node.type === 'object' && node[ANY_FIELDS] !== true;
  return {
    ...rest,
    properties: Object.fromEntries(fields),
    items: convert(items),
    additionalProperties: convert(additionalProperties) ?? !isClosed,
    ...(node['x-kubernetes-int-or-string'] === true && { type: ['integer', 'string'] }),
    ...(exclusiveMinimum === true && { exclusiveMinimum: node.minimum }),
    ...(exclusiveMaximum === true && { exclusiveMaximum: node.maximum }),
    ...(nullable === true && node.type !== undefined && { nullable }),
  };
}

function rulesIn(node: unknown, value: unknown, path: string): { rule: string; value: unknown; violation: string }[] {
  if (!isMap(node) || value === null) return [];
  const own = listAt(node, RULES).map((entry) => {
    const rule = textAt(entry, 'rule') ?? '';
    return { rule, value, violation: `${path} breaks the rule: ${textAt(entry, 'message') ?? rule}` };
  });
  const children = Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, item]) =>
    rulesIn(valueAt(node, 'properties', key) ?? node.items ?? node.additionalProperties, item, `${path}.${key}`),
  );
  return [...own, ...children];
}

function describe({ instancePath, params, message }: ErrorObject, root: string): string {
  const path = root + instancePath.replaceAll('/', '.').replaceAll('~1', '/').replaceAll('~0', '~');
  const [missing, unknown] = [textAt(params, 'missingProperty'), textAt(params, 'additionalProperty')];
  if (missing !== undefined) return `${path}.${missing} is required`;
  if (unknown !== undefined) return `${path}.${unknown} is not in the schema`;
  const allowed = listAt(params, 'allowedValues').map((value) => JSON.stringify(value));
  return `${path} ${allowed.length > 0 ? `must be one of ${allowed.join(', ')}` : message}`;
}
