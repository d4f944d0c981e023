import { distance } from 'fastest-levenshtein';

export const MAX_COMPARED = 5000;

/** A hint that lists the three names most like `wanted`. Undefined if there are no names. */
export function nearestHint(names: readonly string[], wanted: string): string | undefined {
  const nearest = names
    .slice(0, MAX_COMPARED)
    .map((name) => name.slice(0, 100))
    .map((name) => ({ name, edits: distance(name.toLowerCase(), wanted.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, 3)
    .map(({ name }) => name.replace(/\p{C}/gu, '?'));
  return nearest.length > 0 ? `The nearest that it has: ${nearest.join(', ')}.` : undefined;
}
