import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { folderTree } from '../../../src/fetch/folder.ts';
import type { RenderRequest } from '../../../src/render/renderer.ts';
import { Trace } from '../../../src/render/trace.ts';
import { outputOf } from '../../support/run.ts';
import { chart, under } from './engines.ts';
import {
  configMap,
  failureOf,
  folderWith,
  namesOf,
  render,
  renderer,
  requestFor,
  type Files,
  type Setting,
} from './rig.ts';

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: web, image: "web:1", envFrom: [{configMapRef: {name: env}}]}]}}}
`;
const patched = (spec: string): string =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: ${spec}\n`;
const plugin = (kind: string, rest: string): string =>
  `apiVersion: builtin\nkind: ${kind}\nmetadata: {name: p}\n${rest}\n`;
const BASE = under('base', { 'kustomization.yml': 'resources: [web.yaml]', 'web.yaml': DEPLOYMENT });

async function requestAt(root: string, dir: string): Promise<RenderRequest> {
  return { ...(await requestFor({})), sources: [{ revision: '', tree: folderTree(dir), root, mount: '' }] };
}

test('gives what kustomize itself gives, through every field that names a file', async () => {
  const dir = await folderWith({
    ...BASE,
    'shared/patch.yaml': patched('{replicas: 3}'),
    'parts/Kustomization': 'kind: Component\nnameSuffix: -x',
    ...under('prod', {
      'kustomization.yaml': JSON.stringify({
        Resources: ['../base', 'sub/more.yaml'],
        components: ['../parts'],
        configurations: ['config.yaml'],
        configMapGenerator: [
          { name: 'env', envs: ['.env'], files: ['kustomization.yaml', 'key=../shared/patch.yaml'] },
        ],
        secretGenerator: [{ name: 's', files: ['sub/more.yaml'] }],
        patches: [{ Path: '../shared/patch.yaml' }],
        patchesStrategicMerge: [patched('{paused: true}')],
        patchesJson6902: [{ path: 'ops.json', target: { version: 'v1', kind: 'ConfigMap', name: 'more' } }],
        replacements: [{ path: 'replace.yaml' }],
        generators: [plugin('ConfigMapGenerator', 'files: [ops.json]')],
        transformers: ['plugins'],
        images: [{ name: 'web', newTag: '1.10' }],
      }),
      '.env': 'A=1',
      'config.yaml': 'nameSuffix: [{path: metadata/name}]',
      'ops.json': '[{"op": "add", "path": "/data", "value": {"a": "b"}}]',
      'replace.yaml': 'source: {kind: Deployment}\ntargets: [{select: {name: more}, fieldPaths: [data.a]}]',
      'sub/more.yaml': configMap('more'),
      'late.yaml': patched('{minReadySeconds: 5}'),
      'plugins/kustomization.yaml': 'resources: [patch.yaml]',
      'plugins/patch.yaml': plugin('PatchTransformer', 'path: late.yaml'),
    }),
  });
  const own = await outputOf('kustomize', ['build', '--load-restrictor=LoadRestrictionsNone', 'prod'], { cwd: dir });
  const { objects } = await renderer.render(await requestAt('prod', dir));
  expect(objects.map(({ manifest }) => manifest)).toEqual(parseYamlDocuments(own, '').map(({ value }) => value));
  expect(objects).toHaveLength(5);
});

test('the trace follows only the files outside subPath that the render read', async () => {
  const files = { ...BASE, 'prod/kustomization.yaml': 'resources: [../base]' };
  const trace = new Trace();
  await renderer.render(await requestAt('prod', await folderWith(files)), trace);
  const holdsWith = async (changed: Files): Promise<boolean> =>
    trace.filesAreUnchanged((await requestAt('prod', await folderWith({ ...files, ...changed }))).sources);
  expect(await holdsWith({ 'base/README.md': 'x', 'staging/kustomization.yaml': 'x' })).toBe(true);
  expect(await holdsWith({ 'base/web.yaml': configMap('b') })).toBe(false);
  expect(await holdsWith({ 'base/kustomization.yaml': '' })).toBe(false);
});

describe('a kustomize step', () => {
  const image = (manifest: unknown): unknown =>
    valueAt(manifest, 'spec', 'template', 'spec', 'containers', '0', 'image');

  test("patches a chart with its own patches and the step's, which see the values", async () => {
    const fetch: Setting['fetch'] = [
      { path: 'chart', inline: { paths: chart({ 'templates/a.yaml': DEPLOYMENT, 'values.yaml': 'count: 4' }) } },
      { path: 'own', inline: { paths: { 'kustomization.yaml': 'namePrefix: p-\nimages: [{name: web, newName: w}]' } } },
    ];
    const patches = [
      { patch: '- {op: add, path: /spec/replicas, value: {{ values.count }} }', target: { kind: 'Deployment' } },
      { patch: `{% if values.never %}${patched('{paused: true}')}{% endif %}` },
    ];
    const template = [{ helmTemplate: {} }, { kustomize: { patches, images: [{ name: 'web', newTag: '2' }] } }];
    const [{ manifest } = {}, ...others] = (await render({}, { fetch, template })).objects;
    expect(manifest).toMatchObject({ metadata: { name: 'p-web' }, spec: { replicas: 4 } });
    expect([image(manifest), valueAt(manifest, 'spec', 'paused'), others]).toEqual(['w:2', undefined, []]);
  });

  test.each([
    ['the output of the step before', chart({ 'templates/a.yaml': DEPLOYMENT }), [{ helmTemplate: {} }]],
    ['plain manifests', { 'a/web.yaml': DEPLOYMENT, 'values.yaml': 'kind: x' }, []],
  ])('with no kustomization, takes %s', async (_, files, before) => {
    const { objects } = await render(files, {
      template: [...before, { kustomize: { images: [{ name: 'web', newTag: '2' }] } }],
    });
    expect(objects.map(({ manifest }) => image(manifest))).toEqual(['web:2']);
  });

  test('with no patches uses no values', async () => {
    const files = { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': configMap('a') };
    expect(await failureOf(render(files, { values: { a: 1 } }))).toMatchObject({ reason: 'UnusedValues' });
  });

  test('may name another source, but when inferred leaves other sources alone', async () => {
    const fetch: Setting['fetch'] = [
      { path: 'lib', inline: { paths: { 'a.yaml': configMap('a') } } },
      { inline: { paths: { 'kustomization.yaml': 'resources: [../lib/a.yaml]\nnamePrefix: p-' } } },
    ];
    expect(await namesOf({}, { fetch })).toEqual(['a', 'p-a']);
  });
});

describe('a kustomization is refused', () => {
  const exec =
    'apiVersion: x/v1\nkind: Run\nmetadata:\n  name: r\n  annotations: {config.kubernetes.io/function: "exec: {path: ./x}"}';
  test.each<[object, string, Files?]>([
    [{ resources: ['../../outside'] }, 'leads outside the source'],
    [{ resources: ['OUTSIDE/a.yaml'] }, 'leads outside the source'],
    [{ COMPONENTS: ['../../outside'] }, 'leads outside the source'],
    [{ resources: ['../link'] }, 'leaves the source'],
    [{ secretGenerator: [{ name: 's', FILES: ['k=OUTSIDE/a.yaml'] }] }, 'leads outside the source'],
    [{ transformers: [plugin('PatchTransformer', 'path: OUTSIDE/a.yaml')] }, 'leads outside the source'],
    [{ resources: ['file://OUTSIDE//x'] }, 'names no folder of a repository'],
    [{ reſources: ['../../outside'] }, 'there is no field'],
    [{ patches: [{ '<<x': { path: 'a' } }] }, 'there is no field'],
    [{ resources: ['typo.yaml'] }, 'kustomization.yaml: there is no file or folder typo.yaml'],
    [{ resources: ['.'] }, 'cycle detected'],
    [{ resources: ['sub'] }, 'sub has no kustomization file', { 'sub/a.yaml': '' }],
    [{ generators: ['exec.yaml'] }, 'the plugin Run would run code', { 'exec.yaml': exec }],
    [{ helmCharts: [{ name: 'c' }] }, 'there is no chart at charts/c'],
    [{ transformers: ['sub'] }, 'patches is not supported', { 'sub/kustomization.yaml': 'patches: []' }],
  ])('%j', async (kustomization, words, more = {}) => {
    const top = await folderWith(
      under('outside', { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': configMap('a') }),
    );
    const text = JSON.stringify(kustomization).replaceAll('OUTSIDE', join(top, 'outside'));
    const dir = await folderWith(under('app', { 'kustomization.yaml': text, ...more }));
    await symlink(join(top, 'outside'), join(dir, 'link'));
    expect((await failureOf(renderer.render(await requestAt('app', dir)))).message).toContain(words);
  });
});

test('an error of a generator quotes none of its values', async () => {
  const generator = (source: string): string => `secretGenerator: [{name: login, ${source}}]`;
  const literal = await failureOf(render({ 'kustomization.yaml': generator('literals: [user=first, second]') }));
  expect(literal.cause).toBe("kustomize: loading KV pairs: one of a generator's literals is not key=value");
  const env = Buffer.from('key=\xffthird\n', 'latin1');
  const dir = await folderWith({ 'app/kustomization.yaml': generator('envs: [a.env]'), 'app/a.env': env });
  const line = await failureOf(renderer.render(await requestAt('app', dir)));
  expect(line.cause).toMatch(/a\.env\]: a line is not UTF-8$/);
});
