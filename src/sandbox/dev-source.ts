import { randomBytes } from 'node:crypto';
import { cp, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { appNameFrom } from '../api/app.ts';
import { messageOf } from '../api/failure.ts';
import { packagePath } from '../host/package.ts';
import type { Environment } from '../host/subprocess.ts';
import type { GitHttpServer } from './git-server.ts';
import { AUTHOR, gitIn } from './git.ts';

/** What `towline dev` deploys. */
export interface DevSource {
  /** A valid name for an App. */
  name: string;
  git: { url: string; subPath?: string };
  /** The folder in which the user makes changes. */
  workTree: string;
  /** Whether a commit must be pushed before it is served. */
  needsPush: boolean;
  /** Whether the folder had uncommitted changes. */
  uncommitted: boolean;
}

/** Pushes the bundled example to a new repository, from a clone in `workTree`. */
export async function serveExample(server: GitHttpServer, workTree: string, env: Environment): Promise<DevSource> {
  const name = 'hello';
  await cp(packagePath('examples/hello/config'), workTree, { recursive: true });
  const git = gitIn(workTree, env);
  const remote = `${workTree}.git`;
  const url = server.serve(secretPathOf(name), remote, true);
  await git('init', '--initial-branch=main', '--bare', remote);
  await git('init', '--initial-branch=main');
  // The user's own git can then commit and push here, with no identity of its own and behind any proxy.
  await git('config', 'user.name', AUTHOR.name);
  await git('config', 'user.email', AUTHOR.email);
  await git('remote', 'add', 'origin', url);
  await git('config', 'remote.origin.proxy', '');
  await git('add', '--all');
  await git('commit', '--message', 'Say hello');
  await git('push', '--set-upstream', 'origin', 'main');
  return { name, git: { url }, workTree, needsPush: true, uncommitted: false };
}

/** Serves the repository that `dir` lies in, and writes nothing to it. */
export async function serveFolder(server: GitHttpServer, dir: string, env: Environment): Promise<DevSource> {
  const workTree = resolve(dir);
  const found = await stat(workTree).catch(() => undefined);
  if (!found?.isDirectory()) throw new Error(`${workTree} is not a folder`);
  const name = appNameFrom(basename(workTree));
  const { url, subPath } = await server.serveExisting(secretPathOf(name), workTree).catch((error: unknown) => {
    const cause = messageOf(error);
    throw new Error(`towline dev deploys commits, so run git init in ${workTree} and commit its files.\n${cause}`);
  });
  const git = gitIn(workTree, env);
  await git('cat-file', '-e', `HEAD:${subPath}`).catch(() => {
    throw new Error(`towline dev deploys commits, and nothing in ${workTree} is committed yet`);
  });
  const uncommitted = (await git('--no-optional-locks', 'status', '--porcelain', '--', '.')) !== '';
  return { name, git: subPath === '' ? { url } : { url, subPath }, workTree, needsPush: false, uncommitted };
}

/** Every user of this machine can reach the port, so the path is the password. */
function secretPathOf(name: string): string {
  return `${randomBytes(16).toString('hex')}/${name}`;
}
