import { expect, test } from 'vitest';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { renderKey } from '../../../src/render/renderer.ts';
import { configMap, namesOf, requestFor, type Files } from './rig.ts';

type Patterns = Pick<SourceSpec, 'include' | 'exclude'>;

const FILES = { 'a.yaml': configMap('a'), 'b.yml': configMap('b'), 'sub/c.yaml': configMap('c') };
const fetching = (paths: Files, patterns: Patterns): { fetch: SourceSpec[] } => ({
  fetch: [{ inline: { paths }, ...patterns }],
});

test.each<[Patterns, string[]]>([
  [{ exclude: ['*/**'] }, ['a', 'b']],
  [{ include: ['*.yaml'] }, ['a', 'c']],
  [{ include: ['*.yaml'], exclude: ['./sub'] }, ['a']],
  [{ include: ['/*.yaml'] }, ['a']],
  [{ exclude: ['/sub/'] }, ['a', 'b']],
  [{ include: ['/sub/', 'a.yaml'] }, ['a', 'c']],
  [{ include: ['.'] }, ['a', 'b', 'c']],
  [{ include: [] }, ['a', 'b', 'c']],
])('%j reads %j', async (patterns, names) => {
  expect(await namesOf(FILES, fetching(FILES, patterns))).toEqual(names);
});

test('a kustomization in an excluded folder is no error, and one that names an excluded file reads it', async () => {
  const [nested, top] = [{ 'sub/kustomization.yaml': '' }, { 'kustomization.yaml': 'resources: [sub/c.yaml]' }];
  const namesWith = (more: Files): Promise<string[]> =>
    namesOf({ ...FILES, ...more }, fetching({ ...FILES, ...more }, { exclude: ['*/**'] }));
  expect(await namesWith(nested)).toEqual(['a', 'b']);
  expect(await namesWith(top)).toEqual(['c']);
});

test('a changed pattern renders again', async () => {
  const keyWith = async (patterns: Patterns): Promise<string> =>
    renderKey(await requestFor(FILES, fetching(FILES, patterns)));
  const keys = await Promise.all([{}, { exclude: ['sub'] }, { include: ['sub'] }].map(keyWith));
  expect(new Set(keys).size).toBe(3);
});
