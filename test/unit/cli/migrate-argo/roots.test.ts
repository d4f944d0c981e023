import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import type { JsonMap } from '../../../../src/api/json.ts';
import { parseYamlDocuments, toYaml } from '../../../../src/api/yaml.ts';
import { ARGO } from '../../../../src/cli/commands/migrate/argo/tool.ts';
import type { Conversion } from '../../../../src/cli/commands/migrate/tool.ts';
import { startGitServer } from '../../../support/git-server.ts';
import { chart, under } from '../../render/engines.ts';
import { configMap, folderWith, type Files } from '../../render/rig.ts';
import { application, argo, conversionsOf, inCheckout, namesOf, objectsOf, specOf, troubleOf } from './rig.ts';

const WEB = { 'web/a.yaml': configMap('a') };
const UNREACHABLE = 'http://127.0.0.1:1';
const BY_NAME = { applications: { web: specOf('web') } };
const WHOLE = { extraObjects: [parseYamlDocuments(application('web', 'web'), '')[0]?.value] };
/** A chart that takes both forms of values. It builds the kind's name, so that no template looks like Argo CD's. */
const INSTALLER = chart(
  {
    'templates/a.yaml': `{{- range $name, $spec := .Values.applications }}
---
{{ dict "apiVersion" "argoproj.io/v1alpha1" "kind" "Application" "metadata" (dict "name" $name) "spec" $spec | toYaml }}
{{- end }}
{{- range .Values.extraObjects }}
---
{{ toYaml . }}
{{- end }}`,
  },
  'installer',
);
const NEEDS_INSTALLER = `dependencies: [{name: installer, version: 1.0.0, repository: "${UNREACHABLE}"}]`;

function resultsOf(conversions: readonly Conversion[]): string[] {
  return conversions.map((one) => `${one.from.name}: ${troubleOf(one)}`);
}

function notesOf(conversions: readonly Conversion[]): string {
  return conversions.flatMap(({ notes }) => notes.map(({ field, text }) => `${field} ${text}`)).join('\n');
}

test.for([BY_NAME, WHOLE])('a root in the values of a subchart is rendered', async (installer) => {
  const values = {
    'values.yaml': toYaml({ installer }),
    'values-seed.yaml': toYaml({ installer: { applications: { web: specOf('seed') } } }),
  };
  const files = under('argocd', { ...chart(values), ...under('charts/installer', INSTALLER) });
  const conversions = await conversionsOf({ ...WEB, ...files });
  expect(resultsOf(conversions)).toEqual(['web: ']);
  expect(conversions[0]?.apps[0]?.spec).toMatchObject({ fetch: [{ git: { subPath: 'web' } }] });
});

test.for<JsonMap>([{ valuesInline: BY_NAME }, { valuesFile: 'mine.yaml' }])(
  "a root in the values of a kustomization's chart is rendered",
  async (values) => {
    const files = under('argocd', {
      'kustomization.yaml': toYaml({ kind: 'Kustomization', helmCharts: [{ name: 'installer', ...values }] }),
      'mine.yaml': toYaml(WHOLE),
      ...under('charts/installer', { ...INSTALLER, 'values.yaml': '{}' }),
    });
    expect(resultsOf(await conversionsOf({ ...WEB, ...files }))).toEqual(['web: ']);
  },
);

test.for<[string, Files]>([
  ['since argocd does not render', under('argocd', chart({ 'values.yaml': toYaml(BY_NAME) }, 'c', NEEDS_INSTALLER))],
  ['is read from the values in tf/values.yaml', { 'tf/values.yaml': toYaml(BY_NAME) }],
  ['is read from the values in a.yaml', { 'a.yaml': toYaml({ applications: [{ name: 'web', ...specOf('web') }] }) }],
  ['is read from the values in b.yaml', { 'b.yaml': toYaml({ extraObjects: [application('web', 'web')] }) }],
])('a root in values that no chart renders here needs an edit: %s', async ([words, files]) => {
  const conversions = await conversionsOf({ ...WEB, ...files });
  expect(conversions).toMatchObject([
    { from: { name: 'web' }, apps: [{ spec: { fetch: [{ git: { subPath: 'web' } }] } }] },
  ]);
  expect(troubleOf(conversions[0] as Conversion)).toContain(words);
});

test('neither a manifest nor other values are taken for a root', async () => {
  const files = {
    'policy.yaml': toYaml({ apiVersion: 'a.io/v1', kind: 'Policy', metadata: { name: 'a' }, ...WHOLE }),
    'values.yaml': 'applications: {web: {repoURL: a}}',
  };
  expect(await conversionsOf(files)).toEqual([]);
});

test.for<[string, string, boolean]>([
  [application('web', 'web', { repoURL: `${UNREACHABLE}/mirror` }), 'a folder of the checkout', true],
  [application('web', 'elsewhere', { repoURL: `${UNREACHABLE}/mirror` }), 'no folder of the checkout', false],
  [
    argo('ApplicationSet', 'set', {
      generators: [{ git: { repoURL: `${UNREACHABLE}/mirror`, directories: [{ path: 'web/*' }] } }],
      template: { metadata: { name: '{{path.basename}}' }, spec: specOf('{{path}}') },
    }),
    "a generator's folder in the checkout",
    true,
  ],
])('--repo is advised for an unreachable repository, case %#', async ([root, , isAdvised]) => {
  const notes = notesOf(await conversionsOf({ ...WEB, 'root.yaml': root }));
  expect(/mirror looks like another URL of this checkout.*--repo/.test(notes)).toBe(isAdvised);
});

test("rules of ignoreDifferences for Argo CD's kinds are not needed, but show that an Application deploys others", async () => {
  const more = {
    ignoreDifferences: [{ group: 'argoproj.io', kind: 'Application', managedFieldsManagers: ['argocd-server'] }],
    syncPolicy: { automated: { selfHeal: true }, syncOptions: ['RespectIgnoreDifferences=true'] },
  };
  const here = await conversionsOf({ ...WEB, 'root.yaml': application('root', 'web', {}, more) });
  expect(resultsOf(here)).toEqual(['root: ']);
  expect(here[0]?.apps[0]?.spec).toMatchObject({ deploy: [{ apply: { drift: 'correct' } }] });
  const elsewhere = await conversionsOf({
    'root.yaml': application('root', 'a', { repoURL: `${UNREACHABLE}/b` }, more),
  });
  expect(resultsOf(elsewhere)).toEqual([expect.stringContaining('deploys Applications, but does not render')]);
});

test('Applications in the values of a chart that cannot be had are not dropped in silence', async () => {
  const source = { repoURL: UNREACHABLE, chart: 'any', targetRevision: '1.0.0', helm: { values: toYaml(WHOLE) } };
  expect(resultsOf(await conversionsOf({ 'root.yaml': application('root', '', source) }))).toEqual([
    expect.stringContaining('deploys Applications, but does not render'),
  ]);
});

test.for<[string, Files, string | undefined]>([
  ['nothing deploys', { 'root.yaml': application('root', 'web') }, 'false'],
  ['deploys and prunes itself', { 'web/root.yaml': application('root', 'web') }, undefined],
])('removing the file of a root that %s deletes no more than before', async ([, files, mark]) => {
  const [root] = await conversionsOf({ ...WEB, ...files });
  expect(root?.apps.map(({ annotations }) => annotations?.['towline.dev/prune'])).toEqual([mark]);
});

test("Argo CD's settings for all Applications are named", async () => {
  const settings = 'cm:\n  resource.customizations.ignoreDifferences.apps_Deployment: a\n  # resource.exclusions: b';
  const files = { ...WEB, 'root.yaml': application('root', 'web'), 'argocd/values.yaml': settings };
  expect(notesOf(await conversionsOf(files))).toMatch(
    /^Argo CD's setting resource.customizations.ignoreDifferences in argocd\/values.yaml is left out[^\n]*$/,
  );
});

test("another repository's override files, skip markers and Jsonnet count too", async () => {
  const server = await startGitServer({ root: await folderWith({}), env: process.env });
  onTestFinished(() => server.stop());
  const other = await server.createRepository('other');
  await other.commit({
    ...under('chart', chart({ 'values.yaml': 'name: default', 'templates/a.yaml': configMap('{{ .Values.name }}') })),
    'chart/.argocd-source.yaml': 'helm: {parameters: [{name: name, value: overridden}]}',
    'plain/a.yaml': configMap('a'),
    'plain/b.yaml': `# +argocd:skip-file-rendering\n${configMap('b')}`,
    'jsonnet/c.yaml': configMap('c'),
    'jsonnet/d.jsonnet': '{}',
  });
  const apps = ['chart', 'plain', 'jsonnet'].map((name) => application(name, name, { repoURL: other.url }));
  await inCheckout({ 'apps.yaml': apps.join('') }, async (checkout) => {
    const [overridden, plain, jsonnet] = await ARGO.read(checkout);
    expect(namesOf(await objectsOf(checkout, overridden?.apps[0]))).toEqual(['overridden']);
    expect(namesOf(await objectsOf(checkout, plain?.apps[0]))).toEqual(['a']);
    expect(troubleOf(jsonnet as Conversion)).toContain('has Jsonnet files');
  });
});

test('two hosts are waited for together', async () => {
  const waiting: ServerResponse[] = [];
  let [asked, answered] = [0, 0];
  const applications = ['a', 'b'].map(async (name) => {
    // Neither answers before both have been asked.
    const server = createServer((_, response) => {
      response.on('close', () => (answered += Number(response.writableEnded)));
      waiting.push(response);
      if (++asked >= 2) for (const one of waiting.splice(0)) one.writeHead(404).end();
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const repoURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return application(name, '', { repoURL, chart: 'c', targetRevision: '1.0.0' });
  });
  await conversionsOf({ 'apps.yaml': (await Promise.all(applications)).join('') });
  expect([asked, answered]).toEqual([2, 2]);
});

test.for<[string, string, boolean, string[] | undefined, boolean]>([
  ['live', '', false, ['live'], false],
  ['team-*', '', false, undefined, true],
  ['live', 'Namespace', false, undefined, true],
  ['live', '*', true, undefined, false],
  ['*', '', true, undefined, false],
])(
  'a project for the namespace %s and the cluster kind %j gives no wider account',
  async ([namespace, kind, ...wanted]) => {
    const clusterResourceWhitelist = kind ? [{ group: '*', kind }] : [];
    const project = argo('AppProject', 'p', { destinations: [{ namespace }], clusterResourceWhitelist });
    const spec = specOf('a', { repoURL: `${UNREACHABLE}/b` }, { project: 'p' });
    const generators = [{ list: { elements: [{ name: 'a' }] } }];
    const set = argo('ApplicationSet', 'set', { generators, template: { metadata: { name: '{{name}}' }, spec } });
    const [conversion] = (await conversionsOf({ 'set.yaml': set + project })) as [Conversion];
    const [app] = conversion.apps;
    const needsEdit = troubleOf(conversion).includes('allowed less than the account has');
    expect([app?.childAccount?.anyNamespace, app?.allowedNamespaces, needsEdit]).toEqual(wanted);
  },
);
