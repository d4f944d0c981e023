import { execFile, spawn } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../../api/failure.ts';
import type { FetchedSource } from '../../api/files.ts';
import { numberAt, textAt } from '../../api/json.ts';
import { DEFAULT_LIMITS } from '../../fetch/limits.ts';
import type { GitObject } from '../../fetch/store/objects.ts';
import { StoredTrees } from '../../fetch/store/trees.ts';
import { NodeTree } from '../../fetch/tree/node-tree.ts';
import { Sequence } from '../../host/concurrency.ts';

/** Reads a commit of a local repository as the agent would fetch it, with no filter and no conversion of line ends. */
export async function withCommit<T>(
  top: string,
  ref: string,
  work: (commit: Pick<FetchedSource, 'revision' | 'tree'>) => Promise<T>,
): Promise<T> {
  const revision = await resolve(top, ref, 'commit');
  const treeId = await resolve(top, revision, 'tree');
  const reader = new ObjectReader(top);
  try {
    const folder = new StoredTrees(DEFAULT_LIMITS).folder({ scope: '', read: (id) => reader.read(id) }, treeId);
    return await work({ revision, tree: new NodeTree(folder, DEFAULT_LIMITS) });
  } finally {
    reader.close();
  }
}

async function resolve(cwd: string, ref: string, type: 'commit' | 'tree'): Promise<string> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{${type}}`];
  try {
    return (await promisify(execFile)('git', args, { cwd })).stdout.trim();
  } catch (error) {
    if (textAt(error, 'code') === 'ENOENT')
      throw new Error('reading a ref of a folder needs git, which is not on PATH');
    if (numberAt(error, 'code') === 1)
      throw new Error(`the repository at ${cwd} has no commit "${ref}". Fetch it first.`);
    throw new Error(`git cannot read "${ref}" in ${cwd}: ${textAt(error, 'stderr')?.trim() || messageOf(error)}`);
  }
}

/** Reads git objects one at a time from a single `git cat-file --batch` process. */
class ObjectReader {
  private readonly git;
  private readonly chunks: AsyncIterator<Buffer, undefined>;
  private unread: Buffer = Buffer.alloc(0);
  private readonly reads = new Sequence();

  constructor(cwd: string) {
    this.git = spawn('git', ['cat-file', '--batch'], { cwd, stdio: ['pipe', 'pipe', 'ignore'] });
    // If git exits, reading its output reports that, so write errors can be ignored.
    this.git.stdin.on('error', () => undefined);
    this.chunks = this.git.stdout[Symbol.asyncIterator]();
  }

  read(id: string): Promise<GitObject | undefined> {
    return this.reads.run(() => this.request(id));
  }

  close(): void {
    this.git.kill();
  }

  private async request(id: string): Promise<GitObject | undefined> {
    this.git.stdin.write(`${id}\n`);
    while (!this.unread.includes('\n')) this.unread = Buffer.concat([this.unread, await this.next()]);
    const header = await this.take(this.unread.indexOf('\n') + 1, true);
    const [, type = '', size] = header.toString().trim().split(' ');
    if (size === undefined) throw new Error(`the repository lacks the object ${id}. Fetch it first.`);
    const fits = Number(size) <= DEFAULT_LIMITS.fileBytes;
    const content = await this.take(Number(size) + 1, fits);
    return fits ? { type, content: content.subarray(0, -1) } : undefined;
  }

  private async take(length: number, keep: boolean): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let left = length; left > 0;) {
      if (this.unread.length === 0) this.unread = await this.next();
      const part = this.unread.subarray(0, left);
      if (keep) parts.push(part);
      this.unread = this.unread.subarray(part.length);
      left -= part.length;
    }
    return Buffer.concat(parts);
  }

  private async next(): Promise<Buffer> {
    const { value } = await this.chunks.next();
    if (value === undefined) throw new Error('git ended while it was reading the repository');
    return value;
  }
}
