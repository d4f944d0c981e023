import type { KubeObject } from '../../api/object.ts';
import { Output } from '../../render/manifests/output.ts';
import { readManifests } from '../../render/manifests/read.ts';
import { readInput } from './read-input.ts';

/** The objects in the files that flags name. */
export async function readObjects(filenames: readonly string[]): Promise<KubeObject[]> {
  const output = new Output();
  for (const file of readManifests(await Promise.all(filenames.map(readInput)))) output.add(file);
  return (await output.unpack()).objects.map(({ manifest }) => manifest);
}
