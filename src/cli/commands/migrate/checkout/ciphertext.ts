import { isEncrypted, type FileTree } from '../../../../api/files.ts';
import { isMap, type JsonMap } from '../../../../api/json.ts';
import { parseYamlDocuments, toYaml } from '../../../../api/yaml.ts';
import { CIPHERTEXT_START } from '../../../../render/sops/encrypted.ts';

export const STAND_IN = 'ENCRYPTED';
const CIPHERTEXT = /ENC\[AES256_GCM,[^\]\n]*\]/g;
const DOTENV_METADATA = /^sops_\w+=.*\r?\n?/gm;

/** A view in which each SOPS file has its shape, with no metadata and a stand-in for each encrypted value. */
export function withoutCiphertext(tree: FileTree): FileTree {
  return {
    kindOf: (path) => tree.kindOf(path),
    list: (path) => tree.list(path),
    digest: (path) => tree.digest(path),
    entries: tree.entries?.bind(tree),
    async read(path) {
      const bytes = Buffer.from(await tree.read(path));
      return bytes.includes(CIPHERTEXT_START) ? Buffer.from(plainTextOf(bytes.toString(), path)) : bytes;
    },
  };
}

function plainTextOf(text: string, path: string): string {
  if (/^sops_mac=/m.test(text)) return text.replace(DOTENV_METADATA, '').replace(CIPHERTEXT, STAND_IN);
  let documents: unknown[];
  try {
    documents = parseYamlDocuments(text.replace(/^\uFEFF/, ''), path).map(({ value }) => value);
  } catch {
    // The render says what is wrong with the file, if it reads it.
    return text;
  }
  const plain = documents.map((document) => (isEncrypted(document) ? plainOf(document as JsonMap) : document));
  return plain.map((one) => (path.endsWith('.json') ? JSON.stringify(one) : toYaml(one))).join('---\n');
}

function plainOf({ sops: _metadata, ...document }: JsonMap): JsonMap {
  const replaced = (value: unknown, standIn: string): unknown => {
    if (typeof value === 'string') return value.startsWith(CIPHERTEXT_START) ? standIn : value;
    if (Array.isArray(value)) return value.map((item) => replaced(item, standIn));
    if (!isMap(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, replaced(inner, standIn)]));
  };
  const standInFor = (key: string): string =>
    document.kind === 'Secret' && key === 'data' ? Buffer.from(STAND_IN).toString('base64') : STAND_IN;
  return Object.fromEntries(Object.entries(document).map(([key, value]) => [key, replaced(value, standInFor(key))]));
}
