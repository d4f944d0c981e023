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
  /** The lookups whose result is an input of the render, by path. */
  private readonly inputs = new Map<string, { lookup: Lookup; digest: string }>();

  /** The App's own objects among `hidden` are reported as missing, as they were to an earlier render. */
  constructor(
    private readonly owner: string,
    private readonly hidden: readonly string[] = [],
  ) {}

  get digests(): string[] {
    return [...this.inputs].map(([path, { digest }]) => `${path} ${digest}`).sort();
  }

  /** Returns whether the chart may see the response. */
  record(lookup: Lookup, response: LookupResponse): boolean {
    this.paths.add(lookup.path);
    const objects = objectsIn(lookup, response);
    for (const text of objects.flatMap(secretValuesOf)) this.secretTexts.add(text);
    const key = objectKey(lookup);
    const isOwn = lookup.name !== '' && objects.some((object) => this.isOwn(object));
    const isHidden = isOwn && this.hidden.includes(key);
    this.hasHiddenAny ||= isHidden;
    if (lookup.name !== '') (response.code === 200 && !isHidden ? this.found : this.missing).add(key);
    if (!isOwn) this.inputs.set(lookup.path, { lookup, digest: this.digestOf(lookup, response) });
    return !isHidden;
  }

  /** The objects that a render gives are no inputs of it, or deploying them would start another release. */
  forgetRendered(objects: readonly RenderedObject[]): void {
    for (const [path, { lookup }] of this.inputs) {
      const isRendered = objects.some(({ manifest }) => {
        const id = idOf(manifest);
        const isSameNamespace = id.namespace === '' || lookup.namespace === '' || id.namespace === lookup.namespace;
        return id.name === lookup.name && kindKey(id) === kindKey(lookup) && isSameNamespace;
      });
      if (!isRendered) continue;
      this.inputs.delete(path);
      this.missedOwnObject ||= this.missing.has(objectKey(lookup));
    }
  }

  async areUnchanged(get: (path: string) => Promise<LookupResponse>): Promise<boolean> {
    for (const [path, { lookup, digest }] of this.inputs) {
      if (this.digestOf(lookup, await get(path)) !== digest) return false;
    }
    return true;
  }

  private isOwn(object: KubeObject): boolean {
    return provenOwnerOf(object) === this.owner || object.metadata.labels?.[LABEL.storedFor] !== undefined;
  }

  /** Leaves out the App's own objects, and the fields that change with every write. */
  private digestOf(lookup: Lookup, response: LookupResponse): string {
    const others = objectsIn(lookup, response).filter((object) => !this.isOwn(object));
    const stable = others.map(({ metadata, ...content }): JsonMap => ({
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
