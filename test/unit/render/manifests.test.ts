import { describe, expect, test } from 'vitest';
import { configMap, failureOf, HEAD, namesOf, render } from './rig.ts';

const [a, b] = [configMap('a'), configMap('b')];
const json = (name: string): object => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

describe('accepted file formats', () => {
  test.each([
    ['spaces after ---', `${a}---  \n${b}`],
    ['a comment after ---', `${a}--- # next\n${b}`],
    ['a byte order mark and CRLF', `\uFEFF${a}---\n${b}`.replaceAll('\n', '\r\n')],
    ['a byte order mark in each document', `\uFEFF${a}---\n\uFEFF${b}`],
    ['empty documents', `---\n---\n# nothing\n---\n${a}---\nnull\n---\n\n---\n${b}---`],
    ['end markers', `${a}...\n---\n${b}...\n`],
    ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [json('a'), json('b')] })],
    ['a typed list', 'apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]'],
    ['JSON objects in a row, with tabs', ['a', 'b'].map((name) => JSON.stringify(json(name), null, '\t')).join('')],
  ])('%s', async (_, text) => {
    const { objects } = await render({ 'all.yaml': text });
    expect(objects.map(({ manifest }) => manifest)).toEqual([json('a'), json('b')]);
  });

  test('reads manifests in all folders in order, and lists those files that hold no object', async () => {
    const { objects, skippedFiles } = await render({
      'z.YML': `# about z\n\n${configMap('z')}---\n${configMap('z2')}`,
      'sub/b.json': JSON.stringify(json('b')),
      'README.md': '# kind: of: broken',
      'renovate.json': '{"extends": []}',
      'empty.yaml': '',
      '.hidden.yaml': a,
      '.github/ci.yaml': '{{',
    });
    expect(objects.map(({ origin }) => origin)).toEqual(['sub/b.json:1', 'z.YML:3', 'z.YML:8']);
    expect(skippedFiles).toEqual(['empty.yaml', 'renovate.json']);
  });

  test('leaves template syntax in a string alone', async () => {
    const { objects } = await render({ 'a.yaml': `${HEAD}data: {rule: "{{ $labels.x }}"}` });
    expect(objects[0]?.manifest.data).toEqual({ rule: '{{ $labels.x }}' });
  });

  test('gives each use of an anchor its own copy', async () => {
    const { objects } = await render({ 'a.yaml': `${HEAD}one: &x {k: v}\ntwo: *x\nthree: {<<: *x, l: w}` });
    expect(objects[0]?.manifest).toMatchObject({ two: { k: 'v' }, three: { k: 'v', l: 'w' } });
    expect(objects[0]?.manifest.one).not.toBe(objects[0]?.manifest.two);
  });

  test('reads 5,000 objects', async () => {
    const names = Array.from({ length: 5000 }, (_, index) => `c${index}`);
    expect(await namesOf({ 'all.yaml': names.map(configMap).join('---\n') })).toEqual(names);
  });
});

describe('invalid manifests', () => {
  test.each([
    ['documents that ran together', `${b}---\n${a}${b}`, 10, 'a key appears twice'],
    ['a tab', `${a}data:\n\tk: v`, 6, 'a tab is used'],
    ['a Markdown fence', `\`\`\`yaml\n${a}`, 1, 'a Markdown fence'],
    ['an open quote', `${a}data: "x\n`, 5, 'invalid YAML'],
    ['a template', `${a}data:\n  k: {{ values.x }}`, 6, 'end the file name in .njk'],
    ['no kind', 'apiVersion: v1\nmetadata: {name: a}', 1, 'kind is missing'],
    ['no name', `${a}---\napiVersion: v1\nkind: Secret`, 6, 'metadata.name is missing'],
    ['a number as name', configMap('7'), 1, 'metadata.name is not a string'],
    ['a number as label', `${a}  labels: {version: 1.0}`, 1, 'metadata.labels["version"] is not a string'],
    ['generateName', 'apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}', 1, 'set a name'],
    ["kapp's Config", 'apiVersion: kapp.k14s.io/v1alpha1\nkind: Config', 1, 'use ignoreFields'],
    ['a stray document', `${a}---\nreplicas: 2`, 6, 'apiVersion is missing'],
    ['a bare list', JSON.stringify([json('a')]), 1, 'use kind: List'],
    [
      'an incomplete List item',
      'apiVersion: v1\nkind: List\nitems: [{kind: Pod}]',
      1,
      'items[0]: apiVersion is missing',
    ],
  ])('%s', async (_, text, line, words) => {
    const failure = await failureOf(render({ 'good.yaml': a, 'sub/bad.yaml': text }));
    expect(failure).toMatchObject({ stage: 'render', where: `sub/bad.yaml:${line}`, terminal: true });
    expect(failure.message).toContain(words);
  });

  test.each(['a/Chart.yaml', 'a/kustomization.yaml', 'a/kustomization.yml', 'a/b/Kustomization'])(
    '%s',
    async (path) => {
      const files = { [path]: 'name: x', 'a.njk': a };
      const expected = { reason: 'UnsupportedEngine', where: path };
      expect(await failureOf(render(files))).toMatchObject(expected);
      expect(await failureOf(render(files, { template: [{ nunjucks: {} }] }))).toMatchObject(expected);
    },
  );

  test('values that nothing uses', async () => {
    const failure = await failureOf(render({ 'a.yaml': a }, { values: { replicas: 2 } }));
    expect(failure).toMatchObject({ reason: 'UnusedValues', where: 'spec.values' });
    expect(failure.hint).toContain('template: [{nunjucks: {}}]');
  });

  test.each([
    ['an object is larger than 4 MiB', { 'a.yaml': `${a}data: ${'x'.repeat(4 * 2 ** 20)}` }],
    ['more than 20000 objects', { 'a.yaml': `${a}---\n`.repeat(20_001) }],
    ['more than 10000 files', Object.fromEntries(Array.from({ length: 10_001 }, (_, i) => [`${i}.yaml`, '']))],
  ])('%s', async (words, files) => {
    expect(await failureOf(render(files))).toMatchObject({ reason: 'TooLarge', cause: expect.stringContaining(words) });
  });
});
