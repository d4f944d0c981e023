import { isMap, listAt, mergeValues, valueAt, type JsonMap } from '../../api/json.ts';

/**
 * Moves the defaults out of a schema, since the API server would store them in each instance permanently. Defaults
 * within list items and free-form maps cannot be written as values, so they stay in the schema.
 */
export function splitDefaults(given: JsonMap): { schema: JsonMap; defaults: unknown } {
  const { default: own, ...schema } = given;
  const below: [string, unknown][] = [];
  const required = new Set(listAt(schema, 'required'));
  const properties = Object.entries(isMap(schema.properties) ? schema.properties : {}).map(([name, property]) => {
    if (!isMap(property) || (!required.has(name) && needsInput(property))) return [name, property];
    const split = splitDefaults(property);
    if (split.defaults !== undefined) below.push([name, split.defaults]);
    if (hasDefault(property)) required.delete(name);
    return [name, split.schema];
  });
  if (properties.length > 0) schema.properties = Object.fromEntries(properties);
  if (required.size > 0) schema.required = [...required];
  else delete schema.required;

  if (below.length === 0) return { schema, defaults: own ?? undefined };
  return { schema, defaults: mergeValues(Object.fromEntries(below), isMap(own) ? own : {}, false) };
}

/** Whether a map has required fields with no default. Defaults for its other fields would create an invalid map. */
function needsInput(schema: JsonMap): boolean {
  const isDefaulted = (name: unknown): boolean => hasDefault(valueAt(schema, 'properties', String(name)));
  return !hasDefault(schema) && !listAt(schema, 'required').every(isDefaulted);
}

function hasDefault(schema: unknown): boolean {
  return (valueAt(schema, 'default') ?? undefined) !== undefined;
}
