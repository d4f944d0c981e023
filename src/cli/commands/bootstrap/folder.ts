import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { decoded } from '../../../api/files.ts';
import { SYSTEM_NAMESPACE } from '../../../host/manifests.ts';
import { CHART_FILE, joinPath, KUSTOMIZATION_FILES } from '../../../render/paths.ts';
import { askGit, type Checkout } from '../../local/checkout.ts';
import { LIST_NAME } from '../migrate/tree/output-folder.ts';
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
  if (existing['root.yaml'] === undefined && (await tree.kindOf(path)) === 'folder') {
    const engines: readonly string[] = [CHART_FILE, ...KUSTOMIZATION_FILES];
    const other = (await tree.list(path)).find((file) => engines.includes(posix.basename(file)));
    if (other !== undefined) {
      const hint = 'Give --path a folder for Apps, and let an App there deploy this one';
      throw new Error(`the root App deploys plain manifests, and --path holds ${joinPath(path, other)}. ${hint}`);
    }
  }
  const write = async (files: Files): Promise<string[]> => {
    const changed = FILE_NAMES.filter((name) => files[name] !== existing[name]);
    await mkdir(join(top, own), { recursive: true });
    for (const name of changed) await writeFile(join(top, own, name), files[name]);
    return changed.map((name) => joinPath(own, name));
  };
  const isMigrated = (await tree.kindOf(joinPath(path, LIST_NAME))) !== undefined;
  return { path, own, existing, isMigrated, write };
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
