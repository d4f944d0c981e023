// Sets a wanted manifest beside its live object field by field, so that a default never passes for a difference.
import { diffArrays } from 'diff';
import { isMap, textAt, type JsonMap } from '../../api/json.ts';
import type { ManifestRow } from '../../api/object-view.ts';
import { amountOf } from '../../api/quantity.ts';
import { compareText } from '../../api/wording.ts';
import { toYaml } from '../../api/yaml.ts';
import { isBlank } from '../../apply/fields/covers.ts';
import type { Path } from '../../apply/fields/path.ts';
import { MASK } from '../../apply/redact.ts';

const SIDES = ['wanted', 'live'] as const;
const KEY_ORDER = ['apiVersion', 'kind', 'metadata', 'name', 'namespace'];
/** The server respells the quantities below these, as 0.5 to 500m. */
const QUANTITIES = ['resources', 'hard', 'limits', 'capacity', 'overhead', 'sizeLimit', 'metrics', 'divisor'];
/** Charts often leave these empty or 0, and the server then fills them in. */
const FILLED_IN = ['clusterIP', 'nodePort', 'targetPort', 'protocol', 'imagePullPolicy', 'volumeName', 'caBundle'];
const NUMBERED_MASK = /\[redacted#\d+\]/g;
const MAX_EDITS = 1000;

/** What the two masked objects do not tell. */
interface Known {
  /** Whether a field that only the live object has was put there by a deploy or by hand. */
  isIntended: (path: Path) => boolean;
  /** The text that a numbered mask stands for. It is only compared. */
  hiddenBy: (mask: string) => string | undefined;
}

/** Both objects are masked already. Masks with different numbers stand for different values, and one with none for any. */
export function manifestRows(wanted: JsonMap | undefined, live: JsonMap | undefined, known: Known): ManifestRow[] {
  const rows = mapRows(wanted ?? {}, live ?? {}, [], known);
  const plain = (line: string | undefined): string | undefined => line?.replace(NUMBERED_MASK, MASK);
  return rows.map((row) => ({ wanted: plain(row.wanted), live: plain(row.live), mark: wanted && live && row.mark }));
}

function mapRows(wanted: JsonMap, live: JsonMap, path: Path, known: Known): ManifestRow[] {
  const rank = (key: string): number =>
    KEY_ORDER.includes(key) ? KEY_ORDER.indexOf(key) : KEY_ORDER.length + Number(key === 'status');
  const keys = [...new Set([...Object.keys(wanted), ...Object.keys(live)])];
  const own = (map: JsonMap, key: string): unknown => (Object.hasOwn(map, key) ? map[key] : undefined);
  return keys
    .sort((a, b) => rank(a) - rank(b) || compareText(a, b))
    .flatMap((key) => {
      const [want, have] = [own(wanted, key), own(live, key)];
      const inner = innerRows(want, have, [...path, key], known);
      if (inner === undefined) return leafRows((value) => ({ [key]: value }), want, have, [...path, key], known);
      const heading = toYaml({ [key]: null }).replace(/ null\n$/, '');
      const mark = want === undefined ? (inner.find((row) => row.mark === 'differs') ?? inner[0])?.mark : undefined;
      const first = {
        wanted: want === undefined ? undefined : [heading, ...emptyForm(want)].join(' '),
        live: heading,
        mark,
      };
      return [first, ...prefixed(inner, '  ', '  ')];
    });
}

/** Undefined unless the live value is a map or a list with content, and the wanted one is its like or absent. */
function innerRows(want: unknown, have: unknown, path: Path, known: Known): ManifestRow[] | undefined {
  if (isMap(have) && Object.keys(have).length > 0 && (want === undefined || isMap(want))) {
    return mapRows(want ?? {}, have, path, known);
  }
  if (!Array.isArray(have) || have.length === 0 || (want !== undefined && !Array.isArray(want))) return undefined;
  return itemPairs(want ?? [], have).flatMap(([item, index]) => {
    const [other, at]: [unknown, Path] = [have[index], [...path, `${index}`]];
    // An item without a name that joins a wanted list is no default.
    const isExtra = Boolean(want?.length) && item === undefined && textAt(other, 'name') === undefined;
    const ofItem = isExtra ? { ...known, isIntended: () => true } : known;
    const inner = innerRows(item, other, at, ofItem);
    if (inner === undefined) return leafRows((value) => [value], item, other, at, ofItem);
    return prefixed([...emptyForm(item).map((wanted) => ({ wanted })), ...inner], '- ', '  ');
  });
}

/** An empty map or list has no rows of its own. */
function emptyForm(value: unknown): string[] {
  return typeof value === 'object' && value !== null && Object.keys(value).length === 0 ? [JSON.stringify(value)] : [];
}

/** Each wanted item with the index of its live one, or -1. Items pair up by name, else by equality, else in order. */
function itemPairs(want: readonly unknown[], have: readonly unknown[]): [item: unknown, index: number][] {
  const idOf = (item: unknown): string => textAt(item, 'name') ?? (isMap(item) ? '' : JSON.stringify(item));
  const parts = alignment(want.map(idOf), have.map(idOf));
  return parts.flatMap(([from, to]): [unknown, number][] => {
    const isRenamed = from >= 0 && to >= 0 && isMap(want[from]) && idOf(want[from]) !== idOf(have[to]);
    return isRenamed
      ? [
          [want[from], -1],
          [undefined, to],
        ]
      : [[want[from], to]];
  });
}

/** Pairs of indexes into two lists, in order. What replaces something is paired with it, and -1 stands for nothing. */
function alignment(before: readonly string[], after: readonly string[]): [number, number][] {
  const parts = diffArrays([...before], [...after], { maxEditLength: MAX_EDITS }) ?? [];
  const pairs: [number, number][] = [];
  let [from, to, removed, added] = [0, 0, 0, 0];
  const pair = (left: number, right: number): void => {
    for (let at = 0; at < Math.max(left, right); at++) pairs.push([at < left ? from++ : -1, at < right ? to++ : -1]);
  };
  for (const part of parts) {
    if (part.removed) removed += part.count;
    else if (part.added) added += part.count;
    else {
      pair(removed, added);
      pair(part.count, part.count);
      [removed, added] = [0, 0];
    }
  }
  pair(before.length - from, after.length - to);
  return pairs;
}

function leafRows(
  holder: (value: unknown) => unknown,
  want: unknown,
  have: unknown,
  path: Path,
  known: Known,
): ManifestRow[] {
  const [wanted = [], live = []] = [want, have].map((value) =>
    value === undefined ? [] : toYaml(holder(value)).slice(0, -1).split('\n'),
  );
  const [plainWant, plainHave] = [want, have].map((one) => (typeof one === 'string' && known.hiddenBy(one)) || one);
  const isEqual = want === have || isSame(plainWant, plainHave, path);
  const mark = want === undefined && !known.isIntended(path) ? 'added' : isEqual ? undefined : 'differs';
  const isMasked = [wanted, live].map((lines) => lines.some((line) => line.includes('[redacted')));
  return alignment(wanted, live).map(([from, to]) => {
    const row = { wanted: wanted[from], live: live[to] };
    if (row.wanted === row.live) return row;
    const isUnknown = row.wanted?.includes(MASK) && row.live !== undefined;
    // What stands in the place of a secret is probably another value of it, which the redactor does not know.
    if (isMasked[0] && row.live !== undefined) row.live = maskedLine(row.live, to);
    if (isMasked[1] && row.wanted !== undefined) row.wanted = maskedLine(row.wanted, from);
    return isUnknown ? row : { ...row, mark };
  });
}

function maskedLine(line: string, index: number): string {
  const lead = index === 0 ? /^(?:- |.*?: )?/ : /^ */;
  return /\[redacted/.test(line) ? line : `${lead.exec(line)?.[0]}${MASK}`;
}

/** The server leaves out empty and zero values. */
function isSame(want: unknown, have: unknown, path: Path): boolean {
  if (want === have || want === null) return true;
  if ((want === '' || want === 0) && FILLED_IN.includes(path.at(-1) ?? '')) return true;
  if (have === undefined || isBlank(have)) return want !== undefined && (!want || isBlank(want));
  return path.some((key) => QUANTITIES.includes(key)) && amountOf(want) === amountOf(have);
}

/** `first` goes before the first line of each side, and `rest` before the others. */
function prefixed(rows: readonly ManifestRow[], first: string, rest: string): ManifestRow[] {
  const starts = SIDES.map((side) => rows.findIndex((row) => row[side] !== undefined));
  return rows.map((row, index) => {
    const [wanted, live] = SIDES.map((side, at) => row[side]?.replace(/^/, index === starts[at] ? first : rest));
    return { ...row, wanted, live };
  });
}
