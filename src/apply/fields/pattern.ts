import { isMap, listAt, valueAt } from '../../api/json.ts';
import { withValueAt, type Path } from './path.ts';

/** The items of a list. */
export interface Items {
  /** The fields, with dots, that tell the items apart. Items that are alike in them count in their order. */
  by: readonly string[];
  /** Only the items whose first such field matches. */
  matching?: RegExp;
}

/** A path that may lead through every item of a list. */
export type Pattern = readonly (string | Items)[];

/** One field or list item, in a manifest and in its live object. */
export interface Place {
  want: unknown;
  have: unknown;
  /** In the live object. */
  path: Path;
  /** Names the place wherever its list items move. */
  id: readonly string[];
}

export function topOf(manifest: unknown, live?: unknown): Place {
  return { want: manifest, have: live, path: [], id: [] };
}

export function formatPattern(pattern: Pattern): string {
  const steps = pattern.map((step) =>
    typeof step === 'string' ? `.${step}` : `[${step.matching ? `${step.by[0]} ~ ${step.matching.source}` : ''}]`,
  );
  return steps.join('').replace(/^\./, '');
}

/**
 * `place.want` with each place that the pattern matches set to what `change` returns. A pattern that ends in a list
 * also matches the items that only the live object has.
 */
export function mapPlaces(place: Place, [step, ...rest]: Pattern, change: (place: Place) => unknown): unknown {
  if (step === undefined) return change(place);
  if (typeof step !== 'string') return mapItems(place, step, rest, change);
  const { want, have, path, id } = place;
  const child = { want: valueAt(want, step), have: valueAt(have, step), path: [...path, step], id: [...id, step] };
  const changed = mapPlaces(child, rest, change);
  return changed === child.want ? want : withValueAt(want ?? {}, [step], changed);
}

function mapItems(
  { want, have, path, id }: Place,
  items: Items,
  rest: Pattern,
  change: (place: Place) => unknown,
): unknown {
  const [wanted, live] = [keyed(want, items), keyed(have, items)];
  const changeItem = (key: string): unknown => {
    const [mine, theirs] = [wanted.get(key), live.get(key)];
    if (!(mine ?? theirs)?.matches) return mine?.item;
    const place = {
      want: mine?.item,
      have: theirs?.item,
      path: [...path, `${theirs?.index ?? '-'}`],
      id: [...id, key],
    };
    return mapPlaces(place, rest, change);
  };
  // Order may matter, as it does for routes. So an added item stays first, last, or behind the item that it follows.
  const addedAfter = new Map<string | undefined, unknown[]>();
  let added: unknown[] = [];
  addedAfter.set(undefined, added);
  for (const key of rest.length === 0 ? live.keys() : []) {
    if (wanted.has(key)) addedAfter.set(key, (added = []));
    else added.push(changeItem(key));
  }
  const last = addedAfter.size > 1 ? added.splice(0) : [];
  const result = [undefined, ...wanted.keys()]
    .flatMap((key) => [key && changeItem(key), ...(addedAfter.get(key) ?? [])])
    .concat(last)
    .filter((item) => item !== undefined);
  const before = listAt(want);
  return result.length === before.length && result.every((item, index) => item === before[index]) ? want : result;
}

function keyed(
  list: unknown,
  { by, matching }: Items,
): Map<string, { item: unknown; index: number; matches: boolean }> {
  const counts = new Map<string, number>();
  return new Map(
    listAt(list).map((item, index) => {
      const values = by.map((field) => valueAt(item, ...field.split('.')));
      const key = JSON.stringify(values);
      counts.set(key, (counts.get(key) ?? 0) + 1);
      const matches = isMap(item) && (matching?.test(String(values[0])) ?? true);
      return [`${key}${counts.get(key)}`, { item, index, matches }];
    }),
  );
}
