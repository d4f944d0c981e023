import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../../src/api/json.ts';
import type { StepSpec } from '../../../../src/api/spec/steps.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { ARGO } from '../../../../src/cli/commands/migrate/argo/tool.ts';
import type { Conversion } from '../../../../src/cli/commands/migrate/tool.ts';
import { deployment } from '../../../support/manifests.ts';
import { chart, under } from '../../render/engines.ts';
import { configMap, folderWith, render, type Files } from '../../render/rig.ts';
import {
  application,
  argo,
  conversionsOf,
  inCheckout,
  inFolder,
  namesOf,
  objectsOf,
  specOf,
  troubleOf,
} from './rig.ts';
import { URL } from './sets.ts';

const WEB = { 'web/a.yaml': configMap('a') };
const NAMED_BY_VALUE = chart({ 'templates/a.yaml': configMap('{{ .Values.name }}') });

/** For each old object, the names of what its App deploys. All must be converted. */
function deployedBy(files: Files): Promise<Record<string, string[]>> {
  return inCheckout(files, async (checkout) => {
    const entries = (await ARGO.read(checkout)).map(async (conversion) => {
      expect(troubleOf(conversion)).toBe('');
      const objects = await Promise.all(conversion.apps.map((app) => objectsOf(checkout, app)));
      return [conversion.from.name, namesOf(objects.flat())] as const;
    });
    return Object.fromEntries(await Promise.all(entries));
  });
}

async function only(files: Files): Promise<Conversion> {
  const conversions = await conversionsOf(files);
  expect(conversions).toHaveLength(1);
  return conversions[0] as Conversion;
}

test("a root that deploys itself is followed through a chart, and Argo CD's objects are left out", async () => {
  const files = {
    'root/root.yaml':
      application('root', 'root') + application('apps', 'chart', { helm: { valuesObject: { name: 'web' } } }),
    'root/own.yaml': configMap('own'),
    ...under(
      'chart',
      chart({
        'values.yaml': 'name: unused',
        'templates/a.yaml': application('NAME', 'web').replace('NAME', '{{ .Values.name }}'),
      }),
    ),
    ...WEB,
  };
  expect(await deployedBy(files)).toEqual({ root: ['own'], apps: [], web: ['a'] });
});

test('an Application that is added later is left out too', async () => {
  const { apps } = await only({ ...WEB, 'app.yaml': application('web', 'web') });
  const later = { ...WEB, 'web/b.yaml': application('b', 'b') + argo('Rollout', 'kept', {}) };
  expect(namesOf(await inCheckout(later, (checkout) => objectsOf(checkout, apps[0])))).toEqual(['a', 'kept']);
});

test('overlays that give one name different meanings are clusters of their own', async () => {
  const overlay = (name: string): Files => ({
    [`clusters/${name}/kustomization.yaml`]: 'resources: [../../base]\npatches: [{path: patch.yaml}]',
    [`clusters/${name}/patch.yaml`]: argo('Application', 'web', { destination: { namespace: name } }),
  });
  const base = { 'base/kustomization.yaml': 'resources: [web.yaml]', 'base/web.yaml': application('web', 'web') };
  expect(await conversionsOf({ ...WEB, ...base, ...overlay('dev'), ...overlay('prod') })).toMatchObject(
    ['dev', 'prod'].map((cluster) => ({ cluster, apps: [{ spec: { defaultNamespace: cluster } }] })),
  );
});

test('an Application that its folder does not deploy needs an edit, and one whose parent does not prune is kept', async () => {
  const conversions = await conversionsOf({
    'root.yaml': application('root', 'apps', {}, { syncPolicy: { automated: {} } }),
    'apps/web.yaml': application('web', 'web'),
    'apps/off/old.yaml': application('old', 'web'),
    ...WEB,
  });
  const [, web, old] = conversions as [Conversion, Conversion, Conversion];
  expect(web.apps[0]?.annotations).toEqual({ 'towline.dev/prune': 'false' });
  expect(troubleOf(web)).toBe('');
  expect(troubleOf(old)).toContain('comes from apps/off/old.yaml, which the Application root leaves out');
});

test('a chain of Applications ends at the limit', async () => {
  const files = Object.fromEntries(
    Array.from({ length: 19 }, (_, at) => [`l${at + 10}/a.yaml`, application(`a${at}`, `l${at + 11}`)]),
  );
  expect((await conversionsOf(files)).map(troubleOf)).toContain('it is over 16 Applications below a root');
});

test.for<[JsonMap, string[]]>([
  [{}, ['a', 'app-b']],
  [{ recurse: true }, ['a', 'app-b', 'app-c', 'd']],
  [{ recurse: true, include: 'app-*.yaml' }, ['app-b']],
  [{ recurse: true, include: '*/*.yaml', exclude: '{x/y/*,x}' }, ['app-c']],
])('the directory %j deploys %j', async ([directory, names]) => {
  const files = Object.fromEntries(
    ['a', 'app-b', 'x/app-c', 'x/y/d'].map((path) => [`web/${path}.yaml`, configMap(path.replace(/.*\//, ''))]),
  );
  const skipped = { 'web/app-z.yaml': `# +argocd:skip-file-rendering\n${configMap('z')}` };
  expect(await deployedBy({ ...files, ...skipped, 'app.yaml': application('web', 'web', { directory }) })).toEqual({
    web: names,
  });
});

test('several sources keep their own values, and override files apply in order', async () => {
  const sources = [
    { repoURL: URL, path: 'one', helm: { valueFiles: ['$values/env/a.yaml'] } },
    { repoURL: URL, ref: 'values' },
    { repoURL: URL, path: 'two' },
    { repoURL: URL, path: 'web' },
  ];
  const named = (value: string): string => `helm: {parameters: [{name: name, value: "${value}"}]}`;
  const files = {
    ...WEB,
    ...under('one', NAMED_BY_VALUE),
    ...under('two', {
      ...NAMED_BY_VALUE,
      '.argocd-source.yaml': named('lost'),
      '.argocd-source-web.yaml': named('of-$ARGOCD_APP_NAME'),
    }),
    'env/a.yaml': 'name: from-file',
    'web/sub/b.yaml': configMap('unread'),
    'app.yaml': application('web', '', {}, { source: undefined, sources }),
  };
  expect(await deployedBy(files)).toEqual({ web: ['a', 'from-file', 'of-web'] });
});

test.for([
  ['configs: {cmp: {plugins: {p: {generate: {command: [sh, -c], args: [kustomize build --enable-helm]}}}}}', ''],
  [
    'data:\n  plugin.yaml: |\n    {kind: ConfigManagementPlugin, metadata: {name: p}, spec: {generate: {command: [kustomize, build, .]}}}',
    '',
  ],
  ['p: {generate: {command: [sh, -c, kustomize build . | envsubst]}}', 'runs more than kustomize build'],
  ['p: {init: {command: [make]}, generate: {command: [kustomize, build]}}', 'runs more than kustomize build'],
  ['q: {generate: {command: [kustomize, build]}}', 'is not defined in the repository'],
])('the plugin of %j', async ([definition = '', words = '']) => {
  const conversion = await only({
    ...WEB,
    'values.yaml': definition,
    'app.yaml': application('web', 'web', { plugin: { name: 'p' } }),
  });
  expect(troubleOf(conversion)).toMatch(words || /^$/);
  expect(conversion.apps).toHaveLength(1);
});

test('an object that two Applications share gets one owner', async () => {
  const files = { ...WEB, 'api/a.yaml': `${configMap('a')}---\n${configMap('b')}` };
  const apps = application('web', 'web') + application('api', 'api');
  expect(await deployedBy({ ...files, 'apps.yaml': apps })).toEqual({ web: ['a'], api: ['b'] });
});

test.for<[Files, JsonMap]>([
  [{ 'web/cm.yaml': configMap('argocd-cm') }, {}],
  [{}, { repoURL: 'http://127.0.0.1:1', chart: 'argo-cd', targetRevision: '1.0.0' }],
])("the App of Argo CD's own installation deletes nothing", async ([files, source]) => {
  const finalizers = ['resources-finalizer.argocd.argoproj.io'];
  const { apps } = await only({
    ...files,
    'app.yaml': argo('Application', 'cd', specOf('web', source), { finalizers }),
  });
  expect(apps[0]?.spec).toMatchObject({ noopDelete: true, deploy: [{ apply: { prune: false } }] });
});

test('what an AppProject restricts is named, and its windows need an edit', async () => {
  const project = argo('AppProject', 'p', {
    sourceRepos: [URL],
    destinations: [{ server: '*', namespace: 'live' }],
    syncWindows: [{}],
  });
  const conversion = await only({ ...WEB, 'app.yaml': application('web', 'web', {}, { project: 'p' }) + project });
  expect(conversion.notes[0]?.text).toContain('p restricted repositories, namespaces (live), kinds.');
  expect(troubleOf(conversion)).toContain('has sync windows');
  expect(conversion.apps[0]?.allowedNamespaces).toEqual(['live']);
});

test('a repository Secret is named, and its password is not', async () => {
  const secret = `{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {argocd.argoproj.io/secret-type: repo-creds}},
    stringData: {url: "http://127.0.0.1:1/", password: a-password}}`;
  const conversion = await only({ ...WEB, 'login.yaml': secret, 'app.yaml': application('web', 'web') });
  expect(conversion.apps[0]).toMatchObject({
    spec: { fetch: [{ git: { secretRef: { name: 'login' } } }] },
    needs: [{ from: { name: 'login', namespace: 'argocd' } }],
  });
  expect(JSON.stringify(conversion)).not.toContain('a-password');
});

test.for([
  [[], /^$/],
  [['RespectIgnoreDifferences=true'], /^\S+jqPathExpressions\[1\] is left out[^\n]*$/],
] as const)('with the options %j, a jq path that only names keys becomes a pointer', async ([syncOptions, trouble]) => {
  const ignoreDifferences = [{ kind: 'A', jqPathExpressions: ['.spec.a[0]["b/c"]', '.spec.items[] | .name'] }];
  const more = { ignoreDifferences, syncPolicy: { automated: { selfHeal: true }, syncOptions } };
  const conversion = await only({ ...WEB, 'app.yaml': application('web', 'web', {}, more) });
  expect(conversion.apps[0]?.spec).toMatchObject({
    deploy: [{ apply: { drift: 'report', ignoreFields: [{ paths: ['/spec/a/0/b~1c'] }] } }],
  });
  expect(troubleOf(conversion)).toMatch(trouble);
});

test('roots in two folders that run the same workload are clusters of their own', async () => {
  const files = {
    'web/a.yaml': toYaml(deployment('a')),
    'dev/a.yaml': application('web-dev', 'web'),
    'prod/a.yaml': application('web-prod', 'web'),
  };
  expect(await conversionsOf(files)).toMatchObject(['dev', 'prod'].map((cluster) => ({ cluster, apps: [{}] })));
});

test('a chart of Applications that cannot be rendered needs an edit', async () => {
  const dependencies = 'dependencies: [{name: d, version: 1.0.0, repository: "http://127.0.0.1:1"}]';
  const files = under('apps', chart({ 'templates/a.yaml': application('web', 'web') }, 'c', dependencies));
  expect(troubleOf(await only({ ...files, 'root.yaml': application('root', 'apps') }))).toContain(
    'those are not converted',
  );
});

test('a broken link elsewhere does not end the search', async () => {
  const top = await folderWith({ ...WEB, 'app.yaml': application('web', 'web') });
  await symlink('nowhere', join(top, 'broken.yaml'));
  expect((await inFolder(top, (checkout) => ARGO.read(checkout))).map(troubleOf)).toEqual(['']);
});

test('Applications that come from another branch need an edit', async () => {
  const files = { ...WEB, 'root.yaml': application('root', 'apps', { targetRevision: 'live' }) };
  const conversions = await conversionsOf({ ...files, 'apps/a.yaml': application('web', 'web') });
  expect(conversions.map(troubleOf)).toEqual([expect.stringContaining('reads live'), '']);
});

test('a second definition that nothing deploys is named', async () => {
  const files = { ...WEB, 'root.yaml': application('root', 'apps'), 'apps/a.yaml': application('web', 'web') };
  const conversions = await conversionsOf({ ...files, 'old/a.yaml': application('web', 'other') });
  expect(conversions[1]?.notes.map(({ text }) => text)).toEqual([
    expect.stringContaining('other settings in old/a.yaml'),
  ]);
});

test("a plugin's charts see none of the cluster's APIs", async () => {
  const asking = '{{ if .Capabilities.APIVersions.Has "a.io/v1" }}seen{{ else }}unseen{{ end }}';
  const files = {
    ...under('charts/c', chart({ 'templates/a.yaml': configMap(asking) })),
    'kustomization.yaml': 'helmCharts: [{name: c}]',
  };
  const { apps } = await only({
    ...under('web', files),
    'values.yaml': 'p: {generate: {command: [kustomize, build, --enable-helm]}}',
    'app.yaml': application('web', 'web', { plugin: { name: 'p' } }),
  });
  const namesWith = async (template: unknown): Promise<string[]> => {
    const facts = { version: 'v1.34.3', groupVersions: ['v1', 'a.io/v1'] };
    const { objects } = await render(files, { template: template as StepSpec[], facts });
    return namesOf(objects.map(({ manifest }) => manifest));
  };
  expect([await namesWith([{ kustomize: {} }]), await namesWith(apps[0]?.spec.template)]).toEqual([
    ['seen'],
    ['unseen'],
  ]);
});
