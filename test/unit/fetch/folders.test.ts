import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { minimatch } from 'minimatch';
import { expect, test } from 'vitest';
import { folderTree } from '../../../src/fetch/folder.ts';
import { runGit } from '../../../src/sandbox/git.ts';
import { commitSubmodules } from '../../support/servers/submodules.ts';
import { emptyFiles, generate, inMemory, sourceOf } from './matches.ts';
import { failureOf, scratch, serveFiles, startRig } from './rig.ts';

const FOLDERS = ['apps/a', 'apps/b/deep', 'apps/old/x', 'apps/.hidden', 'infra/a', '.github/x'];
const TREE = emptyFiles('apps/README.md', ...FOLDERS.map((folder) => `${folder}/f`));

test.each([
  ['apps/*', 'apps/a apps/b apps/old'],
  ['/apps/*/', 'apps/a apps/b apps/old'],
  ['./apps//?', 'apps/a apps/b'],
  ['apps/a apps/* apps/a', 'apps/a apps/b apps/old'],
  ['*', 'apps infra'],
  ['a', ''],
  ['Apps/*', ''],
  ['apps/**', 'apps/a apps/b apps/b/deep apps/old apps/old/x'],
  ['**/a', 'apps/a infra/a'],
  ['apps/**/**/a', 'apps/a'],
  ['{infra/*,apps/{a,none}}', 'apps/a infra/a'],
  ['apps/[a-c]', 'apps/a apps/b'],
  ['apps/[!a] infra/[^b]', 'apps/b infra/a'],
  ['apps/[[:alpha:]]ld', 'apps/old'],
  ['apps/.* .github/*', '.github/x apps/.hidden'],
  ['!apps/old apps/*', 'apps/a apps/b'],
  ['apps/* !/apps/old/ apps/old', 'apps/a apps/b'],
  ['apps/** !apps/old', 'apps/a apps/b apps/b/deep'],
  ['apps/* !apps/old/**', 'apps/a apps/b'],
  ['apps/* !apps/old/*', 'apps/a apps/b apps/old'],
  ['** !**/{a,x,deep}', 'apps apps/b apps/old infra'],
  ['.github/* !*/x', ''],
])('%s matches %j', async (globs, expected) => {
  const { items } = await generate(await startRig(), 'folders', globs.split(' '), inMemory(TREE));
  expect(items.join(' ')).toBe(expected);
});

test.each([
  ['?', '😀'],
  ['a-#, ?', 'a-#, 1'],
  ['\\[id\\]*', '[id]'],
  ['*\\|*', 'a|b'],
  ['*-*1*', 'a-b-1'],
  ['[[:digit:]] *', '1 a'],
])('%s matches the name %s', async (glob, name) => {
  const { items } = await generate(await startRig(), 'folders', [glob], inMemory(emptyFiles(`${name}/f`, 'other/f')));
  expect(items).toEqual([name]);
});

test('any glob matches what minimatch matches', async () => {
  const rig = await startRig();
  const joined = (parts: string[], by: string, maxLength: number): fc.Arbitrary<string> =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((list) => list.join(by));
  const path = joined(['a', 'b', 'ab', '.a', 'a.b', 'a b', '(a|b)', 'é'], '/', 4);
  const level = [
    '*',
    '**',
    '?',
    'a*',
    '*b',
    '*a*b*',
    '*[ab]*?',
    '.*',
    'a.b',
    '{a,b/*}',
    '[!a]',
    '[a-b]?',
    '* b',
    '(a|b)',
    '(*',
    'é',
    '\\a',
  ];
  const inputs = fc.asyncProperty(fc.array(path, { maxLength: 20 }), joined(level, '/', 3), async (paths, glob) => {
    const all = new Set(paths.flatMap((own) => own.split('/').map((_, at, names) => names.slice(0, at + 1).join('/'))));
    const { items } = await generate(rig, 'folders', [glob], inMemory(emptyFiles(...paths.map((own) => `${own}/f`))));
    expect(items).toEqual([...all].filter((folder) => minimatch(folder, glob, { noext: true })).sort());
  });
  await fc.assert(inputs, { seed: 1, numRuns: 300 });
});

test.each([
  [['!apps/old'], 'InvalidGlob', 'match: every glob excludes'],
  [['apps/*', '!'], 'InvalidGlob', 'match[1]: the glob names nothing'],
  [['['.repeat(256)], 'InvalidGlob', 'longer than the limit of 255 characters'],
  [['./'], 'InvalidGlob', 'match[0]: the glob names nothing'],
  [['../apps/*'], 'InvalidPath', 'match[0]: the path "../apps/*" holds ".."'],
  [['{a,b}'.repeat(200)], 'LimitExceeded', 'the braces expand to more than the limit of 1024 globs'],
  [['{1..9999999999}'], 'LimitExceeded', 'the braces expand to more than the limit of 1024 globs'],
])('bad globs %# are refused with $1', async (match, reason, words) => {
  const failure = await failureOf(generate(await startRig(), 'folders', match, inMemory(TREE)));
  expect(failure).toMatchObject({ reason, terminal: true, message: expect.stringContaining(words) });
  expect(failure.where).toMatch(/^spec\.valuesFrom\[0\]\.folders/);
});

test('an App with no git source is told so', async () => {
  const { message } = await failureOf(generate(await startRig(), 'folders', ['*'], undefined));
  expect(message).toContain("folders are looked up in the App's first git source, and it has none");
});

test('globs that make a backtracking matcher run for years are answered', async () => {
  const [long, deep] = ['a'.repeat(250), `${'a/'.repeat(50)}b`];
  const match = [`${'*a'.repeat(100)}*b`, `${'**/a/'.repeat(25)}b`, `*${'[a[:graph:]]'.repeat(21)}c`];
  const source = inMemory(emptyFiles(`${long}/f`, `${long}b/f`, `${deep}/f`));
  expect((await generate(await startRig(), 'folders', match, source)).items).toEqual([deep, `${long}b`]);
});

test('too many matches, too many folders to open and too long a name are an error', async () => {
  const many = inMemory(emptyFiles(...Array.from({ length: 10_001 }, (_, index) => `${index}/f`)));
  const rig = await startRig({ limits: { objects: 15_000 } });
  expect((await failureOf(generate(rig, 'folders', ['*'], many))).cause).toMatch(/limit of 10000 folders/);
  expect((await failureOf(generate(rig, 'folders', ['**/x'], many))).cause).toMatch(/look at more than the limit/);
  const long = inMemory(emptyFiles('a'.repeat(4097)));
  expect((await failureOf(generate(rig, 'folders', ['*'], long))).cause).toMatch(/limit of 4096 characters/);
});

test('only folders that could hold a match are opened, once for each commit', async () => {
  const [rig, opened] = [await startRig(), [] as string[]];
  const ask = (source = inMemory(TREE)): Promise<unknown> => generate(rig, 'folders', ['apps/*/*', '!*/old'], source);
  const source = inMemory(TREE, opened);
  const first = await ask(source);
  expect(await ask(source)).toBe(first);
  expect(opened).toEqual(['', 'apps', 'apps/a', 'apps/b']);
  expect(await ask(inMemory({ ...TREE, 'apps/b/deep/new': '' }))).toBe(first);
  expect(await ask(inMemory({ ...TREE, 'apps/a/new/f': '' }))).toMatchObject({ items: ['apps/a/new', 'apps/b/deep'] });
});

test('a link to a folder is a folder, and a bad link that could be a match is an error', async () => {
  const rig = await startRig();
  const links = { 'apps/l': { link: '../infra' }, 'apps/a/up': { link: '..' }, 'apps/file': { link: 'README.md' } };
  const linked = inMemory({ ...TREE, ...links, 'docs/bad': { link: 'nowhere' } });
  const { items } = await generate(rig, 'folders', ['apps/**', '!apps/{b,old}'], linked);
  expect(items).toEqual(['apps/a', 'apps/a/up', 'apps/l', 'apps/l/a']);
  for (const link of ['nowhere', '/etc', '../..', 'bad']) {
    const source = inMemory({ ...TREE, 'apps/bad': { link } });
    expect((await failureOf(generate(rig, 'folders', ['apps/*'], source))).message).toMatch(/apps\/bad: .*exclude it/s);
    expect((await generate(rig, 'folders', ['apps/*', '!apps/bad'], source)).items).toHaveLength(3);
  }
});

test('a commit and its checkout give the same folders, and neither hides a submodule that is not fetched', async () => {
  const rig = await startRig();
  const names = ['apps/Z', 'apps/a b', 'apps/web', 'apps/ü', 'apps/😀', 'infra/web'];
  const files = emptyFiles('root/a.njk', ...names.map((name) => `${name}/f`));
  const { server, repository, url } = await serveFiles({ ...files, '.gitignore': '*.tgz\nbuild/\n' });
  const lib = await server.createRepository('lib');
  await commitSubmodules(repository, { 'apps/lib': [lib.url, await lib.commit(emptyFiles('inner/f'))] });
  const dir = await scratch();
  await runGit(['clone', '--quiet', repository.dir, '.'], dir, process.env);
  const write = async (path: string): Promise<void> => {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), '');
  };
  for (const path of ['apps/build/f', 'apps/gone/charts/a.tgz', 'apps/web/a.tgz']) await write(path);
  await mkdir(join(dir, 'apps/empty/too'), { recursive: true });

  const expected = [...names, 'apps/lib'].sort().map((path) => ({ name: path.split('/')[1], path }));
  for (const source of [await rig.git({ url, subPath: 'root' }), sourceOf(folderTree(dir))]) {
    expect((await generate(rig, 'folders', ['*/*'], source)).value).toEqual(expected);
    const { message } = await failureOf(generate(rig, 'folders', ['apps/*/*'], source));
    expect(message).toContain('apps/lib: this is a submodule');
  }
  const fetched = await rig.git({ url, subPath: 'root', submodules: true });
  expect((await generate(rig, 'folders', ['apps/*/*'], fetched)).items).toEqual(['apps/lib/inner']);

  for (const path of ['apps/new/a.tgz', 'apps/new/f']) await write(path);
  const uncommitted = await generate(rig, 'folders', ['apps/n*'], sourceOf(folderTree(dir)));
  expect(uncommitted.items).toEqual(['apps/new']);
});
