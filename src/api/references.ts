import { isMap, textAt } from './json.ts';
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

/** Every Secret and ConfigMap that a part of an App's spec names. */
export function referencesIn(part: unknown): Reference[] {
  return referencesAt(part, '').map(({ kind, name }) => ({ kind, name }));
}

/** The same, each with the field that names it. `path` is the field of the part itself. */
export function referencesAt(part: unknown, path: string): (Reference & { where: string })[] {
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
    if (name !== undefined && /[sS]ecretRef$/.test(field)) return [{ kind: 'Secret', name, where }];
    if (name !== undefined && field === 'configMapRef') return [{ kind: 'ConfigMap', name, where }];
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
