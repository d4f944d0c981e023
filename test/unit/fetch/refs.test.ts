import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { describe, expect, test } from 'vitest';
import { failureOf, serve, serveFiles, startRig, textOf } from './rig.ts';

describe.each([2, 0])('a host that speaks protocol version %i', (version) => {
  const intercept = ({ headers }: IncomingMessage): boolean => {
    if (version === 0) delete headers['git-protocol'];
    return false;
  };

  test('every way to name a commit', async () => {
    const { repository, url, commit: first } = await serveFiles({ name: 'first' }, { intercept });
    const second = await repository.commit({ name: 'second' });
    const main = await repository.commit({ name: 'main' });
    const side = await repository.commit({ name: 'side' }, { branch: 'main2' });
    await repository.git('tag', 'light', first);
    await repository.git('tag', '-a', '-m', 'Release', 'v1', second);
    await repository.git('update-ref', 'refs/pull/7/head', side);
    const names = { [first]: 'first', [second]: 'second', [main]: 'main', [side]: 'side' };
    const rig = await startRig();
    for (const [ref, commit] of [
      [undefined, main],
      [first.toUpperCase(), first],
      ['v1', second],
      ['refs/pull/7/head', side],
      ['main', main],
      ['origin/main', main],
      ['refs/heads/main2', side],
      ['light', first],
      ['refs/tags/v1', second],
    ] as const) {
      const { revision, tree, defaultBranch } = await rig.git({ url, ref });
      if (ref !== first.toUpperCase()) expect(defaultBranch).toBe('main');
      expect([ref, revision, await textOf(tree, 'name')]).toEqual([ref, commit, names[commit]]);
    }
    expect(rig.count('download')).toBe(4);
    await repository.git('symbolic-ref', 'HEAD', 'refs/heads/main2');
    expect((await rig.git({ url })).revision).toBe(side);
  });

  test('a force push and a moved tag are followed, even when the old commits are gone', async () => {
    const { repository, url, commit: first } = await serveFiles({ name: 'first' }, { intercept });
    const second = await repository.commit({ name: 'second' });
    await repository.git('tag', '-a', '-m', 'Release', 'v1', second);
    const rig = await startRig();
    const read = async (ref: string): Promise<string> =>
      textOf((await rig.git({ url, ref }, { subscriber: ref })).tree, 'name');
    expect([await read('main'), await read('v1')]).toEqual(['second', 'second']);

    await repository.git('update-ref', 'refs/heads/main', first);
    await repository.commit({ name: 'rewritten' });
    await repository.git('tag', '-f', '-a', '-m', 'Again', 'v1', first);
    await repository.git('prune', '--expire=now');
    await rig.fetcher.pollNow(['main']);
    expect(rig.changes).toEqual(['main', 'v1']);
    expect([await read('main'), await read('v1')]).toEqual(['rewritten', 'first']);
    // An annotated tag is an object of its own.
    expect(rig.count('download')).toBe(4);
  });

  test('only the tip is downloaded, and after that only what changed', async () => {
    const text = randomBytes(100_000).toString('hex');
    const { server, repository, url } = await serveFiles({ history: randomBytes(500_000) }, { intercept });
    await repository.commit({ history: null, text, 'kept/blob': randomBytes(100_000) });
    const rig = await startRig();
    await rig.git({ url });
    await repository.commit({ other: 'skipped over' });
    await repository.commit({ text: `${text}!` });
    const { tree } = await rig.git({ url });
    expect(await textOf(tree, 'text')).toBe(`${text}!`);
    expect(await tree.read('kept/blob')).toHaveLength(100_000);
    const sizes = server.requests.filter(({ download }) => download).map(({ bytesSent }) => bytesSent);
    expect(sizes).toHaveLength(2);
    expect(sizes[0]).toBeLessThan(300_000);
    expect(sizes[1]).toBeLessThan(2000);
  });

  test('a poll is one request', async () => {
    const { server, url } = await serveFiles(undefined, { intercept });
    const rig = await startRig();
    await rig.git({ url }, { subscriber: 'a' });
    server.requests.length = 0;
    await rig.fetcher.pollNow(['a']);
    expect(server.requests.map(({ method }) => method)).toEqual([version === 2 ? 'POST' : 'GET']);
  });

  test('a ref that names no commit is explained', async () => {
    const { repository, url, commit } = await serveFiles(undefined, { intercept });
    await repository.commit({ b: '' }, { branch: 'release' });
    await repository.git('tag', 'release', commit);
    await repository.git('tag', 'folder', `${commit}^{tree}`);
    const rig = await startRig();
    for (const [ref, reason, words] of [
      ['mian', 'RefNotFound', 'no branch or tag "mian". The nearest that it has: main,'],
      ['mai', 'RefNotFound', 'no branch or tag "mai"'],
      [commit.slice(0, 8), 'RefNotFound', 'all 40 digits'],
      ['1'.repeat(40), 'RefNotFound', 'Check that the commit was pushed'],
      ['folder', 'RefNotFound', 'is a tree, not a commit'],
      ['release', 'AmbiguousRef', 'refs/heads/release or refs/tags/release'],
      ['main\nx', 'InvalidRef', '"main\\nx"'],
    ] as const) {
      expect(await failureOf(rig.git({ url, ref }))).toMatchObject({ reason, message: expect.stringContaining(words) });
    }
    await repository.git('symbolic-ref', 'HEAD', 'refs/heads/gone');
    expect((await failureOf(rig.git({ url }))).cause).toBe(`${url} has no default branch`);
  });

  test('an empty repository is reported as such, and its first commit is noticed', async () => {
    const repository = await (await serve({ intercept })).createRepository('empty');
    const rig = await startRig();
    expect(await failureOf(rig.git({ url: repository.url }, { subscriber: 'a' }))).toMatchObject({
      stage: 'fetch',
      where: 'spec.fetch[0].git',
      reason: 'EmptyRepository',
    });
    await repository.commit({});
    await rig.fetcher.pollNow(['a']);
    expect(rig.changes).toEqual(['a']);
    expect(await (await rig.git({ url: repository.url }, { subscriber: 'a' })).tree.list('')).toEqual([]);
  });
});

test('subPath must be a folder of the commit', async () => {
  const { url } = await serveFiles({ 'apps/shop/a.yaml': '' });
  const rig = await startRig();
  expect(await rig.git({ url, subPath: './apps//shop/' })).toMatchObject({ root: 'apps/shop', mount: '' });
  expect(await rig.git({ url, subPath: '/' })).toMatchObject({ root: '' });
  for (const [subPath, words] of [
    ['apps/shpo', 'has no folder "apps/shpo"'],
    ['apps/shop/a.yaml', 'Name its folder, "apps/shop"'],
    ['apps/../..', 'holds ".."'],
  ] as const) {
    expect((await failureOf(rig.git({ url, subPath }))).message).toContain(words);
  }
});
