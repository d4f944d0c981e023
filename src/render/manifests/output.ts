import { setImmediate } from 'node:timers/promises';
import type { KubeObject } from '../../api/object.ts';
import { MAX_OBJECT_LENGTH, MAX_OBJECTS, MAX_OUTPUT_LENGTH, MIB, outputTooLarge, tooLarge } from '../limits.ts';
import type { Rendered } from '../request.ts';
import { generateName, looksLikeObject, objectsIn } from './objects.ts';
import { withoutTwins } from './twins.ts';

const LENGTH_BETWEEN_PAUSES = 256 * 1024;

/** An object as JSON text, which is cheap to pass between threads and can be parsed in batches. */
export interface PackedObject {
  json: string;
  origin: string;
  isNameGenerated?: boolean;
  releaseNamespace?: string;
}

export interface FileOutput {
  path: string;
  /** Undefined if the file was skipped. */
  objects?: PackedObject[];
  /**
   * What a file that is read as a manifest holds, unless it is empty. `dropped` is a document that a tool left out, and
   * `bundle` a CNAB bundle that runs with no step.
   */
  content?: 'objects' | 'bundle' | 'other' | 'dropped';
}

export interface LocatedDocument {
  value: unknown;
  origin: string;
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : 1;
}

/** Collects the objects of each file, and enforces a render's limits on output. */
export class Output {
  readonly files: FileOutput[] = [];
  private count = 0;
  private length = 0;

  constructor(files: readonly FileOutput[] = []) {
    for (const file of files) this.add(file);
  }

  addDocuments(path: string, documents: readonly LocatedDocument[]): void {
    if (!documents.some(({ value }) => looksLikeObject(value))) return this.add({ path, content: 'other' });
    this.add({ path, objects: documents.flatMap(packed), content: 'objects' });
  }

  addObjects(path: string, documents: readonly LocatedDocument[]): void {
    this.add({ path, objects: documents.flatMap(packed) });
  }

  add(file: FileOutput): void {
    for (const { json, origin } of file.objects ?? []) {
      this.length += json.length;
      if (json.length > MAX_OBJECT_LENGTH) {
        throw tooLarge(origin, `an object is larger than ${MAX_OBJECT_LENGTH / MIB} MiB`, 'No cluster would store it.');
      }
      if (++this.count > MAX_OBJECTS) throw tooLarge(origin, `there are more than ${MAX_OBJECTS} objects`);
      if (this.length > MAX_OUTPUT_LENGTH) throw outputTooLarge(origin);
    }
    this.files.push(file);
  }

  async unpack(): Promise<Rendered> {
    const rendered: Rendered = { objects: [], skippedFiles: [], varying: [] };
    let sincePause = 0;
    for (const { json, origin, releaseNamespace } of withoutTwins(this.files.flatMap(({ objects }) => objects ?? []))) {
      rendered.objects.push({
        manifest: JSON.parse(json) as KubeObject,
        origin,
        ...(releaseNamespace && { releaseNamespace }),
      });
      sincePause += json.length;
      if (sincePause > LENGTH_BETWEEN_PAUSES) sincePause = await setImmediate(0);
    }
    const skipped = new Set(this.files.map(({ path }) => path));
    for (const { path, objects } of this.files) if (objects !== undefined) skipped.delete(path);
    const bundle = this.files.find(({ content }) => content === 'bundle')?.path;
    // The bundle counts as a manifest, so that the render fails if another file ever has it skipped.
    const manifests = new Set(
      this.files.flatMap(({ path, content }) => (content === 'objects' || content === 'bundle' ? path : [])),
    );
    const unrecognised = this.files.flatMap(({ path, content }) =>
      content !== undefined && skipped.has(path) ? { path, isFile: content === 'other' } : [],
    );
    return { ...rendered, skippedFiles: [...skipped], reading: { manifests: [...manifests], unrecognised, bundle } };
  }
}

function packed({ value, origin }: LocatedDocument): PackedObject[] {
  return objectsIn(value, origin).map((object) => {
    const isNameGenerated = generateName(object);
    return { json: JSON.stringify(object), origin, ...(isNameGenerated && { isNameGenerated }) };
  });
}

/** What remains of an output after a tool has consumed its objects: which files gave them, and which were skipped. */
export function withoutObjects(output: readonly FileOutput[]): FileOutput[] {
  return output.map((file) => ({ ...file, objects: file.objects && [] }));
}
