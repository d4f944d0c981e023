import type { State, Summary } from '../../api/view.ts';
import { compareText } from '../../api/wording.ts';
import type { Filter } from './route.ts';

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

const texts = new WeakMap<Summary, string>();

function searchTextOf(summary: Summary): string {
  const { namespace, name, kind, state, marks, description, revision, subject, app, sources, keywords } = summary;
  const text =
    texts.get(summary) ??
    [`${namespace}/${name}`, kind, state, description, revision, subject, app, ...marks, ...sources, ...keywords]
      .join('\n')
      .toLowerCase();
  texts.set(summary, text);
  return text;
}

/** Applies the whole filter except the state, so that the tiles can count each state. */
export function matching(summaries: readonly Summary[], { q, namespace, mark }: Filter): Summary[] {
  const words = q.toLowerCase().split(/\s+/);
  return summaries.filter(
    (summary) =>
      (!namespace || summary.namespace === namespace) &&
      (!mark || summary.marks.some((one) => one === mark)) &&
      words.every((word) => searchTextOf(summary).includes(word)),
  );
}

export function sorted(summaries: readonly Summary[], by: string): Summary[] {
  const rank = ({ state, marks }: Summary): number => STATES.indexOf(state) * 2 + Number(marks.length === 0);
  const first = (a: Summary, b: Summary): number =>
    by === 'name' ? 0 : by === 'deployed' ? compareText(b.deployed, a.deployed) : rank(a) - rank(b);
  return summaries.toSorted(
    (a, b) => first(a, b) || compareText(a.name, b.name) || compareText(a.namespace, b.namespace),
  );
}
