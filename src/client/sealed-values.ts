// A stored render hides the secret values that went to another namespace, such as those of a SOPS file. The live
// objects have them in the same places, which is the only way for a user's command to know what to mask.
import { isMap, textAt, valueAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import type { TreeNode } from '../api/view.ts';
import { MASK } from '../apply/redact.ts';
import { mapLimited } from '../host/concurrency.ts';
import { named } from '../kube/lists.ts';
import { CONFIG_MAPS } from '../kube/resources.ts';
import { PARALLEL_LISTS, type ClusterReader } from './reader.ts';
import { flatten, nameKey } from './view/tree.ts';
import type { Wanted } from './wanted.ts';

/** Past this many masked lines of one field, a line may be masked whole. */
const MAX_FRAMES = 100;

/** `live` is by `nameKey`. */
export async function readSealedValues(
  reader: ClusterReader,
  wanted: Wanted,
  tree: readonly TreeNode[],
  live: ReadonlyMap<string, KubeObject>,
): Promise<string[]> {
  const values = await mapLimited(tree, PARALLEL_LISTS, async (node) => {
    const [sealed, object] = [wanted.objects.get(nameKey(node)), live.get(nameKey(node))];
    if (!sealed?.isSealed || object === undefined) return [];
    const isPartial = object.kind === CONFIG_MAPS.kind;
    const whole = isPartial ? await reader.list(CONFIG_MAPS, named(object.metadata), true) : [object];
    // The pods of an earlier deploy have the earlier values.
    const pods = flatten(node.children).map((child) => podOf(live.get(nameKey(child))));
    return [
      ...valuesBehindMasks(sealed.manifest, whole?.[0]),
      ...pods.flatMap((pod) => valuesBehindMasks(podOf(sealed.manifest), pod)),
    ];
  });
  return [...new Set(values.flat())];
}

export function hasSealedConfigMap({ objects }: Wanted): boolean {
  return [...objects.values()].some(({ manifest, isSealed }) => isSealed && manifest.kind === CONFIG_MAPS.kind);
}

/** The pod template of a workload, or the pod itself. */
function podOf(object: KubeObject | undefined): unknown {
  if (object?.kind === 'Pod') return object;
  return valueAt(object, 'spec', 'template') ?? valueAt(object, 'spec', 'jobTemplate', 'spec', 'template');
}

/** What `live` has where `wanted` has masks. */
export function valuesBehindMasks(wanted: unknown, live: unknown): string[] {
  if (isMap(wanted)) return Object.entries(wanted).flatMap(([key, one]) => valuesBehindMasks(one, valueAt(live, key)));
  if (Array.isArray(wanted) && Array.isArray(live)) {
    return wanted.flatMap((item, index) => {
      const name = textAt(item, 'name');
      const isNamed = name !== undefined && !name.includes(MASK);
      return valuesBehindMasks(item, isNamed ? live.find((other) => textAt(other, 'name') === name) : live[index]);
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
