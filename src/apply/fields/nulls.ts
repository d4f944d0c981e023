import { isMap } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';

const NULL_REFUSAL = /^Invalid value: "null": (.+) in body must be of type [\w,]+: "null"$/s;

/**
 * The manifest without the fields that the server refused for being null, given the causes of its refusal. A create
 * drops the nulls that a CRD does not allow, but an apply does not. Other nulls stay: in chart values they have a meaning.
 * `maps` also drops refused empty maps, which an apply turns into null when it removes their last key.
 */
export function withoutRefusedNulls(manifest: KubeObject, causes: readonly string[], maps: boolean): KubeObject {
  const refused = new Set(causes.flatMap((cause) => NULL_REFUSAL.exec(cause)?.[1] ?? []));
  const isEmpty = (value: unknown): boolean =>
    value === null || (maps && isMap(value) && Object.keys(value).length === 0);
  const prune = (value: unknown, path: string): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => prune(item, `${path}[${index}]`));
    if (!isMap(value)) return value;
    const entries = Object.entries(value).flatMap(([key, child]) => {
      const childPath = path === '' ? key : `${path}.${key}`;
      return isEmpty(child) && refused.has(childPath) ? [] : [[key, prune(child, childPath)]];
    });
    return Object.fromEntries(entries);
  };
  return refused.size === 0 ? manifest : (prune(manifest, '') as KubeObject);
}
