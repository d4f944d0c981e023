import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Sequence } from '../../src/host/concurrency.ts';
import type { Environment } from '../../src/host/subprocess.ts';
import { AUTHOR, runGit } from '../../src/sandbox/git.ts';

/** A file's content, a symbolic link, or null to delete the file or folder. */
export type FileChange = string | Uint8Array | { link: string } | null;
type FileChanges = Readonly<Record<string, FileChange>>;

export interface CommitOptions {
  /** A branch that does not exist yet starts from main. */
  branch?: string;
  message?: string;
}

/** By default `git fast-import` would start another process, to unpack each commit. */
const CONFIG = `[core]
bare = true
fsync = none
[uploadpack]
allowFilter = true
[fastimport]
unpackLimit = 0
[pack]
threads = 1
`;

/** A bare repository that a test serves and commits to. */
export class GitRepository {
  private readonly commits = new Sequence();

  private constructor(
    readonly url: string,
    readonly dir: string,
    private readonly env: Environment,
  ) {}

  /** Writes the minimal layout of gitrepository-layout(5) directly, which saves a process for each repository. */
  static async create(url: string, dir: string, env: Environment): Promise<GitRepository> {
    await Promise.all(['objects', 'refs'].map((folder) => mkdir(join(dir, folder), { recursive: true })));
    await writeFile(join(dir, 'HEAD'), 'ref: refs/heads/main\n', { flag: 'wx' });
    await writeFile(join(dir, 'config'), CONFIG);
    return new GitRepository(url, dir, env);
  }

  git(...args: string[]): Promise<string> {
    return runGit(args, this.dir, this.env);
  }

  /** Commits changes to a branch and returns the commit id. Commits are made in the order of the calls. */
  commit(files: FileChanges, options: CommitOptions = {}): Promise<string> {
    return this.commits.run(() => this.importCommit(files, options));
  }

  private async importCommit(files: FileChanges, options: CommitOptions): Promise<string> {
    const { branch = 'main', message = 'Change files' } = options;
    const ref = `refs/heads/${branch}`;
    const parent = await this.firstExisting([ref, 'refs/heads/main']);
    const script = [
      `commit ${ref}\nmark :1\ncommitter ${AUTHOR.name} <${AUTHOR.email}> now\n`,
      ...data(message),
      parent === undefined ? '' : `from ${parent}^0\n`,
      ...Object.entries(files).flatMap(([path, change]) => fileCommand(path, change)),
      '\nget-mark :1\n',
    ];
    const input = Buffer.concat(script.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
    return runGit(['fast-import', '--quiet', '--date-format=now'], this.dir, this.env, input);
  }

  private async firstExisting(refs: readonly string[]): Promise<string | undefined> {
    const packed = await readFile(join(this.dir, 'packed-refs'), 'utf8').catch(() => '');
    return refs.find((ref) => existsSync(join(this.dir, ref)) || packed.includes(` ${ref}\n`));
  }
}

function fileCommand(path: string, change: FileChange): (string | Uint8Array)[] {
  const quoted = `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  if (change === null) return [`D ${quoted}\n`];
  if (typeof change === 'object' && 'link' in change) return [`M 120000 inline ${quoted}\n`, ...data(change.link)];
  return [`M 100644 inline ${quoted}\n`, ...data(change)];
}

function data(content: string | Uint8Array): (string | Uint8Array)[] {
  return [`data ${Buffer.byteLength(content)}\n`, content, '\n'];
}
