// Text that is copied from a web page or a chat brings characters that look like a space or like nothing. YAML reads
// them as letters, so a line that they indent either fails to parse or silently becomes another key.
import { loadAll, type LoadOptions } from 'js-yaml';
import { YamlProblem } from './problem.ts';
import { countNewlines } from './split.ts';

const LOOKALIKE = String.raw`(?! )[\p{Zs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u0085]`;
/** Where YAML wants a space: in the indentation, or after a dash or a key's colon. */
const IN_LAYOUT = new RegExp(String.raw`(?<![^\n])[ \t-]*(?:[\w./][\w./-]*:)?(${LOOKALIKE})`, 'gu');
const ANYWHERE = new RegExp(LOOKALIKE, 'u');
/** The rest of a line that was meant as a list item, a comment or a key. */
const STRUCTURE = new RegExp(String.raw`^(?:${LOOKALIKE}| )*(?:-\s|#)|:(?:\s|$)`, 'u');
const BLANKS_AND_COMMENTS = /(?:[ \t\r\n]|#[^\n]*)*/y;

/** How each such problem ends. */
export const MISPLACED = 'stands where YAML takes only plain spaces';

const NAMES: readonly (readonly [RegExp, string])[] = [
  [/[\u00a0\u2007\u202f]/, 'a no-break space'],
  [/\ufeff/, 'a byte order mark'],
  [/[\u200b\u2060]/, 'a zero-width space'],
  [/[\u0085\u2028\u2029]/, 'a Unicode line break'],
  [/\p{Zs}/u, 'a Unicode space'],
];

interface Suspect {
  char: string;
  line: number;
  /** Where the character is in the text, and where its line starts. */
  at: number;
  lineAt: number;
}

/** For a document that did not parse: such a character in the layout, at or shortly before the line that failed. */
export function lookalikeBefore(text: string, line: number): YamlProblem | undefined {
  const suspect = suspectsIn(text).find((other) => other.line <= line && other.line >= line - 2);
  return suspect && problemWith(suspect);
}

/** For a document that did parse: such a character where it made a text of what was meant as structure. */
export function lookalikeReadAsText(text: string, parsing: LoadOptions): YamlProblem | undefined {
  const suspects = suspectsIn(text);
  if (suspects.length === 0) return undefined;
  const starts = new Set<number>();
  loadAll(text, null, {
    ...parsing,
    listener(event, { position }) {
      if (event !== 'open') return;
      BLANKS_AND_COMMENTS.lastIndex = position;
      starts.add(position + (BLANKS_AND_COMMENTS.exec(text)?.[0].length ?? 0));
    },
  });
  const suspect = suspects.find(({ at, lineAt }) => {
    const before = text.slice(lineAt, at);
    const end = text.indexOf('\n', at);
    // A list item may be a sentence with a no-break space after a colon.
    const isLayout = /^ *[^ ]+$/.test(before) || STRUCTURE.test(text.slice(at, end === -1 ? undefined : end));
    return isLayout && starts.has(lineAt + before.lastIndexOf(' ') + 1);
  });
  return suspect && problemWith(suspect);
}

export function hasLookalike(text: string): boolean {
  return ANYWHERE.test(text);
}

function suspectsIn(text: string): Suspect[] {
  if (!hasLookalike(text)) return [];
  let [line, counted] = [0, 0];
  return Array.from(text.matchAll(IN_LAYOUT), ({ 0: match, 1: char = '', index }): Suspect => {
    line += countNewlines(text.slice(counted, index));
    counted = index;
    return { char, line, at: index + match.length - char.length, lineAt: index };
  });
}

function problemWith({ char, line }: Suspect): YamlProblem {
  const [, name = 'an invisible character'] = NAMES.find(([pattern]) => pattern.test(char)) ?? [];
  const code = (char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  const hint = 'Remove it, or type a plain space. If it belongs to a text, put that in quotes.';
  return new YamlProblem(`${name} (U+${code}) ${MISPLACED}`, hint, line);
}
