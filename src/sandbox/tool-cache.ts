import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { findProgram, pathFolders } from '../host/programs.ts';
import { Scratch } from '../host/scratch.ts';
import type { Environment } from '../host/subprocess.ts';

const INSTALL_TIMEOUT_MS = 20 * 60_000;
const PROGRESS_MS = 10_000;

export interface ToolOptions {
  env: Environment;
  progress: (line: string) => void;
  signal?: AbortSignal;
}

interface Installer {
  command: string;
  /** `prefix` is the folder to install into. `downloads` is deleted afterwards. */
  plan(prefix: string, downloads: string): { args: string[]; env?: Environment };
}

export function cachePath(name: string, env: Environment): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'towline', name);
}

/**
 * Installs beside `target` and then renames, so `target` is either complete or absent. Of two concurrent installs the
 * first to finish wins, and an interrupted one leaves no lock behind.
 */
export async function installInto(target: string, installer: Installer, options: ToolOptions): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const scratch = new Scratch('install', dirname(target));
  try {
    const { args, env } = installer.plan(scratch.path('prefix'), scratch.path('downloads'));
    const { command } = installer;
    const child = scratch.start(basename(command), { command, args, env: { ...options.env, ...env } });
    const started = Date.now();
    const progress = setInterval(() => {
      options.progress(
        `  still installing, ${Math.round((Date.now() - started) / 1000)} s so far (log: ${child.logFile})`,
      );
    }, PROGRESS_MS);
    const timeout = delay(INSTALL_TIMEOUT_MS, undefined, { signal: options.signal, ref: false });
    const code = await Promise.race([child.exited, timeout]).finally(() => clearInterval(progress));
    if (code === undefined) throw child.failure(`took over ${INSTALL_TIMEOUT_MS / 60_000} minutes`);
    if (code !== 0) throw child.failure();
    await rename(scratch.path('prefix'), target).catch((error: unknown) => {
      if (!existsSync(target)) throw error;
    });
  } finally {
    await scratch.remove();
  }
}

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
