import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { hunkHeader, LineComparer, type Hunk } from '../../../src/apply/diff/hunks.ts';
import { compareObjects } from '../../support/compare.ts';
import { annotated, configMap, deployment, manifest, secret } from '../../support/manifests.ts';

const base64 = (text: string): string => Buffer.from(text).toString('base64');
const textOf = (lines: readonly unknown[]): string => lines.map((line) => `${String(line)}\n`).join('');

function changedLines(before: KubeObject[], after: KubeObject[], secretTexts?: string[]): string[] {
  const lines = compareObjects(before, after, secretTexts).flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
  return lines.filter((line) => !line.startsWith(' ')).map((line) => line.replace(/^(.) +/, '$1'));
}

function patched(text: string, hunks: readonly Hunk[]): string | false {
  return applyPatch(text, `--- a\n+++ b\n${textOf(hunks.flatMap((hunk) => [hunkHeader(hunk), ...hunk.lines]))}`);
}

test('objects are added, changed or removed, whatever the order of objects and keys', () => {
  const before = [configMap('gone'), configMap('same', { a: '1', b: '2' }), deployment('web')];
  const after = [deployment('web', '2'), configMap('same', { b: '2', a: '1' }), configMap('new')];
  const diffs = compareObjects(before, after);
  expect(diffs.map(({ change, name }) => `${change} ${name}`)).toEqual(['changed web', 'added new', 'removed gone']);
  expect(diffs.flatMap(({ hunks }) => hunks.map(hunkHeader))).toEqual([
    '@@ -13,7 +13,7 @@',
    '@@ -0,0 +1,6 @@',
    '@@ -1,6 +0,0 @@',
  ]);
});

test('an object stays the same object in another API version, and twins pair up', () => {
  const [old, fresh] = [manifest('example.com/v1', 'Widget', 'a'), manifest('example.com/v2', 'Widget', 'a')];
  expect(compareObjects([old], [fresh, old]).map(({ change }) => change)).toEqual(['changed', 'added']);
});

test.for<[string, KubeObject[], KubeObject[], string[]]>([
  [
    'only the changed keys of a Secret show as changed',
    [secret('s', { gone: 'x', kept: 'y', turned: 'a' })],
    [secret('s', { kept: 'y', turned: 'b' })],
    ['-gone: "[redacted]"', '-turned: "[redacted]"', '+turned: "[redacted]"'],
  ],
  ['stringData equals data', [secret('s', { a: 'b' })], [manifest('v1', 'Secret', 's', { data: { a: 'Yg==' } })], []],
  [
    'a malformed Secret is masked too',
    [manifest('v1', 'Secret', 's', { data: 'abc', stringData: { pin: 1 } })],
    [manifest('v1', 'Secret', 's', { data: ['abc'], stringData: { pin: { a: 2 } } })],
    ['-data: "[redacted]"', '+data: "[redacted]"', '-pin: "[redacted]"', '+pin: "[redacted]"'],
  ],
  [
    'the last-applied copy is masked on any kind',
    [annotated(configMap('a'), { 'kubectl.kubernetes.io/last-applied-configuration': '{"key":"hunter2"}' })],
    [annotated(configMap('a'), {})],
    ['-annotations:', '-kubectl.kubernetes.io/last-applied-configuration: "[redacted]"', '+annotations: {}'],
  ],
  [
    "an unchanged Secret's value is masked in other objects, as a value, encoded and as a key",
    [secret('s', { a: 'hunter2' }), configMap('a')],
    [secret('s', { a: 'hunter2' }), configMap('a', { key: 'value', b: base64('hunter2'), hunter2: 'x hunter2' })],
    ['+b: "[redacted]"', '+"[redacted]": x [redacted]'],
  ],
  [
    'in a file, only the lines that changed show',
    [secret('s', { a: 'hunter2' }), configMap('a', { file: 'pass=hunter2\nlevel=1\n' })],
    [secret('s', { a: 'hunter2' }), configMap('a', { file: 'pass=hunter2\nlevel=2\n' })],
    ['-level=1', '+level=2'],
  ],
])('%s', ([, before, after, expected]) => {
  expect(changedLines(before, after)).toEqual(expected);
});

test('what a secret replaces is masked, although nothing says that it was secret', () => {
  const before = configMap('a', { a: 'forgotten', b: 'plain', file: 'level=1\nlogin=admin:forgotten\n' });
  const after = configMap('a', { a: 'hunter2', b: 'other', file: 'level=2\nlogin=admin:hunter2\n' });
  expect(changedLines([before], [after], ['hunter2', 'admin']).join(' ')).toBe(
    '-a: [redacted] -b: plain +a: "[redacted]" +b: other -level=1 -login=[redacted] +level=2 +login=[redacted]:[redacted]',
  );
});

test('a name is masked for a secret input, but not because a Secret repeats it', () => {
  const objects = [secret('shop', { database: 'shop' }), configMap('for-hunter2')];
  expect(compareObjects([], objects, ['hunter2']).map(({ name }) => name)).toEqual(['shop', 'for-[redacted]']);
});

test('the hunks turn the old text into the new one', () => {
  const text = fc.array(fc.constantFrom('a', 'b', '', '- c', '@@'), { maxLength: 30 }).map(textOf);
  const property = fc.property(text, text, (before, after) => {
    expect(patched(before, new LineComparer().hunks(before, after))).toBe(after);
  });
  fc.assert(property, { seed: 7 });
});

test('past its bound a diff is one true hunk', () => {
  const lines = (odd: string): string => textOf(Array.from({ length: 4000 }, (_, at) => (at % 8 === 7 ? odd : at)));
  const [before, after] = [`${lines('old')}${lines('old')}end\n`, `${lines('new')}${lines('new')}end\n`];
  const hunks = new LineComparer().hunks(before, after);
  expect(hunks.map(hunkHeader)).toEqual(['@@ -5,7997 +5,7997 @@']);
  expect(patched(before, hunks)).toBe(after);
});
