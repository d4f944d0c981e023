import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Environment } from '../../src/host/subprocess.ts';
import { runGit } from '../../src/sandbox/git.ts';

/** What `git upload-pack` offers. It is the same for every repository, since they all have the same config. */
let capabilities: string | undefined;

/**
 * Serves fetches with `git upload-pack` alone, where `git http-backend` would start two more processes for each request.
 * Repeats git's answer to a poll while the refs stay the same, since each test App polls every second.
 */
export class UploadPack {
  private readonly answers = new Map<string, string>();
  private readonly env: Environment;

  constructor(env: Environment) {
    this.env = { ...env, GIT_PROTOCOL: 'version=2' };
  }

  /** Returns false, and leaves the request unread, unless it is an uncompressed fetch in protocol version 2. */
  async answer(gitDir: string, request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    const { url = '', method, headers } = request;
    if (!url.endsWith('git-upload-pack') || headers['git-protocol'] !== 'version=2' || headers['content-encoding']) {
      return false;
    }
    const args = ['upload-pack', '--stateless-rpc', '.'];
    response.setHeader(
      'content-type',
      `application/x-git-upload-pack-${method === 'GET' ? 'advertisement' : 'result'}`,
    );
    if (method === 'GET') {
      capabilities ??= await runGit([...args, '--advertise-refs'], gitDir, this.env);
      response.end(capabilities);
      return true;
    }
    const body = await buffer(request);
    if (!body.includes('command=ls-refs')) {
      const git = spawn('git', args, { cwd: gitDir, env: this.env, stdio: ['pipe', 'pipe', 'ignore'] });
      git
        .on('error', () => response.destroy())
        .stdin.on('error', () => {})
        .end(body);
      git.stdout.pipe(response).on('close', () => git.stdout.destroy());
      return true;
    }
    const key = (): string => JSON.stringify([gitDir, body.toString(), refsOf(gitDir)]);
    const before = key();
    const answer = this.answers.get(before) ?? (await runGit(args, gitDir, this.env, body));
    if (!this.answers.has(before) && key() === before) this.answers.set(before, answer);
    response.end(answer);
    return true;
  }
}

/** The files that hold a repository's refs, with their content. git renames a lock file into place, so those are left out. */
function refsOf(gitDir: string): string[] {
  const loose = readdirSync(join(gitDir, 'refs'), { recursive: true, withFileTypes: true });
  const others = readdirSync(gitDir, { withFileTypes: true }).filter(({ name }) => /^(HEAD|packed-refs)$/.test(name));
  const files = [...loose, ...others].filter((entry) => entry.isFile() && !entry.name.endsWith('.lock'));
  return files
    .map(({ parentPath, name }) => join(parentPath, name))
    .flatMap((path) => [path, readFileSync(path, 'utf8')]);
}
