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
type Edge = [from: Node, to: Node, length: number];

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
  const edges: Edge[] = [];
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
  const { sorted, cyclic } = inTopologicalOrder(edges);
  if (cyclic !== undefined) return { ranks: given, cyclic };
  for (const [from, to, length] of sorted) {
    const rank = (ranks.get(from) ?? 0) + length;
    if (rank <= (ranks.get(to) ?? 0)) continue;
    if (rank % 1 > MAX_KAPP_DEPTH * STEP && typeof to !== 'string') return { ranks: given, cyclic: to };
    ranks.set(to, rank);
  }
  return { ranks };
}

/** Puts each edge after all that lead to its start, or finds an object in a cycle. */
function inTopologicalOrder(edges: readonly Edge[]): { sorted: Edge[]; cyclic?: KubeObject } {
  const nodes = new Map<Node, { awaited: number; outgoing: Edge[] }>();
  const entryOf = (node: Node): { awaited: number; outgoing: Edge[] } => {
    const entry = nodes.get(node) ?? { awaited: 0, outgoing: [] };
    nodes.set(node, entry);
    return entry;
  };
  for (const edge of edges) {
    entryOf(edge[0]).outgoing.push(edge);
    entryOf(edge[1]).awaited++;
  }
  const sorted = edges.filter(([from]) => entryOf(from).awaited === 0);
  for (const [, to] of sorted) {
    const entry = entryOf(to);
    if (--entry.awaited === 0) for (const edge of entry.outgoing) sorted.push(edge);
  }
  if (sorted.length === edges.length) return { sorted };
  // Going back along the edges that are left must end in a cycle.
  const before = new Map(edges.flatMap(([from, to]) => (entryOf(from).awaited > 0 ? [[to, from] as const] : [])));
  const seen = new Set<Node | undefined>();
  let [node] = before.keys();
  for (; !seen.has(node) || typeof node === 'string'; node = before.get(node as Node)) seen.add(node);
  return { sorted, cyclic: node };
}
