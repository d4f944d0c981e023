import { foundLine } from '../../../api/wording.ts';
import type { ReportedObject } from '../../../apply/diff/report.ts';
import { oneLine } from '../../output/terminal.ts';
import type { DiffReport, GeneratedChange } from './generated.ts';
import { itemLinesOf, nameOf, patchLinesOf, summaryOf } from './text.ts';

/** GitHub takes 65,536 characters in a comment. */
export const MAX_MARKDOWN_LENGTH = 60_000;
const MAX_SPAN_LENGTH = 1000;
/** For what all generators found, together. */
const MAX_GENERATED_LENGTH = 10_000;
/** If the report is too long, objects with these actions are the last to be left out. */
const URGENT = ['error', 'replace', 'prune', 'remove'];

/** All text from git or the cluster goes into code spans or blocks, so it cannot format, link or mention anyone. */
export function markdownOf(report: DiffReport): string {
  const generated = (report.generated ?? []).flatMap((change, _, all) =>
    generatedBlocksOf(change, MAX_GENERATED_LENGTH / all.length),
  );
  const top = [`### Towline diff of ${span(report.title)}`, summaryOf(report), ...report.notes.map(span), ...generated];
  let room = MAX_MARKDOWN_LENGTH - top.join('\n\n').length;
  const fitting = (objects: ReportedObject[], textOf: typeof headingOf): Map<ReportedObject, string> => {
    const texts = new Map<ReportedObject, string>();
    for (const object of objects) {
      const text = textOf(object);
      if (text.length + 2 > room) continue;
      room -= text.length + 2;
      texts.set(object, text);
    }
    return texts;
  };
  const rank = ({ action }: ReportedObject): number => Number(!URGENT.includes(action));
  const urgentFirst = report.objects.toSorted((a, b) => rank(a) - rank(b));
  const headings = fitting(urgentFirst, headingOf);
  const patched = [...headings.keys()].filter(({ hunks }) => hunks.length > 0);
  const patches = fitting(patched, patchOf);
  const blocks = report.objects.flatMap((object) => [headings.get(object) ?? [], patches.get(object) ?? []].flat());
  const cut = report.objects.length - headings.size + patched.length - patches.size;
  const end =
    cut > 0 ? [`_To fit in a comment, ${cut} of the objects are left out or shown without their lines._`] : [];
  return `${[...top, ...blocks, ...end].join('\n\n')}\n`;
}

function headingOf(object: ReportedObject): string {
  return `**${object.action}** ${span(nameOf(object))}${object.note === undefined ? '' : `: ${span(object.note)}`}`;
}

function generatedBlocksOf(change: GeneratedChange, room: number): string[] {
  const [heading, lines] = [span(foundLine(change)), itemLinesOf(change)];
  let length = heading.length;
  const shown = lines.filter((line) => (length += line.length + 1) <= room);
  if (shown.length < lines.length) shown.push(`  and ${lines.length - shown.length} more`);
  return shown.length === 0 ? [heading] : [heading, diffBlockOf(shown)];
}

function patchOf(object: ReportedObject): string {
  return diffBlockOf(patchLinesOf(object));
}

function diffBlockOf(lines: readonly string[]): string {
  const patch = lines.join('\n');
  const fence = backticksAround(patch, 3);
  return `${fence}diff\n${patch}\n${fence}`;
}

function span(text: string): string {
  const line = oneLine(text.length > MAX_SPAN_LENGTH ? `${text.slice(0, MAX_SPAN_LENGTH)}…` : text);
  const ticks = backticksAround(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

/** Returns a run of backticks that is longer than any in the text. */
function backticksAround(text: string, atLeast: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), atLeast));
}
