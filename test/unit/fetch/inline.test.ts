import { expect, test } from 'vitest';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { failureOf, referencesTo, serveFiles, startRig, textOf } from './rig.ts';

const ONE_FILE = { inline: { paths: { 'a.yaml': '' } } };

test('files come from the App, from Secrets and from ConfigMaps', async () => {
  const inline = {
    paths: { './deep//a.yaml': 'written' },
    pathsFrom: [{ secretRef: { name: 'one' } }, { configMapRef: { name: 'two', directoryPath: 'deep/' } }],
  };
  const fetched = await (
    await startRig()
  ).all([{ inline }], {
    references: (kind, name) => ({ version: '1', data: new Map([['key', Buffer.from(`${kind} ${name}`)]]) }),
  });
  const { tree } = fetched[0] ?? expect.unreachable();
  const files = await Promise.all((await tree.list('')).map(async (path) => [path, await textOf(tree, path)]));
  expect(Object.fromEntries(files)).toEqual({
    'deep/a.yaml': 'written',
    'deep/key': 'ConfigMap two',
    key: 'Secret one',
  });
});

test("revision and digests follow a Secret's version, never its text", async () => {
  const rig = await startRig();
  const published = async (text: string, version: string, written = ''): Promise<string[]> => {
    const inline = { paths: { written }, pathsFrom: [{ secretRef: { name: 'one' } }] };
    const fetched = await rig.all([{ inline }], { references: referencesTo({ key: text }, version) });
    const { revision, tree } = fetched[0] ?? expect.unreachable();
    return [revision, await tree.digest(''), await tree.digest('key')];
  };
  const before = await published('hunter2', '1');
  const same = (after: string[]): boolean[] => after.map((digest, index) => digest === before[index]);
  expect(same(await published('another', '1'))).toEqual([true, true, true]);
  expect(same(await published('hunter2', '2'))).toEqual([false, false, false]);
  expect(same(await published('hunter2', '1', 'changed'))).toEqual([false, false, true]);
});

test('a subscriber sees a changed Secret at once', async () => {
  const rig = await startRig();
  for (const key of ['old', 'new']) {
    const fetched = await rig.all([{ inline: { pathsFrom: [{ secretRef: { name: 'one' } }] } }], {
      subscriber: 'a',
      secret: { key },
    });
    expect(await Promise.all(fetched.map(({ tree }) => textOf(tree, 'key')))).toEqual([key]);
  }
});

test.each<[SourceSpec[], string, string]>([
  [[{ inline: { paths: { '../a': '' } } }], 'InvalidPath', 'spec.fetch[0].inline: paths'],
  [[{ inline: { paths: { '/': '' } } }], 'InvalidPath', 'spec.fetch[0].inline: paths'],
  [[{ inline: { paths: { a: '', 'a/b': '' } } }], 'PathClash', 'spec.fetch[0].inline: paths'],
  [[{ inline: { paths: { [`${'a/'.repeat(65)}b`]: '' } } }], 'LimitExceeded', 'spec.fetch[0].inline: paths'],
  [
    [ONE_FILE, { inline: { paths: { key: '' }, pathsFrom: [{ secretRef: { name: 'one' } }] } }],
    'PathClash',
    'spec.fetch[1].inline: pathsFrom[0]',
  ],
  [[{ ...ONE_FILE, path: 'a/../..' }], 'InvalidPath', 'spec.fetch[0].path'],
  [[ONE_FILE, { ...ONE_FILE, path: '0' }], 'PathClash', 'spec.fetch[1].path'],
  [[ONE_FILE, { ...ONE_FILE, path: '0/below' }], 'PathClash', 'spec.fetch[1].path'],
])('%j is refused', async (sources, reason, where) => {
  expect(await failureOf((await startRig()).all(sources, { secret: { key: '' } }))).toMatchObject({ reason, where });
});

test('several sources each get a mount path, and a change in any of them is reported', async () => {
  const [first, second] = await Promise.all([serveFiles({ 'config/a.yaml': '' }), serveFiles()]);
  const rig = await startRig();
  const sources = [{ git: { url: first.url, subPath: 'config' } }, { ...ONE_FILE, path: './extra/' }];
  expect(await rig.all([...sources, { git: { url: second.url } }], { subscriber: 'a' })).toMatchObject([
    { mount: '0', root: 'config', revision: first.commit },
    { mount: 'extra', root: '' },
    { mount: '2', root: '', revision: second.commit },
  ]);
  await second.repository.commit({});
  await rig.fetcher.pollNow(['a']);
  expect(rig.changes).toEqual(['a']);
});

test('of several sources that fail, the first is reported', async () => {
  const { server, url } = await serveFiles();
  const sources = [ONE_FILE, { git: { url, subPath: 'missing' } }, { git: { url: `${server.url}/missing` } }];
  expect((await failureOf((await startRig()).all(sources))).where).toBe('spec.fetch[1].git: subPath');
});
