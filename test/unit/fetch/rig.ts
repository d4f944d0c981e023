import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Failure, type FailureDetails } from '../../../src/api/failure.ts';
import type { FetchedSource, FileTree } from '../../../src/api/files.ts';
import type { References } from '../../../src/api/references.ts';
import type { GitSpec, SourceSpec } from '../../../src/api/spec/sources.ts';
import { Fetcher, type FetcherOptions } from '../../../src/fetch/fetcher.ts';
import type { FileChange, GitRepository } from '../../support/git-repository.ts';
import { startGitServer, type GitServer, type GitServerOptions } from '../../support/git-server.ts';
import { onTestFinished } from '../../support/test-end.ts';

export { answerWith, listen } from '../../support/servers/web.ts';

export const HOUR = 3_600_000;
export const LOGIN = { name: 'login' };
export const SOON = { timeout: 15_000, interval: 25 };

export async function scratch(): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), 'towline-fetch-'));
  onTestFinished(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

export async function serve(options: Partial<GitServerOptions> = {}): Promise<GitServer> {
  const server = await startGitServer({ root: await scratch(), env: process.env, ...options });
  onTestFinished(() => server.stop());
  return server;
}

/** A server with one repository and one commit. */
export async function serveFiles(
  files: Record<string, FileChange> = { 'a.yaml': 'one' },
  options: Partial<GitServerOptions> = {},
): Promise<{ server: GitServer; repository: GitRepository; url: string; commit: string }> {
  const server = await serve(options);
  const repository = await server.createRepository('shop');
  return { server, repository, url: repository.url, commit: await repository.commit(files) };
}

/** Returns the same data for every name. */
export function referencesTo(data: Record<string, string>, version = '1'): References {
  return () => ({ version, data: new Map(Object.entries(data).map(([key, text]) => [key, Buffer.from(text)])) });
}

export interface Ask {
  subscriber?: string;
  periodMs?: number;
  secret?: Record<string, string>;
  references?: References;
  signal?: AbortSignal;
}

export class Rig {
  readonly fetcher: Fetcher;
  readonly changes: string[] = [];
  readonly requests: string[] = [];

  constructor(
    readonly cacheDir: string,
    options: Partial<FetcherOptions>,
  ) {
    this.fetcher = new Fetcher({
      cacheDir,
      onChange: (subscriber) => this.changes.push(subscriber),
      onRequest: (kind, ok) => this.requests.push(ok ? kind : `failed ${kind}`),
      ...options,
    });
  }

  all(
    sources: SourceSpec[],
    { subscriber, periodMs = 100 * HOUR, secret, ...rest }: Ask = {},
  ): Promise<FetchedSource[]> {
    const { references = referencesTo(secret ?? {}, JSON.stringify(secret)), signal = new AbortController().signal } =
      rest;
    const follow = subscriber === undefined ? undefined : { subscriber, periodMs };
    return this.fetcher.fetch({ namespace: 'team', sources, references, signal }, follow);
  }

  async one(source: SourceSpec, ask: Ask = {}): Promise<FetchedSource> {
    const [fetched] = await this.all([source], ask);
    if (!fetched) throw new Error('Nothing was fetched.');
    return fetched;
  }

  git(git: GitSpec, ask: Ask = {}): Promise<FetchedSource> {
    return this.one({ git: { ...git, ...(ask.secret && { secretRef: LOGIN }) } }, ask);
  }

  count(request: string): number {
    return this.requests.filter((seen) => seen === request).length;
  }

  async cachedFiles(): Promise<string[]> {
    const entries = await readdir(this.cacheDir, { recursive: true, withFileTypes: true });
    return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  }
}

export async function startRig(options: Partial<FetcherOptions> = {}): Promise<Rig> {
  const rig = new Rig(options.cacheDir ?? (await scratch()), options);
  onTestFinished(() => rig.fetcher.close());
  return rig;
}

export async function failureOf(work: Promise<unknown>): Promise<FailureDetails & { message: string }> {
  const outcome = await work.catch((error: unknown) => error);
  if (outcome instanceof Failure) return { ...outcome.details, message: outcome.message };
  throw new Error(`Expected a Failure, got ${outcome instanceof Error ? outcome.stack : 'a result'}`);
}

export async function textOf(tree: FileTree, path: string): Promise<string> {
  return new TextDecoder().decode(await tree.read(path));
}

/** The text of every file that the App would see. */
export async function textsOf({ tree, root }: FetchedSource): Promise<Record<string, string>> {
  const read = async (path: string): Promise<[string, string]> => [path, await textOf(tree, join(root, path))];
  return Object.fromEntries(await Promise.all((await tree.list(root)).map(read)));
}
