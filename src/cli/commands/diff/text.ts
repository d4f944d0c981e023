import { describeObject } from '../../../api/object.ts';
import { foundLine } from '../../../api/wording.ts';
import type { ObjectName } from '../../../apply/diff/compare.ts';
import { hunkHeader } from '../../../apply/diff/hunks.ts';
import type { Action, Report, ReportedObject } from '../../../apply/diff/report.ts';
import { oneLine, printable, type Colour, type Paint } from '../../output/terminal.ts';
import type { DiffReport, GeneratedChange } from './generated.ts';

const COUNTED_AS: Readonly<Record<Action, string>> = {
  create: 'to create',
  change: 'to change',
  replace: 'to replace',
  prune: 'to prune',
  remove: 'to remove',
  keep: 'to keep',
  hook: 'among hooks and plans',
  unchanged: 'unchanged',
  error: 'would fail',
};
const SIGN_COLOURS: Readonly<Record<string, Colour>> = { '+': 'green', '-': 'red', '@': 'cyan', '~': 'yellow' };

export function textOf(report: DiffReport, paint: Paint): string {
  const blocks = report.objects.map((object) => [
    paint(object.action === 'error' ? 'red' : 'bold', `${object.action} ${nameOf(object)}`) +
      (object.note === undefined ? '' : ` (${oneLine(object.note)})`),
    ...paintedPatchOf(object, paint),
  ]);
  const generated = (report.generated ?? []).map((change) => [
    paint('bold', oneLine(foundLine(change))),
    ...itemLinesOf(change).map((line) => paint(SIGN_COLOURS[line.charAt(0)], line)),
  ]);
  const notes = report.notes.map((note) => `Note: ${oneLine(note)}`);
  const end = [...notes, paint('bold', `${oneLine(report.title)}: ${summaryOf(report)}`)];
  return [...blocks, ...generated, end].map((lines) => `${lines.join('\n')}\n`).join('\n');
}

export function nameOf({ kind, namespace = '', name }: ObjectName): string {
  return oneLine(describeObject({ kind, namespace, name }));
}

export function patchLinesOf({ hunks }: ReportedObject): string[] {
  return hunks.flatMap((hunk) => [hunkHeader(hunk), ...hunk.lines.map(printable)]);
}

export function paintedPatchOf(object: ReportedObject, paint: Paint): string[] {
  return patchLinesOf(object).map((line) => paint(SIGN_COLOURS[line.charAt(0)], line));
}

export function itemLinesOf({ added = [], removed = [], changed = [] }: GeneratedChange): string[] {
  const signed = (sign: string, items: readonly string[]): string[] => items.map((item) => `${sign} ${oneLine(item)}`);
  return [...signed('-', removed), ...signed('+', added), ...signed('~', changed)];
}

export function summaryOf({ summary, changed }: Report): string {
  return [...(changed || summary.error ? [] : ['no change']), ...countsOf(summary)].join(', ');
}

export function countsOf(summary: Report['summary']): string[] {
  return Object.entries(summary).map(([action, count]) => `${count} ${COUNTED_AS[action as Action]}`);
}
