import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { FetchedSource } from '../../../api/files.ts';
import type { SourceSpec } from '../../../api/spec/sources.ts';
import { cleanPath } from '../../../fetch/paths.ts';
import { problem } from '../../../fetch/problem.ts';
import { joinPath } from '../../../fetch/tree/nodes.ts';
import { committedFolder, folderSource, sourcesWith, type Downloader, type StandIn } from '../../local/sources.ts';
import { withCommit } from './commits.ts';

/** What takes the place of an App's first git repository. With both, the ref is the folder's. */
export interface SourceOverride {
  dir?: string;
  ref?: string;
  /** The work tree need not have the folder. */
  mayBeAbsent?: boolean;
}

export async function withSourcesAt<T>(
  fetch: readonly SourceSpec[],
  { dir, ref, mayBeAbsent }: SourceOverride,
  downloader: Downloader,
  work: (sources: FetchedSource[]) => Promise<T>,
): Promise<T> {
  if (dir === undefined) return work(await sourcesWith(ref === undefined ? fetch : atRef(fetch, ref), downloader));
  const folder = await (mayBeAbsent ? committedFolder : folderSource)(dir);
  const rootOf = await rootsIn(folder, fetch, dir);
  const using = async ({ revision, tree }: Pick<FetchedSource, 'revision' | 'tree'>): Promise<T> => {
    const filesAt = async (root: string): Promise<FetchedSource> => {
      if ((await tree.kindOf(root)) !== undefined) return { revision, tree, root, mount: '' };
      throw problem('PathNotFound', `${ref ?? folder.top} has no ${root}`, "Check the folder and the App's subPath.");
    };
    const standIn: StandIn = (source) => {
      const root = rootOf(source);
      return root === undefined ? undefined : filesAt(root);
    };
    return work(await sourcesWith(fetch, downloader, standIn));
  };
  return ref === undefined ? using(folder) : withCommit(folder.top, ref, using);
}

function atRef(fetch: readonly SourceSpec[], ref: string): SourceSpec[] {
  const first = fetch.find(({ git }) => git !== undefined);
  if (first === undefined) throw new Error('a ref needs a git source, and the App has none. Edit its file and use -f.');
  return fetch.map((source) =>
    source.git && movesWith(first, source)
      ? { ...source, git: { ...source.git, ref, refSelection: undefined } }
      : source,
  );
}

/** A source that pins the same repository to another ref stays where it is. */
function movesWith(first: SourceSpec, { git }: SourceSpec): boolean {
  return git !== undefined && git.url === first.git?.url && git.ref === first.git.ref;
}

/** `dir` may be the top of a checkout, the folder in it that the App deploys, or any folder to deploy instead. */
async function rootsIn(
  { tree, root, top }: FetchedSource & { top: string },
  fetch: readonly SourceSpec[],
  dir: string,
): Promise<(source: SourceSpec) => string | undefined> {
  const first = fetch.find(({ git }) => git !== undefined) ?? (fetch.length === 1 ? fetch[0] : undefined);
  if (first === undefined)
    throw new Error(`${dir} can stand in for a git source or a lone one, and the App has neither`);
  const subPathOf = ({ git }: SourceSpec): string => cleanPath(git?.subPath ?? '', 'subPath');
  const subPath = subPathOf(first);
  const isDeployed = subPath !== '' && `/${root}`.endsWith(`/${subPath}`);
  const isTop = existsSync(join(dir, '.git')) || (await tree.kindOf(below(root, subPath))) !== undefined;
  const base = isDeployed ? cleanPath(root.slice(0, -subPath.length), top) : isTop ? root : undefined;
  return (source) => {
    if (base !== undefined && movesWith(first, source)) return below(base, subPathOf(source));
    return source === first ? root : undefined;
  };
}

function below(folder: string, path: string): string {
  return path === '' ? folder : joinPath(folder, path);
}
