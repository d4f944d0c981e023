import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../../src/api/json.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { atUnknownField } from '../../../../src/cli/commands/check/findings.ts';
import { folderTree } from '../../../../src/fetch/folder.ts';
import { findProgram, pathFolders } from '../../../../src/host/programs.ts';
import { chartOf } from '../../../support/charts.ts';
import { towline } from '../../../support/commands.ts';
import { annotated, configMap, manifest, namespace, secret, widgetCrd } from '../../../support/manifests.ts';
import { ChartRepository } from '../../../support/servers/charts.ts';
import { basic, startWebServer } from '../../../support/servers/web.ts';
import { encrypted, newAgeKey } from '../../../support/sops.ts';
import {
  app,
  applying,
  changed,
  checked,
  checkIn,
  checkoutOf,
  labelsOf,
  REPO,
  UNREACHABLE,
  type Files,
} from './rig.ts';

const FLEET = { 'root.yaml': app('root', 'apps'), 'apps/web.yaml': app('web'), 'web/all.yaml': configMap('web') };
const DB = { 'apps/db.yaml': app('db'), 'db/all.yaml': configMap('db') };
const web = (spec: JsonMap): Files => ({ 'apps/web.yaml': app('web', 'web', spec) });
const inFolder = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
const TEMPLATE = {
  'web/all.yaml': '',
  'web/a.yaml.njk': toYaml(configMap('web', { a: 'A' })).replace('A', '{{ values.word }}'),
};
const FROM_SECRET = { valuesFrom: [{ secretRef: { name: 'settings' } }] };

test.for<[string, Files, string[]]>([
  ['broken YAML', { 'web/all.yaml': 'kind: ConfigMap\ndata: [' }, ['problem InvalidYaml ops/web web/all.yaml:2']],
  ['a misspelt field', web({ dependOn: [] }), ['problem InvalidSpec ops/web apps/web.yaml:12']],
  [
    'a misspelt subPath, which leaves the whole checkout as the source',
    {
      'other.yaml': app('db'),
      'db/all.yaml': configMap('db'),
      ...web({ fetch: [{ git: { url: REPO, subpath: 'web' } }] }),
    },
    ['problem InvalidSpec ops/web apps/web.yaml:11'],
  ],
  [
    'a misspelt field of the metadata',
    { 'apps/web.yaml': toYaml(app('web')).replace('namespace', 'namspace') },
    ['problem InvalidSpec ops/web apps/web.yaml:5'],
  ],
  [
    'a misspelt group',
    { 'apps/web.yaml': { ...app('web'), apiVersion: 'towline.io/v1alpha1' } },
    ['problem InvalidSpec ops/root apps/web.yaml:1'],
  ],
  [
    'a mistake in a later item of a list',
    { ...DB, ...web({ dependsOn: [{ name: 'db' }, { name: 'cache' }] }) },
    ['problem DependencyNotFound ops/web apps/web.yaml:14'],
  ],
  [
    'a mistake in an item of a List',
    { 'apps/web.yaml': toYaml({ apiVersion: 'v1', kind: 'List', items: [app('web'), app('db')] }) },
    ['problem PathNotFound ops/db apps/web.yaml:25'],
  ],
  [
    'a file with a byte order mark, CRLF and empty documents',
    { 'apps/web.yaml': `\uFEFF---\n# Web\n---\n${toYaml(app('web', 'wbe'))}---\n`.replaceAll('\n', '\r\n') },
    ['problem PathNotFound ops/web apps/web.yaml:14'],
  ],
  [
    'a branch that the clone lacks',
    web({ fetch: [{ git: { url: REPO, ref: 'mian', subPath: 'web' } }] }),
    ['notChecked UnknownRef ops/web apps/web.yaml:11'],
  ],
  ['the usual default branch', web({ fetch: [{ git: { url: REPO, ref: 'main', subPath: 'web' } }] }), []],
  [
    'a submodule',
    {
      '.gitmodules': '[submodule "lib"]\n\tpath = web/lib\n\turl = ../lib',
      ...web({ fetch: [{ git: { url: REPO, subPath: 'web', submodules: true } }] }),
    },
    ['notChecked Submodule ops/web apps/web.yaml:9'],
  ],
  [
    'templates and patches that no App renders',
    {
      ...inFolder('chart', chartOf([app('child', '{{ .Values.path }}')])),
      'other/app.yaml': app('${NAME}'),
      'overlay/kustomization.yaml': 'patches: [{path: root.yaml}]',
      'overlay/root.yaml': { ...app('root'), spec: { paused: true } },
    },
    ['chart/templates/all.yaml', 'other/app.yaml', 'overlay/root.yaml'].map(
      (file) => `notChecked NotDeployed ${file}:1`,
    ),
  ],
  [
    'a root beside an unchecked App whose step names its folder',
    {
      'other.yaml': app('db'),
      'db/all.yaml': configMap('db'),
      ...TEMPLATE,
      'apps/web.yaml': app('web', '', { ...FROM_SECRET, template: [{ nunjucks: { paths: ['web'] } }] }),
    },
    ['notChecked NeedsCluster ops/web apps/web.yaml:1'],
  ],
  [
    'a root beside a parent whose steps read none of the checkout',
    {
      'other.yaml': app('parent', '', {
        fetch: [
          { path: 'repository', git: { url: REPO } },
          { path: 'template', inline: { paths: { 'app.yaml': toYaml(app('db')) } } },
        ],
        template: [{ nunjucks: { paths: ['template'] } }],
      }),
      'db/all.yaml': configMap('db'),
    },
    [],
  ],
  ['a field without a value', web({ values: null }), []],
  [
    'a misspelt kind',
    { 'apps/web.yaml': { ...app('web'), kind: 'Ap' } },
    ['problem InvalidSpec ops/root apps/web.yaml:2'],
  ],
  [
    'a root that does not parse',
    { 'other.yaml': `${toYaml(app('other'))}\tx: [` },
    ['problem InvalidYaml other.yaml:12'],
  ],
  ['a missing path', { 'apps/web.yaml': app('web', 'wbe') }, ['problem PathNotFound ops/web apps/web.yaml:11']],
  ['an empty render', { 'web/all.yaml': '# Nothing' }, ['problem EmptyRender ops/web apps/web.yaml:1']],
  ['an empty render that is allowed', { 'web/all.yaml': '', ...web(applying({ allowEmpty: true })) }, []],
  [
    'an object outside its confinement',
    { 'web/all.yaml': namespace('x'), ...web(applying({ confine: {} })) },
    ['problem NotConfined ops/web web/all.yaml:1'],
  ],
  [
    'one Namespace in two Apps',
    { ...DB, 'db/all.yaml': namespace('x'), 'web/all.yaml': namespace('x'), ...web({ defaultNamespace: 'other' }) },
    ['problem OwnedByOtherApp ops/web web/all.yaml:1'],
  ],
  ['one name in two namespaces', { ...DB, 'db/all.yaml': configMap('web'), ...web({ defaultNamespace: 'other' }) }, []],
  ['take-from', { ...DB, 'db/all.yaml': annotated(configMap('web'), { 'towline.dev/take-from': 'ops/web' }) }, []],
  [
    'a missing dependency',
    web({ dependsOn: [{ name: 'db' }] }),
    ['problem DependencyNotFound ops/web apps/web.yaml:13'],
  ],
  [
    'a missing stage',
    web({ promotion: { from: [{ name: 'db' }] } }),
    ['problem DependencyNotFound ops/web apps/web.yaml:14'],
  ],
  [
    'a child that awaits its parent',
    web({ dependsOn: [{ name: 'root' }] }),
    ['problem DependencyCycle ops/web apps/web.yaml:13'],
  ],
  [
    'a child that awaits a parent that does not wait',
    { 'root.yaml': app('root', 'apps', applying({ wait: false })), ...web({ dependsOn: [{ name: 'root' }] }) },
    [],
  ],
  [
    'a cycle',
    {
      ...DB,
      'apps/db.yaml': app('db', 'db', { dependsOn: [{ name: 'web' }] }),
      ...web({ promotion: { from: [{ name: 'db' }] } }),
    },
    ['problem PromotionCycle ops/db apps/db.yaml:1', 'problem PromotionCycle ops/web apps/web.yaml:1'],
  ],
  [
    'a dependency that an unchecked parent may make',
    {
      'apps/db.yaml': app('fleet', 'db', { valuesFrom: [{ clusters: { targetPath: 'all' } }] }),
      'db/a.yaml.njk': toYaml(app('x')),
      ...web({ dependsOn: [{ name: 'db' }] }),
    },
    ['notChecked NeedsCluster ops/fleet apps/db.yaml:13', 'notChecked ParentNotRendered ops/web apps/web.yaml:13'],
  ],
  [
    'a missing dependency beside an unchecked App that is no parent',
    { ...TEMPLATE, ...web(FROM_SECRET), ...DB, 'apps/db.yaml': app('db', 'db', { dependsOn: [{ name: 'cache' }] }) },
    ['problem DependencyNotFound ops/db apps/db.yaml:13', 'notChecked NeedsCluster ops/web apps/web.yaml:1'],
  ],
  [
    'the children of an unchecked parent',
    { 'root.yaml': app('root', 'apps', { ...FROM_SECRET, template: [{ substitute: {} }] }) },
    ['notChecked ParentNotRendered apps/web.yaml:1', 'notChecked NeedsCluster ops/root root.yaml:1'],
  ],
  [
    'a value that an optional Secret may have',
    { ...TEMPLATE, ...web({ valuesFrom: [{ secretRef: { name: 'settings', optional: true } }] }) },
    ['notChecked NeedsCluster ops/web web/a.yaml.njk:6'],
  ],
  [
    'a host that cannot be reached',
    web({ fetch: [{ http: { url: `${UNREACHABLE}/a.tgz` } }] }),
    ['notChecked Unreachable ops/web apps/web.yaml:9'],
  ],
  [
    'a tag of the repository',
    web({ fetch: [{ git: { url: REPO, ref: 'v1.2.0' } }] }),
    ['notChecked OtherRef ops/web apps/web.yaml:9'],
  ],
  [
    'an App file that its folder leaves out',
    { ...DB, 'apps/kustomization.yaml': 'resources: [web.yaml]' },
    ['notChecked NotDeployed apps/db.yaml:1'],
  ],
  [
    'a base that no overlay uses',
    {
      'apps/web.yaml': '',
      'apps/kustomization.yaml': 'resources: [../base/web]',
      ...inFolder('base/web', { 'kustomization.yaml': 'resources: [app.yaml]', 'app.yaml': app('web') }),
      ...inFolder('base/old', { 'kustomization.yaml': 'resources: [app.yaml]', 'app.yaml': app('old') }),
    },
    ['notChecked NotDeployed base/old/app.yaml:1'],
  ],
  [
    'a chart that fails after a lookup',
    {
      'web/all.yaml': '',
      ...inFolder('web', chartOf(['{{ $found := lookup "v1" "Secret" "a" "b" }}\n{{ $found.data.key }}'])),
    },
    ['notChecked NeedsCluster ops/web web/templates/all.yaml:2'],
  ],
  [
    'a chart that fails',
    { 'web/all.yaml': '', ...inFolder('web', chartOf(['{{ fail "no" }}'])) },
    ['problem TemplateFailed ops/web web/templates/all.yaml:1'],
  ],
])('%s', async ([, files, findings]) => {
  expect((await checked({ ...FLEET, ...files })).findings).toEqual(findings);
});

test("two releases may share a chart's crds/", async () => {
  const chart = { ...chartOf([configMap('{{ .Release.Name }}')]), 'crds/a.yaml': widgetCrd('example.com') };
  const result = await checked({ 'apps.yaml': [app('a', 'chart'), app('b', 'chart')], ...inFolder('chart', chart) });
  expect([result.findings, result.report.apps.map(({ objects }) => objects)]).toEqual([[], [2, 2]]);
});

test('a CRD in a later App tells that a kind has no namespace', async () => {
  const crd = widgetCrd('example.com');
  const one = manifest('example.com/v1', 'Widget', 'one');
  const result = await checked({
    'roots.yaml': [app('a', 'web', { defaultNamespace: 'a' }), app('b', 'web'), app('parent')],
    'web/all.yaml': one,
    'parent/crds.yaml': app('crds'),
    'crds/a.yaml': { ...crd, spec: { ...(crd.spec as JsonMap), scope: 'Cluster' } },
  });
  expect(result.findings).toEqual(['problem OwnedByOtherApp ops/b web/all.yaml:1']);
});

test('a Secret that another App renders is used, masked, and missed once it is deleted', async () => {
  const settings = (word: string): Files => ({
    'db/all.yaml': [configMap('db'), secret('settings', { 'values.yaml': `word: ${word}` })],
  });
  const files = { ...FLEET, ...DB, ...TEMPLATE, ...web(FROM_SECRET), ...settings('first-password') };
  const result = await changed(files, settings('second-password'));
  expect([result.findings, result.changes]).toEqual([
    [],
    ['ops/db: change Secret ops/settings', 'ops/web: change ConfigMap ops/web'],
  ]);
  expect(result.stdout).not.toMatch(/-password|d29yZD/);
  expect((await changed(files, DB)).findings).toContain('problem ReferenceNotFound ops/web apps/web.yaml:13');
});

test('a Secret inside an App that is not rendered is masked', async () => {
  const inner = (word: string): KubeObject =>
    manifest('v1', 'Secret', 'a', { stringData: { key: `${word}-password` } });
  const spec = {
    fetch: [{ inline: { paths: { 'a.yaml': toYaml(inner('first')) } } }],
    values: { extra: [inner('second')] },
  };
  const cwd = await checkoutOf(FLEET, web({ ...spec, misspelt: true }));
  const { stdout } = await towline(['check', '--base', 'HEAD', '-o', 'json'], { cwd });
  expect(stdout).toContain('misspelt');
  expect(stdout).not.toContain('-password');
});

test('an encrypted Secret is not checked, and all around it is', async () => {
  const key = await newAgeKey();
  const sealed = (word: string): Promise<string> =>
    encrypted('a.yaml', toYaml(secret('settings', { 'values.yaml': word })), [key], ['--encrypted-regex=^stringData$']);
  const sops = { template: [{ sops: { age: { privateKeysSecretRef: { name: 'age' } } } }] };
  const files = {
    ...FLEET,
    ...DB,
    ...TEMPLATE,
    ...web(FROM_SECRET),
    'root.yaml': app('root', 'apps', sops),
    'apps/a.sops.yaml': await sealed('word: a'),
  };
  const result = await changed(files, { 'apps/a.sops.yaml': await sealed('word: b') });
  expect(result.findings).toEqual([
    'notChecked Encrypted ops/root apps/a.sops.yaml',
    'notChecked Encrypted ops/web apps/web.yaml:1',
  ]);
  expect(labelsOf(result)).toContain('ops/root > ops/db');
  expect(result.changes).toContain('ops/root: change Secret ops/settings');
  expect((await checked({ ...files, 'root.yaml': app('root', 'apps') })).findings[0]).toMatch(
    /^problem StillEncrypted ops\/root /,
  );
});

test('a parent that substitutes encrypted values is followed', async () => {
  const flags = ['--encrypted-regex=^stringData$'];
  const sops = { template: [{ sops: { age: { privateKeysSecretRef: { name: 'age' } } } }] };
  const result = await checked({
    'roots.yaml': [app('keys', 'keys', sops), app('root', 'apps', { template: [{ substitute: FROM_SECRET }] })],
    'keys/a.yaml': await encrypted('a.yaml', toYaml(secret('settings', { WORD: 'a' })), [await newAgeKey()], flags),
    ...TEMPLATE,
    ...web({ values: { word: '${WORD}' } }),
    'apps/db.yaml': app('db'),
  });
  expect(result.findings.map((finding) => finding.split(' ', 3).join(' '))).toEqual([
    'problem PathNotFound ops/db',
    ...['web', 'keys', 'root'].map((name) => `notChecked Encrypted ops/${name}`),
  ]);
  expect(result.report.apps).toContainEqual(expect.objectContaining({ app: 'ops/web', outcome: 'rendered' }));
});

test('a chart is fetched once for both sides, and a version that does not exist is a problem', async () => {
  const charts = await ChartRepository.start();
  await charts.publish('shop', '1.0.0', { 'templates/a.yaml': toYaml(configMap('shop')) });
  const chart = (version: string): Files =>
    web({ fetch: [{ helmChart: { name: 'shop', version, repository: { url: charts.url } } }] });
  expect((await changed({ ...FLEET, ...chart('1.0.0') }, {})).findings).toEqual([]);
  expect(charts.web.answers.filter((answer) => answer.endsWith('.tgz'))).toHaveLength(1);
  expect((await checked({ ...FLEET, ...chart('2.0.0') })).findings).toEqual([
    expect.stringMatching(/^problem VersionNotFound ops\/web apps\/web.yaml/),
  ]);
});

test('no Secret of the checkout is sent to a host, as a login or in a URL', async () => {
  const server = await startWebServer(basic('user', 'the-password'));
  const child = app('child', '', { fetch: [{ http: { url: `${server.url}/WORD` } }] });
  const result = await checked({
    ...FLEET,
    'apps/login.yaml': [
      secret('login', { username: 'user', password: 'the-password' }),
      secret('settings', { a: 'word: the-password' }),
    ],
    'apps/db.yaml': app('db', '', { fetch: [{ http: { url: `${server.url}/a.yaml`, secretRef: { name: 'login' } } }] }),
    ...web(FROM_SECRET),
    'web/child.yaml.njk': toYaml(child).replace(/url: (.*)WORD/, 'url: {{ "$1" + values.word }}'),
  });
  expect(result.findings.map((finding) => finding.split(' ', 3).join(' '))).toEqual([
    'notChecked NeedsLogin ops/db',
    'notChecked NeedsLogin ops/child',
  ]);
  expect([server.answers, [...server.authorizations]]).toEqual([['401 a.yaml'], [undefined]]);
  expect(result.stdout).not.toContain('the-password');
});

test('a checkout that no App reads does not pass in silence', async () => {
  const cwd = await checkoutOf(FLEET);
  expect((await checkIn(cwd, '--repo', 'https://user:token@fork.invalid/fleet')).findings).toContain(
    'notChecked CheckoutNotUsed',
  );
});

test('a field that the API server does not know is shown at its line', async () => {
  const tree = folderTree(
    await checkoutOf({ 'a.yaml': [configMap('a', { a: 'b' }), manifest('v1', 'Pod', 'b', { spec: { a: 1, b: 2 } })] }),
  );
  const finding = { level: 'problem', reason: 'InvalidObject', file: 'a.yaml', line: 8 } as const;
  expect((await atUnknownField(tree, { ...finding, message: '.spec.b: field not declared in schema' })).line).toBe(14);
});

test('a missing tool is an error, and no pass', async () => {
  const cwd = await checkoutOf({ 'app.yaml': app('web'), 'web/kustomization.yaml': 'resources: []' });
  const bin = await checkoutOf({ a: '' });
  symlinkSync(findProgram('git', pathFolders(process.env)) ?? '', `${bin}/git`);
  const result = await towline(['check'], { cwd, env: { PATH: bin, HOME: bin, XDG_CACHE_HOME: bin } });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('kustomize is not installed') });
});

test('text for a terminal is escaped', async () => {
  const cwd = await checkoutOf(FLEET, {
    'web/\u001b[2J.yaml': 'kind: [',
    ...DB,
    'db/all.yaml': configMap('a\u001b[31m'),
  });
  const { stdout } = await towline(['check', '--base', 'HEAD'], { cwd });
  expect(stdout).toContain('problem: web/\\x1b[2J.yaml:1: App ops/web: invalid YAML');
  expect(stdout).not.toContain('\u001b');
});
