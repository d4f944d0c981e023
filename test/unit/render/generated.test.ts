import { describe, expect, test } from 'vitest';
import type { AppSpecInput } from '../../../src/api/spec/app.ts';
import { generatorRequestOf } from '../../../src/fetch/generators/generator.ts';
import { refuseBrokenManifests } from '../../../src/render/manifests/reading.ts';
import { renderKey, type Rendered, type RenderRequest } from '../../../src/render/renderer.ts';
import { inMemory } from '../fetch/matches.ts';
import { startRig } from '../fetch/rig.ts';
import { ENGINES, HAS_YTT, under } from './engines.ts';
import { configMap, failureOf, HEAD, renderer, requestFor, type Files } from './rig.ts';

const AWKWARD = { none: null, no: 'no', text: '{{ 1 + 1 }} {% x %} {# y #} #@ z', list: [null, { deep: null }] };
const FILES = { files: { match: ['**/envs/*'], targetPath: 'v' } };
const FOLDERS = { folders: { match: ['apps/*'], targetPath: 'v' } };

/** For an App whose git source has these files, and the subPath `root`. */
async function requestWith(files: Files, spec: Partial<AppSpecInput>): Promise<RenderRequest> {
  const base = await requestFor({}, spec);
  const app = { ...base.app, spec: { ...base.app.spec, fetch: [{ git: { url: 'https://example.com/a.git' } }] } };
  const sources = [{ ...inMemory(files), root: 'root' }];
  const { fetcher } = await startRig();
  const generated = await fetcher.generate({ ...base, ...generatorRequestOf(app.spec, sources), clusterSecrets: [] });
  return { ...base, app, sources, generated };
}

async function render(files: Files, spec: Partial<AppSpecInput>, own = renderer): Promise<Rendered> {
  return own.render(await requestWith(files, spec));
}

const TESTED = ENGINES.filter(({ tool, gives }) => gives === undefined && (tool !== 'ytt' || HAS_YTT));

describe.each(TESTED)('$name', ({ name, good: { files, step }, renderer: own }) => {
  test("gets a file's content unchanged from the step's own valuesFrom, and does not deploy the file", async () => {
    // A null in a patch of kustomize removes its field.
    const content = { kind: 'Team', ...(name === 'kustomize' ? { text: AWKWARD.text } : AWKWARD) };
    const template = Object.entries(step).map(([engine, spec]) => ({ [engine]: { ...spec, valuesFrom: [FILES] } }));
    const tree = under('root', { ...files, 'envs/{{ a }}.json': JSON.stringify(content) });
    const { objects, skippedFiles } = await render(tree, { template }, own);
    const item = { name: '{{ a }}', path: 'root/envs/{{ a }}.json', folder: 'root/envs', content };
    expect(objects.map(({ manifest }) => manifest.v)).toEqual([[item]]);
    expect(skippedFiles).toEqual([]);
  });

  test('an empty list replaces the default in values.yaml', async () => {
    const tree = under('root', { ...files, 'values.yaml': 'v: [default]' });
    const { objects } = await render(tree, { template: [step], valuesFrom: [FOLDERS] }, own);
    expect(objects.map(({ manifest }) => manifest.v)).toEqual([[]]);
  });
});

test('a nested targetPath keeps the defaults beside it, and the schema checks the result', async () => {
  const schema = { properties: { fleet: { properties: { apps: { maxItems: 1 } } } } };
  const root = under('root', {
    'a.njk': `${HEAD}v: {{ values.fleet }}`,
    'values.yaml': 'fleet: {team: a, apps: []}',
    'values.schema.json': JSON.stringify(schema),
  });
  const valuesFrom = [{ folders: { match: ['apps/*'], targetPath: 'fleet.apps' } }];
  const { objects } = await render({ ...root, 'apps/a/f': '' }, { valuesFrom });
  expect(objects[0]?.manifest.v).toEqual({ team: 'a', apps: [{ name: 'a', path: 'apps/a' }] });
  const { message } = await failureOf(render({ ...root, 'apps/a/f': '', 'apps/b/f': '' }, { valuesFrom }));
  expect(message).toContain('fleet.apps');
});

test('a glob that catches a deployed manifest is an error, and does not prune its objects', async () => {
  const tree = under('root', { 'a.njk': HEAD, 'envs/b.yaml': configMap('b') });
  const [before, after] = [await render(tree, {}), await render(tree, { valuesFrom: [FILES] })];
  expect([before.objects.length, after.objects.length]).toEqual([2, 1]);
  expect(() => refuseBrokenManifests(before.reading, after.reading)).toThrow(/envs\/b\.yaml: .*files generator/s);
});

test('a glob that catches a kustomization does not have its files deployed as plain manifests', async () => {
  const tree = under('root', { 'a.njk': HEAD, 'envs/kustomization.yaml': 'resources: []' });
  expect(await failureOf(render(tree, { valuesFrom: [FILES] }))).toMatchObject({ reason: 'UnsupportedEngine' });
});

test("a render's key follows the answer, and no other change outside subPath", async () => {
  const keyOf = async (files: Files): Promise<string> =>
    renderKey(await requestWith({ 'root/a.njk': HEAD, ...files }, { valuesFrom: [FOLDERS] }));
  const key = await keyOf({ 'apps/a/f': '1' });
  expect(await keyOf({ 'apps/a/f': '2', 'apps/README.md': '' })).toBe(key);
  expect(await keyOf({ 'apps/b/f': '1' })).not.toBe(key);
});

test('a matrix of 100 folders and 30 files stays within the limits of a render', async () => {
  const named = (count: number, path: string, text: string): Files =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [path.replace('N', String(index)), text]));
  const object = `---\n${configMap('{{ (app.name ~ "-" ~ env.name) | slug }}')}data: {{ env.content }}\n`;
  const template = `{% for app in values.v %}{% for env in values.envs %}\n${object}{% endfor %}{% endfor %}`;
  const tree = { 'root/a.njk': template, ...named(100, 'apps/aN/f', ''), ...named(30, 'envs/eN.yaml', 'a: b') };
  const { objects } = await render(tree, { valuesFrom: [FOLDERS, { files: { ...FILES.files, targetPath: 'envs' } }] });
  expect(new Set(objects.map(({ manifest }) => manifest.metadata.name)).size).toBe(3000);
});
