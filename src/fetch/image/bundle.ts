// A CNAB bundle in a registry is an index. One entry has bundle.json as its config blob, and the others are its images.
import { BUNDLE_FILE } from '../../api/files.ts';
import { isMap, listAt, numberAt, textAt, valueAt } from '../../api/json.ts';
import { parseInSlices } from '../../host/json-slices.ts';
import { problem } from '../problem.ts';
import { digestIn, type LayerBlob } from './manifest.ts';
import { repositoryOf } from './reference.ts';

const MAX_ENTRIES = 1000;

/** The digest of the manifest that holds bundle.json. Undefined if this is not the index of a bundle. */
export function bundleConfigIn(index: unknown): string | undefined {
  const [config] = entriesOf(index, 'config');
  if (config === undefined) return undefined;
  if (listAt(index, 'manifests').length > MAX_ENTRIES) throw malformed(`has more than ${MAX_ENTRIES} images`);
  return digestIn(config);
}

export function bundleBlobOf(manifest: unknown): LayerBlob {
  const config = valueAt(manifest, 'config');
  return { digest: digestIn(config), size: Math.max(numberAt(config, 'size') ?? 0, 0), name: BUNDLE_FILE };
}

export async function parseBundle(bytes: Buffer): Promise<unknown> {
  try {
    return await parseInSlices(bytes);
  } catch {
    throw malformed('has a config blob that is not JSON');
  }
}

/** Maps each image that the bundle names to its copy in the repository. Undefined if the index holds no copy. */
export function relocationMappingOf(index: unknown, bundle: unknown, url: URL): Record<string, string> | undefined {
  const invocationImages = listAt(bundle, 'invocationImages');
  const copies = [
    ...entriesOf(index, 'invocation').map((entry, position) => ({ entry, image: invocationImages[position] })),
    ...entriesOf(index, 'component').map((entry) => ({
      entry,
      image: valueAt(bundle, 'images', textAt(entry, 'annotations', 'io.cnab.component.name') ?? ''),
    })),
  ];
  if (copies.length === 0) return undefined;
  const components = valueAt(bundle, 'images');
  const all = [...invocationImages, ...(isMap(components) ? Object.values(components) : [])];
  // The specification wants every image in the mapping, also one that was not copied.
  const mapping = new Map(all.flatMap((image) => textAt(image, 'image') ?? []).map((name) => [name, name]));
  for (const { entry, image } of copies) {
    const [name, digest] = [textAt(image, 'image'), digestIn(entry)];
    if (name === undefined) throw malformed(`lists the image ${digest}, which its ${BUNDLE_FILE} does not name`);
    if ((textAt(image, 'contentDigest') || digest) !== digest) {
      throw malformed(`lists the image ${digest}, for which its ${BUNDLE_FILE} has another contentDigest`);
    }
    mapping.set(name, `${repositoryOf(url)}@${digest}`);
  }
  return Object.fromEntries(mapping);
}

function entriesOf(index: unknown, type: 'config' | 'invocation' | 'component'): unknown[] {
  return listAt(index, 'manifests').filter((entry) => textAt(entry, 'annotations', 'io.cnab.manifest.type') === type);
}

function malformed(detail: string): Error {
  return problem('UnsupportedImage', `the bundle's index ${detail}`, 'Publish the bundle again.');
}
