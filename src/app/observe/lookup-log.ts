import { digestOf, isMap, listAt, textAt, type JsonMap } from '../../api/json.ts';
import { LABEL, provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKey, objectKey, type KubeObject, type ObjectId, type RenderedObject } from '../../api/object.ts';
import { secretValuesOf } from '../../apply/redact.ts';

export interface LookupResponse {
  code: number;
  body: unknown;
}

/** What a chart asks for. A list has an empty name. */
export interface Lookup extends ObjectId {
  apiVersion: string;
  path: string;
}

/** What one render's `lookup` calls found. */
export class LookupLog {
  readonly paths = new Set<string>();
  readonly secretTexts = new Set<string>();
  /** The keys of the objects that were asked for by name, and found. */
  readonly found = new Set<string>();
  /** The keys of those that were not found. */
  readonly missing = new Set<string>();
  hasHiddenAny = false;
  /** The render creates an object that it looked for, so the next render will differ. */
  missedOwnObject = false;
  /** By path. `ofOthers` leaves out the App's own objects, and is undefined if the lookup is for one of those. */
  private readonly results = new Map<string, { lookup: Lookup; ofAll: string; ofOthers: string | undefined }>();

  /** The App's own objects among `hidden` are reported as missing, as they were to an earlier render. */
  constructor(
    private readonly owner: string,
    private readonly hidden: readonly string[] = [],
  ) {}

  /** The App's own objects are no inputs of its render, or deploying them would start another release. */
  get digests(): string[] {
    return [...this.results].flatMap(([path, { ofOthers }]) => (ofOthers ? `${path} ${ofOthers}` : [])).sort();
  }

  /** Returns whether the chart may see the response. */
  record(lookup: Lookup, response: LookupResponse): boolean {
    this.paths.add(lookup.path);
    const objects = objectsIn(lookup, response);
    for (const text of objects.flatMap(secretValuesOf)) this.secretTexts.add(text);
    const key = objectKey(lookup);
    const isOwn = lookup.name !== '' && objects.some((object) => provenOwnerOf(object) === this.owner);
    const isHidden = isOwn && this.hidden.includes(key);
    this.hasHiddenAny ||= isHidden;
    if (lookup.name !== '') (response.code === 200 && !isHidden ? this.found : this.missing).add(key);
    const ofOthers = isOwn ? undefined : this.digestOf(lookup, response, false);
    this.results.set(lookup.path, { lookup, ofAll: this.digestOf(lookup, response, true), ofOthers });
    return !isHidden;
  }

  /** Counts the objects that the render gives as the App's own, although they may not exist yet. */
  markRendered(objects: readonly RenderedObject[]): void {
    for (const result of this.results.values()) {
      const { lookup } = result;
      const isRendered = objects.some(({ manifest }) => {
        const id = idOf(manifest);
        const isSameNamespace = id.namespace === '' || lookup.namespace === '' || id.namespace === lookup.namespace;
        return id.name === lookup.name && kindKey(id) === kindKey(lookup) && isSameNamespace;
      });
      if (!isRendered) continue;
      result.ofOthers = undefined;
      this.missedOwnObject ||= this.missing.has(objectKey(lookup));
    }
  }

  async areUnchanged(get: (path: string) => Promise<LookupResponse>, withOwn: boolean): Promise<boolean> {
    for (const [path, { lookup, ofAll, ofOthers }] of this.results) {
      const digest = withOwn ? ofAll : ofOthers;
      if (digest !== undefined && this.digestOf(lookup, await get(path), withOwn) !== digest) return false;
    }
    return true;
  }

  /** Leaves out stored renders, and the fields that change with every write. */
  private digestOf(lookup: Lookup, response: LookupResponse, withOwn: boolean): string {
    const objects = objectsIn(lookup, response).filter(
      (object) => !object.metadata.labels?.[LABEL.storedFor] && (withOwn || provenOwnerOf(object) !== this.owner),
    );
    const stable = objects.map(({ metadata, ...content }): JsonMap => ({
      ...content,
      metadata: { ...metadata, resourceVersion: undefined, managedFields: undefined },
    }));
    // A kind whose CRD is not applied yet has no objects, just as it has none afterwards.
    return digestOf([response.code === 404 ? 200 : response.code, stable]);
  }
}

function objectsIn({ apiVersion, kind }: Lookup, { code, body }: LookupResponse): KubeObject[] {
  if (code !== 200) return [];
  const items = textAt(body, 'metadata', 'name') === undefined ? listAt(body, 'items') : [body];
  return items.filter(isMap).map((item) => ({ ...item, apiVersion, kind }) as KubeObject);
}
