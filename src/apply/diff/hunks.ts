import { structuredPatch } from 'diff';

const CONTEXT_LINES = 3;
const MAX_EDITS = 1000;
const MIN_EDITS = 30;
/** The search takes about edits² steps, and at worst edits × lines. */
const MAX_STEPS = 20_000_000;

/** One hunk of a unified diff. Each line starts with a space, `-` or `+`. */
export interface Hunk {
  /** 1-based. For an empty side, the number of the preceding line. */
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

export function hunkHeader({ oldStart, oldLines, newStart, newLines }: Hunk): string {
  return `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`;
}

/** Compares texts that end with a newline. After `MAX_STEPS`, diffs are still correct but not minimal. */
export class LineComparer {
  private stepsLeft = MAX_STEPS;

  hunks(before: string, after: string): Hunk[] {
    if (before === after) return [];
    const [old, fresh] = [linesOf(before), linesOf(after)];
    if (old.length === 0 || fresh.length === 0) return [replacement(old, fresh)];
    const affordable = Math.min(MAX_EDITS, Math.sqrt(this.stepsLeft), MAX_STEPS / (old.length + fresh.length));
    const maxEditLength = Math.max(MIN_EDITS, Math.floor(affordable));
    const hunks = structuredPatch('', '', before, after, '', '', { context: CONTEXT_LINES, maxEditLength })?.hunks;
    const edits = hunks?.flatMap(({ lines }) => lines).filter((line) => !line.startsWith(' ')).length ?? maxEditLength;
    this.stepsLeft = Math.max(0, this.stepsLeft - edits ** 2);
    return hunks ?? [replacement(old, fresh)];
  }
}

function linesOf(text: string): string[] {
  return text.split('\n').slice(0, -1);
}

/** One hunk that replaces everything between the first and the last difference. */
function replacement(old: readonly string[], fresh: readonly string[]): Hunk {
  const shorter = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === fresh[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const start = Math.max(0, head - CONTEXT_LINES);
  const marked = (sign: string, lines: readonly string[]): string[] => lines.map((line) => sign + line);
  const [removed, added] = [old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)];
  const [above, below] = [old.slice(start, head), old.slice(old.length - tail).slice(0, CONTEXT_LINES)];
  const context = above.length + below.length;
  const [oldLines, newLines] = [removed.length + context, added.length + context];
  return {
    oldStart: start + Math.min(1, oldLines),
    oldLines,
    newStart: start + Math.min(1, newLines),
    newLines,
    lines: [...marked(' ', above), ...marked('-', removed), ...marked('+', added), ...marked(' ', below)],
  };
}
