import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { isolatedEnvironment, runGit } from '../../../src/sandbox/git.ts';
import { startGitServer } from '../../support/git-server.ts';

const root = await mkdtemp(join(tmpdir(), 'towline-git-'));
await writeFile(join(root, '.gitconfig'), 'this is no configuration');
const env = { PATH: process.env.PATH, HOME: root, GIT_DIR: '/nowhere' };
const server = await startGitServer({ root, env });
const git = (cwd: string, ...args: string[]): Promise<string> =>
  runGit(args, join(root, cwd), { ...isolatedEnvironment(env), GIT_TERMINAL_PROMPT: '0' });

afterAll(async () => {
  await server.stop();
  await rm(root, { recursive: true });
});

test('git clones what was committed and pushes back, also after a restart', async () => {
  const repository = await server.createRepository('team/shop');
  await repository.commit({ 'a "b".txt': 'one', 'old/x': 'x' });
  const tip = await repository.commit({ old: null, link: { link: 'a "b".txt' } });
  await repository.commit({ other: '' }, { branch: 'side' });
  await server.stop();
  await server.start();

  await git('', 'clone', repository.url, 'shop');
  expect(await git('shop', 'rev-parse', 'HEAD', 'origin/side^')).toBe(`${tip}\n${tip}`);
  expect(await readFile(join(root, 'shop/link'), 'utf8')).toBe('one');
  expect(await git('shop', 'ls-files', 'old')).toBe('');
  expect(server.requests.filter(({ download }) => download)).toHaveLength(1);

  await git('shop', 'commit', '--allow-empty', '-m', 'Pushed');
  await git('shop', 'push');
  expect(await repository.git('log', '-1', '--format=%s')).toBe('Pushed');
});

test('a private repository needs its credentials', async () => {
  const { url } = await server.createRepository('private', { credentials: { username: 'u', password: 'p' } });
  await expect(git('', 'ls-remote', url.replace('//', '//u:wrong@'))).rejects.toThrow(/Authentication failed/);
  expect(await git('', 'ls-remote', url.replace('//', '//u:p@'))).toBe('');
});

test('an existing repository is served read-only', async () => {
  await mkdir(join(root, 'own/config'), { recursive: true });
  await git('own', 'init');
  await git('own', 'commit', '--allow-empty', '-m', 'First');
  const { url, subPath } = await server.serveExisting('own', join(root, 'own/config'));
  expect(subPath).toBe('config');
  await git('', 'clone', url, 'copy');
  expect(await git('copy', 'log', '--format=%s')).toBe('First');
  await expect(git('copy', 'push', 'origin', 'HEAD:refs/heads/new')).rejects.toThrow(/403/);
});
