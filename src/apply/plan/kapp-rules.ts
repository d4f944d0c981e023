import type { KubeObject } from '../../api/object.ts';
import { marksMeaning } from '../../api/other-tools/read.ts';

export const MAX_KAPP_DEPTH = 64;
/** A power of two, so that sums are exact. */
const STEP = 1 / (2 * MAX_KAPP_DEPTH);
const RULES = {
  upsert: { pattern: /^upsert (after|before) upserting (\S+)$/, higher: 'after' },
  delete: { pattern: /^delete (after|before) deleting (\S+)$/, higher: 'before' },
};

/** An object, or the start or end of a change group. Group nodes keep the number of edges linear. */
type Node = KubeObject | string;

interface Ranking {
  ranks: ReadonlyMap<Node, number>;
  /** An object in a cycle, or in too long a chain. If there is one, all rules are ignored. */
  cyclic?: KubeObject;
}

/**
 * Ranks objects by kapp's change rules. Higher ranks are applied later, and deleted sooner. Each object starts at its
 * whole number in `given`, or 0. Rules only raise ranks, since delaying a deletion could leave a custom object without
 * its operator.
 */
export function kappRanks(
  objects: readonly KubeObject[],
  action: keyof typeof RULES,
  given: ReadonlyMap<KubeObject, number> = new Map(),
): Ranking {
  const edges: [from: Node, to: Node, length: number][] = [];
  for (const object of objects) {
    for (const { value: group } of marksMeaning(object, 'change group')) {
      edges.push([`start ${group}`, object, 0], [object, `end ${group}`, STEP]);
    }
    for (const { value: rule } of marksMeaning(object, 'change rule')) {
      const [, timing, group] = RULES[action].pattern.exec(rule.trim()) ?? [];
      if (timing === RULES[action].higher) edges.push([`end ${group}`, object, 0]);
      else if (timing !== undefined) edges.push([object, `start ${group}`, STEP]);
    }
  }
  const ranks = new Map<Node, number>(given);
  for (let changed = true; changed;) {
    changed = false;
    for (const [from, to, length] of edges) {
      const rank = (ranks.get(from) ?? 0) + length;
      if (rank <= (ranks.get(to) ?? 0)) continue;
      if (rank % 1 > MAX_KAPP_DEPTH * STEP && typeof to !== 'string') return { ranks: given, cyclic: to };
      ranks.set(to, rank);
      changed = true;
    }
  }
  return { ranks };
}
