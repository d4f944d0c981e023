import { isDeepStrictEqual } from 'node:util';
import { isMap, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { someOf } from '../../api/wording.ts';
import { covers, isBlank } from './covers.ts';
import {
  childOf,
  holding,
  isLeaf,
  isOwnEntry,
  keyOfMember,
  memberFor,
  ownFieldsOf,
  type FieldSet,
} from './field-set.ts';
import { handAddedFields, type FieldChange } from './hand-edits.ts';
import { formatPath, isWithin, type Path } from './path.ts';
import { withUnmanagedFields } from './unmanaged.ts';

const MAX_NAMED_FIELDS = 5;

/**
 * Lists the fields in which a live object differs from the applied manifest. Changing or removing a field takes it out
 * of Towline's managedFields entry. So a field that Towline still owns is unchanged, however the server defaulted or
 * mutated it, and only the other fields are compared.
 */
export function driftOf(manifest: KubeObject, live: KubeObject, unmanaged: readonly Path[]): FieldChange[] {
  const { apiVersion: _version, kind: _kind, metadata, ...content } = withUnmanagedFields(manifest, live, unmanaged);
  const wanted = { ...content, metadata: { labels: metadata.labels, annotations: metadata.annotations } };
  const others = (live.metadata.managedFields ?? []).filter((entry) => !isOwnEntry(entry));

  const compare = (want: unknown, own: FieldSet | undefined, path: Path): FieldChange[] => {
    const have = valueAt(live, ...path);
    if (want === null || want === undefined || (isBlank(want) && isBlank(have))) return [];
    if (own !== undefined && !isLeaf(own) && Array.isArray(want)) {
      return want.flatMap((item) => {
        const member = memberFor(own, item);
        const index = member === undefined ? undefined : keyOfMember(member, have);
        if (index !== undefined) return compare(item, childOf(own, member), [...path, index]);
        return Array.isArray(have) && have.some((other) => covers(other, item)) ? [] : [{ path, managers: [] }];
      });
    }
    // A map that is a leaf of the field set is either owned atomically, or has lost all its keys.
    if (isLeaf(own) && path.length > 0 && (!isMap(want) || covers(have, want))) return [];
    const owners = others.filter(({ fieldsV1 }) => holding(fieldsV1, live, path) !== 'free');
    const takenWhole =
      own === undefined && owners.some(({ fieldsV1 }) => holding(fieldsV1, live, [...path, '']) === 'inside');
    if (isMap(want) && isMap(have) && !takenWhole) {
      return Object.entries(want).flatMap(([key, value]) => compare(value, childOf(own, `f:${key}`), [...path, key]));
    }
    // An empty value, such as a selector that matches every pod, has drifted only if someone replaced it atomically.
    if (isBlank(want) && !takenWhole) return [];
    const exact = takenWhole && !unmanaged.some((field) => isWithin(field, path));
    if (exact ? isDeepStrictEqual(have, want) : have !== undefined && covers(have, want)) return [];
    return [{ path, managers: owners.map(({ manager = '' }) => manager) }];
  };
  return [...compare(wanted, ownFieldsOf(live), []), ...handAddedFields(live, unmanaged, manifest)];
}

/** Names the fields and who changed them, never their values. */
export function describeDrift(changes: readonly FieldChange[]): string {
  const fields = [...new Set(changes.map(({ path }) => formatPath(path)))];
  const managers = [...new Set(changes.flatMap((change) => change.managers))];
  const how = managers.length > 0 ? `changed by ${managers.join(', ')}` : 'removed';
  return `${someOf(fields, MAX_NAMED_FIELDS)} ${how}`;
}
