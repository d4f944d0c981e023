import { isEncrypted, type SourceFile } from '../../api/files.ts';
import { isMap, mergeValues, type JsonMap } from '../../api/json.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { refuseErrorPage } from '../../host/error-page.ts';
import { invalidValues } from '../errors.ts';
import { stillEncrypted } from '../sops/encrypted.ts';
import { textOf } from '../source-file.ts';

/** Values, or a file of YAML documents that hold them. `isSecret`: they came from a Secret, or were decrypted. */
export type Layer = ({ values: JsonMap } | { file: SourceFile }) & { isSecret?: boolean };

/** Maps merge, lists replace, and null removes a key. `keepNulls` keeps a null, to remove a tool's own default. */
export function mergeLayers(layers: readonly Layer[], keepNulls = false): JsonMap {
  const maps = layers.flatMap((layer) => ('file' in layer ? mapsIn(layer.file) : [layer.values]));
  return maps.reduce((under, over) => mergeValues(under, over, keepNulls), {});
}

/** `a.b` gives `{a: {b: value}}`. `\.` is a dot within a key. */
export function nestedAt(path: string, value: unknown, where: string): JsonMap {
  const keys = path.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
  if (keys.some((key) => key === '' || /\[\d*\]$/.test(key))) {
    const hint = 'Write it as a.b.c. A list can only be set whole.';
    throw invalidValues('InvalidValues', where, `${path} is not a path of keys`, hint);
  }
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value) as JsonMap;
}

function mapsIn(file: SourceFile): JsonMap[] {
  refuseErrorPage(file);
  const documents = parseYamlDocuments(textOf(file, 'values'), file.path, { stage: 'values', laterKeyWins: true });
  return documents.map(({ value, line }) => {
    if (isEncrypted(value)) throw stillEncrypted(`${file.path}:${line}`);
    if (isMap(value)) return value;
    const hint = 'Write key: value lines. To use one key of a Secret or ConfigMap as text, set key and targetPath.';
    throw invalidValues('InvalidValues', `${file.path}:${line}`, 'values must be a map', hint);
  });
}
