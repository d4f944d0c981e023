// A check never decrypts. So that the rest of an App is still checked, an encrypted Secret is read with stand-in values.
import type { FetchedSource } from '../../../../api/files.ts';
import { digestOf, isMap, textAt, type JsonMap } from '../../../../api/json.ts';
import type { AppSpec } from '../../../../api/spec/app.ts';
import { parseYamlDocuments, toYaml } from '../../../../api/yaml.ts';
import { attempt } from '../../../../host/attempt.ts';
import { below, cleanPath, displayPath, isManifestName } from '../../../../render/paths.ts';
import { CIPHERTEXT_START, looksEncrypted } from '../../../../render/sops/encrypted.ts';

/** It is valid in a host's name. Its length is a multiple of three, so that it has one spelling in base64. */
const STAND_IN = 'x0standin';
const SPELLINGS = [STAND_IN, btoa(STAND_IN)];

/** Whether an object, or a part of one, has a stand-in where the cluster would have a decrypted value. */
export function holdsStandIn(value: unknown): boolean {
  const text = JSON.stringify(value);
  return SPELLINGS.some((spelling) => text.includes(spelling));
}

export function withoutKeys(spec: AppSpec): AppSpec {
  return { ...spec, template: spec.template?.map((step) => (step.sops ? { sops: { paths: step.sops.paths } } : step)) };
}

/** Replaces the files that a sops step of the App covers. `onFile` gets the path of each, as steps see it. */
export function withStandIns(
  source: FetchedSource,
  { template = [] }: AppSpec,
  onFile: (path: string) => void,
): FetchedSource {
  const covered = template.flatMap(({ sops }) => (sops === undefined ? [] : sops.paths?.length ? sops.paths : ['']));
  if (covered.length === 0) return source;
  const { tree } = source;
  const read = async (path: string): Promise<Uint8Array> => {
    const [bytes, shown] = [await tree.read(path), displayPath({ source, path })];
    const isCovered = covered.some((start) => below(cleanPath(start) ?? '', shown) !== undefined);
    const text = isCovered && isManifestName(path) && looksEncrypted(bytes) && attempt(() => standInFor(bytes));
    if (!text) return bytes;
    onFile(shown);
    return new TextEncoder().encode(text);
  };
  return {
    ...source,
    tree: {
      read,
      kindOf: (path) => tree.kindOf(path),
      list: (path) => tree.list(path),
      digest: (path) => tree.digest(path),
    },
  };
}

/** Undefined unless the file holds only objects, in which nothing but the values of Secrets is encrypted. */
function standInFor(bytes: Uint8Array): string | undefined {
  const documents = parseYamlDocuments(new TextDecoder().decode(bytes), '').map(({ value }) => value);
  if (!documents.every((document) => textAt(document, 'kind') !== undefined)) return undefined;
  const objects = (documents as JsonMap[]).map(({ sops: _sops, ...object }) =>
    object.kind === 'Secret'
      ? { ...object, data: replaced(object.data, 'base64'), stringData: replaced(object.stringData, 'utf8') }
      : object,
  );
  const text = objects.map(toYaml).join('---\n');
  return text.includes(CIPHERTEXT_START) ? undefined : text;
}

/** A stand-in changes with its ciphertext, so that a change shows. */
function replaced(values: unknown, encoding: BufferEncoding): unknown {
  if (!isMap(values)) return values;
  const standIn = (value: unknown): unknown =>
    String(value).startsWith(CIPHERTEXT_START)
      ? Buffer.from(STAND_IN + digestOf(value).slice(0, 12)).toString(encoding)
      : value;
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, standIn(value)]));
}
