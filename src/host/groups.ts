export function append<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  if (map.get(key)?.push(value) === undefined) map.set(key, [value]);
}

/** `Map.groupBy`, which Node.js 20 lacks. */
export function groupBy<K, V>(values: Iterable<V>, keyOf: (value: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const value of values) append(groups, keyOf(value), value);
  return groups;
}
