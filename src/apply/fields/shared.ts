import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { digestOf, isMap } from '../../api/json.ts';
import { ANNOTATION, annotationOf, withAnnotation } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { formatPattern, mapPlaces, topOf, type Place } from './pattern.ts';
import { managersOf, SHARED_FIELDS, type SharedField } from './controllers.ts';
import { holdersOf, isOwnEntry, ownFieldsOf } from './field-set.ts';
import { isHandEdit } from './hand-edits.ts';

const DIGEST_LENGTH = 8;

/**
 * The annotation `shared`. Whoever writes an atomic field last owns all of it, so managedFields cannot tell which
 * entries came from the manifest. `own` has those by their places, and `kept` the controllers' that the apply repeated.
 */
const sharedRecord = z.object({ own: z.record(z.string(), z.unknown()), kept: z.array(z.string()).default([]) });
type SharedRecord = z.infer<typeof sharedRecord>;

export interface SharingFacts {
  /** The live object was last given this same manifest. */
  isUnchanged: boolean;
  /** `kept` of the last look at the object. */
  kept?: readonly string[] | undefined;
}

interface Merged {
  value: unknown;
  kept: string[];
}

const shortDigestOf = (value: unknown): string => digestOf(value).slice(0, DIGEST_LENGTH);
/** Of a map or list, only its presence counts. */
const recorded = (value: unknown): unknown => (typeof value === 'object' ? (value ?? undefined) && true : value);

/** The rows of a kind, grouped by their field. */
function sharedFieldsOf(object: KubeObject): [SharedField, ...SharedField[]][] {
  const kind = kindKeyOf(object);
  const groups = new Map<string, [SharedField, ...SharedField[]]>();
  for (const row of SHARED_FIELDS.filter(({ kinds }) => kinds.includes(kind))) {
    const field = formatPattern(row.field);
    groups.set(field, [...(groups.get(field) ?? []), row]);
  }
  return [...groups.values()];
}

function ownEntriesOf(manifest: KubeObject): SharedRecord['own'] {
  const own: SharedRecord['own'] = {};
  for (const { field, entries } of sharedFieldsOf(manifest).flat()) {
    for (const entry of [[], ...entries]) {
      mapPlaces(topOf(manifest), [...field, ...entry], ({ want, id }) => {
        if (recorded(want) !== undefined) own[shortDigestOf(id)] = recorded(want);
        return want;
      });
    }
  }
  return own;
}

function recordOf(live: KubeObject): SharedRecord | undefined {
  try {
    return sharedRecord.parse(JSON.parse(annotationOf(live, ANNOTATION.shared) ?? ''));
  } catch {
    return undefined;
  }
}

/** `applied` with the annotation that the next merge needs. `manifest` is the one that `applied` was made from. */
export function withSharedRecord(applied: KubeObject, manifest: KubeObject, kept: readonly string[] = []): KubeObject {
  const own = ownEntriesOf(manifest);
  if (Object.keys(own).length + kept.length === 0) return applied;
  const record = JSON.stringify({ own, kept: kept.length > 0 ? kept : undefined });
  return withAnnotation(applied, ANNOTATION.shared, record);
}

/**
 * The manifest with the entries that known controllers have written into its atomic lists and maps. It is a three-way
 * merge, in which an entry that the manifest has added, changed or removed since the last apply follows the manifest.
 */
export function withSharedEntries(
  manifest: KubeObject,
  live: KubeObject,
  facts: SharingFacts,
): { manifest: KubeObject; kept: string[] } {
  const groups = sharedFieldsOf(manifest);
  if (groups.length === 0) return { manifest, kept: [] };
  const record = recordOf(live);
  const base = facts.isUnchanged ? ownEntriesOf(manifest) : record?.own;
  const known = new Set(facts.kept ?? record?.kept);
  const kept: string[] = [];

  const mergeEntries = (field: Place, rows: readonly SharedField[], trusts: (row: SharedField) => boolean): Merged => {
    const merged: Merged = { value: field.want, kept: [] };
    for (const row of rows) {
      for (const entry of row.entries) {
        merged.value = mapPlaces({ ...field, want: merged.value }, entry, ({ want, have, id }) => {
          if (have === undefined || recorded(want) === recorded(have)) return want;
          if (base?.[shortDigestOf(id)] !== recorded(want)) return want;
          // Without a record, an item that only the live object has may be one that the manifest has just dropped.
          if (base === undefined && isMap(have) && !row.distinctive) return want;
          const digest = shortDigestOf([id, have]);
          if (!known.has(digest) && !trusts(row)) return want;
          merged.kept.push(digest);
          return have;
        });
      }
    }
    return merged;
  };

  const mergeField = (field: Place, rows: readonly SharedField[]): unknown => {
    if (field.have === undefined) return field.want;
    const holders = holdersOf(live, field.path);
    const isControlled = holders.some(({ manager = '' }) => managersOf(rows).includes(manager));
    const isOwn = holders.some(isOwnEntry);
    const isUnset = recorded(field.want) === undefined;
    const wasSet = base?.[shortDigestOf(field.id)] !== undefined;
    if (isUnset && !wasSet && !isOwn && !holders.some(isHandEdit)) return field.want;

    let merged = mergeEntries(field, rows, ({ distinctive = false }) => isControlled || (distinctive && !isOwn));
    // Another manager took the field from Towline by changing something. If all else is as it should be, that was the entry.
    const isByOther = !isControlled && !isOwn && ownFieldsOf(live) !== undefined;
    if (isByOther && isDeepStrictEqual(merged.value, field.have)) merged = mergeEntries(field, rows, () => false);
    kept.push(...merged.kept);
    // Omitting the field would leave the manifest's former entries in it, since the controller owns them now.
    if (isUnset && wasSet && isControlled) return merged.value ?? (Array.isArray(field.have) ? [] : {});
    return merged.value;
  };

  const merged = groups.reduce<unknown>(
    (result, rows) => mapPlaces(topOf(result, live), rows[0].field, (field) => mergeField(field, rows)),
    manifest,
  );
  return { manifest: merged as KubeObject, kept };
}
