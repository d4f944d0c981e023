const WILDCARDS: Readonly<Record<string, string>> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };

/**
 * The paths that no pattern matches. A pattern that matches a folder matches everything below it, and a pattern with a
 * wildcard but no slash matches at any depth. Patterns can be slow, so call this in a worker.
 */
export function withoutMatches(paths: readonly string[], patterns: readonly string[]): string[] {
  const matchers = patterns.map((pattern) => {
    const body = pattern.replace(/^\//, '').replace(/\*\*\/|\*\*|\W/g, (sign) => WILDCARDS[sign] ?? `\\${sign}`);
    const anywhere = /[*?]/.test(pattern) && !pattern.includes('/');
    return new RegExp(`${anywhere ? '(^|/)' : '^'}${body}(/|$)`, 's');
  });
  return paths.filter((path) => !matchers.some((matcher) => matcher.test(path)));
}
