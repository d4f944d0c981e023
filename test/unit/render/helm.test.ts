import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { packChart } from '../../../src/render/helm/archive.ts';
import { Renderer, type Rendered } from '../../../src/render/renderer.ts';
import { widgetCrd } from '../../support/manifests.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { chart, HELMS, packaged, serve, under } from './engines.ts';
import {
  configMap,
  failureOf,
  folderWith,
  HEAD,
  namesOf,
  renderer,
  requestFor,
  requestForFolder,
  settings,
  type Files,
  type Setting,
} from './rig.ts';

const hook = (name: string, when: string): string =>
  `${configMap(name)}  annotations: {helm.sh/hook: "${when}", helm.sh/hook-weight: "-5"}\n`;
const names = ({ objects }: Rendered): string[] => objects.map(({ manifest }) => manifest.metadata.name);

describe.each(HELMS)('%s', (name, helm) => {
  const render = async (files: Files, setting?: Setting): Promise<Rendered> =>
    helm.render(await requestFor(chart(files), setting));
  const outOf = async (template: string, setting?: Setting, files?: Files): Promise<unknown> =>
    (await render({ 'templates/a.yaml': `${HEAD}out: ${template}`, ...files }, setting)).objects[0]?.manifest.out;

  test('runs the expected version of helm', async () => {
    expect(await outOf('helm {{ (semver .Capabilities.HelmVersion.Version).Major }}')).toBe(name);
  });

  test.for([
    ['{{ fail "no" }}', 'templates/a.yaml:2'],
    ['{{ .Values.a.b }}', 'templates/a.yaml:2'],
    ['{{ nope }}', 'templates/a.yaml:2'],
    ['a: [', 'templates/a.yaml'],
  ])('reports the error in %s at %s', async ([text, where]) => {
    expect(await failureOf(render({ 'templates/a.yaml': `kind: A\n${text}` }))).toMatchObject({ where });
  });

  test('is inferred, and gives CRDs and untouched hooks but no tests, notes or ignored files', async () => {
    const { objects, varying } = await render({
      'crds/crd.yaml': configMap('crd'),
      'templates/a.yaml': `${configMap('a')}---\n${hook('migrate', 'pre-install,test')}---\n# nothing`,
      'templates/ignored.yaml': configMap('ignored'),
      'templates/off.yaml': '{{ if false }}x{{ end }}',
      'templates/tests/t.yaml': `${hook('probe', 'test')}---\n${hook('old', 'Test-Success, test')}`,
      'templates/NOTES.txt': 'Thanks',
      '.helmignore': 'ignored.yaml',
    });
    expect(objects.map(({ manifest, origin }) => `${manifest.metadata.name} ${origin}`)).toEqual([
      'crd crds/crd.yaml',
      'a templates/a.yaml',
      'migrate templates/a.yaml',
    ]);
    const annotations = { 'helm.sh/hook': 'pre-install,test', 'helm.sh/hook-weight': '-5' };
    expect(objects[2]?.manifest.metadata.annotations).toEqual(annotations);
    expect(varying).toEqual([]);
  });

  test('the release is named by the App or the step, and is a first install by default', async () => {
    const release = '{{ with .Release }}{{ list .Name .Namespace .IsInstall .IsUpgrade .Revision | toJson }}{{ end }}';
    expect(await outOf(release, { releaseName: 'r', defaultNamespace: 'd' })).toEqual(['r', 'd', true, false, 1]);
    const template = [{ helmTemplate: { name: 'own', namespace: 'other' } }];
    expect(await outOf(release, { template })).toEqual(['own', 'other', true, false, 1]);
  });

  test("null removes one of the chart's defaults, and its schema is checked", async () => {
    const files = { 'values.yaml': 'a: {b: 1, c: 2}', 'values.schema.json': '{"properties": {"n": {"maximum": 3}}}' };
    expect(await outOf('{{ toJson .Values }}', { values: { a: { b: null } } }, files)).toEqual({ a: { c: 2 } });
    expect((await failureOf(outOf('x', { values: { n: 4 } }, files))).message).toMatch(/schema.*\/n.*maximum/s);
  });

  test('with no cluster, capabilities come from the request and lookup finds nothing', async () => {
    const asked =
      '.Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has "a.io/v1") (lookup "v1" "Secret" "a" "b")';
    const facts = { version: 'v1.31.2', groupVersions: ['a.io/v1'] };
    expect(await outOf(`{{ list ${asked} | toJson }}`, { facts })).toEqual(['31', true, {}]);
  });

  test('a repeated label is read as helm reads it, but not two objects that ran together', async () => {
    expect(await outOf('{a: 1, a: 2}')).toEqual({ a: 2 });
    const failure = await failureOf(outOf(`1\n${configMap('b')}`));
    expect(failure).toMatchObject({ reason: 'InvalidYaml', where: expect.stringContaining('templates/a.yaml') });
  });

  test('lists the random fields', async () => {
    const { varying } = await render({ 'templates/a.yaml': `${HEAD}data: {same: x, pw: x{{ randAlphaNum 20 }} }` });
    expect(varying).toEqual([{ index: 0, path: ['data', 'pw'] }]);
  });

  test('subcharts may be folders, packages or file:// dependencies, with aliases and conditions', async () => {
    const sub = (name: string): Files =>
      chart({ [`templates/${'long/'.repeat(30)}a.yaml`]: configMap('{{ .Chart.Name }}') }, name);
    const dependencies = [
      { name: 'packed', version: '1.0.0', repository: 'https://charts.invalid' },
      { name: 'near', version: '1.x', repository: 'file://./lib/near', alias: 'one' },
      { name: 'near', version: '1.x', repository: 'file://./lib/near', alias: 'two', condition: 'two.enabled' },
    ];
    const files = {
      ...chart({}, 'c', `dependencies: ${JSON.stringify(dependencies)}`),
      ...under('charts/folder', sub('folder')),
      ...under('lib/near', sub('near')),
      'charts/packed-1.0.0.tgz': await packaged(sub('packed')),
    };
    const request = await requestForFolder(files, { values: { two: { enabled: false } } });
    expect(names(await helm.render(request))).toEqual(['folder', 'one', 'packed']);
  });

  test('a CRD that comes with several subcharts is rendered once', async () => {
    const aliases = ['one', 'two'].map((alias) => ({ name: 'db', version: '1.0.0', alias }));
    const files = {
      ...chart({}, 'c', `dependencies: ${JSON.stringify(aliases)}`),
      ...under('charts/db', chart({ 'crds/a.yaml': configMap('crd'), 'templates/crds/a.yaml': HEAD }, 'db')),
    };
    expect(names(await helm.render(await requestFor(files)))).toEqual(['crd', 'a']);
  });

  test("the objects of crds/ are known as such, also from a kustomization's helmCharts", async () => {
    const files = chart({
      'crds/a.json': JSON.stringify(widgetCrd('own.io')),
      'templates/crds/a.yaml': JSON.stringify(widgetCrd('template.io')),
      ...under('charts/db', chart({ 'crds/a.json': JSON.stringify(widgetCrd('db.io')) }, 'db')),
    });
    const inflated = {
      'kustomization.yaml': 'helmCharts: [{name: c, includeCRDs: true}]',
      ...under('charts/c', files),
    };
    for (const source of [files, inflated]) {
      const rendered = await helm.render(await requestFor(source));
      const objects = rendered.objects.filter(({ isChartCrd }) => isChartCrd);
      expect(names({ ...rendered, objects }).sort()).toEqual(['widgets.db.io', 'widgets.own.io']);
    }
  });

  test('skipCrds leaves out every crds/, and keeps a CRD among the templates', async () => {
    const files = {
      'crds/a.json': JSON.stringify(widgetCrd('own.io')),
      'templates/crd.yaml': JSON.stringify(widgetCrd('template.io')),
      ...under('charts/db', chart({ 'crds/a.json': JSON.stringify(widgetCrd('db.io')) }, 'db')),
    };
    expect(names(await render(files, { template: [{ helmTemplate: { skipCrds: true } }] }))).toEqual([
      'widgets.template.io',
    ]);
  });

  test("of two different copies of a CRD, the parent chart's wins", async () => {
    const copy = (from: string): Files => ({ 'crds/a.yaml': `${HEAD}from: ${from}` });
    const { objects } = await render({ ...copy('parent'), ...under('charts/db', chart(copy('db'), 'db')) });
    expect(objects.map(({ manifest }) => manifest.from)).toEqual(['parent']);
  });

  test('templates see the kinds in crds/ of the chart and of the subcharts that are enabled', async () => {
    const crds = (group: string): Files => ({ 'crds/a.json': JSON.stringify(widgetCrd(group)) });
    const apis = ['own.io/v1', 'own.io/v1/Widget', 'used.io/v1/Widget', 'unused.io/v1', 'own.io/v1/Gadget'];
    const asked = apis.map((api) => `(.Capabilities.APIVersions.Has "${api}")`).join(' ');
    const files = {
      ...chart(crds('own.io'), 'c', 'dependencies: [{name: unused, version: 1.0.0, condition: wanted}]'),
      ...under('charts/unused', chart(crds('unused.io'), 'unused')),
      'charts/used.tgz': await packaged(
        chart({ ...crds('used.io'), 'templates/a.yaml': `${HEAD}out: {{ list ${asked} | toJson }}` }, 'used'),
      ),
    };
    const rendered = await helm.render(await requestForFolder(files, { values: { wanted: false } }));
    expect(names(rendered)).toEqual(['widgets.used.io', 'a', 'widgets.own.io']);
    expect(rendered.objects[1]?.manifest.out).toEqual([true, true, true, false, false]);
  });

  test('.Files gives a file unchanged, even if it is named like a schema or a subchart', async () => {
    const files = { 'files/values.schema.json': 'no JSON', 'files/charts/a.tgz': ' and no archive' };
    const both = Object.keys(files).map((path) => `{{ .Files.Get "${path}" }}`);
    expect(await outOf(both.join(''), {}, files)).toBe('no JSON and no archive');
  });

  test('helm follows no schema reference to a host or a file, even in a packaged subchart', async () => {
    const server = await serve({ 'no.json': 'false' });
    const file = `file://${join(await folderWith({ 'no.json': 'false' }), 'no.json')}`;
    const url = `${server.url}/no.json`;
    const allOf = [
      { $ref: url },
      { $ref: file },
      { $dynamicRef: url },
      { $id: url, $ref: '#/$defs/a', $defs: { a: {} } },
    ];
    const schema = { 'values.schema.json': JSON.stringify({ $schema: url, allOf }) };
    const sub = Object.entries(chart(schema, 'sub')).map(([path, text]) => [path, Buffer.from(text)] as const);
    const files = {
      ...chart({ ...schema, 'templates/a.yaml': HEAD }),
      'charts/sub.tgz': await packChart(new Map(sub)),
    };
    expect(names(await helm.render(await requestForFolder(files)))).toEqual(['a']);
    expect(server.requests).toEqual([]);
  });
});

describe('.helmignore', () => {
  test('applies to a file:// dependency as it does in helm package', async () => {
    const paths = ['a.yaml', 'a.bak', 'top.yaml', 'in/top.yaml', 'old/a.yaml', 'in/old', '.swap.yaml', 'in/b.bak'];
    const db = chart(
      {
        ...Object.fromEntries(paths.map((path) => [`templates/${path}`, configMap(path)])),
        '.helmignore': '\ufeff*.bak\r\n# a.yaml\r\n\r\n /templates/t?p.yaml \r\nold/\r\n/a.*',
      },
      'db',
    );
    const needing = chart({}, 'c', 'dependencies: [{name: db, version: 1.0.0, repository: "file://db"}]');
    const namesWith = async (files: Record<string, string | Uint8Array>): Promise<string[]> =>
      names(await renderer.render(await requestForFolder({ ...needing, ...files })));
    const expected = await namesWith({ 'charts/db.tgz': await packaged(db) });
    expect(expected).toEqual(['a.yaml', 'in/old', 'in/top.yaml']);
    expect(await namesWith(under('db', db))).toEqual(expected);
  });

  test('of a published chart does not apply to its subcharts', async () => {
    const db = await packaged(chart({ 'templates/jobs/a.yaml': HEAD }, 'db'));
    const { url } = await serve({
      'c.tgz': await packaged({ ...chart({ '.helmignore': 'jobs/' }), 'charts/db.tgz': db }),
      'index.yaml': 'entries: {c: [{version: 1.0.0, urls: [c.tgz]}]}',
    });
    expect(await namesOf({}, { fetch: [{ helmChart: { name: 'c', repository: { url } } }] })).toEqual(['a']);
  });
});

describe('a chart is refused', () => {
  const depending = (repository: string): Files =>
    chart({}, 'c', `dependencies: [{name: sub, version: 1.0.0, repository: "${repository}"}]`);
  test.each<[string, Record<string, string | Uint8Array>, string]>([
    ['outside the source', depending('file://../other'), 'leads outside the source'],
    ['by an absolute path', depending('file:///other'), 'leads outside the source'],
    ['itself', depending('file://.'), 'nested more than 10 deep'],
    [
      'a chart with a backslash in a name',
      { ...depending('file://sub'), ...under('sub', chart({ 'a\\b': '' })) },
      'backslash',
    ],
    ['a local repository name', depending('@stable'), 'only a local name'],
    ['a damaged package', chart({ 'charts/a.tgz': 'text' }), 'not a gzip file'],
    [
      'a huge package',
      { ...chart(), 'charts/a.tgz': gzipSync(Buffer.alloc(65 * 2 ** 20), { level: 1 }) },
      'over 64 MiB',
    ],
  ])('that depends on %s', async (_, files, words) => {
    expect((await failureOf(renderer.render(await requestForFolder(files)))).message).toContain(words);
  });

  test('whose package has an entry outside it', async () => {
    const files = { ...chart(), 'charts/a.tgz': await packChart(new Map([['../../x', Buffer.from('x')]])) };
    expect((await failureOf(renderer.render(await requestForFolder(files)))).message).toContain('not a plain path');
  });

  test('that needs too much memory', async () => {
    const request = await requestFor(chart({ 'templates/a.yaml': '{{ repeat 1000000000 "x" | len }}' }));
    expect(await failureOf(renderer.render(request))).toMatchObject({
      cause: expect.stringMatching(/^helm ran out of memory/),
    });
  });

  test('that loops forever, at its timeout or when it is aborted', async () => {
    const hasty = new Renderer({ ...settings, toolTimeMs: 500 });
    onTestFinished(() => hasty.close());
    const loop = '{{ $l := until 9999 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}';
    const request = await requestFor(chart({ 'templates/a.yaml': loop }));
    expect(await failureOf(hasty.render(request))).toMatchObject({ reason: 'RenderTimeout', where: 'Chart.yaml' });
    await expect(renderer.render({ ...request, signal: AbortSignal.timeout(300) })).rejects.toThrow('aborted');
  });
});
