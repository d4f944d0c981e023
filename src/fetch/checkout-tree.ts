import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { FolderEntries } from '../api/files.ts';
import { parseGitmodules } from './git/gitmodules.ts';
import type { Limits } from './limits.ts';
import { problem } from './problem.ts';
import { NodeTree } from './tree/node-tree.ts';
import { joinPath, type FolderNode } from './tree/nodes.ts';

/** A folder on disk, in which a generator finds only what a commit of it would hold: nothing ignored, no empty folder. */
export class CheckoutTree extends NodeTree {
  private ignored: Promise<Set<string>> | undefined;
  private submodules: Promise<Map<string, string>> | undefined;

  constructor(
    private readonly dir: string,
    top: FolderNode,
    limits: Limits,
  ) {
    super(top, limits);
  }

  override async entries(folder: string): Promise<FolderEntries> {
    const { realPath, kinds } = await this.notIgnored(folder);
    if (kinds.length === 0 && (await this.isSubmodule(realPath))) {
      const hint = 'Run git submodule update --init.';
      throw problem('UnreadableFile', 'this is a submodule, which is not checked out', hint, realPath);
    }
    const kept: FolderEntries['kinds'] = [];
    for (const [name, kind] of kinds) {
      if (kind !== 'folder' || (await this.holdsFiles(joinPath(realPath, name)))) kept.push([name, kind]);
    }
    return { realPath, kinds: kept };
  }

  private async notIgnored(folder: string): Promise<FolderEntries> {
    const ignored = await (this.ignored ??= ignoredIn(this.dir));
    const { realPath, kinds } = await super.entries(folder);
    return { realPath, kinds: kinds.filter(([name]) => !ignored.has(joinPath(realPath, name))) };
  }

  /** A folder that may not be read counts, so that only a glob which enters it fails. */
  private async holdsFiles(folder: string): Promise<boolean> {
    const { kinds } = await this.notIgnored(folder).catch(() => ({ kinds: undefined }));
    if (kinds === undefined || kinds.some(([, kind]) => kind !== 'folder')) return true;
    for (const [name] of kinds) if (await this.holdsFiles(joinPath(folder, name))) return true;
    return this.isSubmodule(folder);
  }

  private async isSubmodule(path: string): Promise<boolean> {
    this.submodules ??= this.kindOf('.gitmodules').then(async (kind) =>
      parseGitmodules(kind === 'file' ? new TextDecoder().decode(await this.read('.gitmodules')) : ''),
    );
    return (await this.submodules).has(path);
  }
}

/** The files and folders that git ignores. There are none outside a repository, or where git cannot run. */
export async function ignoredIn(cwd: string): Promise<Set<string>> {
  if (!existsSync(join(cwd, '.git'))) return new Set();
  const args = [
    '-c',
    'core.fsmonitor=',
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
  ];
  const { stdout } = await promisify(execFile)('git', args, { cwd, maxBuffer: Infinity }).catch(() => ({ stdout: '' }));
  return new Set(stdout.split(/\/?\0/));
}
