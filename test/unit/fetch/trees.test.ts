import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { FileTree } from '../../../src/api/files.ts';
import { folderTree } from '../../../src/fetch/folder.ts';
import { DEFAULT_LIMITS, type Limits } from '../../../src/fetch/limits.ts';
import { failureOf, scratch, serveFiles, startRig, textOf } from './rig.ts';

type Files = Record<string, string | { link: string }>;

async function inCommit(files: Files, limits: Partial<Limits> = {}): Promise<FileTree> {
  return (await (await startRig({ limits })).git({ url: (await serveFiles(files)).url })).tree;
}

async function inFolder(files: Files, limits: Partial<Limits> = {}): Promise<FileTree> {
  const dir = await scratch();
  for (const [path, content] of Object.entries<Files[string]>({ ...files, '.git/HEAD': '' })) {
    const file = join(dir, path);
    await mkdir(dirname(file), { recursive: true });
    await (typeof content === 'string' ? writeFile(file, content) : symlink(content.link, file));
  }
  return folderTree(dir, { ...DEFAULT_LIMITS, ...limits });
}

describe.each([
  ['a commit', inCommit],
  ['a folder', inFolder],
])('the files of %s', (_name, treeOf) => {
  test('are listed in order and read, through links within the source', async () => {
    const tree = await treeOf({
      'base/ü b.yaml': 'base',
      'prod/empty': '',
      'prod/file': { link: '../base/ü b.yaml' },
      'prod/folder': { link: '../base' },
      'prod/.tool': { link: '/nowhere' },
    });
    expect(await tree.list('')).toEqual(['base/ü b.yaml', 'prod/empty', 'prod/file', 'prod/folder/ü b.yaml']);
    expect(await tree.list('prod/folder')).toEqual(['ü b.yaml']);
    const texts = ['prod/empty', 'prod/file', 'prod/../base/ü b.yaml'].map((path) => textOf(tree, path));
    expect(await Promise.all(texts)).toEqual(['', 'base', 'base']);
    const kinds = ['', 'prod/file', 'prod/folder', 'none', 'prod/file/below'].map((path) => tree.kindOf(path));
    expect(await Promise.all(kinds)).toEqual(['folder', 'file', 'folder', undefined, undefined]);
    expect(await failureOf(tree.read('prod'))).toMatchObject({ reason: 'PathNotFound', where: 'prod' });
  });

  test('end at the top of the source', async () => {
    const tree = await treeOf({
      'up/link': { link: '../../outside' },
      'absolute/link': { link: '/outside' },
      'dangling/link': { link: 'missing' },
      'loop/link': { link: 'link' },
      'cycle/link': { link: '.' },
      'fine/file': '',
    });
    for (const [folder, words] of [
      ['up', 'leaves the source'],
      ['absolute', 'leaves the source'],
      ['dangling', 'leads nowhere'],
      ['loop', 'part of a loop'],
      ['cycle', 'part of a loop'],
    ] as const) {
      const expected = { reason: 'InvalidLink', where: `${folder}/link`, cause: expect.stringContaining(words) };
      expect(await failureOf(tree.list(folder))).toMatchObject(expected);
    }
    expect((await failureOf(tree.read('up/link'))).reason).toBe('InvalidLink');
    expect((await failureOf(tree.read('fine/../../outside'))).reason).toBe('InvalidPath');
    expect(await tree.list('fine')).toEqual(['file']);
  });

  test("give a digest that follows a folder's content and what it links to, and nothing else", async () => {
    const files: Files = { 'app/a': '1', 'app/in/link': { link: '../../base' }, 'base/b': '1', other: '1' };
    const digest = async (changes: Files): Promise<string> => (await treeOf({ ...files, ...changes })).digest('app');
    const before = await digest({});
    expect(await digest({ other: '2' })).toBe(before);
    for (const path of ['app/a', 'app/new', 'base/b']) expect(await digest({ [path]: '2' })).not.toBe(before);
  });

  test('are limited only where they are read', async () => {
    const many = Object.fromEntries(['a', 'b', 'c', 'd', 'e', 'f'].map((name) => [`many/${name}`, '']));
    const files = { ...many, 'deep/1/2/3/file': '', 'size/at': 'x'.repeat(100), 'size/over': 'x'.repeat(101) };
    const tree = await treeOf(files, { fileBytes: 100, files: 5, depth: 2 });
    expect(await tree.list('size')).toEqual(['at', 'over']);
    expect(await tree.read('size/at')).toHaveLength(100);
    expect((await failureOf(tree.read('size/over'))).message).toContain('size/over: the file is larger than the limit');
    expect((await failureOf(tree.list('many'))).cause).toContain('limit of 5 files');
    expect((await failureOf(tree.list('deep'))).cause).toContain('deeper than the limit of 2');
  });
});
