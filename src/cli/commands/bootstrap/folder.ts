import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { decoded, type FileTree } from '../../../api/files.ts';
import { SYSTEM_NAMESPACE } from '../../../host/manifests.ts';
import { CHART_FILE, joinPath, KUSTOMIZATION_FILES } from '../../../render/paths.ts';
import { askGit, type Checkout } from '../../local/checkout.ts';
import { LIST_NAME } from '../../local/migrated-folder.ts';
import { FILE_NAMES, type Files } from './files.ts';

/** The folder of one cluster in a checkout. Its paths count from the top of the repository. */
export interface ClusterFolder {
  path: string;
  /** The folder of the files that bootstrap writes. */
  own: string;
  existing: Partial<Files>;
  /** Whether `towline migrate` wrote the folder. */
  isMigrated: boolean;
  /** Writes the files that differ, and returns their paths. */
  write(files: Files): Promise<string[]>;
}

/** `given` counts from the folder at which the checkout was opened. */
export async function openClusterFolder(checkout: Checkout, given: string): Promise<ClusterFolder> {
  const { top, tree } = checkout;
  const path = relative(top, isAbsolute(given) ? given : join(top, checkout.folder, given)).replaceAll(sep, '/');
  const own = joinPath(path, SYSTEM_NAMESPACE);
  const existing: Partial<Files> = {};
  for (const name of FILE_NAMES) {
    const file = joinPath(own, name);
    await refuseUncommittable(top, file);
    if ((await tree.kindOf(file)) !== undefined) existing[name] = decoded({ path: file, bytes: await tree.read(file) });
  }
  if (existing['root.yaml'] === undefined) await refuseUnfitFolder(tree, path);
  const write = async (files: Files): Promise<string[]> => {
    const changed = FILE_NAMES.filter((name) => files[name] !== existing[name]);
    await mkdir(join(top, own), { recursive: true });
    for (const name of changed) await writeFile(join(top, own, name), files[name]);
    return changed.map((name) => joinPath(own, name));
  };
  const isMigrated = (await tree.kindOf(joinPath(path, LIST_NAME))) !== undefined;
  return { path, own, existing, isMigrated, write };
}

/** The root App deploys every file in the folder and below it. */
async function refuseUnfitFolder(tree: FileTree, path: string): Promise<void> {
  const kind = await tree.kindOf(path);
  if (kind === 'file') throw new Error(`${path} is a file, and --path must be a folder`);
  const files = kind === undefined ? [] : (await tree.list(path)).map((file) => joinPath(path, file));
  const rootFile = joinPath(SYSTEM_NAMESPACE, 'root.yaml');
  const names = path.split('/');
  const above = names.map((_, depth) => [...names.slice(0, depth), rootFile].join('/'));
  for (const file of [...above, ...files.filter((one) => one.endsWith(`/${rootFile}`))]) {
    if ((await tree.kindOf(file)) !== 'file') continue;
    throw new Error(
      `${file} is another cluster's, and one root App would deploy the other. Put their folders side by side`,
    );
  }
  const engines: readonly string[] = [CHART_FILE, ...KUSTOMIZATION_FILES];
  const other = files.find((file) => engines.includes(posix.basename(file)));
  if (other === undefined) return;
  const hint = 'Give --path a folder for Apps, and let an App there deploy this one';
  throw new Error(`the root App deploys plain manifests, and --path holds ${other}. ${hint}`);
}

async function refuseUncommittable(top: string, file: string): Promise<void> {
  const names = file.split('/');
  if (names.includes('..') || names.includes('.git')) throw new Error('--path must be a folder inside the checkout');
  for (const index of names.keys()) {
    const part = names.slice(0, index + 1).join('/');
    const stats = await lstat(join(top, part)).catch(() => undefined);
    if (stats?.isSymbolicLink()) throw new Error(`${part} is a symbolic link. Give --path the real folder`);
  }
  const isIgnored = (await askGit(top, 'check-ignore', '--quiet', '--', `./${file}`)) !== undefined;
  if (isIgnored) throw new Error(`git ignores ${file}, so the agent would never see it`);
}
