import type { Mark, NamedRevision, State, Summary } from '../../../api/view.ts';
import { compareText, shortImages, shortRevision } from '../../../api/wording.ts';
import type { FleetRow } from '../../fleet/protocol.ts';
import type { Filter } from '../route.ts';

/** The states that need attention come first. */
export const STATES: readonly State[] = [
  'Failed',
  'Unhealthy',
  'Waiting',
  'Progressing',
  'Pending',
  'Deleting',
  'Ready',
];

export const MARK_LABELS: Readonly<Record<Mark, string>> = {
  Paused: 'Paused',
  Canceled: 'Canceled',
  Held: 'Held',
  AwaitingApproval: 'Needs approval',
  OutsideWindow: 'Outside window',
  AwaitingPromotion: 'Awaits promotion',
  Soaking: 'Soaking',
  AwaitingPlan: 'Awaits its plan',
  Unverified: 'Unverified',
  Drifted: 'Drifted',
};

export type Counts = Partial<Record<State, number>>;

const texts = new WeakMap<FleetRow, string>();

function wordsOfRevision({ revision = '', subject, author, images = [] }: Partial<NamedRevision>): unknown[] {
  return [revision, shortRevision(revision), subject, author, ...images, shortImages(images)];
}

function searchTextOf(row: FleetRow): string {
  const known = texts.get(row);
  if (known !== undefined) return known;
  const { namespace, name, kind, state, marks, ready, description, app, sources, keywords } = row;
  // The revision that a later stage waits for is on its way through an earlier one.
  const awaited = (row.from ?? []).flatMap(({ verification }) => verification ?? []);
  const revisions = [row, ...row.undeployed, ...awaited].flatMap(wordsOfRevision);
  const labels = marks.map((mark) => MARK_LABELS[mark]);
  const words = [`${namespace}/${name}`, kind, state, ready, description, app, marks, labels, sources, keywords];
  const text = [...words.flat(), ...revisions].join('\n').toLowerCase();
  texts.set(row, text);
  return text;
}

export function isFiltered({ q, state, namespace, mark }: Filter): boolean {
  return Boolean(q.trim() || state || namespace || mark);
}

/**
 * Applies the whole filter except the state, so that the tiles can count each state. `alsoShown` gives the words that
 * only one view shows.
 */
export function matching(
  rows: readonly FleetRow[],
  { q, namespace, mark }: Filter,
  alsoShown?: (row: FleetRow) => string,
): FleetRow[] {
  const words = q.toLowerCase().match(/[^\s"]+/g) ?? [];
  return rows.filter(
    (row) =>
      (!namespace || row.namespace === namespace) &&
      (!mark || row.marks.some((one) => one === mark)) &&
      words.every((word) => searchTextOf(row).includes(word) || alsoShown?.(row).toLowerCase().includes(word)),
  );
}

/** The lower, the more an App needs attention. */
export function rankOf({ state, marks }: Summary): number {
  return STATES.indexOf(state) * 2 + Number(marks.length === 0);
}

export function sorted<T extends Summary>(summaries: readonly T[], by: string): T[] {
  const first = (a: Summary, b: Summary): number =>
    by === 'name' ? 0 : by === 'deployed' ? compareText(b.deployed, a.deployed) : rankOf(a) - rankOf(b);
  return summaries.toSorted(
    (a, b) => first(a, b) || compareText(a.name, b.name) || compareText(a.namespace, b.namespace),
  );
}

export function countsOf(summaries: readonly Summary[]): Counts {
  const counts: Counts = {};
  for (const { state } of summaries) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

/** The page that the filter asks for, or the nearest one that exists. */
export function pageOf<T>(
  items: readonly T[],
  size: number,
  filter: Filter,
): { items: T[]; page: number; pages: number } {
  const pages = Math.ceil(items.length / size);
  const page = Math.max(1, Math.min(Number.parseInt(filter.page) || 1, pages));
  return { items: items.slice((page - 1) * size, page * size), page, pages };
}
