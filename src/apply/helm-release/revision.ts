import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { groupOf, kindKeyOf, type KubeObject, type ObjectId } from '../../api/object.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { splitDocuments } from '../../api/yaml/split.ts';
import { mapInSlices } from '../../host/concurrency.ts';
import { parseInSlices } from '../../host/json-slices.ts';

export const MAX_REVISION_MIB = 32;

/** What Towline needs of one revision in Helm's record. */
export interface Revision {
  namespace: string;
  /** The values that Helm was given. They may be secret. */
  values: JsonMap;
  /** What `helm uninstall` would delete. An object that names no namespace has the release's. */
  objects: ObjectId[];
}

/** A revision as Helm encodes it: JSON, gzipped, in base64. */
export function encodedRevisionIn(stored: KubeObject): Buffer {
  return Buffer.from(textAt(stored, 'data', 'release') ?? '', kindKeyOf(stored) === 'Secret' ? 'base64' : 'utf8');
}

/** Undefined if the revision is damaged or too large. A parser's message could quote a secret, so none is kept. */
export async function decodeRevision(stored: KubeObject): Promise<Revision | undefined> {
  try {
    const bytes = Buffer.from(encodedRevisionIn(stored).toString(), 'base64');
    const options = { maxOutputLength: MAX_REVISION_MIB * 2 ** 20 };
    const release = await parseInSlices(bytes[0] === 0x1f ? await promisify(gunzip)(bytes, options) : bytes);
    const [namespace, values] = [textAt(release, 'namespace'), valueAt(release, 'config')];
    if (namespace === undefined) return undefined;
    const documents = await mapInSlices(splitDocuments(textAt(release, 'manifest') ?? ''), ({ text }) =>
      parseYamlDocuments(text, 'manifest', { laterKeyWins: true }).flatMap(({ value }) => idsIn(value, namespace)),
    );
    return { namespace, values: isMap(values) ? values : {}, objects: documents.flat() };
  } catch {
    return undefined;
  }
}

function idsIn(document: unknown, releaseNamespace: string): ObjectId[] {
  const [kind = '', name] = [textAt(document, 'kind'), textAt(document, 'metadata', 'name')];
  const policy = textAt(document, 'metadata', 'annotations', 'helm.sh/resource-policy');
  if (policy?.trim().toLowerCase() === 'keep') return [];
  if (kind.endsWith('List') && Array.isArray(valueAt(document, 'items'))) {
    return listAt(document, 'items').flatMap((item) => idsIn(item, releaseNamespace));
  }
  const namespace = textAt(document, 'metadata', 'namespace') || releaseNamespace;
  return name ? [{ group: groupOf(textAt(document, 'apiVersion') ?? ''), kind, namespace, name }] : [];
}
