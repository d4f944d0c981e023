import { describe, expect, test } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { bind } from '../../../src/render/stack/bindings.ts';
import { chart, under } from './engines.ts';
import { configMap, failureOf, render, type Files } from './rig.ts';
import { KEY, stackFiles } from './stack-files.ts';

async function instanceOf(files: Files, values: JsonMap = {}): Promise<KubeObject[]> {
  const template = [{ stackInstance: { path: 'blog', crd: KEY } }];
  const outside = { 'base/kustomization.yaml': 'resources: []' };
  const { objects } = await render({ ...under('blog', files), ...outside }, { template, values });
  return objects.map(({ manifest }) => manifest);
}

test('each directory has its own engine and defaults, and a directory that is only under postUpdate becomes hooks', async () => {
  const bindings = [
    { from: 'spec.v', kind: 'ConfigMap', name: 'built', to: 'data.v' },
    { from: 'spec.v', kind: 'ConfigMap', name: 'made', to: 'data.v', format: '<%s>' },
    { from: 'metadata.namespace', kind: 'ConfigMap', name: 'built', to: 'data.own' },
  ];
  const hooks = {
    postCreate: [{ directory: 'chart' }, { directory: './built/', prefixNames: true, bindings }, { directory: 'app' }],
    postUpdate: [{ directory: 'built' }, { directory: 'after' }],
  };
  const files = {
    ...stackFiles(hooks),
    ...under('chart', chart({ 'values.yaml': 'own: chart' })),
    'chart/templates/a.yaml': `${configMap('{{ .Release.Name }}-chart')}data: {{ toJson .Values }}`,
    'built/kustomization.yaml': 'resources: [../base]\nconfigMapGenerator: [{name: made, literals: [v=1]}]',
    'base/kustomization.yaml': 'resources: [a.yaml]',
    'base/a.yaml': configMap('built'),
    'after/values.yaml': 'own: after',
    'after/a.yaml.njk': `${configMap('after')}data: {{ values }}`,
    'after/b.yaml': `${configMap('plan')}  annotations: {towline.dev/plan: backup}`,
  };
  const v = '{{ 7 * 7 }} $& $(HOME)\n---\na: b';
  const labels = { 'app.kubernetes.io/instance': 'shop' };
  expect((await instanceOf(files, { v })).map(({ metadata, data }) => [metadata, data])).toEqual([
    [{ name: 'shop-chart' }, { v, own: 'chart' }],
    [
      { name: 'shop-built', labels },
      { v, own: 'team' },
    ],
    [{ name: expect.stringMatching(/^shop-made-\w{10}$/), labels }, { v: `<${v}>` }],
    [{ name: 'a' }, undefined],
    [
      { name: 'after', annotations: { 'towline.dev/hook': 'post-upgrade' } },
      { v, own: 'after' },
    ],
    [{ name: 'plan', annotations: { 'towline.dev/plan': 'backup' } }, undefined],
  ]);
});

test.each([
  ['nunjucks', undefined, undefined, 'shop'],
  ['helm', 'nunjucks', undefined, 'shop'],
  ['helm', 'kustomize', 'nunjucks', 'shop'],
  [undefined, undefined, undefined, '{{ app.name }}'],
])('the most specific engine wins: %s, %s, %s', async (ofStack, ofCrd, ofHook, name) => {
  const engine = (type: string | undefined): JsonMap => (type === undefined ? {} : { engine: { type } });
  const files = stackFiles({ postCreate: [{ directory: 'app', ...engine(ofHook) }] }, engine(ofCrd), engine(ofStack));
  const [object] = await instanceOf({ ...files, 'app/a.yaml': configMap('"{{ app.name }}"') });
  expect(object?.metadata.name).toBe(name);
});

test('a directory reaches nothing outside its stack', async () => {
  const failure = await failureOf(instanceOf({ ...stackFiles(), 'app/kustomization.yaml': 'resources: [../../base]' }));
  expect(failure).toMatchObject({ reason: 'InvalidPath', where: 'blog/app/kustomization.yaml' });
});

describe('a binding', () => {
  const spec = { list: [{ name: 'a.b', port: 80 }, { name: 'c' }], text: 'x' };
  const object = { apiVersion: 'v1', kind: 'Thing', metadata: { name: 'one' }, spec };
  const bound = (to: string, more: JsonMap = {}): unknown => {
    const binding = { from: 'spec.v', kind: 'Thing', name: 'one', to, ...more };
    return bind([object], [binding], { spec: { v: 7 } }, { prefix: '', where: 'here' })[0];
  };

  test.each([
    ['spec.new.deep', ['spec', 'new', 'deep']],
    ['spec.list[1].v', ['spec', 'list', '1', 'v']],
    ['spec.list[name=a.b].v', ['spec', 'list', '0', 'v']],
    ['spec.list[port=80]', ['spec', 'list', '0']],
    ['spec.example\\.com/key', ['spec', 'example.com/key']],
    ['spec.__proto__.v', ['spec', '__proto__', 'v']],
  ])('sets %s', (to, path) => {
    expect(valueAt(bound(to), ...path)).toBe(7);
  });

  test('formats a value as text, and skips an absent value', () => {
    expect(valueAt(bound('spec.text', { format: '%s' }), 'spec', 'text')).toBe('7');
    expect(bound('spec.new.deep', { from: 'spec.absent' })).toEqual(object);
  });

  test.each([
    ['spec.list[2]', {}, 'Thing one has no list item [2]'],
    ['spec.list[name=d].v', { from: 'spec.absent' }, 'Thing one has no list item [name=d]'],
    ['spec.text.v', {}, 'Thing one has no map with the key v'],
    ['spec.v', { name: 'two' }, 'the directory gives no Thing two'],
  ])('refuses %s %j', (to, more, words) => {
    expect(() => bound(to, more)).toThrow(`here.bindings[0]: ${words}`);
  });
});
