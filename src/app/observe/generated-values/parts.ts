// A field may mix generated parts with values, as a connection string does. Its text in a render with stubs for the
// random functions tells them apart, and each stub tells what its part was generated from.

/** A text, cut at its stubs. `fixed` has one item more than `stubs`. */
interface Pattern {
  fixed: string[];
  stubs: string[];
}

/** One field of the App's render. A text with stubs is undefined if the chart fails on them. */
export interface FieldTexts {
  rendered: string;
  stubbed: string | undefined;
  /** With stubs, and with the values that Helm was given. */
  stubbedAsBefore: string | undefined;
  live: string | undefined;
}

/** A field is its parts, joined. */
export interface Part {
  rendered: string;
  isGenerated: boolean;
  /** What the live object has for a generated part, if that was generated from the same inputs. */
  live?: string;
}

/** The stub of `now`, or a word with any padding of base64. */
const WORD = /2001-?02-?03(?:[T ]?04:?05(?::?06)?)?|[A-Za-z0-9]+(?:={1,2}(?![A-Za-z0-9]))?/g;
/** The start of a certificate or a key, also in base64. */
const PEM = /-----BEGIN |LS0tLS1CRUdJTi/;
const BCRYPT = /\$2[aby]\$/;
const MAX_LINES_SOUGHT = 100;
/** Two shorter parts may be equal by chance. */
const MIN_UNIQUE_LENGTH = 6;

export function partsOf({ rendered, stubbed, stubbedAsBefore, live }: FieldTexts): Part[] {
  const isStub = stubsAgainst(rendered);
  const pattern = stubbed === undefined ? undefined : patternOf(stubbed, isStub);
  const generated = pattern && match(pattern, rendered);
  if (pattern === undefined || generated === undefined) {
    return [{ rendered, isGenerated: true, live: stubbed === stubbedAsBefore ? live : undefined }];
  }
  const known =
    live === undefined || stubbedAsBefore === undefined ? [] : generatedIn(live, stubbedAsBefore, pattern.stubs);
  const byStub = new Map<string, string[]>();
  for (const [stub, text] of known.toReversed()) (byStub.get(stub) ?? byStub.set(stub, []).get(stub))?.push(text);
  return pattern.fixed.flatMap((fixed, at): Part[] => {
    const [stub = '', text] = [pattern.stubs[at], generated[at]];
    const part = text === undefined ? [] : [{ rendered: text, isGenerated: true, live: byStub.get(stub)?.pop() }];
    return [{ rendered: fixed, isGenerated: false }, ...part];
  });
}

/** For a live text that may have been made from other values. Certificates and hashes depend on those, passwords do not. */
export function withoutDerived(parts: readonly Part[]): Part[] {
  return parts.map((part) =>
    PEM.test(part.rendered) || BCRYPT.test(part.rendered) ? { ...part, live: undefined } : part,
  );
}

/** Each generated part of a live text, with its stub. If the chart has changed the text, single lines may still match. */
function generatedIn(live: string, stubbed: string, stubs: readonly string[]): (readonly [string, string])[] {
  const known = new Set(stubs);
  const isKnown: IsStub = (word, after) => known.has(word) && (word !== 'key' || endsValue(after));
  const pairs = (pattern: Pattern, text: string): (readonly [string, string])[] | undefined =>
    match(pattern, text)?.map((part, at) => [pattern.stubs[at] ?? '', part]);
  // A part that was generated from other inputs has a stub of its own, which is a digest.
  const isAny: IsStub = (word, after) => isKnown(word, after) || (/^[0-9a-f]{64}$/.test(word) && !live.includes(word));
  const whole = pairs(patternOf(stubbed, isAny), live);
  if (whole !== undefined) return whole;
  const patterns = stubbed.split('\n').map((line) => patternOf(line, isKnown));
  const anchored = patterns.filter(({ fixed, stubs: found }) => found.length > 0 && fixed[0]?.trim());
  const lines = live.split('\n');
  return anchored.slice(0, MAX_LINES_SOUGHT).flatMap((pattern) => {
    const [only, second] = lines.flatMap((line) => [pairs(pattern, line)].filter((found) => found !== undefined));
    return only && !second ? only : [];
  });
}

/** `after` is the character that follows the word. */
type IsStub = (word: string, after: string) => boolean;

/** A stub is a word that the real text lacks. That of a private key is the common word "key". */
function stubsAgainst(rendered: string): IsStub {
  const bare = (word: string): string => word.replace(/=+$/, '');
  const words = new Set(rendered.match(WORD)?.map(bare));
  const hasKey = rendered.includes('PRIVATE KEY-----');
  return (word, after) => !words.has(bare(word)) || (word === 'key' && hasKey && endsValue(after));
}

function endsValue(after: string): boolean {
  return after === '' || after === '\n';
}

function patternOf(stubbed: string, isStub: IsStub): Pattern {
  const pattern: Pattern = { fixed: [], stubs: [] };
  let copied = 0;
  for (const { 0: word, index } of stubbed.matchAll(WORD)) {
    if (!isStub(word, stubbed.charAt(index + word.length))) continue;
    pattern.fixed.push(stubbed.slice(copied, index));
    pattern.stubs.push(word);
    copied = index + word.length;
  }
  pattern.fixed.push(stubbed.slice(copied));
  return pattern;
}

/** What the text has in place of each stub. Only a certificate or a key spans lines, unless the stub is all there is. */
function match({ fixed: [first = '', ...rest] }: Pattern, text: string): string[] | undefined {
  if (rest.length === 0 || !text.startsWith(first)) return undefined;
  if (first === '' && rest.length === 1 && rest[0] === '') return text === '' ? undefined : [text];
  const parts: string[] = [];
  let start = first.length;
  for (const [at, fixed] of rest.entries()) {
    const isPem = text.startsWith('-----BEGIN ', start);
    const from = isPem ? text.indexOf('-----', text.indexOf('-----END ', start) + 5) + 5 : start + 1;
    const end = at === rest.length - 1 ? text.length - fixed.length : text.indexOf(fixed, from);
    const part = text.slice(start, end);
    if (end < Math.max(from, start + 1) || !text.startsWith(fixed, end)) return undefined;
    if (isPem ? text.slice(from, end).trim() !== '' : part.includes('\n')) return undefined;
    parts.push(part);
    start = end + fixed.length;
  }
  return parts;
}

/**
 * The text of each field, with live parts in place of generated ones. A part that only another field's object has gets
 * the same value as there. Certificates and keys depend on each other, so either all stay or none does.
 */
export function joinParts(fields: readonly { parts: readonly Part[]; isDeployed: boolean }[]): string[] {
  const toBase64 = (text: string): string => Buffer.from(text, 'latin1').toString('base64');
  const known = new Map<string, string>();
  for (const { rendered, live } of fields.flatMap(({ parts }) => parts)) {
    if (live !== undefined && rendered.length >= MIN_UNIQUE_LENGTH) {
      known.set(rendered, live).set(toBase64(rendered), toBase64(live));
    }
  }
  const liveOf = (part: Part): string | undefined =>
    part.isGenerated ? (part.live ?? known.get(part.rendered)) : part.rendered;
  const renewsPem = fields.some(
    ({ parts, isDeployed }) =>
      isDeployed && parts.some((part) => PEM.test(part.rendered) && liveOf(part) === undefined),
  );
  const textOf = (part: Part): string =>
    (renewsPem && PEM.test(part.rendered) ? undefined : liveOf(part)) ?? part.rendered;
  return fields.map(({ parts }) => parts.map(textOf).join(''));
}
