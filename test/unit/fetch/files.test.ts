import { expect, test } from 'vitest';
import { encrypted, newAgeKey } from '../../support/sops.ts';
import { emptyFiles, generate, inMemory, type Files } from './matches.ts';
import { failureOf, startRig } from './rig.ts';

const MIB = 2 ** 20;

/** A file of 200 bytes and `length` more, whose aliases repeat a text of that length 1,000 times. */
function aliased(length: number): string {
  const tenTimes = (name: string): string => `[${`*${name},`.repeat(10)}]`;
  return `a: &a ${'x'.repeat(length)}\nb: &b ${tenTimes('a')}\nc: &c ${tenTimes('b')}\nd: ${tenTimes('c')}`;
}

function copies(count: number, text: string, prefix = ''): Files {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}.yaml`, text]));
}

test('each file has a name, a path, a folder and its content, however it was saved', async () => {
  const rows: [path: string, text: string, name: string, folder: string, content: unknown][] = [
    ['a/b c/config.JSON', '\ufeff{\r\n\t"a": "no"\r\n}\r\n', 'config', 'a/b c', { a: 'no' }],
    ['a/comment.yaml', '---\n# nothing\n', 'comment', 'a', {}],
    ['a/empty.json', '', 'empty', 'a', {}],
    ['a/eu.prod.yml', '\ufeff---\r\na: |\r\n  x\r\nb:\r\n---\r\n', 'eu.prod', 'a', { a: 'x\n', b: null }],
    ['a/later.yaml', '# licence\n---\n---\na: 1\n...\n--- # b: 2\n# c: 3\n', 'later', 'a', { a: 1 }],
    ['list.yaml', '- &a {b: 1}\n- *a', 'list', '.', [{ b: 1 }, { b: 1 }]],
  ];
  const source = inMemory(Object.fromEntries(rows.map(([path, text]) => [path, text])));
  const { value } = await generate(await startRig(), 'files', ['**'], source);
  expect(value).toEqual(rows.map(([path, , name, folder, content]) => ({ name, path, folder, content })));
});

test('a glob that ends in * takes YAML and JSON files, and any other takes what it names', async () => {
  const rig = await startRig();
  const source = inMemory(
    emptyFiles('a/x.yaml', 'a/x.yaml.bak', 'a/README.md', 'a/.y.yaml', 'a/b.yaml/meta', 'a/c/z.json'),
  );
  const pathsOf = async (...match: string[]): Promise<unknown> => (await generate(rig, 'files', match, source)).items;
  expect(await pathsOf('a/*')).toEqual(['a/x.yaml']);
  expect(await pathsOf('a/**', '!a/*/**')).toEqual(['a/x.yaml']);
  expect(await pathsOf('**/meta', 'a/**/*.json')).toEqual(['a/b.yaml/meta', 'a/c/z.json']);
});

test('a file that cannot be used is an error that names it, and never a shorter list', async () => {
  const rig = await startRig();
  const rows: [content: string | Uint8Array, reason: string, words: string][] = [
    ['a: 1\nb: [\n', 'InvalidYaml', 'bad.yaml:2: invalid YAML'],
    ['a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n', 'InvalidYaml', 'bad.yaml:2'],
    ['a: 1\n---\nb: 2', 'InvalidValues', 'bad.yaml:3: a second document'],
    ['# x\nsome words', 'InvalidValues', 'bad.yaml:2: this is neither a map nor a list'],
    ['404: Not Found', 'InvalidValues', 'bad.yaml: this is the error page'],
    [Buffer.from('\ufeffa: 1', 'utf16le'), 'NotText', 'bad.yaml: is not UTF-8'],
    ['version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n', 'LfsPointer', 'bad.yaml'],
    [await encrypted('bad.yaml', 'a: 1', [await newAgeKey()]), 'StillEncrypted', 'bad.yaml:1'],
    [`#${' '.repeat(MIB)}`, 'LimitExceeded', 'bad.yaml: the content is larger than the limit of 1 MiB'],
    [aliased(2000), 'LimitExceeded', 'bad.yaml: the content is larger than the limit of 1 MiB'],
  ];
  for (const [content, reason, words] of rows) {
    const failure = await failureOf(generate(rig, 'files', ['*'], inMemory({ 'a.yaml': 'a: 1', 'bad.yaml': content })));
    expect(failure).toMatchObject({ reason, message: expect.stringContaining(`valuesFrom[0].files: ${words}`) });
  }
});

test('the limit on the sum counts what aliases add, and the files of earlier commits', async () => {
  const rig = await startRig();
  const ask = (files: Files): Promise<unknown> => generate(rig, 'files', ['*'], inMemory(files));
  const half = copies(5, aliased(900));
  await ask(half);
  for (const files of [{ ...half, ...copies(5, aliased(900), 'new') }, copies(9, '#'.repeat(MIB))]) {
    expect((await failureOf(ask(files))).cause).toBe('the files add up to more than the limit of 8 MiB');
  }
});

test('only a file that has changed is read again', async () => {
  const [rig, opened] = [await startRig(), [] as string[]];
  const files = { 'a.yaml': 'v: 1', 'b.yaml': 'v: 1' };
  const first = await generate(rig, 'files', ['*'], inMemory(files));
  expect(await generate(rig, 'files', ['*'], inMemory({ ...files, 'README.md': '' }, opened))).toBe(first);
  const { value } = await generate(rig, 'files', ['*'], inMemory({ ...files, 'b.yaml': 'v: 2' }, opened));
  expect(value).toMatchObject([{ content: { v: 1 } }, { content: { v: 2 } }]);
  expect(opened).toEqual(['', '', 'b.yaml']);
});
