import type { KubeObject } from '../../api/object.ts';
import { Output } from '../../render/manifests/output.ts';
import { readManifests } from '../../render/manifests/read.ts';
import type { Rendered } from '../../render/request.ts';
import type { SourceFile } from '../../render/source-file.ts';
import { readInput } from './read-input.ts';

/** Reads the objects in the files that flags name. */
export async function readObjects(filenames: readonly string[]): Promise<KubeObject[]> {
  const objects = await objectsIn(await Promise.all(filenames.map(readInput)));
  return objects.map(({ manifest }) => manifest);
}

export async function objectsIn(files: readonly SourceFile[]): Promise<Rendered['objects']> {
  const output = new Output();
  for (const file of readManifests(files)) output.add(file);
  return (await output.unpack()).objects;
}
