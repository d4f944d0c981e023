import type { StepContext } from './engine.ts';
import { below, cleanPath, joinPath } from './paths.ts';

/** Leaves out the files that each source's `include` and `exclude` do not choose. */
export async function applySourcePatterns(context: StepContext): Promise<void> {
  const { request, workspace, workers } = context;
  for (const [index, root] of workspace.roots.entries()) {
    const { include = [], exclude = [] } = request.app.spec.fetch[index] ?? {};
    if (include.length + exclude.length === 0) continue;
    const paths = (await workspace.list(root)).flatMap((path) => below(root, path) ?? []);
    const unmatched = async (written: readonly string[]): Promise<Set<string>> =>
      new Set(await workers.run('exclude', { paths, patterns: written.map(cleanPattern) }, context));
    const notExcluded = await unmatched(exclude);
    const notIncluded = include.length > 0 ? await unmatched(include) : new Set();
    const leftOut = paths.filter((path) => !notExcluded.has(path) || notIncluded.has(path));
    workspace.leaveOut(leftOut.map((path) => joinPath(root, path)));
  }
}

/** Keeps the leading slash that anchors a pattern. One that names the top folder matches all files. */
function cleanPattern(pattern: string): string {
  const clean = cleanPath(pattern) ?? pattern;
  if (clean === '' && pattern !== '') return '**';
  return pattern.startsWith('/') ? `/${clean}` : clean;
}
