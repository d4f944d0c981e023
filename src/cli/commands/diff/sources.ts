import { existsSync } from 'node:fs';
import { basename, dirname, join, posix, resolve } from 'node:path';
import type { FetchedSource } from '../../../api/files.ts';
import type { Pin } from '../../../api/promotion.ts';
import type { SourceSpec } from '../../../api/spec/sources.ts';
import { cleanPath } from '../../../fetch/paths.ts';
import { problem } from '../../../fetch/problem.ts';
import { joinPath } from '../../../render/paths.ts';
import { withCommit } from '../../local/commits.ts';
import {
  fetchSources,
  folderSource,
  sharesRef,
  type CheckoutSource,
  type Downloader,
  type FolderSource,
} from '../../local/sources.ts';

/** What to use instead of an App's first git source. If both are given, `ref` is a ref of the repository at `dir`. */
export interface SourceOverride {
  dir?: string;
  ref?: string;
  /** For the sources that neither of those replaces. */
  pins?: readonly Pin[];
}

export async function withSourcesAt<T>(
  fetch: readonly SourceSpec[],
  { dir, ref, pins }: SourceOverride,
  download: Downloader,
  work: (sources: FetchedSource[]) => Promise<T>,
): Promise<T> {
  const downloader: Downloader = (source, where) => download(source, where, fetch.includes(source) ? pins : []);
  if (dir === undefined) return work(await fetchSources(ref === undefined ? fetch : atRef(fetch, ref), downloader));
  const folder = await possiblyAbsentFolder(dir);
  const { base, rootOf } = await rootsIn(folder, fetch, dir);
  const workWith = async ({ revision, tree }: Pick<FetchedSource, 'revision' | 'tree'>): Promise<T> => {
    const sources = await fetchSources(fetch, async (source, where): Promise<CheckoutSource> => {
      const root = rootOf(source);
      if (root === undefined) return downloader(source, where);
      if ((await tree.kindOf(root)) !== undefined) return { revision, tree, root, mount: '', base };
      throw problem('PathNotFound', `${ref ?? folder.top} has no ${root}`, "Check the folder and the App's subPath.");
    });
    return work(sources);
  };
  return ref === undefined ? workWith(folder) : withCommit(folder.top, ref, workWith);
}

/** The work tree may lack a folder that another commit has. */
async function possiblyAbsentFolder(dir: string): Promise<FolderSource> {
  if (existsSync(dir)) return folderSource(dir);
  const parent = await possiblyAbsentFolder(dirname(resolve(dir)));
  return { ...parent, root: posix.join(parent.root, basename(resolve(dir))) };
}

function atRef(fetch: readonly SourceSpec[], ref: string): SourceSpec[] {
  const first = fetch.find(({ git }) => git !== undefined);
  if (first === undefined) throw new Error('a ref needs a git source, and the App has none. Edit its file and use -f.');
  return fetch.map((source) =>
    source.git && sharesRef(first, source)
      ? { ...source, git: { ...source.git, ref, refSelection: undefined } }
      : source,
  );
}

/**
 * Maps each overridden source to its path in the local tree. `dir` may be the top of a checkout, the folder in it that
 * the App deploys, or any other folder to deploy instead.
 */
async function rootsIn(
  { tree, root, top }: FolderSource,
  fetch: readonly SourceSpec[],
  dir: string,
): Promise<{ base?: string; rootOf: (source: SourceSpec) => string | undefined }> {
  const first = fetch.find(({ git }) => git !== undefined) ?? (fetch.length === 1 ? fetch[0] : undefined);
  if (first === undefined)
    throw new Error(`${dir} can stand in for a git source or for the only source, and the App has neither`);
  const subPathOf = ({ git }: SourceSpec): string => cleanPath(git?.subPath ?? '', 'subPath');
  const subPath = subPathOf(first);
  const isDeployed = subPath !== '' && `/${root}`.endsWith(`/${subPath}`);
  const isTop = existsSync(join(dir, '.git')) || (await tree.kindOf(joinPath(root, subPath))) !== undefined;
  const base = isDeployed ? cleanPath(root.slice(0, -subPath.length), top) : isTop ? root : undefined;
  const rootOf = (source: SourceSpec): string | undefined => {
    if (base !== undefined && sharesRef(first, source)) return joinPath(base, subPathOf(source));
    return source === first ? root : undefined;
  };
  return { base, rootOf };
}
