import { isMap, valueAt } from '../../api/json.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../api/object.ts';
import { childOf, isLeaf, isOwnEntry, memberFor, ownFieldsOf, unionOf, type FieldSet } from './field-set.ts';

/** Maps the children of a map or list, passing each one's member name in `set`. Undefined drops a child. */
function mapMembers(
  value: unknown,
  set: FieldSet,
  change: (child: unknown, member: string | undefined) => unknown,
): unknown {
  if (Array.isArray(value)) {
    return value.map((item) => change(item, memberFor(set, item))).filter((item) => item !== undefined);
  }
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, change(child, `f:${key}`)] as const);
  return Object.fromEntries(entries.filter(([, child]) => child !== undefined));
}

function within(value: unknown, set: FieldSet | undefined): unknown {
  if (set === undefined) return undefined;
  return isLeaf(set) ? value : mapMembers(value, set, (child, member) => within(child, childOf(set, member)));
}

/** A live object without server defaults and other managers' fields: roughly the manifest that was applied. */
export function appliedPartOf(live: KubeObject, fields = ownFieldsOf(live)): KubeObject {
  const part = within(live, fields);
  if (!isMap(part)) return live;
  const { apiVersion, kind } = live;
  const { name, namespace } = live.metadata;
  const metadata = valueAt(part, 'metadata');
  return { ...part, apiVersion, kind, metadata: { ...(isMap(metadata) && metadata), name, namespace } };
}

/** Prunes as server-side apply does: a field stays if anything in it is kept, a list item only if it is kept itself. */
function without(value: unknown, given: FieldSet, kept: FieldSet): unknown {
  return mapMembers(value, given, (child, member) => {
    const [going, staying] = [childOf(given, member), childOf(kept, member)];
    if (going === undefined) return child;
    if (staying === undefined) return undefined;
    const isLostItem = Array.isArray(value) && '.' in going && !isLeaf(staying) && !('.' in staying);
    return isLostItem ? undefined : without(child, going, staying);
  });
}

/** The result that the apply would have had if `managedFields` had first been set to `takenOver`. */
export function withoutTakenFields(applied: KubeObject, takenOver: readonly ManagedFieldsEntry[]): KubeObject {
  const others = takenOver.filter((entry) => !isOwnEntry(entry)).map(({ fieldsV1 = {} }) => fieldsV1);
  const kept = others.reduce(unionOf, ownFieldsOf(applied) ?? {});
  return without(applied, takenOver.find(isOwnEntry)?.fieldsV1 ?? {}, kept) as KubeObject;
}
