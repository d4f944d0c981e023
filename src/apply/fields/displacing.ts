import { isMap, listAt, valueAt, type JsonMap } from '../../api/json.ts';
import { groupOf, type KubeObject } from '../../api/object.ts';
import { covers } from './covers.ts';
import { childOf, isOwnEntry, keyOfMember, ownFieldsOf, unionOf, type FieldSet } from './field-set.ts';
import { podSpecPathOf } from './pod-spec.ts';

/** The fields of RBAC objects that grant rights. To leave one out of a manifest is to grant none. */
const GRANTS = ['rules', 'subjects', 'aggregationRule'];
/** Fields of a pod spec of which the server allows only one at a time. */
const ALTERNATIVES = [
  ['value', 'valueFrom'],
  ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'],
];

/**
 * The fields of other managers that stand where the manifest has something else, and that an apply would leave: a list
 * item whose key was changed, the alternative to a field, and rights that the manifest does not grant.
 * `isUnchanged` says that the live object was given this manifest, so that an item which it lacks was taken from it.
 */
export function displacingFields(manifest: KubeObject, live: KubeObject, isUnchanged: boolean): FieldSet {
  const hasPodSpec = podSpecPathOf(manifest) !== undefined;
  const isRbac = groupOf(manifest.apiVersion) === 'rbac.authorization.k8s.io';

  const displaces = (key: string, want: unknown, have: unknown, parent: string | undefined): boolean => {
    if (isRbac) return want === manifest && GRANTS.includes(key);
    if (!hasPodSpec || !isMap(want)) return false;
    const alternatives = parent === 'volumes' ? Object.keys(want) : ALTERNATIVES.find((keys) => keys.includes(key));
    return alternatives?.some((other) => want[other] && valueAt(have, other) === undefined) ?? false;
  };

  const search = (
    theirs: FieldSet,
    own: FieldSet | undefined,
    want: unknown,
    have: unknown,
    parent?: string,
  ): FieldSet => {
    const found: FieldSet = {};
    const added = new Map<string, number>();
    for (const member of Object.keys(theirs)) {
      const [inLive, inManifest] = [keyOfMember(member, have), keyOfMember(member, want)];
      if (inLive === undefined || valueAt(have, inLive) === null) continue;
      const wanted = inManifest === undefined ? undefined : valueAt(want, inManifest);
      if (wanted !== undefined && wanted !== null) {
        const name = Array.isArray(have) ? parent : inLive;
        const inner = search(childOf(theirs, member) ?? {}, childOf(own, member), wanted, valueAt(have, inLive), name);
        if (Object.keys(inner).length > 0) found[member] = inner;
      } else if (member.startsWith('k:')) {
        if (childOf(own, member) === undefined) added.set(member, Number(inLive));
      } else if (member.startsWith('f:') && displaces(inLive, want, have, parent)) found[member] = {};
    }
    for (const member of rekeyed(added, listAt(want), listAt(have), isUnchanged)) found[member] = {};
    return found;
  };

  const entries = live.metadata.managedFields ?? [];
  // Fields can be taken over only within one API version.
  const { apiVersion } = entries.find(isOwnEntry) ?? live;
  const others = entries.filter((entry) => !isOwnEntry(entry) && !entry.subresource && entry.apiVersion === apiVersion);
  const theirs = others.map(({ fieldsV1 = {} }) => fieldsV1).reduce(unionOf, {});
  return search(theirs, ownFieldsOf(live), manifest, live);
}

/** Those of the `added` members, with their indexes in `have`, that are an item of the manifest under another key. */
function rekeyed(
  added: ReadonlyMap<string, number>,
  want: readonly unknown[],
  have: readonly unknown[],
  isUnchanged: boolean,
): string[] {
  const [first] = added.keys();
  if (first === undefined) return [];
  const keys = Object.keys(JSON.parse(first.slice(2)) as JsonMap);
  const keyOf = (item: unknown): string =>
    JSON.stringify(keys.map((key) => valueAt(item, key) || (key === 'protocol' ? 'TCP' : '')));
  const present = new Set(have.map(keyOf));
  return want.flatMap((item, at) => {
    if (!isMap(item) || present.has(keyOf(item))) return [];
    const clashing = [...added].filter(([, index]) => portsClash(keys, item, have[index]));
    if (clashing.length > 0 || !isUnchanged) return clashing.map(([member]) => member);
    const rest = Object.keys(item).filter((field) => !keys.includes(field));
    const alike = [...added].filter(([, index]) => {
      if (rest.length === 0) return index === at;
      const same = rest.filter((field) => covers(valueAt(have[index], field), item[field]));
      return same.includes('name') || same.length > rest.length / 2;
    });
    return (alike.find(([, index]) => index === at) ?? alike[0])?.[0] ?? [];
  });
}

/** The server refuses two ports of one name, and a Service that has a port without a name beside another. */
function portsClash(keys: readonly string[], ours: JsonMap, theirs: unknown): boolean {
  const name = valueAt(theirs, 'name');
  if (!keys.includes('protocol')) return false;
  return ours.name && name ? ours.name === name : keys.includes('port');
}
