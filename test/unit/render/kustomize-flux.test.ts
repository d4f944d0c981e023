import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { folderTree } from '../../../src/fetch/folder.ts';
import { outputOf } from '../../support/run.ts';
import { program } from '../../support/servers/programs.ts';
import { chart, under } from './engines.ts';
import { configMap, failureOf, folderWith, namesOf, render, renderer, requestFor, type Files } from './rig.ts';

const base = (name: string, more = ''): Files => ({
  'kustomization.yaml': `resources: [a.yaml]\n${more}`,
  'a.yaml': configMap(name),
  'unlisted.yaml': configMap(`${name}-unlisted`),
});
const SHARED = under('shared', {
  'object.yaml': configMap('outside'),
  'patch.yaml': `${configMap('outside')}data: {patched: "yes"}`,
  'settings.env': 'A=b',
});
const CLIMBING = `resources: [../../shared/object.yaml]
patches: [{path: ../../shared/patch.yaml}]
configMapGenerator: [{name: made, envs: [../../shared/settings.env], files: [../../shared/patch.yaml]}]`;

test.each<[string, Files]>([
  ['files outside its folder', under('apps/prod', { 'kustomization.yaml': CLIMBING })],
  [
    'no kustomization, but manifests and bases below it',
    under('apps/prod', {
      'top.yaml': configMap('top'),
      'deep/er/loose.yml': configMap('loose'),
      ...under('deep/one', { ...base('one', 'namePrefix: p-'), ...under('nested', base('nested')) }),
      ...under('github.com/two', { ...base('two'), ...under('charts/c', chart()) }),
      'three/Kustomization': CLIMBING.replaceAll('../../', '../../../'),
    }),
  ],
])('a folder with %s gives what flux build gives', async (_, files) => {
  const spec = { path: './apps/prod', targetNamespace: 'to', sourceRef: { kind: 'GitRepository', name: 'a' } };
  const flux = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', metadata: { name: 'a' }, spec };
  const dir = await folderWith({ ...files, ...SHARED, 'flux.yaml': JSON.stringify(flux) });
  const sources = [{ revision: '', tree: folderTree(dir), root: 'apps/prod', mount: '' }];
  const request = await requestFor({}, { template: [{ kustomize: { namespace: 'to' } }] });
  const { objects } = await renderer.render({ ...request, sources });

  const args = ['build', 'kustomization', 'a', '--dry-run', '--path=apps/prod', '--kustomization-file=flux.yaml'];
  const built = await outputOf(await program('flux'), args, { cwd: dir, env: { KUBECONFIG: join(dir, 'none') } });
  const expected = parseYamlDocuments(built, 'flux').map(({ value }) => value as KubeObject);
  // These are the labels with which Flux marks its objects.
  for (const { metadata } of expected) delete metadata.labels;
  expect(objects).toHaveLength(expected.length);
  expect(objects.map(({ manifest }) => manifest)).toEqual(expect.arrayContaining(expected));
});

test('bases are found in each of several sources', async () => {
  const fetch = ['a', 'b'].map((path) => ({ path, inline: { paths: under('sub', base(path)) } }));
  expect(await namesOf({}, { fetch, template: [{ kustomize: {} }] })).toEqual(['a', 'b']);
});

test.each([[undefined], [[{ kustomize: { path: 'sub/kustomization.yaml' } }]]])(
  'a kustomization in a subfolder is refused with the steps %j',
  async (template) => {
    expect((await failureOf(render(under('sub', base('a')), { template }))).reason).toBe('UnsupportedEngine');
  },
);
