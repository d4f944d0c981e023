import { existsSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { FetchedSource, FileTree } from '../../api/files.ts';
import type { Pin } from '../../api/promotion.ts';
import type { SourceSpec } from '../../api/spec/sources.ts';
import { folderTree } from '../../fetch/folder.ts';
import { cleanPath, mountsOf } from '../../fetch/paths.ts';
import { joinPath, subtreeOf } from '../../render/paths.ts';
import { cannotRead } from './input.ts';

export type Downloader = (source: SourceSpec, where: string, pins?: readonly Pin[]) => Promise<FetchedSource>;

/** `top` is the root of the git repository that contains the folder, or else the folder itself. */
export type FolderSource = FetchedSource & { top: string };

/** `base` is the folder of `tree` that stands in for the top of the App's repository, if that is not the tree's own top. */
export type CheckoutSource = FetchedSource & { base?: string };

/** The source as a generator searches it. */
export function repositoryIn({ base, ...source }: CheckoutSource): FetchedSource {
  return base ? { ...source, tree: treeAt(source.tree, base) } : source;
}

/** A folder as a source of its own. */
export function treeAt(tree: FileTree, folder: string): FileTree {
  const entries = tree.entries?.bind(tree);
  return { ...subtreeOf(tree, folder), entries: entries && ((path) => entries(joinPath(folder, path))) };
}

/** Opens a folder or a file. As for the agent, symlinks and `../base` may lead anywhere within its repository. */
export async function folderSource(dir: string): Promise<FolderSource> {
  const path = await realpath(dir).catch((error: unknown) => cannotRead(dir, error));
  const folder = (await stat(path)).isDirectory() ? path : dirname(path);
  const top = repositoryOf(folder) ?? folder;
  return { revision: '', tree: folderTree(top), root: relative(top, path).replaceAll(sep, '/'), mount: '', top };
}

/** Whether a checkout or a ref that replaces the git source `first` replaces this source too. */
export function sharesRef({ git: first }: SourceSpec, { git }: SourceSpec): boolean {
  if (git === undefined || git.url !== first?.url) return false;
  return git.ref === first.ref && isDeepStrictEqual(git.refSelection, first.refSelection);
}

/** Fetches an App's sources, with the checkout `dir` in place of the first git source. */
export function fetchWithCheckout(
  sources: readonly SourceSpec[],
  dir: string,
  downloader: Downloader,
): Promise<FetchedSource[]> {
  const first = sources.find(({ git }) => git !== undefined);
  if (first === undefined) throw new Error('--local stands in for a git source, and the App has none');
  return fetchSources(sources, (source, where) =>
    sharesRef(first, source) ? checkout(dir, source.git?.subPath ?? '', where) : downloader(source, where),
  );
}

/** Fetches each source in turn, and gives it its mount path. */
export async function fetchSources(sources: readonly SourceSpec[], downloader: Downloader): Promise<FetchedSource[]> {
  const mounts = mountsOf(sources);
  const fetched: FetchedSource[] = [];
  for (const [index, source] of sources.entries()) {
    const where = `spec.fetch[${index}].${Object.keys(source).find((key) => !['path', 'include', 'exclude'].includes(key))}`;
    const files = await downloader(source, where);
    fetched.push({ ...files, mount: mounts[index] ?? '' });
  }
  return fetched;
}

async function checkout(dir: string, subPath: string, where: string): Promise<FetchedSource> {
  const tree = folderTree(await realpath(dir).catch((error: unknown) => cannotRead(dir, error)));
  const root = cleanPath(subPath, `${where}.subPath`);
  if ((await tree.kindOf(root)) !== undefined) return { revision: '', tree, root, mount: '' };
  throw new Error(`${dir} has no ${root}, which is ${where}.subPath. Give --local the top of the repository.`);
}

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}
