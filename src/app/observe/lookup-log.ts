import { isMap, listAt, textAt, type JsonMap } from '../../api/json.ts';
import { LABEL, provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKey, objectKey, type KubeObject, type ObjectId, type RenderedObject } from '../../api/object.ts';
import { secretValuesOf } from '../../apply/redact.ts';
import { digestInSlices } from '../../host/json-slices.ts';

export interface LookupResponse {
  code: number;
  body: unknown;
}

/** What a chart asks for. A list has an empty name. */
export interface Lookup extends ObjectId {
  apiVersion: string;
  path: string;
}

/** What a chart found when it looked up the App's own objects by name, by their keys. Null where it found nothing. */
export type OwnLookups = Readonly<Record<string, KubeObject | null>>;

interface Result {
  lookup: Lookup;
  /** What the chart saw, if it asked by name. */
  seen: KubeObject | null | undefined;
  /** The digest of the response. */
  ofAll: string;
  /** The same without the App's own objects. Undefined if the lookup is for one of those. */
  ofOthers: string | undefined;
}

/** What one render's `lookup` calls found. */
export class LookupLog {
  /** By path. */
  readonly results = new Map<string, Result>();
  readonly secretTexts = new Set<string>();
  hasReplayed = false;
  /** The render creates an object that it looked for, so the next render will differ. */
  missedOwnObject = false;

  /** A deploy changes the App's own objects. To repeat its render, they are given as `replayed` has them. */
  constructor(
    private readonly owner: string,
    private readonly replayed: OwnLookups = {},
  ) {}

  /** The keys of the objects that were asked for by name, and found. */
  get found(): string[] {
    return [...this.results.values()].flatMap(({ lookup, seen }) => (seen ? objectKey(lookup) : []));
  }

  get own(): OwnLookups {
    const entries = [...this.results.values()].flatMap(({ lookup, seen, ofOthers }) =>
      seen === null || (seen && !ofOthers) ? [[objectKey(lookup), seen] as const] : [],
    );
    return Object.fromEntries(entries);
  }

  /** The App's own objects are no inputs of its render, or deploying them would start another release. */
  get digests(): string[] {
    return [...this.results].flatMap(([path, { ofOthers }]) => (ofOthers ? `${path} ${ofOthers}` : [])).sort();
  }

  /** Returns the object that the chart is to see in place of the response: null for none, undefined for no change. */
  async record(lookup: Lookup, response: LookupResponse): Promise<KubeObject | null | undefined> {
    const objects = objectsIn(lookup, response);
    const live = lookup.name === '' ? undefined : (objects[0] ?? null);
    const isOwn = Boolean(live && provenOwnerOf(live) === this.owner);
    const replayed = isOwn || response.code === 404 ? this.replayed[objectKey(lookup)] : undefined;
    this.hasReplayed ||= replayed !== undefined;
    for (const text of [...objects, replayed ?? []].flat().flatMap(secretValuesOf)) this.secretTexts.add(text);
    this.results.set(lookup.path, {
      lookup,
      seen: replayed === undefined ? live : replayed,
      ofAll: await this.digestOf(lookup, response, true),
      ofOthers: isOwn ? undefined : await this.digestOf(lookup, response, false),
    });
    return replayed;
  }

  /** Counts the objects that the render gives as the App's own, although they may not exist yet. */
  markRendered(objects: readonly RenderedObject[]): void {
    for (const result of this.results.values()) {
      const { lookup } = result;
      const isRendered = objects.some(({ manifest }) => {
        if (manifest.metadata.name !== lookup.name) return false;
        const id = idOf(manifest);
        const isSameNamespace = id.namespace === '' || lookup.namespace === '' || id.namespace === lookup.namespace;
        return kindKey(id) === kindKey(lookup) && isSameNamespace;
      });
      if (!isRendered) continue;
      result.ofOthers = undefined;
      this.missedOwnObject ||= result.seen === null;
    }
  }

  async areUnchanged(get: (path: string) => Promise<LookupResponse>, withOwn: boolean): Promise<boolean> {
    for (const [path, { lookup, ofAll, ofOthers }] of this.results) {
      const digest = withOwn ? ofAll : ofOthers;
      if (digest !== undefined && (await this.digestOf(lookup, await get(path), withOwn)) !== digest) return false;
    }
    return true;
  }

  /** Leaves out stored renders, and the fields that change with every write. */
  private digestOf(lookup: Lookup, response: LookupResponse, withOwn: boolean): Promise<string> {
    const objects = objectsIn(lookup, response).filter(
      (object) => !object.metadata.labels?.[LABEL.storedFor] && (withOwn || provenOwnerOf(object) !== this.owner),
    );
    const stable = objects.map(({ metadata, ...content }): JsonMap => ({
      ...content,
      metadata: { ...metadata, resourceVersion: undefined, managedFields: undefined },
    }));
    // A kind whose CRD is not applied yet has no objects, just as it has none afterwards.
    return digestInSlices([response.code === 404 ? 200 : response.code, stable]);
  }
}

function objectsIn({ apiVersion, kind }: Lookup, { code, body }: LookupResponse): KubeObject[] {
  if (code !== 200) return [];
  const items = textAt(body, 'metadata', 'name') === undefined ? listAt(body, 'items') : [body];
  return items.filter(isMap).map((item) => ({ ...item, apiVersion, kind }) as KubeObject);
}
