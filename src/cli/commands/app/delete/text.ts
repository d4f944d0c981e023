import { compareText } from '../../../../api/wording.ts';
import type { ObjectPreview } from '../../../../apply/preview/teardown.ts';
import { nameOf } from '../../../output/format.ts';
import { oneLine } from '../../../output/terminal.ts';
import type { Teardown } from './survey.ts';

const LABELS = { goes: 'goes', unknown: 'may go', goesIfEmpty: 'may go', stays: 'stays' } as const;
const ORDER: readonly string[] = Object.values(LABELS);

/** The preview of a deletion. The totals and `notes` come last, where they are seen beside the question. */
export function describeDeletion(teardowns: readonly Teardown[], notes: readonly string[]): string[] {
  const count = (label: string): number =>
    new Set(
      teardowns.flatMap(({ previews }) =>
        previews.filter(({ fate }) => LABELS[fate] === label).map(({ object }) => object.metadata.uid),
      ),
    ).size;
  const [goes, mayGo, stays] = [count('goes'), count('may go'), count('stays')];
  const isIncomplete = teardowns.some(({ gaps }) => gaps.length > 0);
  const totals = `Objects that go: ${goes}. ${mayGo > 0 ? `That may go: ${mayGo}. ` : ''}That stay: ${stays}.`;
  return [
    ...teardowns.flatMap(sectionOf),
    totals + (isIncomplete ? ' THIS IS NOT ALL: see the lines marked "unknown".' : ''),
    `The App's history goes${goes > 0 ? ', and so does what belongs to an object that goes, such as its pods' : ''}.`,
    ...notes.map(oneLine),
  ];
}

function sectionOf({ object, parent, previews, gaps, notes }: Teardown): string[] {
  const row = (label: string, text: string): string => `  ${label.padEnd(7)}  ${oneLine(text)}`;
  const byFate = (a: ObjectPreview, b: ObjectPreview): number =>
    ORDER.indexOf(LABELS[a.fate]) - ORDER.indexOf(LABELS[b.fate]) || compareText(nameOf(a.object), nameOf(b.object));
  const rows = [
    ...[...previews]
      .sort(byFate)
      .map((one) => row(LABELS[one.fate], nameOf(one.object) + (one.why ? `: ${one.why}` : ''))),
    ...[...gaps].sort().map((gap) => row('unknown', gap)),
  ];
  return [
    `Deleting ${nameOf(object)}${parent ? `, with ${nameOf(parent.object)}` : ''}:`,
    ...(rows.length > 0 ? rows : ['  It has no objects.']),
    ...notes.map((note) => `  ${oneLine(note)}`),
    '',
  ];
}
