import { createHash } from 'node:crypto';
import { lstat, mkdir, readdir, readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { textAt } from '../../../../api/json.ts';
import { someOf } from '../../../../api/wording.ts';
import { SYSTEM_NAMESPACE } from '../../../../host/manifests.ts';
import { LIST_NAME } from '../../../local/migrated-folder.ts';

export interface Outcome {
  written: number;
  /** The files that the user has changed or deleted, and for which migrate has nothing new. */
  edited: string[];
  /** The files of an earlier run that this one does not give. */
  stale: string[];
}

/** The folder that `--out` names. Nothing in it is deleted, and only a file that is as migrate left it is replaced. */
export class OutputFolder {
  private constructor(
    readonly path: string,
    private readonly digests: ReadonlyMap<string, string>,
  ) {}

  static async open(dir: string): Promise<OutputFolder> {
    const path = await realPathOf(resolve(dir));
    if ((await lstat(path).catch(unlessMissing))?.isDirectory() === false) throw new Error(`${dir} is not a folder`);
    const list = (await contentAt(path, LIST_NAME)) ?? '';
    const entries = [...list.matchAll(/^([0-9a-f]{64}) {2}([\w./-]+)\r?$/gm)];
    return new OutputFolder(path, new Map(entries.map(([, digest = '', file = '']) => [file, digest])));
  }

  /** The paths within the folder that migrate or bootstrap wrote. It is the whole folder if that holds nothing else. */
  async ownPaths(): Promise<string[]> {
    const entries = (await readdir(this.path, { recursive: true, withFileTypes: true }).catch(unlessMissing)) ?? [];
    const files = entries
      .filter((entry) => !entry.isDirectory())
      .map((entry) => relative(this.path, join(entry.parentPath, entry.name)).replaceAll(sep, '/'));
    const own = files.filter(
      (file) => file === LIST_NAME || this.digests.has(file) || file.split('/').includes(SYSTEM_NAMESPACE),
    );
    return own.length === files.length ? [''] : own;
  }

  /** Writes all the files, or none if one of them would replace the user's work. */
  async write(files: ReadonlyMap<string, string>): Promise<Outcome> {
    const [changed, edited, blocked]: [string[], string[], string[]] = [[], [], []];
    const contents = new Map<string, string | undefined>();
    for (const file of files.keys()) contents.set(file, await contentAt(this.path, file));
    // Whoever has deleted all the files wants to start over.
    const isEmptied = [...contents.values()].every((content) => content === undefined);
    for (const [file, text] of files) {
      const existing = contents.get(file);
      const [before, now] = [this.digests.get(file), existing === undefined ? undefined : digestOf(existing)];
      if (now === digestOf(text)) continue;
      if (before === digestOf(text) && !isEmptied) edited.push(file);
      else (now === undefined || now === before ? changed : blocked).push(file);
    }
    if (blocked.length > 0) {
      const names = someOf(blocked, 5);
      throw new Error(
        `nothing is written, since that would replace your ${names} in ${this.path}. Move that away, run migrate again, and carry your changes over`,
      );
    }
    const stale: string[] = [];
    for (const file of this.digests.keys()) {
      if (!files.has(file) && (await contentAt(this.path, file)) !== undefined) stale.push(file);
    }
    for (const file of changed) await this.replace(file, files.get(file) ?? '');
    const digestFor = (file: string): string | undefined =>
      files.has(file) ? digestOf(files.get(file) ?? '') : this.digests.get(file);
    const lines = [...files.keys(), ...stale].sort().map((file) => `${digestFor(file)}  ${file}\n`);
    await this.replace(LIST_NAME, lines.join(''));
    return { written: changed.length, edited, stale };
  }

  private async replace(file: string, text: string): Promise<void> {
    const path = join(this.path, file);
    const temporary = join(dirname(path), `.${basename(path)}.${process.pid}`);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(temporary, text, { flag: 'wx', mode: file.endsWith('.sh') ? 0o777 : 0o666 });
    await rename(temporary, path);
  }
}

/** Refuses a link on the way, which could lead out of the folder. */
async function contentAt(folder: string, file: string): Promise<string | undefined> {
  const names = file.split('/');
  let path = folder;
  for (const [index, name] of names.entries()) {
    if (['', '.', '..'].includes(name)) throw new Error(`${file} is not a path within ${folder}`);
    path = join(path, name);
    const stats = await lstat(path).catch(unlessMissing);
    if (stats === undefined) return undefined;
    const isLast = index === names.length - 1;
    if (isLast ? !stats.isFile() : !stats.isDirectory()) {
      throw new Error(`${path} is in the way: it is not a plain ${isLast ? 'file' : 'folder'}. Choose another --out`);
    }
  }
  return readFile(path, 'utf8');
}

/** git may have changed the line ends since the file was written. */
function digestOf(text: string): string {
  return createHash('sha256').update(text.replaceAll('\r\n', '\n')).digest('hex');
}

async function realPathOf(path: string): Promise<string> {
  return (await realpath(path).catch(unlessMissing)) ?? join(await realPathOf(dirname(path)), basename(path));
}

function unlessMissing(error: unknown): undefined {
  if (textAt(error, 'code') === 'ENOENT') return undefined;
  throw error;
}
