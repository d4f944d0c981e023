import { Failure } from './failure.ts';
import { isMap, textAt, valueAt } from './json.ts';
import type { KubeObject } from './object.ts';

export type ReferenceKind = 'Secret' | 'ConfigMap';

export interface Reference {
  kind: ReferenceKind;
  name: string;
}

export interface ReferencedData {
  data: ReadonlyMap<string, Buffer>;
  /** Changes with `data` but does not derive from it, so it may go into a published digest. */
  version: string;
}

/** The Secrets and ConfigMaps that an App names, already read. Throws a Failure for one that is missing. */
export type References = (kind: ReferenceKind, name: string) => ReferencedData;

/** Undefined if an optional one is missing. One that may not be read is an error all the same, since it may exist. */
export function readReference(
  references: References,
  { kind, name, optional }: Reference & { optional?: boolean },
): ReferencedData | undefined {
  try {
    return references(kind, name);
  } catch (error) {
    const reason = error instanceof Failure ? error.details.reason : undefined;
    if (optional && (reason === `${kind}NotFound` || reason === 'ReferenceNotFound')) return undefined;
    throw error;
  }
}

/** Every Secret and ConfigMap that a part of an App's spec names. */
export function referencesIn(part: unknown): Reference[] {
  return referencesAt(part, '').map(({ kind, name }) => ({ kind, name }));
}

/** The same, each with the field that names it. `path` is the field of the part itself. */
export function referencesAt(part: unknown, path: string): (Reference & { where: string; optional?: true })[] {
  if (Array.isArray(part)) return part.flatMap((item, index) => referencesAt(item, `${path}[${index}]`));
  if (!isMap(part)) return [];
  return Object.entries(part).flatMap(([field, value]) => {
    // These fields hold the user's own data, where a key named secretRef means nothing to Towline.
    if (field === 'values' || field === 'paths') return [];
    // The Secrets of notifications are no input of a deploy.
    if (field === 'notifications') return [];
    // A bundle's credentials go to its pods by reference, and are never read.
    if (field === 'credentials') return [];
    const where = `${path}.${field}`;
    const name = textAt(value, 'name');
    const optional = valueAt(value, 'optional') === true && { optional: true as const };
    if (name !== undefined && /[sS]ecretRef$/.test(field)) return [{ kind: 'Secret', name, where, ...optional }];
    if (name !== undefined && field === 'configMapRef') return [{ kind: 'ConfigMap', name, where, ...optional }];
    return referencesAt(value, where);
  });
}

export function dataOf({ kind, metadata, data, binaryData }: KubeObject): ReferencedData {
  const decoded = (map: unknown, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(isMap(map) ? map : {}).map(([key, text]) => [
      key,
      Buffer.from(typeof text === 'string' ? text : '', encoding),
    ]);
  return {
    data: new Map([...decoded(data, kind === 'Secret' ? 'base64' : 'utf8'), ...decoded(binaryData, 'base64')]),
    version: `${metadata.uid ?? ''}:${metadata.resourceVersion ?? ''}`,
  };
}
