import { isMap, listAt, mergeValues, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { ANY_FIELDS } from '../../../../controllers/definitions/schema.ts';
import { validatorOf } from '../../../../controllers/definitions/validate.ts';

const INT_OR_STRING = 'x-kubernetes-int-or-string';
const MAX_FIELDS = 20_000;
/** Charts usually copy these maps as a whole, so any key is allowed, not only the keys in values.yaml. */
const FREE_FORM = /(^global|^env|annotations|labels|selector|affinity|resources|securityContext|probe|strategy)$/i;
/** The keywords that mean the same in a CRD, by the type that they apply to. */
const KEYWORDS: Readonly<Record<string, readonly string[]>> = {
  string: ['minLength', 'maxLength', 'pattern'],
  integer: ['minimum', 'maximum', 'multipleOf'],
  number: ['minimum', 'maximum', 'multipleOf'],
  array: ['minItems', 'maxItems'],
};

interface Scope {
  root: JsonMap;
  budget: { fields: number };
  /** The `$ref`s that led here, so that a cycle is not followed. */
  followed: readonly string[];
}

/**
 * A CRD's schema for a chart's values, with those values as its defaults. What a CRD lacks, such as `oneOf`, is
 * left for helm to check. A `default` in `declared` is ignored, as helm does.
 * The values of `subcharts` may have any keys, since this chart's values.yaml does not list them all.
 */
export function schemaOfChart(values: JsonMap, declared: JsonMap, subcharts: readonly string[]): JsonMap {
  const open = subcharts.map((name) => [name, { type: 'object', additionalProperties: true }]);
  const root = open.length === 0 ? declared : mergeValues({ properties: Object.fromEntries(open) }, declared, true);
  return nodeOf('', withoutNulls(values), root, { root, budget: { fields: MAX_FIELDS }, followed: [] });
}

/** A null must not become a default, because passing null to helm deletes the key. The field stays in the schema. */
function withoutNulls(values: JsonMap): JsonMap {
  const entries = Object.entries(values);
  return Object.fromEntries(entries.map(([key, one]) => [key, isMap(one) ? withoutNulls(one) : (one ?? undefined)]));
}

function nodeOf(name: string, value: unknown, written: unknown, outer: Scope): JsonMap {
  if (outer.budget.fields-- === 0) throw new Error(`the chart's values have more than ${MAX_FIELDS} fields`);
  const { declared, scope } = resolved(written, outer);
  const types = typesOf(declared, value);
  const type = types.length === 1 ? types[0] : undefined;
  const node: JsonMap = { description: textAt(declared, 'description'), type };
  if (types.join() === 'integer,string') node[INT_OR_STRING] = true;
  else if (type === undefined) node[ANY_FIELDS] = true;

  for (const keyword of KEYWORDS[type ?? ''] ?? []) node[keyword] = declared[keyword];
  for (const bound of type === 'integer' || type === 'number' ? ['Minimum', 'Maximum'] : []) {
    const exclusive = declared[`exclusive${bound}`];
    if (typeof exclusive === 'number') node[bound.toLowerCase()] = exclusive;
    if (typeof exclusive === 'number' || exclusive === true) node[`exclusive${bound}`] = true;
  }
  const allowed = ('const' in declared ? [declared.const] : listAt(declared, 'enum')).filter((one) => one !== null);
  if (allowed.length > 0 && type !== undefined) node.enum = allowed;
  if (type === 'array') node.items = itemsOf(value, declared, scope);
  if (type === 'object') Object.assign(node, fieldsOf(name, isMap(value) ? value : {}, declared, scope));

  const schema = JSON.parse(JSON.stringify(node)) as JsonMap;
  if (!isMap(value) || type !== 'object') {
    return value !== undefined && isValid(schema, value) ? { ...schema, default: value } : schema;
  }
  // A map's default has only the keys that are not properties, because each property has its own default.
  const own = Object.entries(value).filter(([key, one]) => one !== undefined && !valueAt(node, 'properties', key));
  return own.length > 0 ? { ...schema, default: Object.fromEntries(own) } : schema;
}

function resolved(written: unknown, scope: Scope): { declared: JsonMap; scope: Scope } {
  if (!isMap(written)) return { declared: {}, scope };
  const { $ref: reference, allOf: _allOf, ...own } = written;
  const parts = [...listAt(written, 'allOf')];
  if (typeof reference === 'string' && reference.startsWith('#/') && !scope.followed.includes(reference)) {
    const keys = reference.slice('#/'.length).split('/');
    parts.push(valueAt(scope.root, ...keys.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))));
    scope = { ...scope, followed: [...scope.followed, reference] };
  }
  let declared: JsonMap = own;
  for (const part of parts) {
    const next = resolved(part, scope);
    const required = [...listAt(declared, 'required'), ...listAt(next.declared, 'required')];
    declared = { ...mergeValues(next.declared, declared, true), required };
    scope = next.scope;
  }
  return { declared, scope };
}

function typesOf(declared: JsonMap, value: unknown): string[] {
  const choices = [...listAt(declared, 'oneOf'), ...listAt(declared, 'anyOf')];
  const named = [declared.type ?? choices.map((choice) => valueAt(choice, 'type') ?? 'any')].flat(2).map(String);
  const types = [...new Set(named)].filter((type) => type !== 'null').sort();
  if (types.includes('any')) return declared.properties === undefined ? [] : ['object'];
  if (types.length > 0) return types;
  const sample = value ?? declared.const ?? listAt(declared, 'enum')[0] ?? (declared.properties && {});
  if (sample === undefined) return [];
  if (typeof sample === 'number') return [Number.isInteger(sample) ? 'integer' : 'number'];
  return [Array.isArray(sample) ? 'array' : typeof sample];
}

function itemsOf(value: unknown, { items }: JsonMap, scope: Scope): JsonMap {
  if (isMap(items)) return nodeOf('', undefined, items, scope);
  const areTexts = Array.isArray(value) && value.length > 0 && value.every((item) => typeof item === 'string');
  return areTexts ? { type: 'string' } : { [ANY_FIELDS]: true };
}

function fieldsOf(name: string, value: JsonMap, declared: JsonMap, scope: Scope): JsonMap {
  const { properties, additionalProperties: more, patternProperties } = declared;
  const listed = Object.keys(isMap(properties) ? properties : {});
  if (listed.length === 0 && isMap(more)) return { additionalProperties: nodeOf('', undefined, more, scope) };
  const isFree = FREE_FORM.test(name) && more !== false;
  const required = listAt(declared, 'required').map(String);
  const names = [...new Set([...(isFree ? [] : Object.keys(value)), ...listed, ...required])];
  const isOpen = isFree || Boolean(more) || patternProperties !== undefined || (names.length === 0 && more !== false);
  // A map inside an open map is open too.
  const inner = (key: string): unknown =>
    valueAt(properties, key) ?? (more === true ? { additionalProperties: true } : undefined);
  const fields = names.map((key) => [key, nodeOf(key, valueAt(value, key), inner(key), scope)]);
  return {
    [ANY_FIELDS]: isOpen || undefined,
    required: required.length > 0 ? [...new Set(required)] : undefined,
    properties: fields.length > 0 ? Object.fromEntries(fields) : undefined,
  };
}

/** A chart makes a value required by giving it an invalid default, such as "". The CRD omits such a default. */
function isValid(schema: JsonMap, value: unknown): boolean {
  return validatorOf({ type: 'object', properties: { value: schema } })({ value }, '').violations.length === 0;
}
