// The patterns of `${NAME#pattern}`: those of Go's path.Match, where `*` also matches a slash.
const MEMBER = String.raw`(?:\\.|[^\\\]-])`;
const RANGE = new RegExp(`(${MEMBER})(?:-(${MEMBER}))?`, 'suy');

type Token = '*' | ((char: string) => boolean);

/** The length of the shortest or longest start of `chars` that matches and is not empty. 0 if there is none. */
export function matchedLength(chars: readonly string[], pattern: string, longest: boolean): number {
  const tokens = tokensOf(pattern);
  if (tokens === undefined) return 0;
  // For each number of tokens, whether they match the characters so far.
  const matches = new Uint8Array(tokens.length + 1);
  matches.fill(1, 0, tokens[0] === '*' ? 2 : 1);
  let length = 0;
  for (const [index, char] of chars.entries()) {
    let before = matches[0];
    matches[0] = 0;
    for (const [at, token] of tokens.entries()) {
      const was = matches[at + 1];
      matches[at + 1] = Number(token === '*' ? was || matches[at] : before && token(char));
      before = was;
    }
    if (matches[tokens.length]) length = index + 1;
    if (length > 0 && !longest) break;
  }
  return length;
}

/** Undefined if the pattern is malformed, which makes it match nothing. */
function tokensOf(pattern: string): Token[] | undefined {
  const tokens: Token[] = [];
  const next = /\*+|\[\^?|\\.|[^\\]/suy;
  while (next.lastIndex < pattern.length) {
    const [found] = next.exec(pattern) ?? [];
    if (found === undefined) return undefined;
    if (found.startsWith('*')) tokens.push('*');
    else if (found === '?') tokens.push(() => true);
    else if (!found.startsWith('[')) tokens.push(within([[codeOf(found), codeOf(found)]], false));
    else {
      const ranges: [number, number][] = [];
      for (RANGE.lastIndex = next.lastIndex; ranges.length === 0 || pattern[RANGE.lastIndex] !== ']';) {
        const [, low, high = low] = RANGE.exec(pattern) ?? [];
        if (low === undefined || high === undefined) return undefined;
        ranges.push([codeOf(low), codeOf(high)]);
      }
      next.lastIndex = RANGE.lastIndex + 1;
      tokens.push(within(ranges, found === '[^'));
    }
  }
  return tokens;
}

function within(ranges: readonly [number, number][], isNegated: boolean): Token {
  return (char) => {
    const code = char.codePointAt(0) ?? 0;
    return ranges.some(([low, high]) => low <= code && code <= high) !== isNegated;
  };
}

function codeOf(member: string): number {
  return member.codePointAt(member.startsWith('\\') ? 1 : 0) ?? 0;
}
