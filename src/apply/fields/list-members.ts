// Matches the `k:` and `v:` members of a field set with the items of a list. Each set and list is indexed once, by the
// first key of the members, or matching all items of a long list would take quadratic time.
import { isDeepStrictEqual } from 'node:util';
import { valueAt, type JsonMap } from '../../api/json.ts';

/** Positions by the value of one key. `ANY` has those that no scalar tells apart. */
type Index = Map<unknown, number[]>;

const ANY = Symbol('any');
const setIndexes = new WeakMap<JsonMap, { members: string[]; byKey: Map<string | undefined, Index> }>();
const listIndexes = new WeakMap<readonly unknown[], Map<string | undefined, Index>>();

/** The first member of `set` that names this item. */
export function memberFor(set: JsonMap | undefined, item: unknown): string | undefined {
  if (set === undefined) return undefined;
  const { members, byKey } = setIndexes.get(set) ?? indexSet(set);
  const positions = [...byKey].flatMap(([key, index]) => candidatesIn(index, scalarAt(item, key)));
  const position = firstOf(positions, (at) => namesItem(members[at] ?? '', item));
  return position === undefined ? undefined : members[position];
}

/** The position of the first item that a member names. */
export function itemFor(member: string, list: readonly unknown[]): number | undefined {
  if (!isListMember(member)) return undefined;
  const [key, value] = firstKeyOf(member);
  const byKey = listIndexes.get(list) ?? new Map<string | undefined, Index>();
  const index: Index = byKey.get(key) ?? new Map<unknown, number[]>();
  if (!byKey.has(key)) for (const [position, item] of list.entries()) add(index, scalarAt(item, key), position);
  listIndexes.set(list, byKey.set(key, index));
  return firstOf(candidatesIn(index, value), (at) => namesItem(member, list[at]));
}

/** A manifest may leave out a port's protocol, which is a key. */
export function namesItem(member: string, item: unknown): boolean {
  if (member.startsWith('v:')) return isDeepStrictEqual(JSON.parse(member.slice(2)), item);
  if (!member.startsWith('k:')) return false;
  return Object.entries(JSON.parse(member.slice(2)) as JsonMap).every(([key, value]) => {
    const actual = valueAt(item, key) ?? (key === 'protocol' ? 'TCP' : value);
    return actual === value;
  });
}

function indexSet(set: JsonMap): { members: string[]; byKey: Map<string | undefined, Index> } {
  const indexed = { members: Object.keys(set).filter(isListMember), byKey: new Map<string | undefined, Index>() };
  for (const [position, member] of indexed.members.entries()) {
    const [key, value] = firstKeyOf(member);
    indexed.byKey.set(key, add(indexed.byKey.get(key) ?? new Map<unknown, number[]>(), value, position));
  }
  setIndexes.set(set, indexed);
  return indexed;
}

function isListMember(member: string): boolean {
  return /^[kv]:/.test(member);
}

/** A `v:` member has no key, and stands for the whole item. */
function firstKeyOf(member: string): [key: string | undefined, value: unknown] {
  const content: unknown = JSON.parse(member.slice(2));
  const key = member.startsWith('k:') ? (Object.keys(content as JsonMap)[0] ?? '') : undefined;
  return [key, scalarAt(content, key)];
}

function scalarAt(item: unknown, key: string | undefined): unknown {
  const value = key === undefined ? item : valueAt(item, key);
  return value === undefined || typeof value === 'object' ? ANY : value;
}

function add(index: Index, value: unknown, position: number): Index {
  const positions = index.get(value) ?? [];
  positions.push(position);
  return index.set(value, positions);
}

function candidatesIn(index: Index, value: unknown): number[] {
  return (value === ANY ? [...index.values()] : [index.get(value) ?? [], index.get(ANY) ?? []]).flat();
}

function firstOf(positions: number[], isMatch: (position: number) => boolean): number | undefined {
  return positions.sort((a, b) => a - b).find(isMatch);
}
