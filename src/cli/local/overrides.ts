import { typedValueOf } from '../../api/typed-text.ts';
import { nestedAt, type Layer } from '../../render/values/merge.ts';
import type { ValuesFlags } from '../flags.ts';
import { readInput } from './read-input.ts';

/** Returns the layers in Helm's order: files, then --set, then --set-string. */
export async function overridesOf({ values = [], set = [], setString = [] }: ValuesFlags): Promise<Layer[]> {
  return [
    ...(await Promise.all(values.map(async (path) => ({ file: await readInput(path) })))),
    ...set.map((setting) => layerOf('--set', setting, typedValueOf)),
    ...setString.map((setting) => layerOf('--set-string', setting, (text) => text)),
  ];
}

function layerOf(flag: string, setting: string, read: (text: string) => unknown): Layer {
  const equals = setting.indexOf('=');
  if (equals < 1) throw new Error(`${flag} takes path=value, as in ${flag} image.tag=v2`);
  return { values: nestedAt(setting.slice(0, equals), read(setting.slice(equals + 1)), flag) };
}
