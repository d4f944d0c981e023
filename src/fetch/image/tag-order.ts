// Which of several tags is the newest. A registry lists tags with no dates, so only the numbers in them can tell.
import { compareText } from '../../api/wording.ts';
import { forEachInSlices, mapInSlices } from '../../host/concurrency.ts';

export interface MatchedTag {
  tag: string;
  /** The parts of the tag that are compared first. */
  groups: readonly string[];
}

/** The newest tag, or two that the tags give no order for. */
export type Order = { newest: string } | { unordered: [string, string] };

interface Part {
  kind: 'number' | 'word' | 'commit';
  text: string;
}

interface SortKey {
  tag: string;
  groups: Part[];
  whole: Part[];
}

/** `git describe` puts a `g` before the id. */
const COMMIT_ID = /^(g|git|sha)?[\da-f]{6,}$/i;
const UUID = /([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;

/** `matches` must not be empty. Tags such as `latest` count only if there are no others. */
export async function orderOf(matches: readonly MatchedTag[]): Promise<Order> {
  const numbered = matches.filter(({ tag }) => isNumbered(tag));
  const ranked = numbered.length > 0 ? numbered : matches;
  const groups = await partsOfAll(ranked, (match) => match.groups.filter(isNumbered).join('-'));
  const wholes = await partsOfAll(ranked, ({ tag }) => tag);
  const keys = ranked.map(({ tag }, index) => ({ tag, groups: groups[index] ?? [], whole: wholes[index] ?? [] }));
  let [best] = keys as [SortKey];
  await forEachInSlices(keys, (key) => isNewer(key, best) && (best = key));
  let rival: SortKey | undefined;
  await forEachInSlices(keys, (key) => key.tag !== best.tag && !isNewer(best, key) && (rival ??= key));
  return rival ? { unordered: [best.tag, rival.tag] } : { newest: best.tag };
}

function isNumbered(text: string): boolean {
  return /\d|[a-f]{6}/i.test(text);
}

/** One short commit id in 27 has only digits. Other tags show by a letter in the same place that it is no number. */
async function partsOfAll(matches: readonly MatchedTag[], textOf: (match: MatchedTag) => string): Promise<Part[][]> {
  const placesOfCommits = new Set<number>();
  const allFields = await mapInSlices(matches, (match) => {
    const unified = textOf(match).replace(UUID, '$1f');
    const fields = unified.split(/[-_.]/);
    for (const [place, field] of fields.entries())
      if (COMMIT_ID.test(field) && /\D/.test(field)) placesOfCommits.add(place);
    return fields;
  });
  return mapInSlices(allFields, (fields) =>
    fields.flatMap((field, place): Part[] =>
      placesOfCommits.has(place) && COMMIT_ID.test(field) ? [{ kind: 'commit', text: field }] : partsOf(field),
    ),
  );
}

function partsOf(field: string): Part[] {
  return (field.replace(/^v(?=\d)/, '').match(/\d+|\D+/g) ?? []).map((text) =>
    /\d/.test(text) ? { kind: 'number', text: text.replace(/^0+/, '') } : { kind: 'word', text },
  );
}

function isNewer(a: SortKey, b: SortKey): boolean {
  const order = compare(a.groups, b.groups) || compare(a.whole, b.whole);
  // The choice between two spellings of one version, such as v1.2 and 1.2, only has to be stable.
  return order === 0 ? a.tag < b.tag : (order ?? 0) > 0;
}

/** The first number that differs decides. Undefined if a word differs before that, or only a commit id differs. */
function compare(a: readonly Part[], b: readonly Part[]): number | undefined {
  let isSameCommit = true;
  for (const [index, { kind, text }] of a.entries()) {
    const other = b[index];
    if (other === undefined) break;
    // 1.2.3-alpine follows 1.2-alpine.
    const isLonger = kind !== other.kind && a[index - 1]?.kind === 'number' && isSameCommit;
    if (isLonger && kind === 'number' && other.kind === 'word') return 1;
    if (isLonger && kind === 'word' && other.kind === 'number') return -1;
    if (kind !== other.kind || (kind === 'word' && text !== other.text)) return undefined;
    if (text === other.text) continue;
    if (kind === 'number') return text.length - other.text.length || compareText(text, other.text);
    isSameCommit = false;
  }
  if (!isSameCommit) return undefined;
  // 1.2.3 follows 1.2, but 1.2-rc1 and 1.2-arm64 give way to it.
  const extra = a[b.length] ?? b[a.length];
  return extra === undefined ? 0 : (a.length - b.length) * (extra.kind === 'number' ? 1 : -1);
}
