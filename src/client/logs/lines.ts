// From the text that a kubelet sends to lines that are safe to show.
import { stripVTControlCharacters } from 'node:util';
import type { LogLine } from '../../api/object-view.ts';
import { safeOutput } from '../../apply/health/log-tail.ts';
import type { Redact } from '../../apply/redact.ts';

/** With its time, a line is cut at this length. It is less than the 16 KiB at which a runtime splits a line. */
export const MAX_LINE_LENGTH = 16_000;
/** A cut line may end in part of a secret, which is not recognised. So this much more is dropped after masking. */
const CUT_MARGIN = 2000;
const TIME = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;
/** A line of base64 that is wrapped. A secret in it is recognised only together with the next. */
const WRAPPED = /[\w+/-]{60}\r?$/;
const MAX_WAITING_LINES = 100;

export interface RawLine extends LogLine {
  isCut: boolean;
}

/** Splits a stream into lines, and holds no more than `MAX_LINE_LENGTH` of one. */
export class LineSplitter {
  private rest = '';

  push(chunk: string): RawLine[] {
    const lines = chunk.split('\n');
    lines[0] = this.rest + (lines[0] ?? '');
    this.rest = (lines.pop() ?? '').slice(0, MAX_LINE_LENGTH + 1);
    return lines.map(lineOf);
  }

  /** The last line, if it has no newline. */
  end(): RawLine[] {
    return this.rest === '' ? [] : [lineOf(this.rest)];
  }
}

function lineOf(line: string): RawLine {
  const [stamp = '', seconds, decimals = '', zone] = TIME.exec(line) ?? [];
  const utc = zone === 'Z' ? seconds : zone && new Date(`${seconds}${zone}`).toJSON()?.slice(0, -'.000Z'.length);
  const time = utc ? `${utc}.${decimals.padEnd(9, '0')}Z` : '';
  return { time, text: line.slice(stamp.length, MAX_LINE_LENGTH), isCut: line.length > MAX_LINE_LENGTH };
}

/** How many of the last lines should wait for the next one before they are masked. */
export function countWrapped(lines: readonly RawLine[]): number {
  const count = lines.length - 1 - lines.findLastIndex(({ text }) => !WRAPPED.test(text.slice(-61)));
  return count > MAX_WAITING_LINES ? 1 : count;
}

/** Neighbouring lines are masked together, since one secret may span several. `redact` must keep line breaks. */
export function maskedLines(lines: readonly RawLine[], redact: Redact): LogLine[] {
  const groups: RawLine[][] = [];
  for (const line of lines) {
    const group = groups.at(-1);
    if (group === undefined || line.isCut || group[0]?.isCut) groups.push([line]);
    else group.push(line);
  }
  return groups.flatMap((group) => {
    const safe = safeOutput(group.map(({ text }) => `${text}\n`).join(''), redact).slice(0, -1);
    const shown = group[0]?.isCut ? `${Buffer.from(safe.slice(0, -CUT_MARGIN)).toString()}… [line cut]` : safe;
    const times = group.flatMap(timesOf);
    return shown.split('\n').map((text, index) => ({ time: times[index] ?? times.at(-1) ?? '', text }));
  });
}

/** The time of a line, once for each of the lines that its carriage returns make of it. */
function timesOf({ time, text }: LogLine): string[] {
  if (!text.includes('\r')) return [time];
  const parts = stripVTControlCharacters(text).split(/\r(?!$)/);
  return parts.map(() => time);
}
