import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../../src/api/object.ts';

/** A manager's entry. Each field is its members joined by `>`, where a plain name stands for `f:name`. */
export function entry(manager: string, fields: string[], more?: ManagedFieldsEntry): ManagedFieldsEntry {
  const fieldsV1: JsonMap = {};
  for (const field of fields) {
    const members = field.split('>').map((name) => (/^([kv]:|\.$)/.test(name) ? name : `f:${name}`));
    members.reduce((node, member) => (node[member] ??= {}) as JsonMap, fieldsV1);
  }
  const operation = manager === 'towline' ? 'Apply' : 'Update';
  return { manager, operation, apiVersion: 'v1', fieldsType: 'FieldsV1', fieldsV1, ...more };
}

export function managed(live: KubeObject, ...managedFields: ManagedFieldsEntry[]): KubeObject {
  return { ...live, metadata: { ...live.metadata, managedFields } };
}
