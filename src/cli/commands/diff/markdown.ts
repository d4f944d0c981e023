import { foundLine } from '../../../api/wording.ts';
import { commentOf, diffBlock, span } from '../../output/markdown.ts';
import type { DiffReport, GeneratedChange } from './generated.ts';
import { sectionsOf } from './sections.ts';
import { itemLinesOf, summaryOf } from './text.ts';

/** For what all generators found, together. */
const MAX_GENERATED_LENGTH = 10_000;

export function markdownOf(report: DiffReport): string {
  const generated = (report.generated ?? []).flatMap((change, _, all) =>
    generatedBlocksOf(change, MAX_GENERATED_LENGTH / all.length),
  );
  const top = [`### Towline diff of ${span(report.title)}`, summaryOf(report), ...report.notes.map(span), ...generated];
  const { first, folded } = sectionsOf(report.objects);
  return commentOf(top, [...first, ...folded]);
}

function generatedBlocksOf(change: GeneratedChange, room: number): string[] {
  const [heading, lines] = [span(foundLine(change)), itemLinesOf(change)];
  let length = heading.length;
  const shown = lines.filter((line) => (length += line.length + 1) <= room);
  if (shown.length < lines.length) shown.push(`  and ${lines.length - shown.length} more`);
  return shown.length === 0 ? [heading] : [heading, diffBlock(shown)];
}
