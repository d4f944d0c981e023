// The functions of Go and Sprig that an ApplicationSet's template may call.
import { atom, filter, joined, literal, matches, normalized, regex, slugged, textIn, type Code } from './code.ts';

/** Gets the arguments in Go's order, in which a piped value is the last. */
type Translation = (...args: Code[]) => Code;

const ofLast =
  (name: string): Translation =>
  (...args) =>
    filter(args.at(-1) ?? '', name, ...args.slice(0, -1));
const between =
  (operator: string): Translation =>
  (...args) =>
    joined(args, operator);
const indent = (width: Code, text: Code): Code => {
  const spaces = ' '.repeat(countIn(width));
  return joined([literal(spaces), filter(text, 'replace', literal('\n'), literal(`\n${spaces}`))], '~');
};
const index = (from: Code, ...keys: Code[]): Code => atom(from) + keys.map((key) => `[${key}]`).join('');

export const FUNCTIONS: ReadonlyMap<string, Translation> = new Map(
  Object.entries<Translation>({
    ...Object.fromEntries(
      'lower upper trim trimPrefix trimSuffix hasPrefix hasSuffix replace join first last b64enc b64dec sha256sum toJson fromJson fromYaml'
        .split(' ')
        .map((name) => [name, ofLast(name)]),
    ),
    eq: (left, ...others) =>
      joined(
        others.map((right) => joined([left, right], '==')),
        'or',
      ),
    ne: between('!='),
    lt: between('<'),
    le: between('<='),
    gt: between('>'),
    ge: between('>='),
    and: between('and'),
    or: between('or'),
    coalesce: between('or'),
    add: (...args) =>
      joined(
        args.map((code) => filter(code, 'int')),
        '+',
      ),
    not: (value) => `not ${atom(value)}`,
    empty: (value) => `not ${atom(value)}`,
    default: (fallback, value) => filter(value, 'default', fallback, 'true'),
    ternary: (yes, no, condition) => filter(condition, 'ternary', yes, no),
    index,
    get: (map, key) => filter(index(map, key), 'default', '""'),
    dig: (...args) => filter(index(args.at(-1) ?? '', ...args.slice(0, -2)), 'default', args.at(-2) ?? ''),
    hasKey: (map, key) => joined([key, map], 'in'),
    has: between('in'),
    contains: between('in'),
    len: ofLast('length'),
    list: (...items) => `[${items.join(', ')}]`,
    splitList: ofLast('split'),
    trunc: (length, text) => filter(text, 'trunc', String(countIn(length))),
    substr: (start, end, text) => `${atom(text)}.slice(${countIn(start)}, ${countIn(end)})`,
    base: (path) => `${filter(path, 'split', '"/"')} | last`,
    dir: (path) => `${atom(filter(path, 'replace', regex('/?[^/]*$'), '""'))} or "."`,
    toString: ofLast('string'),
    int: ofLast('int'),
    atoi: ofLast('int'),
    quote: (value) => `${filter(value, 'default', '""')} | string | toJson`,
    squote: (value) => joined([`"'"`, value, `"'"`], '~'),
    toYaml: (value) => `${filter(value, 'toYaml')} | string | trim`,
    indent,
    nindent: (width, text) => joined([literal('\n'), indent(width, text)], '~'),
    cat: (...args) => joined(args, '~ " " ~'),
    print: between('~'),
    printf,
    normalize: normalized,
    slugify: (first, ...rest) => {
      if (rest.length > 1 && rest[0] !== 'true') throw new Error('slugify converts only if it cuts at a word');
      return slugged(rest.at(-1) ?? first, rest.length > 0 ? countIn(first) : 50);
    },
    sub: (left, right) => joined([filter(left, 'int'), filter(right, 'int')], '-'),
    rest: (items) => `${atom(items)}.slice(1)`,
    initial: (items) => `${atom(items)}.slice(0, -1)`,
    regexFind: (pattern, text) => `(${atom(text)}.match(${regex(fixed(pattern))}) or [""])[0]`,
    regexMatch: (pattern, text) => matches(text, fixed(pattern)),
    regexReplaceAll: (pattern, text, replacement) =>
      filter(
        text,
        'replace',
        regex(fixed(pattern), 'g'),
        literal(fixed(replacement).replace(/\$\{(\d)\}/g, (_, group: string) => `$0${group}`)),
      ),
  }),
);

function printf(format: Code, ...args: Code[]): Code {
  const pieces = fixed(format).split(/(%.?)/s).filter(Boolean);
  const codes = pieces.map((piece) => {
    if (!piece.startsWith('%') || piece === '%%') return literal(piece.replace('%%', '%'));
    const next = args.shift();
    if (next === undefined || !/^%[svd]$/.test(piece)) throw new Error('printf converts only with %s, %v and %d');
    return next;
  });
  return joined(['""', ...codes].slice(Number(codes.length > 1)), '~');
}

function fixed(code: Code): string {
  const text = textIn(code);
  if (text === undefined) throw new Error('a format or a regular expression must be written out');
  return text;
}

function countIn(code: Code): number {
  if (!/^\d{1,4}$/.test(code)) throw new Error('a length must be written out, and not be negative');
  return Number(code);
}
