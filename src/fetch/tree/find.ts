import { Failure } from '../../api/failure.ts';
import type { FileTree } from '../../api/files.ts';
import { pauses } from '../../host/concurrency.ts';
import type { Limits } from '../limits.ts';
import { problem } from '../problem.ts';
import type { Globs, Level } from './globs.ts';
import { isBadEntry } from './node-tree.ts';
import { joinPath, tooDeep } from './nodes.ts';

/** As many files as one render may read. */
const MAX_MATCHES = 10_000;
/** No disk takes such a name, but git does, and one match takes time in line with its length. */
const MAX_NAME_LENGTH = 4096;

export interface Search {
  globs: Globs;
  kind: 'file' | 'folder';
  limits: Limits;
  signal: AbortSignal;
}

/**
 * The sorted paths of the files or folders that the globs match. It opens only folders that could hold a match, and
 * never an excluded one. A bad link or a submodule that could hold a match is a Failure, since the list might be short.
 */
export async function findPaths(tree: FileTree, { globs, kind: wanted, limits, signal }: Search): Promise<string[]> {
  const found: string[] = [];
  const pause = pauses();
  let seen = 0;

  /** Whether a glob ends at this name, and the levels that apply below it. */
  const advance = async (levels: readonly Level[], name: string): Promise<{ ends: boolean; below: Level[] }> => {
    const below = new Set<Level>();
    let ends = false;
    for (const level of levels) {
      await pause();
      if (!level.matches(name)) continue;
      const next = level.repeats ? level : level.next;
      if (next) below.add(next);
      if (!level.next) ends = true;
    }
    return { ends, below: [...below] };
  };

  const visit = async (folder: string, { includes, excludes }: Globs, above: readonly string[]): Promise<void> => {
    if (!tree.entries) throw new Error('This tree cannot be searched.');
    if (above.length > limits.depth) throw tooDeep(limits, folder);
    const { realPath, kinds } = await tree.entries(folder);
    // `**` would follow a link to a folder above it for ever.
    const including = withSkips(above.includes(realPath) ? includes.filter(({ repeats }) => !repeats) : includes);
    const excluding = withSkips(excludes);
    for (const [name, listedAs] of kinds) {
      signal.throwIfAborted();
      if (++seen > limits.objects) throw tooBroad(`look at more than the limit of ${limits.objects} files and folders`);
      if (name.length > MAX_NAME_LENGTH) throw tooBroad(`meet a name above the limit of ${MAX_NAME_LENGTH} characters`);
      const included = await advance(including, name);
      if (!included.ends && included.below.length === 0) continue;
      const excluded = await advance(excluding, name);
      if (excluded.ends) continue;
      const path = joinPath(folder, name);
      // `!a/**` leaves out the folder `a` too, but no file of that name.
      const isEmptied = excluded.below.some(({ repeats, next }) => repeats && !next);
      if (isEmptied && !(wanted === 'file' && included.ends && listedAs !== 'folder')) continue;
      const kind = listedAs === 'other' ? await tree.kindOf(path) : listedAs;
      if (kind === wanted && included.ends && found.push(path) > MAX_MATCHES) {
        throw tooBroad(`match more than the limit of ${MAX_MATCHES} ${wanted}s`);
      }
      if (kind === 'folder' && included.below.length > 0) {
        await visit(path, { includes: included.below, excludes: excluded.below }, [...above, realPath]);
      }
    }
  };

  await visit('', globs, []).catch((error: unknown) => {
    if (!isBadEntry(error)) throw error;
    throw new Failure({ ...error.details, hint: `${error.details.hint} Or exclude it in match, with !.` });
  });
  return found.sort();
}

/** `**` may stand for no name at all, so the level after it applies too. */
function withSkips(levels: readonly Level[]): Level[] {
  return [...new Set(levels.flatMap((level) => (level.repeats && level.next ? [level, level.next] : level)))];
}

function tooBroad(what: string): Failure {
  const hint = 'Start them at a folder, or exclude what is not needed.';
  return problem('LimitExceeded', `the globs ${what}`, hint, 'match');
}
