// As under helm install, an object of a chart that names no namespace goes to the namespace of its release.
import { textAt } from '../api/json.ts';
import type { FileOutput, PackedObject } from './manifests/output.ts';

export function inReleaseNamespace(files: readonly FileOutput[], releaseNamespace: string): FileOutput[] {
  return files.map((file) => ({ ...file, objects: file.objects?.map((object) => ({ ...object, releaseNamespace })) }));
}

/**
 * Passes that namespace on through a step that rewrites the objects before it, such as kustomize. An object is known by
 * its kind and name. One that is new or renamed gets the namespace if all that the step was given had the same.
 */
export function withReleaseNamespacesOf(previous: readonly FileOutput[], files: FileOutput[]): FileOutput[] {
  const kept = new Set(files);
  const given = previous.flatMap((file) => (kept.has(file) ? [] : (file.objects ?? [])));
  const namespaces = new Set(given.map(({ releaseNamespace }) => releaseNamespace));
  if (![...namespaces].some(Boolean)) return files;
  const [common] = namespaces;
  const byName = namespaces.size > 1 ? new Map(given.map((one) => [nameOf(one), one.releaseNamespace])) : undefined;
  const earlier = new Set(previous);
  const placed = (object: PackedObject): PackedObject => ({
    ...object,
    releaseNamespace: object.releaseNamespace ?? (byName ? byName.get(nameOf(object)) : common),
  });
  return files.map((file) => (earlier.has(file) ? file : { ...file, objects: file.objects?.map(placed) }));
}

function nameOf({ json }: PackedObject): string {
  const manifest: unknown = JSON.parse(json);
  return `${textAt(manifest, 'kind')}/${textAt(manifest, 'metadata', 'name')}`;
}
