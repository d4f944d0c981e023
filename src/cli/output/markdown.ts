// Markdown for a comment on a pull request. Text from git or a cluster goes through `span` or `diffBlock`, inside
// which it cannot format, link or mention anyone.
import { clip } from '../../api/clip.ts';
import { oneLine } from './terminal.ts';

/** GitHub takes 65,536 characters in a comment. */
export const MAX_MARKDOWN_LENGTH = 60_000;
const MAX_SPAN_LENGTH = 1000;
/** Room for what a section has beside its items: its title, its fold and the line that counts what is left out. */
const FRAME_LENGTH = 200;

export interface Item {
  text: string;
  /** Follows the text, if there is room once all sections have their texts. */
  lines?: string;
}

export interface Section {
  /** Only Towline's own words. */
  title: string;
  items: readonly Item[];
  isFolded?: boolean;
}

/** Each section first gets an equal share of half the room, and what is left goes to them in their order. */
export function commentOf(top: readonly string[], sections: readonly Section[]): string {
  const filled = sections.filter(({ items }) => items.length > 0);
  let room = MAX_MARKDOWN_LENGTH - top.join('\n\n').length - filled.length * FRAME_LENGTH;
  const shown = { text: new Set<Item>(), lines: new Set<Item>() };
  const show = (items: readonly Item[], part: keyof Item, most: number): void => {
    const floor = room - most;
    for (const item of items) {
      const length = (item[part]?.length ?? Infinity) + 4;
      if (shown[part].has(item) || room - length < floor) continue;
      room -= length;
      shown[part].add(item);
    }
  };
  const share = room / 2 / filled.length;
  for (const { items } of filled) show(items, 'text', share);
  for (const { items } of filled) show(items, 'text', room);
  for (const { items } of filled) {
    const listed = items.filter((item) => shown.text.has(item));
    const shortestFirst = listed.toSorted((a, b) => (a.lines?.length ?? 0) - (b.lines?.length ?? 0));
    show(shortestFirst, 'lines', room);
  }
  const blocks = filled.map(({ title, items, isFolded }) => {
    const listed = items.filter((item) => shown.text.has(item));
    const cut = items.filter((item) => !shown.text.has(item) || (item.lines && !shown.lines.has(item))).length;
    const body = [
      listed.map((item) => (shown.lines.has(item) ? `${item.text}\n\n${item.lines}\n` : item.text)).join('\n'),
      cut > 0 ? `_To fit in a comment, ${cut} of these are left out or shown without their lines._` : '',
    ];
    const heading = `${title} (${items.length})`;
    const framed = isFolded
      ? [`<details><summary>${heading}</summary>`, ...body, '</details>']
      : [`#### ${heading}`, ...body];
    return framed.filter(Boolean).map((block) => block.trimEnd());
  });
  return `${[...top, ...blocks.flat()].join('\n\n')}\n`;
}

/** The lines must be printable already. */
export function diffBlock(lines: readonly string[]): string {
  const patch = lines.join('\n');
  const fence = backticksAround(patch, 3);
  return `${fence}diff\n${patch}\n${fence}`;
}

export function span(text: string): string {
  const line = clip(oneLine(text), MAX_SPAN_LENGTH);
  const ticks = backticksAround(line, 1);
  return ticks.length > 1 || line === '' ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

/** Returns a run of backticks that is longer than any in the text. */
function backticksAround(text: string, atLeast: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), atLeast));
}
