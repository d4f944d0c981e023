import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import type { Environment } from '../../src/host/subprocess.ts';
import { runGit } from '../../src/sandbox/git.ts';

/** Repeats git's answer to a poll while the refs stay the same. Each test App polls every second, which adds up. */
export class PollCache {
  private readonly answers = new Map<string, string>();

  constructor(private readonly env: Environment) {}

  /** Returns false, and leaves the request unread, unless it is an `ls-refs` of protocol version 2. */
  async answer(gitDir: string, request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    if (request.method !== 'POST' || !Number(request.headers['content-length'])) return false;
    await once(request, 'readable');
    const body = request.read() as Buffer;
    if (!/command=ls-refs.*0000$/s.test(body.toString())) {
      request.unshift(body);
      return false;
    }
    const key = (): string => JSON.stringify([gitDir, body.toString(), refsOf(gitDir)]);
    const before = key();
    const env = { ...this.env, GIT_PROTOCOL: 'version=2' };
    const answer =
      this.answers.get(before) ?? (await runGit(['upload-pack', '--stateless-rpc', '.'], gitDir, env, body));
    if (!this.answers.has(before) && key() === before) this.answers.set(before, answer);
    response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-result' }).end(answer);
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
