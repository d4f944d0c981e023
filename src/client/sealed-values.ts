// A stored render hides the secret values that went to another namespace, such as those of a SOPS file. The live
// objects have them in the same places, which is the only way for a user's command to know what to mask.
import { isMap, textAt, valueAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { MASK } from '../apply/redact.ts';
import { mapLimited } from '../host/concurrency.ts';
import { named } from '../kube/lists.ts';
import { CONFIG_MAPS } from '../kube/resources.ts';
import { PARALLEL_LISTS, type ClusterReader } from './reader.ts';
import type { Wanted } from './wanted.ts';

/** Past this many masked lines of one field, a line may be masked whole. */
const MAX_FRAMES = 100;

/** `live` is by `nameKey`. */
export async function readSealedValues(
  reader: ClusterReader,
  wanted: Wanted,
  live: ReadonlyMap<string, KubeObject>,
): Promise<string[]> {
  const sealed = [...wanted.objects].filter(([key, { isSealed }]) => isSealed && live.has(key));
  const values = await mapLimited(sealed, PARALLEL_LISTS, async ([key, { manifest }]) => {
    const isPartial = manifest.kind === CONFIG_MAPS.kind;
    const whole = isPartial ? await reader.list(CONFIG_MAPS, named(manifest.metadata), true) : [live.get(key)];
    return valuesBehindMasks(manifest, whole?.[0]);
  });
  return values.flat();
}

/** What `live` has where `wanted` has masks. */
export function valuesBehindMasks(wanted: unknown, live: unknown): string[] {
  if (isMap(wanted)) return Object.entries(wanted).flatMap(([key, one]) => valuesBehindMasks(one, valueAt(live, key)));
  if (Array.isArray(wanted) && Array.isArray(live)) {
    return wanted.flatMap((item, index) => {
      const name = textAt(item, 'name');
      return valuesBehindMasks(item, live.find((other) => name && textAt(other, 'name') === name) ?? live[index]);
    });
  }
  if (typeof wanted !== 'string' || !wanted.includes(MASK) || !['string', 'number'].includes(typeof live)) return [];
  const lines = new Set(wanted.split('\n'));
  const frames = [...lines]
    .filter((line) => line.includes(MASK))
    .slice(0, MAX_FRAMES)
    .map((line) => line.split(MASK));
  const hidden = String(live)
    .split('\n')
    .filter((line) => !lines.has(line));
  return hidden.flatMap((line) => frames.map((frame) => between(frame, line)).find(Boolean) ?? line);
}

/** What `line` has between the parts of `frame`. Undefined if it does not have those parts. */
function between([first = '', ...rest]: readonly string[], line: string): string[] | undefined {
  if (!line.startsWith(first) || !line.endsWith(rest.at(-1) ?? '')) return undefined;
  const found: string[] = [];
  let from = first.length;
  for (const [index, part] of rest.entries()) {
    const end = index === rest.length - 1 ? line.length - part.length : line.indexOf(part, from + 1);
    if (end < from) return undefined;
    found.push(line.slice(from, end));
    from = end + part.length;
  }
  return found;
}
