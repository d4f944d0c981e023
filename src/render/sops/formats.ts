import { parseAllDocuments } from 'yaml';
import { isMap } from '../../api/json.ts';
import { toYaml } from '../../api/yaml.ts';
import { invalid } from '../errors.ts';
import { textOf, type SourceFile } from '../source-file.ts';

/** A Map keeps the order of keys such as "8080", which the MAC depends on and an object would change. */
export type OrderedMap = Map<unknown, unknown>;

export interface SopsFile {
  documents: OrderedMap[];
  metadata: OrderedMap;
  /** Writes the decrypted documents in the file's own format. */
  write(documents: unknown[]): string | Uint8Array;
}

/** Undefined if the file has no SOPS metadata. */
export function parseSopsFile(file: SourceFile): SopsFile | undefined {
  const text = textOf(file);
  if (/^sops_mac=/m.test(text)) return parseDotenv(text);
  if (/^\[sops\]$/m.test(text)) {
    throw invalid('DecryptionFailed', file.path, 'INI files are not supported', 'Encrypt it with --input-type binary.');
  }
  const parsed = parseAllDocuments(text, { intAsBigInt: true, logLevel: 'silent' });
  if (parsed.some(({ errors }) => errors.length > 0)) return undefined;
  const values = parsed
    .map((document) => document.toJS({ mapAsMap: true }) as unknown)
    .filter((value) => value !== null);
  const documents = values.filter((value): value is OrderedMap => value instanceof Map);
  const metadata = documents[0]?.get('sops');
  if (!(metadata instanceof Map)) return undefined;
  if (documents.length < values.length) throw invalid('DecryptionFailed', file.path, 'a document is not a map');
  for (const document of documents) document.delete('sops');
  return { documents, metadata, write: writerOf(file.path, text, documents) };
}

function writerOf(path: string, text: string, [first]: readonly OrderedMap[]): SopsFile['write'] {
  if (!/^\s*\{/.test(text)) return (documents) => documents.map(toYaml).join('---\n');
  const isBinary = !/\.(json|ya?ml)$/i.test(path) && first?.size === 1 && typeof first.get('data') === 'string';
  if (isBinary) return ([document]) => (isMap(document) ? (document.data as string | Uint8Array) : '');
  return ([document]) => `${JSON.stringify(document, null, '\t')}\n`;
}

function parseDotenv(text: string): SopsFile {
  const [values, metadata]: [OrderedMap, OrderedMap] = [new Map(), new Map()];
  for (const [, key = '', value = ''] of text.matchAll(/^([^#=\n][^=\n]*)=(.*)$/gm)) {
    if (key.startsWith('sops_')) metadata.set(key.slice('sops_'.length), value);
    else values.set(key, value.replaceAll('\\n', '\n'));
  }
  const line = ([key, value]: [string, unknown]): string => `${key}=${String(value).replaceAll('\n', '\\n')}\n`;
  const write: SopsFile['write'] = ([document]) =>
    Object.entries(document ?? {})
      .map(line)
      .join('');
  return { documents: [values], metadata, write };
}
