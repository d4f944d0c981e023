// The parameters that generators give to an ApplicationSet's template, as expressions over the variables of loops.
import { atom, filter, mapOf, member, type Code } from './code.ts';
import type { Lookup } from './parts.ts';

export interface Fields {
  [key: string]: Code | Fields;
}

/** Parameters with known names, or a map that only a render sees. `keys` are its only keys, if those are known. */
export type Layer = { fields: Fields } | { map: Code; keys?: ReadonlySet<string> };

/** The earlier layer wins. In the plain syntax, a path is one key such as `path.basename`. */
export function lookupIn(layers: readonly Layer[], isGo: boolean): Lookup {
  return (path) => {
    if (path.length === 0) return wholeOf(layers);
    const found: Code[] = [];
    for (const layer of layers) {
      const code = 'map' in layer ? inMap(layer, path, isGo) : inFields(layer.fields, path, isGo);
      if (code !== undefined) found.push(code);
      if (code !== undefined && 'fields' in layer) break;
    }
    return found.length === 0 ? undefined : found.reduceRight((fallback, code) => filter(code, 'default', fallback));
  };
}

export function wholeOf(layers: readonly Layer[]): Code {
  const maps = layers.map((layer) => ('map' in layer ? layer.map : codeOf(layer.fields)));
  return maps.reduceRight((under, over) => filter(under, 'merge', over));
}

/** Undefined if a layer may have any key. */
export function keysOf(layers: readonly Layer[]): Set<string> | undefined {
  const keys = layers.map((layer) => ('map' in layer ? layer.keys && [...layer.keys] : Object.keys(layer.fields)));
  return keys.every((some) => some !== undefined) ? new Set(keys.flat()) : undefined;
}

/** The path of a selector's or a merge's key, which is flat in both syntaxes. */
export function pathOf(key: string): string[] {
  const [, kind, name] = /^metadata\.(labels|annotations)\.(.+)$/.exec(key) ?? [];
  if (kind !== undefined && name !== undefined) return ['metadata', kind, name];
  const [, prefix, index] = /^(.*)\[(\d+)\]$/.exec(key) ?? [];
  return prefix === undefined || index === undefined ? key.split('.') : [`${prefix}.segments`, index];
}

function inMap(
  { map, keys }: { map: Code; keys?: ReadonlySet<string> },
  path: readonly string[],
  isGo: boolean,
): Code | undefined {
  const [first = ''] = path;
  const full = isGo || keys?.has(first) ? path : pathOf(first);
  return keys === undefined || keys.has(full[0] ?? '') ? member(map, full) : undefined;
}

function inFields(fields: Fields, path: readonly string[], isGo: boolean): Code | undefined {
  const [first = ''] = path;
  const full = isGo || Object.hasOwn(fields, first) ? path : pathOf(first);
  let value: Code | Fields = fields;
  for (const [index, key] of full.entries()) {
    // In the plain syntax, `path` is a text, and has no fields beside those that are named.
    if (typeof value === 'string') return isGo || index > 1 ? member(value, full.slice(index)) : segmentOf(value, full);
    const next: Code | Fields | undefined = Object.hasOwn(value, key) ? value[key] : undefined;
    if (next === undefined) return undefined;
    value = next;
  }
  return codeOf(value);
}

function segmentOf(list: Code, [name = '', index]: readonly string[]): Code | undefined {
  return name.endsWith('.segments') ? `${atom(list)}[${index}]` : undefined;
}

function codeOf(value: Code | Fields): Code {
  return typeof value === 'string' ? value : mapOf(Object.entries(value).map(([key, item]) => [key, codeOf(item)]));
}
