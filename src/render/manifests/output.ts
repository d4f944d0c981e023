import { setImmediate } from 'node:timers/promises';
import type { KubeObject } from '../../api/object.ts';
import { MAX_OBJECT_LENGTH, MAX_OBJECTS, MAX_OUTPUT_LENGTH, MIB, outputTooLarge, tooLarge } from '../limits.ts';
import type { Rendered } from '../request.ts';
import { looksLikeObject, objectsIn } from './objects.ts';

const LENGTH_BETWEEN_PAUSES = 256 * 1024;

/** An object as JSON text, which is cheap to pass between threads and can be parsed in batches. */
export interface PackedObject {
  json: string;
  origin: string;
}

export interface FileOutput {
  path: string;
  /** Undefined if the file was skipped. */
  objects?: PackedObject[];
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
    if (!documents.some(({ value }) => looksLikeObject(value))) return this.add({ path });
    this.addObjects(path, documents);
  }

  addObjects(path: string, documents: readonly LocatedDocument[]): void {
    const objects = documents.flatMap(({ value, origin }) =>
      objectsIn(value, origin).map((object) => ({ json: JSON.stringify(object), origin })),
    );
    this.add({ path, objects });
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
    for (const { json, origin } of this.files.flatMap(({ objects }) => objects ?? [])) {
      rendered.objects.push({ manifest: JSON.parse(json) as KubeObject, origin });
      sincePause += json.length;
      if (sincePause > LENGTH_BETWEEN_PAUSES) sincePause = await setImmediate(0);
    }
    const skipped = new Set(this.files.map(({ path }) => path));
    for (const { path, objects } of this.files) if (objects !== undefined) skipped.delete(path);
    return { ...rendered, skippedFiles: [...skipped] };
  }
}
