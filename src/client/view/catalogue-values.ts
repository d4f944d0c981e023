import { isMap, listAt, mergeValues, textAt, valueAt } from '../../api/json.ts';
import type { DefinitionSpec } from '../../api/spec/definition.ts';
import type { CatalogueValue } from '../../api/view.ts';
import { counted } from '../../api/wording.ts';
import { ANY_FIELDS, RULES, valuesSchemaOf } from '../../controllers/definitions/schema.ts';

/** How each keyword of a schema that limits a value is worded. */
const CONSTRAINTS: Readonly<Record<string, (limit: string, schema: unknown) => string>> = {
  minimum: (limit, schema) => `${valueAt(schema, 'exclusiveMinimum') ? 'above' : 'at least'} ${limit}`,
  maximum: (limit, schema) => `${valueAt(schema, 'exclusiveMaximum') ? 'below' : 'at most'} ${limit}`,
  multipleOf: (limit) => `a multiple of ${limit}`,
  minLength: (limit) => `length at least ${limit}`,
  maxLength: (limit) => `length at most ${limit}`,
  minItems: (limit) => `at least ${counted(limit, 'item')}`,
  maxItems: (limit) => `at most ${counted(limit, 'item')}`,
  minProperties: (limit) => `at least ${counted(limit, 'key')}`,
  maxProperties: (limit) => `at most ${counted(limit, 'key')}`,
  format: (format) => `format ${format}`,
  pattern: (pattern) => `matches ${pattern}`,
};

interface Field {
  path: string;
  /** As the definition states it. */
  schema: unknown;
  /** As the API server enforces it, which does not require what `defaults` supplies. */
  served: unknown;
  /** From the template's values and `defaults`. */
  inherited: unknown;
}

/** A row for each value that an instance can set. The fields of a list's items are `list[].name`, of a map's `map.*.name`. */
export function catalogueValuesOf(spec: DefinitionSpec): CatalogueValue[] {
  const served = valuesSchemaOf(spec);
  const inherited = mergeValues(spec.template.spec.values ?? {}, spec.defaults ?? {}, true);
  return rowsBelow({ path: '', schema: spec.schema ?? served, served, inherited });
}

function rowsBelow({ path, schema, served, inherited }: Field): CatalogueValue[] {
  const keysOf = (map: unknown): string[] => (isMap(map) ? Object.keys(map) : []);
  // Where the schema takes any field, the defaults are all that tells which there are.
  const undeclared = valueAt(schema, ANY_FIELDS) === true ? keysOf(inherited) : [];
  const rows = [...new Set([...keysOf(valueAt(schema, 'properties')), ...undeclared])].flatMap((name) => {
    const own = valueAt(schema, 'properties', name) ?? { [ANY_FIELDS]: true };
    // The API server writes a schema's default into the instance, so it wins over the definition's.
    const written = valueAt(own, 'default');
    const given = valueAt(inherited, name);
    const field = {
      path: path === '' ? name : `${path}.${name}`,
      schema: own,
      served: valueAt(served, 'properties', name),
      inherited: isMap(written) && isMap(given) ? mergeValues(given, written, true) : (written ?? given),
    };
    return rowsOf(field, listAt(served, 'required').includes(name) && written === undefined);
  });
  const elements = Object.entries({ items: '[]', additionalProperties: '.*' }).flatMap(([keyword, suffix]) => {
    const element = valueAt(schema, keyword);
    if (!isMap(element)) return [];
    const field = { path: (path + suffix).replace(/^\./, ''), schema: element, served: element, inherited: undefined };
    const hasOwnRow = constraintsOf(element).length > 0 || textAt(element, 'description') !== undefined;
    return hasOwnRow ? rowsOf(field, false) : rowsBelow(field);
  });
  return [...rows, ...elements];
}

function rowsOf(field: Field, required: boolean): CatalogueValue[] {
  const { path, schema, inherited } = field;
  const below = rowsBelow(field);
  // An object's default is in the rows of its fields.
  const isSpelledOut = below.length > 0 && isMap(inherited) && !isMap(valueAt(schema, 'additionalProperties'));
  const row = {
    path,
    type: typeOf(schema, inherited),
    constraints: constraintsOf(schema),
    required,
    default: isSpelledOut ? undefined : (JSON.stringify(inherited) as string | undefined),
    description: textAt(schema, 'description'),
  };
  return [row, ...below];
}

function typeOf(schema: unknown, example?: unknown): string {
  const choices = listAt(schema, 'enum').map((choice) => JSON.stringify(choice));
  const [items, entries] = [valueAt(schema, 'items'), valueAt(schema, 'additionalProperties')];
  if (choices.length > 0) return choices.join(' | ');
  if (valueAt(schema, 'x-kubernetes-int-or-string')) return 'integer or string';
  if (isMap(items)) return `array of ${typeOf(items)}`;
  if (isMap(entries)) return `map of ${typeOf(entries)}`;
  return textAt(schema, 'type') ?? (isMap(example) ? 'object' : 'any');
}

function constraintsOf(schema: unknown): string[] {
  const limits = Object.entries(CONSTRAINTS).flatMap(([keyword, words]) => {
    const limit = valueAt(schema, keyword);
    return typeof limit === 'string' || typeof limit === 'number' ? words(String(limit), schema) : [];
  });
  return [...limits, ...listAt(schema, RULES).flatMap((rule) => textAt(rule, 'message') ?? textAt(rule, 'rule') ?? [])];
}
