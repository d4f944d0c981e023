import { randomBytes } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Failure, messageOf } from '../api/failure.ts';
import { textAt } from '../api/json.ts';
import { codeOf } from '../host/environment.ts';
import { problem } from './problem.ts';

const FOLDER_NAME = /^sources-(\d+)-[0-9a-f]{12}$/;

/** In a container every start has the same process id, so the id alone does not show whether a folder is in use. */
const foldersInUse = new Set<string>();

/** One fetcher's folder in the cache directory. No other process uses it, so it needs no locks. */
export class CacheFolder {
  private readonly name = `sources-${process.pid}-${randomBytes(6).toString('hex')}`;
  private paths = 0;
  private cleanup: Promise<void> | undefined;

  constructor(private readonly parent: string) {
    foldersInUse.add(this.name);
  }

  /** A new path in the folder. Its name is a number, which reveals no URL or credential. */
  newPath(): string {
    return resolve(this.parent, this.name, String(++this.paths));
  }

  async create(path: string): Promise<void> {
    await (this.cleanup ??= this.removeLeftovers());
    await mkdir(path, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
      throw cacheFailure(error);
    });
  }

  /** A new path for a file, which the caller must remove. */
  async newFile(): Promise<string> {
    await this.create(resolve(this.parent, this.name));
    return this.newPath();
  }

  async remove(): Promise<void> {
    if (this.cleanup) await removeFolder(join(this.parent, this.name));
    foldersInUse.delete(this.name);
  }

  private async removeLeftovers(): Promise<void> {
    for (const name of await readdir(this.parent).catch(() => [])) {
      const owner = Number(FOLDER_NAME.exec(name)?.[1] ?? 0);
      if (owner === 0 || (owner === process.pid ? foldersInUse.has(name) : isRunning(owner))) continue;
      await removeFolder(join(this.parent, name));
    }
  }
}

/** Ignores errors: an unwritable cache is reported at the next download. */
export async function removeFolder(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true, maxRetries: 2 }).catch(() => {});
}

export function cacheFailure(error: unknown): Failure {
  // Only the code is shown, because the message holds a path that differs at each start.
  const cause = `the cache cannot be used (${codeOf(error) ?? messageOf(error)})`;
  return problem('CacheUnavailable', cause, 'Check that the cache directory is writable and has room.');
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return textAt(error, 'code') === 'EPERM';
  }
}
