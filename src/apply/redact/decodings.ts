import { bytesOf, type Span } from './secret-index.ts';

/** One way in which tools spell text. Decoding the message costs less than indexing each secret in each spelling. */
interface Decoding {
  pattern: RegExp;
  /** Gives bytes, as `bytesOf` does. */
  decode: (match: string) => string;
  /** The spellings that are also looked for in the decoded text. */
  inner?: readonly Decoding[];
}

const CONTROLS: Readonly<Record<string, string>> = {
  0: '\0',
  a: '\x07',
  b: '\b',
  e: '\x1b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  N: '\x85',
  _: '\xa0',
  L: '\u2028',
  P: '\u2029',
};
const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** The escapes of JSON, Go, YAML, Python and shells. */
const BACKSLASHES: Decoding = {
  pattern: /(?:\\u[\da-fA-F]{4}){1,256}|\\(?:U[\da-fA-F]{8}|x[\da-fA-F]{2}|[0-3][0-7]{2}|.)/g,
  decode(escape) {
    const sign = escape.charAt(1);
    if (escape.length === 2) return CONTROLS[sign] === undefined ? sign : bytesOf(CONTROLS[sign]);
    if (sign === 'u') return bytesOf(JSON.parse(`"${escape}"`) as string);
    if (sign === 'U') return characterOf(parseInt(escape.slice(2), 16));
    return String.fromCharCode(sign === 'x' ? parseInt(escape.slice(2), 16) : parseInt(escape.slice(1), 8));
  },
};

/** Both alphabets, also in lines. Where the base64 starts in a word is not known, so each alignment is decoded. */
const BASE64: Decoding = {
  pattern: /(?:[\w+/-]{60,76}\r?\n *)+[\w+/=-]*|[\w+/-]{6,}={0,2}/g,
  decode: (run) => [0, 1, 2, 3].map((skip) => Buffer.from(run.slice(skip), 'base64').toString('latin1')).join('\0'),
};

const percent = (escape: string): string => (escape === '+' ? ' ' : String.fromCharCode(parseInt(escape.slice(1), 16)));

const DECODINGS: readonly Decoding[] = [
  { ...BACKSLASHES, inner: [{ ...BACKSLASHES, inner: [BACKSLASHES] }] },
  { ...BASE64, inner: [BACKSLASHES, BASE64] },
  // A URL's path, and its query, where a plus sign is a space.
  { pattern: /%[\da-f]{2}/gi, decode: percent, inner: [BASE64] },
  { pattern: /%[\da-f]{2}|\+/gi, decode: percent },
  // Single quotes in YAML, SQL and shells.
  { pattern: /'\\''|'"'"'|''/g, decode: () => "'" },
  // A line that YAML has folded.
  { pattern: /\r?\n +/g, decode: () => ' ' },
  // HTML.
  {
    pattern: /&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});/g,
    decode: (entity) => ENTITIES[entity.slice(1, -1)] ?? characterOf(Number(`0${entity.slice(2, -1)}`)),
  },
  // Hexadecimal.
  {
    pattern: /[\da-f]{8,}/gi,
    decode: (run) => [0, 1].map((skip) => Buffer.from(run.slice(skip), 'hex').toString('latin1')).join('\0'),
  },
  // A byte slice as Go prints it with %v and %#v.
  {
    pattern: /(?<=[[{])(?:0x[\da-f]{1,2}|\d{1,3})(?:,? (?:0x[\da-f]{1,2}|\d{1,3})){3,65536}/g,
    decode: (list) => Buffer.from(list.split(/,? /).map(Number)).toString('latin1'),
  },
];

/** The spans of `bytes` in which `find` finds something, as it is or in any of the spellings. */
export function findInSpellings(bytes: string, find: (bytes: string) => Span[], decodings = DECODINGS): Span[] {
  const found = decodings.map(({ pattern, decode, inner = [] }) => {
    /** Each match, and where its decoded form is in `decoded`. */
    const matches: { source: Span; target: Span }[] = [];
    let growth = 0;
    const decoded = bytes.replace(pattern, (match: string, at: number) => {
      const text = decode(match);
      matches.push({ source: [at, at + match.length], target: [at + growth, at + growth + text.length] });
      growth += text.length - match.length;
      return text;
    });
    if (matches.length === 0) return [];
    /** The part of `bytes` that one decoded character came from. */
    const sourceOf = (at: number): Span => {
      const match = matches[countWhile(matches, ({ target }) => target[0] <= at) - 1];
      if (match !== undefined && at < match.target[1]) return match.source;
      const same = at + (match === undefined ? 0 : match.source[1] - match.target[1]);
      return [same, same + 1];
    };
    return findInSpellings(decoded, find, inner).map(([start, end]): Span => [
      sourceOf(start)[0],
      sourceOf(end - 1)[1],
    ]);
  });
  return find(bytes).concat(...found);
}

/** A binary search: `holds` is true for the first items, and false for the others. */
function countWhile<T>(items: readonly T[], holds: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(items[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function characterOf(codePoint: number): string {
  return codePoint <= 0x10ffff ? bytesOf(String.fromCodePoint(codePoint)) : '';
}
