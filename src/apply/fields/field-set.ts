import { isMap, valueAt, type JsonMap } from '../../api/json.ts';
import { FIELD_MANAGER } from '../../api/marks.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../api/object.ts';
import { itemFor, memberFor } from './list-members.ts';
import type { Path } from './path.ts';

export { memberFor };

/**
 * One manager's fields, as the API server records them: `f:name` for a map key, `k:{…}` for a keyed list item, `v:…`
 * for a set member and `.` for the node itself. An empty set is a leaf: the manager holds that whole value.
 */
export type FieldSet = JsonMap;

const LARGE_SET = 32;
/** Remembered, because `isLeaf` is asked about a set once for each of its members. */
const largeSets = new WeakSet<FieldSet>();

export function isOwnEntry(entry: ManagedFieldsEntry): boolean {
  return entry.manager === FIELD_MANAGER && entry.operation === 'Apply' && !entry.subresource;
}

export function ownFieldsOf(live: KubeObject): FieldSet | undefined {
  return live.metadata.managedFields?.find(isOwnEntry)?.fieldsV1;
}

export function isLeaf(set: FieldSet | undefined): boolean {
  if (set === undefined || largeSets.has(set)) return false;
  const members = Object.keys(set);
  if (members.length > LARGE_SET) largeSets.add(set);
  return members.every((key) => key === '.');
}

export function childOf(set: FieldSet | undefined, member: string | undefined): FieldSet | undefined {
  const child = member === undefined ? undefined : set?.[member];
  return isMap(child) ? child : undefined;
}

/** The key or index that a member has in `value`, if it is there. */
export function keyOfMember(member: string, value: unknown): string | undefined {
  if (member.startsWith('f:')) return valueAt(value, member.slice(2)) === undefined ? undefined : member.slice(2);
  return Array.isArray(value) ? itemFor(member, value)?.toString() : undefined;
}

/** Whether a field set owns a path. `inside` means that the path is within an atomic value that the set owns. */
export function holding(set: FieldSet | undefined, root: unknown, path: Path): 'held' | 'inside' | 'free' {
  let node = set;
  let value = root;
  for (const [depth, key] of path.entries()) {
    if (depth > 0 && isLeaf(node)) return 'inside';
    const next = valueAt(value, key);
    node = childOf(node, Array.isArray(value) ? memberFor(node, next) : `f:${key}`);
    if (node === undefined) return 'free';
    value = next;
  }
  return 'held';
}

/** The entries of the managers that own a path, or the atomic value around it. */
export function holdersOf(live: KubeObject, path: Path): ManagedFieldsEntry[] {
  return (live.metadata.managedFields ?? []).filter(({ fieldsV1 }) => holding(fieldsV1, live, path) !== 'free');
}

/** The paths in `value` of the set's leaves. */
export function leavesOf(set: FieldSet, value: unknown, path: Path = []): Path[] {
  if (isLeaf(set)) return path.length > 0 ? [path] : [];
  return Object.keys(set).flatMap((member) => {
    const key = keyOfMember(member, value);
    return key === undefined ? [] : leavesOf(childOf(set, member) ?? {}, valueAt(value, key), [...path, key]);
  });
}

/** The set without the leaves that exist in `value`. */
export function absentFrom(set: FieldSet, value: unknown): FieldSet {
  const members = Object.keys(set).flatMap((member): [string, FieldSet][] => {
    const [key, child = {}] = [keyOfMember(member, value), childOf(set, member)];
    if (key === undefined || valueAt(value, key) === null) return [[member, child]];
    const rest = absentFrom(child, valueAt(value, key));
    return isLeaf(rest) ? [] : [[member, rest]];
  });
  return Object.fromEntries(members);
}

export function unionOf(a: FieldSet, b: FieldSet): FieldSet {
  const union = { ...a };
  for (const member of Object.keys(b)) {
    const [left, right = {}] = [childOf(a, member), childOf(b, member)];
    union[member] = left === undefined ? right : unionOf(left, right);
  }
  return union;
}

/** Splits a set in two by whether each leaf `stays`. A part that would be empty is undefined. */
export function partition(
  set: FieldSet,
  value: unknown,
  stays: (path: Path) => boolean,
  path: Path = [],
): { staying?: FieldSet; leaving?: FieldSet } {
  if (isLeaf(set)) return stays(path) ? { staying: set } : { leaving: set };
  const parts: { staying?: FieldSet; leaving?: FieldSet } = {};
  for (const member of Object.keys(set).filter((name) => name !== '.')) {
    const key = keyOfMember(member, value) ?? member;
    const { staying, leaving } = partition(childOf(set, member) ?? {}, valueAt(value, key), stays, [...path, key]);
    if (staying) (parts.staying ??= {})[member] = staying;
    if (leaving) (parts.leaving ??= {})[member] = leaving;
  }
  if ('.' in set) Object.assign(parts.staying ?? parts.leaving ?? {}, { '.': {} });
  return parts;
}
