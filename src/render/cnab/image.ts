import type { SourceFile } from '../../api/files.ts';
import { isMap, textAt } from '../../api/json.ts';
import { someOf } from '../../api/wording.ts';
import { invalidBundle, parseJson, quoted, unsupported, type Bundle } from './bundle.ts';

export interface InvocationImage {
  reference: string;
  architecture: string | undefined;
}

const REFERENCE = /^([a-zA-Z0-9[][\w.:/[\]-]{0,511})(?:@(.*))?$/;
const DIGEST = /^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;

/** The first image that a Linux node can run. It is pinned to its digest, which the node then checks. */
export function invocationImageOf(bundle: Bundle, relocation: SourceFile | undefined): InvocationImage {
  const images = bundle.invocationImages.map((one) => ({
    ...one,
    type: one.imageType ?? 'oci',
    os: one.labels.get('os')?.toLowerCase() ?? 'linux',
  }));
  const chosen = images.find(({ type, os }) => ['docker', 'oci'].includes(type) && os === 'linux');
  if (chosen === undefined) {
    const offered = images.map(({ type, os }) => quoted(type) + (os === 'linux' ? '' : ` for ${quoted(os)}`));
    const hint = 'Towline runs docker and oci images for Linux.';
    throw unsupported(bundle, `an invocation image of the type ${someOf(offered, 3, ' or ')}`, hint);
  }
  const { image, contentDigest, labels } = chosen;
  const relocated = relocation ? relocatedIn(relocation, image) : image;
  const [original, copy] = [image, relocated].map((reference) => {
    const [, name, digest] = REFERENCE.exec(reference) ?? [];
    if (name === undefined) throw invalidBundle(bundle, `${quoted(reference)} is not the name of an image`);
    return { name, digest };
  });
  const digests = [...new Set([contentDigest, original?.digest, copy?.digest])].filter((one) => one !== undefined);
  const malformed = digests.find((digest) => !DIGEST.test(digest));
  if (malformed !== undefined)
    throw invalidBundle(bundle, `the invocation image's digest ${quoted(malformed)} is malformed`);
  if (digests.length > 1) throw invalidBundle(bundle, `the invocation image has the digests ${digests.join(' and ')}`);
  return { reference: [copy?.name, ...digests].join('@'), architecture: labels.get('architecture') };
}

function relocatedIn(file: SourceFile, image: string): string {
  const mapping = parseJson(file);
  const relocated = isMap(mapping) ? textAt(mapping, image) : undefined;
  if (relocated === undefined) throw invalidBundle(file, `does not map the invocation image ${quoted(image)}`);
  return relocated;
}
