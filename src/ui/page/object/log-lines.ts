// The server loads this file too, to send no more than the page keeps.
import { compareText } from '../../../api/wording.ts';

export const MAX_LINES = 2000;
const MAX_CHARACTERS = 1_000_000;

/** The lines that the page keeps, in the order of their times. */
export function newestLines<T extends { time: string; text: string }>(lines: readonly T[]): T[] {
  const newest = lines.toSorted((a, b) => compareText(a.time, b.time)).slice(-MAX_LINES);
  let size = 0;
  return newest.slice(newest.findLastIndex(({ text }) => (size += text.length) > MAX_CHARACTERS) + 1);
}
