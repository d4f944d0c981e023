import { expect, test } from 'vitest';
import type { StepSpec } from '../../../src/api/spec/steps.ts';
import { folderTree } from '../../../src/fetch/folder.ts';
import { chart, under } from './engines.ts';
import { configMap, failureOf, folderWith, namesOf, renderer, requestFor, type Files } from './rig.ts';

const suffix = (folder: string, name: string): Files => ({
  [`${folder}/kustomization.yaml`]: `kind: Component\nnameSuffix: -${name}`,
});
const PLAIN = { 'apps/web/a.yaml': configMap('a'), ...suffix('parts/x', 'x'), ...suffix('parts/y', 'y') };

/** Renders the repository with `apps/web` as its subPath. */
async function namesIn(files: Files, ...template: StepSpec[]): Promise<string[]> {
  const sources = [{ revision: '', tree: folderTree(await folderWith(files)), root: 'apps/web', mount: '' }];
  const { objects } = await renderer.render({ ...(await requestFor({}, { template })), sources });
  return objects.map(({ manifest }) => manifest.metadata.name);
}

test("components follow the kustomization's own, and may lie outside subPath", async () => {
  const files = { ...PLAIN, 'apps/web/kustomization.yaml': 'resources: [a.yaml]\ncomponents: [../../parts/y]' };
  expect(await namesIn(files, { kustomize: { components: ['../../parts/x'] } })).toEqual(['a-y-x']);
});

test('components work on a folder with no kustomization, also from within that folder', async () => {
  const files = { ...PLAIN, ...suffix('apps/web/inner', 'inner') };
  expect(await namesIn(files, { kustomize: { components: ['../../parts/x', './inner'] } })).toEqual(['a-x-inner']);
});

test("a component's path starts at the step's path", async () => {
  const files = { ...PLAIN, 'apps/web/prod/b.yaml': configMap('b') };
  expect(await namesIn(files, { kustomize: { path: 'prod', components: ['../../../parts/x'] } })).toEqual(['b-x']);
});

test('components from another source change the objects of a chart', async () => {
  const fetch = [
    { path: 'chart', inline: { paths: chart({ 'templates/a.yaml': configMap('a') }) } },
    { path: 'more', inline: { paths: under('parts', suffix('x', 'x')) } },
  ];
  const template = [{ helmTemplate: {} }, { kustomize: { components: ['more/parts/x'] } }];
  expect(await namesOf({}, { fetch, template })).toEqual(['a-x']);
});

test.each([
  ['../../parts/z', 'there is no file or folder ../../parts/z'],
  ['../../../x', '../../../x leads outside the source'],
  ['/parts/x', '/parts/x leads outside the source'],
  ['../../parts', '../../parts has no kustomization file'],
])('the component %s is refused', async (path, cause) => {
  const failure = await failureOf(namesIn(PLAIN, { kustomize: { components: [path] } }));
  expect(failure).toMatchObject({ where: 'spec.template[0].kustomize.components[0]', cause });
});
