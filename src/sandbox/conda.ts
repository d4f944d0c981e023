import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findProgram, pathFolders } from '../host/programs.ts';
import { cachePath, installInto, type ToolOptions } from './tool-cache.ts';

export interface CondaSet {
  title: string;
  /** The folder's name in the cache. Must change with any package's version. */
  name: string;
  packages: readonly string[];
  programs: readonly string[];
}

/** Where the set's programs are once they are installed. */
export function folderOf({ name }: CondaSet, env: ToolOptions['env']): string {
  return join(cachePath(`${name}-${process.arch}`, env), 'bin');
}

/** The folder with the set's programs, installed from conda-forge if need be. Undefined if nothing could install it. */
export async function condaFolder(set: CondaSet, options: ToolOptions): Promise<string | undefined> {
  const folder = folderOf(set, options.env);
  const target = dirname(folder);
  const missing = (): string[] => set.programs.filter((name) => findProgram(name, [folder]) === undefined);
  const damaged = existsSync(target);
  if (missing().length === 0) return folder;
  const folders = pathFolders(options.env);
  const command = ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, folders)).find(Boolean);
  if (command === undefined) return undefined;
  if (damaged) await rm(target, { recursive: true, force: true });
  options.progress(`Installing ${set.title} from conda-forge into ${target}. This happens once.`);
  const plan = (prefix: string, downloads: string): { args: string[]; env: Record<string, string> } => ({
    args: ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...set.packages],
    env: { CONDA_PKGS_DIRS: downloads, CONDA_REGISTER_ENVS: 'false', MAMBA_REGISTER_ENVS: 'false' },
  });
  await installInto(target, { command, plan }, options);
  if (missing().length > 0) throw new Error(`${command} did not put ${missing().join(', ')} into ${target}`);
  return folder;
}
