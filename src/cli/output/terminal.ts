import type { State } from '../../api/view.ts';
import { withoutCredentials } from '../../apply/redact/credentials.ts';

/** These reverse the text that follows them, so that one name can pass for another. */
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** Text from git or the cluster, with credentials masked and the control characters that a terminal obeys made visible. */
export function printable(text: string): string {
  return withoutCredentials(text)
    .replace(/[^\P{Cc}\n\t]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`)
    .replace(DIRECTION_CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16)}`);
}

/** Like `printable`, and also joins the lines, for a table cell or a field. */
export function oneLine(text: string): string {
  return printable(text.replace(/\s*[\n\t]\s*/g, ' '));
}

export function printError(message: string): void {
  console.error(`towline: ${printable(message)}`);
}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Colour = keyof typeof COLOURS;
/** `text` must be printable already. */
export type Paint = (colour: Colour | undefined, text: string) => string;

export function paintFor({ isTTY }: { isTTY?: boolean }): Paint {
  const wanted = isTTY === true && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (colour, text) => (wanted && colour && text !== '' ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text);
}

export const STATE_COLOURS: Readonly<Record<State, Colour>> = {
  Failed: 'red',
  Unhealthy: 'red',
  Progressing: 'cyan',
  Waiting: 'yellow',
  Pending: 'yellow',
  Deleting: 'yellow',
  Ready: 'green',
};

export type Cell = string | { text: string; colour: Colour | undefined };

/** Aligns cells in columns, and remembers the widths so that rows printed later line up too. */
export class Columns {
  private readonly widths: number[] = [];

  constructor(
    private readonly paint: Paint,
    private readonly gap = '   ',
  ) {}

  lines(rows: readonly (readonly Cell[])[]): string[] {
    const table = rows.map((row) =>
      row.map((cell) => (typeof cell === 'string' ? { text: oneLine(cell) } : { ...cell, text: oneLine(cell.text) })),
    );
    for (const row of table) {
      for (const [index, { text }] of row.entries())
        this.widths[index] = Math.max(this.widths[index] ?? 0, text.length);
    }
    const padded = ({ text, colour }: { text: string; colour?: Colour }, index: number): string =>
      this.paint(colour, text) + ' '.repeat((this.widths[index] ?? 0) - text.length);
    return table.map((row) => row.map(padded).join(this.gap).trimEnd());
  }
}
