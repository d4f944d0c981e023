import type { FileTree } from '../../api/files.ts';
import type { Answer } from '../../api/generated.ts';
import type { Limits } from '../limits.ts';
import { withDeadline } from '../net/failures.ts';
import { invalid } from '../problem.ts';
import { findPaths, type Search } from '../tree/find.ts';
import type { Globs } from '../tree/globs.ts';
import type { Generator } from './generator.ts';

export interface MatchOptions {
  match: readonly string[];
  kind: Search['kind'];
  /** The names that a glob takes if it ends in `*`. Default: all. */
  names?: RegExp;
  limits: Limits;
  /** The template's item for each path. An item that is as it was at the last call must be the same object. */
  itemsOf(paths: readonly string[], tree: FileTree, signal: AbortSignal): Promise<object[]>;
}

/** A generator of the files or folders that globs match in the App's repository. It searches once for each commit. */
export function openMatches(options: MatchOptions): Generator {
  const { match, kind, names, limits } = options;
  let globs: Globs | undefined;
  let last: { tree: FileTree; answer: Answer & { value: object[] } } | undefined;
  return {
    async answer({ repository, signal }) {
      if (repository === undefined) {
        const cause = `${kind}s are looked up in the App's first git source, and it has none`;
        throw invalid('InvalidSpec', cause, 'Add a git source to spec.fetch.');
      }
      const { tree } = repository;
      if (last?.tree === tree) return last.answer;
      const search = {
        globs: (globs ??= await (await import('../tree/globs.ts')).parseGlobs(match, names)),
        kind,
        limits,
      };
      const paths = await withDeadline('matching the globs', limits.pollMs, signal, (inTime) =>
        findPaths(tree, { ...search, signal: inTime }),
      );
      const value = await options.itemsOf(paths, tree, signal);
      const before = last?.answer;
      const isSame = before?.value.length === value.length && before.value.every((item, at) => item === value[at]);
      last = { tree, answer: isSame ? before : { value, query: match.join(', '), items: paths, isFromCommit: true } };
      return last.answer;
    },
  };
}
