// What an App's `managedFields` tell of who wrote its spec and its requests.
import { isMap, valueAt, type JsonMap } from '../../api/json.ts';
import type { ManagedFieldsEntry } from '../../api/object.ts';

/** The part of an entry of `managedFields` that is worth keeping in memory. */
export interface Writer {
  manager: string;
  /** The field set of the spec. */
  spec: unknown;
  annotations: string[];
}

export function writersOf(managedFields: readonly ManagedFieldsEntry[] = []): Writer[] {
  return managedFields
    .filter(({ subresource }) => subresource === undefined)
    .map(({ manager = '', fieldsV1 }) => ({
      manager,
      spec: valueAt(fieldsV1, 'f:spec'),
      annotations: fieldsIn(valueAt(fieldsV1, 'f:metadata', 'f:annotations')).map(([name]) => name),
    }));
}

/** The manager of an annotation, if it has only one. */
export function managerOf(writers: readonly Writer[], annotation: string): string | undefined {
  const [only, ...others] = writers.filter(({ annotations }) => annotations.includes(annotation));
  return others.length === 0 ? only?.manager : undefined;
}

/** By manager, the scalars and lists that it owns in `spec`, each after its path. */
export function ownedValuesOf(writers: readonly Writer[], spec: JsonMap): Map<string, unknown[]> {
  const valuesIn = (fields: unknown, parent: JsonMap, path: string): unknown[] =>
    fieldsIn(fields).flatMap(([name, below]) => {
      const value = valueAt(parent, name);
      if (isMap(value)) return valuesIn(below, value, `${path}.${name}`);
      return value === undefined ? [] : [[`${path}.${name}`, value]];
    });
  const owned = new Map<string, unknown[]>();
  for (const { manager, spec: fields } of writers) {
    const values = valuesIn(fields, spec, '');
    if (values.length > 0) owned.set(manager, [...(owned.get(manager) ?? []), ...values]);
  }
  return owned;
}

function fieldsIn(set: unknown): [name: string, below: unknown][] {
  const members = Object.entries(isMap(set) ? set : {});
  return members.flatMap(([key, below]) => (key.startsWith('f:') ? [[key.slice(2), below]] : []));
}
