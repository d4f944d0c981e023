// How kustomize merges `valuesInline` with a values file. It is not how helm merges two files.
import { Type } from 'js-yaml';
import type { SourceFile } from '../../../api/files.ts';
import { canonicalJson, isMap, type JsonMap } from '../../../api/json.ts';
import { parseYamlDocuments } from '../../../api/yaml.ts';
import { floatOf, integerOf, KUBECTL_SCHEMA } from '../../../api/yaml/schema.ts';
import { invalidValues } from '../../errors.ts';
import { textOf } from '../../source-file.ts';

/** A `null` that is spelt out. kustomize keeps it, but drops a key that has nothing after its colon. */
const WRITTEN_NULL = Symbol('null');

function scalar(name: string, read: (text: string) => unknown): Type {
  const resolve = (text: string | null): boolean => read(text ?? '') !== undefined;
  return new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve, construct: (text) => read(text ?? '') });
}

/** kustomize reads the file as YAML 1.2, in which `yes` and `on` are strings. helm then makes floats of all numbers. */
const SCHEMA = KUBECTL_SCHEMA.extend({
  implicit: [
    scalar('null', (text) => (/^(~|null|Null|NULL|)$/.test(text) ? WRITTEN_NULL : undefined)),
    scalar('bool', (text) => (/^(true|True|TRUE|false|False|FALSE)$/.test(text) ? /^t/i.test(text) : undefined)),
    scalar('int', (text) => (typeof integerOf(text) === 'bigint' ? floatOf(text) : integerOf(text))),
  ],
});

export interface InlineValuesTask {
  file: SourceFile;
  inline: JsonMap;
  inlineWins: boolean;
}

/** The worker task that returns the merged values as JSON. */
export function mergeInlineValues({ file, inline, inlineWins }: InlineValuesTask): string {
  const options = { stage: 'values', schema: SCHEMA, laterKeyWins: true } as const;
  const own = parseYamlDocuments(textOf(file, 'values'), file.path, options)[0]?.value ?? {};
  if (!isMap(own)) throw invalidValues('InvalidValues', file.path, 'values must be a map');
  const written = replaceNulls(inline, null, WRITTEN_NULL) as JsonMap;
  return canonicalJson(replaceNulls(inlineWins ? merge(own, written) : merge(written, own), WRITTEN_NULL, null));
}

/** A null in `over` removes the key, so that the chart's default applies again. */
function merge(under: JsonMap, over: JsonMap): JsonMap {
  const [below, above] = [new Map(Object.entries(under)), new Map(Object.entries(over))];
  const entries = [...new Map([...below, ...above])].flatMap(([key, value]): [string, unknown][] => {
    if (value === null || above.get(key) === WRITTEN_NULL) return [];
    const [before, after] = [below.get(key), above.get(key)];
    return [[key, isMap(value) ? merge(isMap(before) ? before : {}, isMap(after) ? after : {}) : value]];
  });
  return Object.fromEntries(entries);
}

function replaceNulls(value: unknown, from: unknown, to: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceNulls(item, from, to));
  if (!isMap(value)) return value === from ? to : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceNulls(item, from, to)]));
}
