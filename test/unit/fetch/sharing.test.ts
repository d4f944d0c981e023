import { randomBytes } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { expect, test, vi } from 'vitest';
import { HOUR, SOON, failureOf, serve, serveFiles, startRig, textOf } from './rig.ts';

test('a thousand Apps share one poll and one download for each commit', async () => {
  const { server, repository, url, commit } = await serveFiles();
  const rig = await startRig();
  const apps = Array.from({ length: 1000 }, (_, index) => `app-${index}`);
  const revisions = async (): Promise<Set<string>> =>
    new Set(await Promise.all(apps.map(async (subscriber) => (await rig.git({ url }, { subscriber })).revision)));
  expect(await revisions()).toEqual(new Set([commit]));
  expect(rig.requests).toEqual(['poll', 'download']);

  const next = await repository.commit({ 'a.yaml': 'two' });
  await rig.fetcher.pollNow(apps);
  expect(rig.changes).toEqual(apps);
  expect(await revisions()).toEqual(new Set([next]));
  expect(rig.requests).toEqual(['poll', 'download', 'poll', 'download']);
  expect(server.requests).toHaveLength(5);
});

test('a subscriber is served from memory until a poll finds a change', async () => {
  const { server, url } = await serveFiles();
  const rig = await startRig();
  const first = await rig.git({ url }, { subscriber: 'a' });
  await rig.fetcher.pollNow(['a', 'unknown']);
  await server.stop();
  expect((await rig.git({ url }, { subscriber: 'a' })).tree).toBe(first.tree);
  expect(rig.requests).toEqual(['poll', 'download', 'poll']);
  expect(rig.changes).toEqual([]);
});

test('the shortest period drives the poll, and only subscribers of the changed ref are notified', async () => {
  const { repository, url, commit } = await serveFiles();
  await repository.git('branch', 'side');
  const rig = await startRig();
  await Promise.all([
    rig.git({ url, ref: 'main' }, { subscriber: 'slow' }),
    rig.git({ url, ref: 'side' }, { subscriber: 'quick', periodMs: 50 }),
    rig.git({ url, ref: commit }, { subscriber: 'pinned' }),
  ]);
  await repository.commit({ 'a.yaml': 'two' });
  await vi.waitFor(() => expect(rig.changes).toEqual(['slow']), SOON);
  const polls = rig.count('poll');
  await vi.waitFor(() => expect(rig.count('poll')).toBeGreaterThan(polls + 2), SOON);
  expect(rig.changes).toEqual(['slow']);
});

test('a push just before a new subscriber does not wait for the period', async () => {
  const { repository, url } = await serveFiles();
  const rig = await startRig();
  await rig.git({ url }, { subscriber: 'old' });
  const pushed = await repository.commit({ 'a.yaml': 'two' });
  await vi.waitFor(async () => expect((await rig.git({ url }, { subscriber: 'new' })).revision).toBe(pushed), SOON);
  expect(rig.changes).toContain('old');
});

test('polls stop for a subscriber that left, moved or lost its Secret', async () => {
  const server = await serve();
  const [old, current] = await Promise.all([server.createRepository('old'), server.createRepository('current')]);
  await Promise.all([old.commit({}), current.commit({})]);
  const rig = await startRig({ limits: { unusedMs: 0 } });
  const subscribers = ['left', 'moved', 'broken'];
  await Promise.all(subscribers.map((subscriber) => rig.git({ url: old.url }, { subscriber, periodMs: 1000 * HOUR })));
  rig.fetcher.unsubscribe('left');
  await rig.git({ url: current.url }, { subscriber: 'moved' });
  await failureOf(rig.git({ url: old.url }, { subscriber: 'broken', secret: {} }));

  server.requests.length = 0;
  await rig.fetcher.pollNow(subscribers);
  expect(server.requests.map(({ repository }) => repository)).toEqual(['current']);
  rig.fetcher.unsubscribe('moved');
  await vi.waitFor(async () => expect(await rig.cachedFiles()).toEqual([]), SOON);
  await rig.fetcher.close();
  expect(await readdir(rig.cacheDir)).toEqual([]);
});

test('a tenant without credentials is never served what another has cached', async () => {
  const repository = await (await serve()).createRepository('private', { credentials: { token: 'right' } });
  const commit = await repository.commit({ 'a.yaml': 'private' });
  const { url } = repository;
  const rig = await startRig();
  const { tree } = await rig.git({ url }, { subscriber: 'owner', secret: { token: 'right' } });
  expect(await textOf(tree, 'a.yaml')).toBe('private');
  for (const ref of ['main', commit]) {
    for (const ask of [{}, { secret: { token: 'wrong' } }]) {
      const { reason } = await failureOf(rig.git({ url, ref }, { subscriber: 'other', ...ask }));
      expect(reason).toBe('AuthenticationFailed');
    }
  }
  expect((await rig.git({ url }, { subscriber: 'other', secret: { token: 'right' } })).revision).toBe(commit);
  expect(rig.count('download')).toBe(1);
});

test('one App that aborts does not end the download for the others', async () => {
  const control = new AbortController();
  let posts = 0;
  const { url, commit } = await serveFiles(undefined, {
    intercept: ({ method }) => {
      if (method === 'POST' && ++posts === 2) control.abort(new Error('superseded'));
      return false;
    },
  });
  const rig = await startRig();
  const staying = rig.git({ url }, { subscriber: 'b' });
  await expect(rig.git({ url }, { subscriber: 'a', signal: control.signal })).rejects.toThrow('superseded');
  expect((await staying).revision).toBe(commit);
  expect(rig.requests).toEqual(['poll', 'download']);
});

test('the cache does not grow with the commits, and keeps those that Apps use', async () => {
  const { repository, url, commit } = await serveFiles({ data: 'pinned' });
  const rig = await startRig();
  const pinned = await rig.git({ url, ref: commit }, { subscriber: 'pinned' });
  const first = await rig.git({ url, ref: await repository.commit({ data: 'dropped' }) });
  for (let round = 0; round < 24; round++) {
    await repository.commit({ data: randomBytes(100_000) });
    await rig.git({ url });
  }
  // A commit is three objects.
  expect((await rig.cachedFiles()).length).toBeLessThanOrEqual(3 * 10);
  expect(await textOf(pinned.tree, 'data')).toBe('pinned');
  expect(rig.count('download')).toBe(26);
  expect(await textOf(first.tree, 'data')).toBe('dropped');
  expect(rig.count('download')).toBe(27);
});

test('a download outside spec.fetch can be read for as long as it is needed, and no longer', async () => {
  const [{ url }, other] = await Promise.all([serveFiles({ 'a.yaml': 'kept' }), serveFiles()]);
  const rig = await startRig({ limits: { unusedMs: 0 } });
  const references = (): never => expect.unreachable('these sources have no secretRef');
  const request = { where: 'Chart.yaml', references, signal: new AbortController().signal };
  const run = new AbortController();
  const { tree } = await rig.fetcher.fetchOne({ ...request, source: { git: { url } }, until: run.signal });
  const files = await rig.cachedFiles();
  await rig.fetcher.fetchOne({ ...request, source: { git: { url: other.url } }, until: AbortSignal.abort() });
  await vi.waitFor(async () => expect(await rig.cachedFiles()).toEqual(files), SOON);
  expect(await textOf(tree, 'a.yaml')).toBe('kept');
  run.abort();
  await vi.waitFor(async () => expect(await rig.cachedFiles()).toEqual([]), SOON);
});

test('a download outside spec.fetch names what asked for it, and uses no credentials of the App', async () => {
  const { server, url, commit } = await serveFiles();
  const closed = await server.createRepository('private', { credentials: { token: 'hunter2' } });
  await closed.commit({});
  const rig = await startRig();
  await rig.git({ url: closed.url }, { subscriber: 'a', secret: { token: 'hunter2' } });
  const references = (): never => expect.unreachable('these sources have no secretRef');
  const request = { where: 'kustomization.yaml', references, signal: new AbortController().signal };
  const { revision, tree } = await rig.fetcher.fetchOne({ ...request, source: { git: { url } } });
  expect([revision, await tree.list('')]).toEqual([commit, ['a.yaml']]);
  expect(await failureOf(rig.fetcher.fetchOne({ ...request, source: { git: { url: closed.url } } }))).toMatchObject({
    reason: 'AuthenticationFailed',
    where: 'kustomization.yaml',
  });
});
