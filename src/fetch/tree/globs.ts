import { AST, braceExpand } from 'minimatch';
import { attempt } from '../../host/attempt.ts';
import { pauses } from '../../host/concurrency.ts';
import { cleanPath } from '../paths.ts';
import { invalid } from '../problem.ts';

/** One level of a glob, linked to the levels below it. */
export interface Level {
  matches(name: string): boolean;
  /** The level is `**`, which stands for any number of names. */
  repeats: boolean;
  next: Level | undefined;
}

export interface Globs {
  includes: Level[];
  excludes: Level[];
}

/** Of one entry's globs, once their braces are expanded. */
const MAX_GLOBS = 1024;
const MAX_LENGTH = 64 * 1024;
/** As long as a name on disk. minimatch takes more than linear time to parse one level. */
const MAX_LEVEL_LENGTH = 255;
/** What minimatch makes of `*`. */
const STAR = '[^/]*?';

/** Parses the `match` of a generator. A glob that ends in `*` takes only the names that `wanted` matches. */
export async function parseGlobs(patterns: readonly string[], wanted?: RegExp): Promise<Globs> {
  const globs: Globs = { includes: [], excludes: [] };
  const pause = pauses();
  let [count, length] = [0, 0];
  for (const [index, pattern] of patterns.entries()) {
    const where = `match[${index}]`;
    const isExclude = pattern.startsWith('!');
    for (const glob of braceExpand(pattern.slice(isExclude ? 1 : 0), { braceExpandMax: MAX_GLOBS + 1 })) {
      if (++count > MAX_GLOBS || (length += glob.length) > MAX_LENGTH) {
        const cause = `the braces expand to more than the limit of ${MAX_GLOBS} globs or ${MAX_LENGTH / 1024} KiB`;
        throw invalid('LimitExceeded', cause, 'Use * in place of a long list.', where);
      }
      const path = cleanPath(glob, where);
      if (isExclude) globs.excludes.push(levelsOf(path, true, where));
      // A final `**` becomes `**/*`, so that `wanted` applies to the last name only.
      else globs.includes.push(levelsOf(path.replace(/(?<=^|\/)\*\*$/, '**/*'), false, where, wanted));
      await pause();
    }
  }
  if (globs.includes.length > 0) return globs;
  throw invalid(
    'InvalidGlob',
    'every glob excludes, so nothing can match',
    'Add one without !, such as apps/*.',
    'match',
  );
}

/** As in a shell, a wildcard passes over names that start with a dot. One in an exclude does not. */
function levelsOf(glob: string, isExclude: boolean, where: string, wanted?: RegExp): Level {
  let next: Level | undefined;
  for (const part of glob === '' ? [] : glob.split('/').reverse()) {
    const repeats = part === '**';
    if (repeats && next?.repeats) continue;
    const test = nameTest(part, where);
    const takesDot = isExclude || /^(\\?\.|\[\.\])/.test(part);
    const only = next === undefined && part.endsWith('*') ? wanted : undefined;
    const matches = (name: string): boolean =>
      (takesDot || !name.startsWith('.')) && (only?.test(name) ?? true) && test(name);
    next = { matches, repeats, next };
  }
  if (next !== undefined) return next;
  throw invalid('InvalidGlob', 'the glob names nothing in the repository', 'Write * for all at its top.', where);
}

/**
 * minimatch translates a level to a regular expression, which would backtrack for years on `*a*a*a*a*a*a*a*a*b`. So each
 * piece between two stars is matched at its first place, inside a lookahead, which the engine never enters again.
 */
function nameTest(part: string, where: string): (name: string) => boolean {
  if (part.length > MAX_LEVEL_LENGTH) {
    const cause = `a name in the glob is longer than the limit of ${MAX_LEVEL_LENGTH} characters`;
    throw invalid('InvalidGlob', cause, 'Shorten it.', where);
  }
  // minimatch would make alternatives of these two, and the leading letter keeps it from adding rules about dots.
  const glob = `x${part.replaceAll('[:graph:]', '\\!-~').replace(/\\+\|/g, '|')}`;
  const [source, text, hasWildcards] = AST.fromGlob(glob, { noext: true }).toRegExpSource();
  if (!hasWildcards) return (name) => `x${name}` === text;
  // The flag u makes `?` match a whole character, and refuses needless escapes such as `\#`.
  const respelled = source.replace(/\\(\W)/g, (_, sign: string) => `\\u{${sign.charCodeAt(0).toString(16)}}`);
  const pieces = respelled.split(STAR).map((piece, index, all) => {
    if (index === 0) return piece;
    return index === all.length - 1 ? STAR + piece : `(?=(${STAR}${piece}))(?:\\${index})`;
  });
  const expression = attempt(() => new RegExp(`^${pieces.join('')}$`, 'u'));
  if (expression !== undefined) return (name) => expression.test(`x${name}`);
  throw invalid('InvalidGlob', `${JSON.stringify(part)} is not a valid glob`, 'Check its [ ] and backslashes.', where);
}
