import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { textAt, valueAt, type JsonMap } from '../../../../src/api/json.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { FUNCTIONS } from '../../../../src/cli/commands/migrate/argo/set/functions.ts';
import type { Conversion } from '../../../../src/cli/commands/migrate/tool.ts';
import { packagePath } from '../../../../src/host/package.ts';
import { configMap, type Files } from '../../render/rig.ts';
import { argo, conversionsOf, draftOf, inCheckout, namesOf, objectsOf, specOf, troubleOf } from './rig.ts';
import { ADDED, FILES, SETS, URL } from './sets.ts';

const FOLDERS = { git: { repoURL: URL, directories: [{ path: 'apps/*' }] } };
const APPS = { 'apps/a/a.yaml': configMap('a') };
const EACH_FOLDER = {
  generators: [FOLDERS],
  template: { metadata: { name: '{{path.basename}}' }, spec: specOf('{{path}}') },
};

/** `values` stand in for what only a cluster or a forge can list. */
async function parentOf(
  spec: JsonMap,
  files: Files = APPS,
  values?: JsonMap,
): Promise<Conversion & { objects: KubeObject[] }> {
  const [conversion] = (await conversionsOf({ ...files, 'set.yaml': argo('ApplicationSet', 'set', spec) })) as [
    Conversion,
  ];
  const [app] = conversion.apps;
  const given = app && values ? { ...app, spec: { ...app.spec, valuesFrom: undefined, values } } : app;
  return { ...conversion, objects: given ? await inCheckout(files, (checkout) => objectsOf(checkout, given)) : [] };
}

test.for(Object.entries(SETS))('the parent for %s also serves what is added later', async ([name, [spec, wanted]]) => {
  const conversions = await conversionsOf({ ...FILES, 'set.yaml': argo('ApplicationSet', name, spec) });
  expect(conversions.map(troubleOf)).toEqual(['']);
  const deployed = await inCheckout({ ...FILES, ...ADDED }, async (checkout) => {
    const children = await objectsOf(checkout, conversions[0]?.apps[0]);
    const entries = children.map(async (child) => {
      const objects = await objectsOf(checkout, draftOf(child));
      const values = textAt(objects[0], 'data', 'values');
      expect(child.spec).toMatchObject({ defaultNamespace: child.metadata.name, serviceAccountName: `${name}-apps` });
      return [child.metadata.name, values === undefined ? namesOf(objects) : (JSON.parse(values) as unknown)] as const;
    });
    return Object.fromEntries(await Promise.all(entries));
  });
  expect(deployed).toEqual(wanted);
});

// Argo CD 3.4.3 gives the same texts.
test('the functions of a Go template', async () => {
  const texts = {
    '{{ .name | lower | replace "_" "-" | trimPrefix "my-" }}': 'app.v1',
    '{{ normalize .name }} {{ .absent | default "none" }} {{ dig "a" "b" "c" . }}': 'my-app.v1 none c',
    '{{ base .path }} {{ dir .path }} {{ splitList "/" .path | first }} {{ len .list }}': 'z x/y x 2',
    '{{ if and (hasKey . "list") (not (contains "q" .path)) }}a{{ else if .name }}b{{ end }}': 'a',
    '{{ $n := index .list 1 }}{{- /* a comment */ -}} {{ ternary "on" "off" (has $n .list) }} {{ (.map).k }}': 'on v',
    '{{ regexReplaceAll "^(.)/.*" .path "${1}1" }} {{ join "," .list }} {{ cat .path (substr 0 2 .name) }}':
      'x1 p,q x/y/z My',
    '{{ slugify .name }} {{ slugify 6 .name }} {{ sub 3 1 }} {{ regexFind "[0-9]+" .name }}': 'my-app-v1 my-app 2 1',
    '{{ rest .list | join "" }}{{ initial .list | join "" }} {{ add 1 2 }} {{ .name | b64enc | b64dec }}':
      'qp 3 My_App.v1',
    '{{ `{{ kept }}` }} {% a %} {# b #}': '{{ kept }} {% a %} {# b #}',
  };
  const generators = [
    { list: { elements: [{ name: 'My_App.v1', path: 'x/y/z', list: ['p', 'q'], map: { k: 'v' } }] } },
  ];
  const annotations = Object.fromEntries(Object.keys(texts).map((text, index) => [`t${index}`, text]));
  const template = { metadata: { name: 'a', annotations }, spec: specOf('apps/a') };
  const { objects } = await parentOf({ goTemplate: true, generators, template });
  expect(Object.values(objects[0]?.metadata.annotations ?? {})).toEqual(Object.values(texts));
});

test.for([
  [['apps/a/*', 'apps/*'], 'apps'],
  [['*/a'], undefined],
  [['absent/*'], undefined],
] as const)('for the paths %j, the subPath of the parent is %s', async ([paths, subPath]) => {
  const generators = [{ git: { repoURL: URL, directories: paths.map((path) => ({ path })) } }];
  const { apps } = await parentOf({ ...EACH_FOLDER, generators });
  expect(valueAt(apps[0]?.spec, 'fetch', '0', 'git', 'subPath')).toBe(subPath);
});

test('the docs list every function', () => {
  const [listed = ''] = /^`add`.*/m.exec(readFileSync(packagePath('docs/migrating-argo.md'), 'utf8')) ?? [];
  expect(listed.match(/\w+/g)).toEqual([...FUNCTIONS.keys()].sort());
});

test("clusters become Secrets, and Argo CD's own cluster counts unless there is a selector", async () => {
  const clusters = [
    { name: 'eu', labels: { ring: 'a' }, annotations: {} },
    { name: 'us', labels: {}, annotations: {} },
  ];
  const template = {
    metadata: { name: 'a-{{name}}' },
    spec: specOf('apps/a', {}, { destination: { server: '{{server}}' } }),
  };
  const targetsWith = async (selector?: JsonMap): Promise<unknown[]> => {
    const { objects } = await parentOf({ generators: [{ clusters: { selector } }], template }, APPS, { clusters });
    return objects.map(({ metadata, spec }) => [metadata.name, textAt(spec, 'cluster', 'kubeconfigSecretRef', 'name')]);
  };
  expect(await targetsWith()).toEqual([
    ['a-eu', 'eu'],
    ['a-us', 'us'],
    ['a-in-cluster', undefined],
  ]);
  expect(await targetsWith({ matchLabels: { ring: 'a' } })).toEqual([['a-eu', 'eu']]);
});

test('a pull request gets a child, and a Namespace that stays', async () => {
  const github = { owner: 'o', repo: 'r', api: 'http://127.0.0.1:1/api/v3', tokenRef: { secretName: 't', key: 'k' } };
  const more = {
    destination: { name: 'in-cluster', namespace: 'pr-{{number}}' },
    syncPolicy: { syncOptions: ['CreateNamespace=true'] },
  };
  const spec = {
    generators: [{ pullRequest: { github, filters: [{ branchMatch: '^feat/' }] } }],
    template: {
      metadata: { name: '{{branch_slug}}' },
      spec: specOf('apps/a', { targetRevision: '{{head_sha}}' }, more),
    },
  };
  const pullRequests = [
    { number: 7, branch: 'feat/A_b', commit: 'c'.repeat(40) },
    { number: 8, branch: 'fix' },
  ];
  const { apps, objects } = await parentOf(spec, APPS, { pullRequests, namespacesOfOthers: [] });
  expect(apps[0]).toMatchObject({
    spec: {
      valuesFrom: [{ pullRequests: { provider: 'github', url: 'http://127.0.0.1:1/o/r', secretRef: { name: 't' } } }],
    },
    needs: [{ name: 't', keys: { token: 'k' } }],
  });
  expect(objects).toMatchObject([
    { kind: 'Namespace', metadata: { name: 'pr-7', annotations: { 'towline.dev/prune': 'false' } } },
    { metadata: { name: 'feat-a-b' }, spec: { fetch: [{ git: { ref: 'c'.repeat(40) } }] } },
  ]);
});

test('the parent leaves out a Namespace that a child deploys, and a child that has only objects of Argo CD', async () => {
  const more = {
    destination: { name: 'in-cluster', namespace: '{{path.basename}}' },
    syncPolicy: { syncOptions: ['CreateNamespace=true'] },
  };
  const template = { ...EACH_FOLDER.template, spec: specOf('{{path}}', {}, more) };
  const files = {
    ...APPS,
    'apps/b/ns.yaml': '{apiVersion: v1, kind: Namespace, metadata: {name: b}}',
    'apps/c/project.yaml': argo('AppProject', 'c', {}),
  };
  const { objects } = await parentOf({ ...EACH_FOLDER, template }, files);
  expect(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual(['Namespace a', 'App a', 'App b']);
});

test.for<[JsonMap, boolean | undefined, boolean | undefined, boolean]>([
  [{}, undefined, undefined, false],
  [{ preserveResourcesOnDeletion: true }, undefined, true, false],
  [{ applicationsSync: 'create-update' }, false, undefined, false],
  [{ applicationsSync: 'create-only' }, false, undefined, true],
])('with %j, no more is deleted or changed than before', async ([syncPolicy, ...wanted]) => {
  const { apps, objects } = await parentOf({ ...EACH_FOLDER, syncPolicy });
  const isWrittenOnce = objects[0]?.metadata.annotations?.['kapp.k14s.io/update-strategy'] === 'skip';
  const prune = valueAt(apps[0]?.spec, 'deploy', '0', 'apply', 'prune');
  expect([prune, valueAt(objects[0], 'spec', 'noopDelete'), isWrittenOnce]).toEqual(wanted);
});

test.for<[string, JsonMap, false | undefined]>([
  ['params: {applicationsetcontroller.policy: create-update}', {}, false],
  ['args:\n- --policy\n- create-only', { applicationsSync: 'sync' }, false],
  ['env:\n- name: ARGOCD_APPLICATIONSET_CONTROLLER_POLICY\n  value: "create-update"', {}, false],
  ['# applicationsetcontroller.policy: create-update', {}, undefined],
  [
    'applicationsetcontroller.policy: create-update\napplicationsetcontroller.enable.policy.override: "true"',
    { applicationsSync: 'sync' },
    undefined,
  ],
])("with the controller's setting %j and %j, the parent's prune is %s", async ([settings, syncPolicy, prune]) => {
  const { apps } = await parentOf({ ...EACH_FOLDER, syncPolicy }, { ...APPS, 'argocd/values.yaml': settings });
  expect(valueAt(apps[0]?.spec, 'deploy', '0', 'apply', 'prune')).toBe(prune);
});

test('no text of an ApplicationSet or of a file becomes a tag of the parent', async () => {
  const text = '{{ 6 * 7 }}{% set a = 1 %}{# "\\ #}{';
  const annotations = {
    ofFile: '{{ .text }}',
    ofString: `{{ ${JSON.stringify(text)} }}`,
    ofDefault: `{{ .absent | default ${JSON.stringify(text)} }}`,
    backslash: String.raw`{{ regexMatch "\\\\" .text }} {{ regexMatch "/ }}" .text }}`,
  };
  const generators = [{ git: { repoURL: URL, files: [{ path: 'a.json' }] } }];
  const template = { metadata: { name: 'a', annotations }, spec: specOf('apps/a') };
  const files = { ...APPS, 'a.json': JSON.stringify({ text }) };
  const conversion = await parentOf({ goTemplate: true, generators, template }, files);
  expect(troubleOf(conversion)).toBe('');
  expect(conversion.objects[0]?.metadata.annotations).toEqual({
    ofFile: text,
    ofString: text,
    ofDefault: text,
    backslash: 'true false',
  });
});

test('a child that differs gets a branch around only those fields', async () => {
  const files = { ...APPS, 'apps/cd/a.yaml': configMap('argocd-cm'), 'apps/cd/a.jsonnet': '{}' };
  const { apps } = await parentOf(EACH_FOLDER, files);
  const template = textAt(apps[0]?.spec, 'fetch', '1', 'inline', 'paths', 'apps.yaml.njk') ?? '';
  expect(template.replace(/^ +/gm, '').match(/\{% if name[^]*?endif %\}/g)).toEqual([
    '{% if name == "cd" %}\nprune: false\n{% else %}\nprune: true\n{% endif %}',
    '{% if name == "cd" %}\npaused: true\nnoopDelete: true\n{% endif %}',
  ]);
});

const naming = (name: string): JsonMap => ({
  goTemplate: true,
  template: { metadata: { name }, spec: specOf('apps/a') },
});

test.for<[string, number, JsonMap]>([
  ["spec.generators[0].scmProvider lists a forge's repositories", 0, { generators: [{ scmProvider: {} }] }],
  ['loses a generator: spec.generators[1].plugin calls a service', 1, { generators: [FOLDERS, { plugin: {} }] }],
  ['spec.strategy is left out', 1, { strategy: { type: 'RollingSync' } }],
  ['the function kebabcase has no counterpart', 0, naming('{{ kebabcase .path.path }}')],
  ['if has no end', 0, naming('{{ if .path }}a')],
  ['a tag is not closed', 0, naming('{{ .path')],
  ['parentheses are nested over 32 deep', 0, naming(`{{ ${'('.repeat(5000)} }}`)],
])('it says that %s', async ([words, apps, change]) => {
  const conversion = await parentOf({ ...EACH_FOLDER, ...change });
  expect(troubleOf(conversion)).toContain(words);
  expect(conversion.apps).toHaveLength(apps);
});

test('a parameter that pull requests lack needs an edit', async () => {
  const generators = [{ pullRequest: { gitea: { owner: 'o', repo: 'r', api: 'http://127.0.0.1:1' } } }];
  for (const [goTemplate, tag] of [
    [true, '{{ .target_branch }}'],
    [false, '{{target_branch}}'],
  ] as const) {
    const template = { metadata: { name: 'a', annotations: { a: tag } }, spec: specOf('apps/a') };
    const conversion = await parentOf({ goTemplate, generators, template }, APPS, { pullRequests: [] });
    expect(troubleOf(conversion)).toContain('prints target_branch, a parameter that the parent does not have');
  }
});

test('a password in the URL of a list is written nowhere', async () => {
  const generators = [{ list: { elements: [{ url: 'http://me:a-password@127.0.0.1:1/a.git' }] } }];
  const template = { metadata: { name: 'a' }, spec: specOf('a', { repoURL: '{{url}}' }) };
  const conversion = await parentOf({ generators, template });
  expect(troubleOf(conversion)).toContain('credentials');
  expect(JSON.stringify(conversion)).not.toContain('a-password');
});
