import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { Scratch } from '../host/scratch.ts';
import type { Environment } from '../host/subprocess.ts';

const INSTALL_TIMEOUT_MS = 20 * 60_000;
const PROGRESS_MS = 10_000;

export interface ToolOptions {
  env: Environment;
  progress: (line: string) => void;
  signal?: AbortSignal;
}

export interface Installer {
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
