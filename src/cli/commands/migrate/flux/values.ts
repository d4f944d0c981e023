// Converts the `values` and `valuesFrom` of a HelmRelease.
import { isMap, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { typedValueOf } from '../../../../api/typed-text.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import type { Field } from '../field.ts';
import type { ValuesFile } from './chart.ts';
import type { Cluster } from './cluster.ts';
import { fileBehind, stableName } from './generated.ts';
import { ENCRYPTED, keyOf } from './kinds.ts';

/** Stands for a Secret's value that `helm --set` would not take as it is. */
export const PARSED = 'true';

export interface Values {
  values: JsonMap | undefined;
  /** An entry of the App's `valuesFrom`, or a file. */
  layers: ({ origin: JsonMap } | ValuesFile)[];
  given: KubeObject[];
}

/** What is known of an entry of `valuesFrom`. */
interface Entry {
  /** The keys of its `targetPath`. */
  keys?: string[];
  /** Its values, if it has no `targetPath` and the checkout has them. */
  values?: JsonMap;
}

export async function valuesOf(spec: Field, namespace: string | undefined, cluster: Cluster): Promise<Values> {
  const result: Values = { values: structuredClone(spec.at('values').map()), layers: [], given: [] };
  const entries: (Entry & { field: Field })[] = [];
  for (const field of spec.at('valuesFrom').items()) {
    const [kind, name] = [field.at('kind').requiredText(), field.at('name').requiredText()];
    const [key, targetPath] = [field.at('valuesKey').text() ?? 'values.yaml', field.at('targetPath').text()];
    const [optional, isLiteral] = [field.at('optional').flag() || undefined, field.at('literal').flag()];
    const deployed = cluster.objects.get(keyOf(kind, namespace, name));
    const stored = ['data', 'stringData'].map((map) => textAt(deployed?.object, map, key)).find(Boolean);
    const text = kind === 'ConfigMap' && stored !== ENCRYPTED ? stored : undefined;
    if (targetPath !== undefined && /\[\d+\]/.test(targetPath)) {
      field.dropAndPause('its targetPath is within a list, and an App sets a list only as a whole');
      continue;
    }
    if (targetPath === undefined) entries.push({ field, values: text === undefined ? undefined : parsed(text) });
    else {
      entries.push({ field, keys: targetPath.split(/(?<!\\)\./).map((one) => one.replaceAll('\\.', '.')) });
      if (!isLiteral) noteReading(field, stored === ENCRYPTED ? undefined : stored);
    }
    const file = deployed && text && targetPath === undefined ? await fileBehind(deployed, text, cluster) : undefined;
    if (file) {
      result.layers.push({ file });
      continue;
    }
    const ref = {
      name: deployed ? stableName(deployed, cluster, spec.at('serviceAccountName').isSet) : name,
      key,
      targetPath,
      optional,
    };
    result.layers.push({ origin: { [kind === 'Secret' ? 'secretRef' : 'configMapRef']: ref } });
    if (deployed && text !== undefined)
      result.given.push({ ...deployed.object, metadata: { name: ref.name, namespace } });
  }

  const inline = inlineAfter(entries, result.values ?? {});
  const winners: Values['layers'] = [];
  for (const [index, { field, keys }] of entries.entries()) {
    if (keys === undefined) continue;
    const isInline = valueAt(result.values, ...keys) !== undefined;
    if (isInline && entries.slice(0, index).some((entry) => !entry.keys && !entry.values)) {
      field.note('sets a value that spec.values has too. Which one Flux takes depends on an earlier entry.', true);
    }
    if (valueAt(inline, ...keys) !== entries[index]) continue;
    // The values of an App always win, and so does the last entry of its valuesFrom.
    if (isInline) delete (valueAt(result.values, ...keys.slice(0, -1)) as JsonMap)[keys.at(-1) ?? ''];
    winners.push(...result.layers.slice(index, index + 1));
  }
  return { ...result, layers: [...result.layers.filter((layer) => !winners.includes(layer)), ...winners] };
}

/**
 * Flux merges the inline values in before each `targetPath` and at the end, and a merge copies only the maps that both
 * sides have. So a `targetPath` may write into the inline values themselves, and then beats everything else. This gives
 * the inline values with each such entry at its path.
 */
function inlineAfter(entries: readonly Entry[], inline: JsonMap): JsonMap {
  const isValues = (value: unknown): value is JsonMap => isMap(value) && !entries.includes(value);
  const merge = (under: JsonMap, over: JsonMap): JsonMap => {
    const merged = new Map(Object.entries(under));
    for (const [key, value] of Object.entries(over)) {
      const before = merged.get(key);
      merged.set(key, isValues(value) && isValues(before) ? merge(before, value) : value);
    }
    return Object.fromEntries(merged);
  };
  const values = structuredClone(inline);
  let result: JsonMap = {};
  for (const entry of entries) {
    result = merge(result, entry.keys ? values : (entry.values ?? {}));
    let map = result;
    for (const [index, key] of entry.keys?.entries() ?? []) {
      const inner = valueAt(map, key);
      const value = index + 1 === entry.keys?.length ? entry : isValues(inner) ? inner : {};
      Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
      map = value as JsonMap;
    }
  }
  return values;
}

export function isParsedByHelm(text: string): boolean {
  return typedValueOf(text) !== text || /^["'{]|[,\\]/.test(text);
}

/** Flux reads the text for a `targetPath` as `helm --set` does, and an App takes it as it is. */
function noteReading(field: Field, text: string | undefined): void {
  const advice = 'Flux reads numbers, booleans, quotes, commas and backslashes there as helm --set does';
  if (text === undefined) field.note(`has a targetPath, whose value the App takes as plain text. ${advice}.`);
  else if (isParsedByHelm(text)) {
    field.note(
      `has a targetPath whose value the App takes as plain text. ${advice}: move it to values, or into a YAML document.`,
      true,
    );
  }
}

function parsed(text: string): JsonMap | undefined {
  try {
    const [{ value } = { value: {} }] = parseYamlDocuments(text, '', { laterKeyWins: true });
    return isMap(value) ? value : undefined;
  } catch {
    // The App's render says what is wrong with it.
    return undefined;
  }
}
