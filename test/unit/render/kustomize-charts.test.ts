import { chmod } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { isSameRender } from '../../../src/render/differences.ts';
import { MAX_VALUES_LENGTH } from '../../../src/render/limits.ts';
import { Trace } from '../../../src/render/trace.ts';
import { outputOf } from '../../support/run.ts';
import { pushChart } from '../../support/servers/charts.ts';
import { startRegistry } from '../../support/servers/registry.ts';
import { basic, startWebServer } from '../../support/servers/web.ts';
import { encrypted, newAgeKey } from '../../support/sops.ts';
import { chart, HELMS, packaged, serve, under } from './engines.ts';
import { configMap, failureOf, folderWith, namesOf, render, renderer, requestFor, type Files } from './rig.ts';

const hook = (name: string, events: string): string =>
  `${configMap(`{{ .Release.Name }}-${name}`)}  annotations: {helm.sh/hook: "${events}"}\n`;
const CRD =
  'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n' +
  'spec: {group: example.com, names: {kind: A, plural: as}, versions: [{name: v1, served: true}]}\n';

/** Shows all that it is given. */
const PROBE = chart({
  'values.yaml': 'a: default\nb: {c: default, d: default}\nunset: null\n',
  'templates/seen.yaml': `${configMap('{{ .Release.Name }}')}  annotations: {number: 1}
data:
  values: {{ toJson .Values | quote }}
  release: {{ toJson .Release | quote }}
  version: {{ .Chart.Version }}
  kube: {{ .Capabilities.KubeVersion.Version }}
  apis: "{{ .Capabilities.APIVersions.Has "example.com/v1" }} {{ .Capabilities.APIVersions.Has "b/v1/B" }}"
  word: on
`,
  'templates/placed.yaml': `${configMap('{{ .Release.Name }}-placed')}  namespace: {{ .Release.Namespace }}\n`,
  'templates/empty.yaml': '# nothing\n',
  'templates/hooks.yaml': [hook('pre', 'pre-install'), hook('test', 'test'), hook('both', 'test,post-install')].join(
    '---\n',
  ),
  'crds/a.yaml': CRD,
});
const VENDORED = under('charts/c', PROBE);
const VALUES = { 'one.yaml': 'a: one\nb: {c: one}\nlist: [one]\n', 'two.yaml': 'b: {c: two, d: null}\n' };

const kustomization = (content: JsonMap): Files => ({ 'kustomization.yaml': JSON.stringify(content) });
const withChart = (entry: JsonMap, more: Files = {}): Files => ({
  ...kustomization({ helmCharts: [{ name: 'c', ...entry }] }),
  ...VENDORED,
  ...more,
});

async function expectAsKustomize(files: Files, ...flags: string[]): Promise<void> {
  const dir = await folderWith(files);
  const env = { KUBECONFIG: join(dir, 'none'), HELM_NAMESPACE: 'team' };
  const args = ['build', '--enable-helm', '--load-restrictor=LoadRestrictionsNone', ...flags, dir];
  const expected = parseYamlDocuments(await outputOf('kustomize', args, { env }), 'kustomize');
  const { objects } = await render(files);
  expect(objects.length).toBeGreaterThan(0);
  expect(objects.map(({ manifest }) => manifest)).toEqual(expected.map(({ value }) => value));
}

describe('gives what kustomize build --enable-helm gives', () => {
  const generator = { apiVersion: 'builtin', kind: 'HelmChartInflationGenerator', metadata: { name: 'g' }, name: 'c' };
  const inline = { a: 'inline', b: { d: null, e: [null], f: { g: null } }, list: ['inline'], big: 12_345_678 };
  const odd = 'a:\nb: {c: ~, f: }\nword: yes\nmode: 0644\nlarge: 9007199254740993\nlist: [null]\n';

  test('for each field of an entry', async () => {
    const entries: JsonMap[] = [
      {},
      { releaseName: 'file', valuesFile: 'one.yaml', namespace: 'own', includeCRDs: true },
      { releaseName: 'more', additionalValuesFiles: ['one.yaml', 'two.yaml'], valuesInline: inline, skipHooks: true },
      { releaseName: 'override', valuesFile: 'odd.yaml', valuesInline: inline, skipTests: true, debug: true },
      { releaseName: 'merge', valuesFile: 'odd.yaml', valuesInline: inline, valuesMerge: 'merge' },
      { releaseName: 'replace', valuesFile: 'missing.yaml', valuesInline: inline, valuesMerge: 'replace' },
      { NameTemplate: '{{ lower "NAMED" }}', valuesFile: 'odd.yaml', kubeVersion: '1.29.3', apiVersions: ['b/v1/B'] },
    ];
    const helmCharts = entries.map((entry) => ({ name: 'c', ...entry }));
    await expectAsKustomize({ ...kustomization({ helmCharts }), ...VENDORED, ...VALUES, 'odd.yaml': odd });
  });

  test('for generated pairs of a values file and inline values', async () => {
    const none = fc.constantFrom('', 'null', '~');
    const scalar = fc.oneof(none, fc.constantFrom('1', '1.5', 'text', '"1"', 'yes', 'true', '0x10', '""'));
    const list = fc.oneof(none, fc.constantFrom('[]', '[a, null]', '[{name: a, b: null}]', '[{name: b}]'));
    // A key has the same type on both sides, or kustomize would refuse to merge them.
    const map = (depth: number): fc.Arbitrary<string> =>
      fc.record({ scalar, list, ...(depth > 0 && { map: fc.oneof(none, map(depth - 1)) }) }, { requiredKeys: [] }).map(
        (fields) =>
          `{${Object.entries(fields)
            .map(([key, text]) => `${key}: ${text}`)
            .join(', ')}}`,
      );
    const [file, own] = [1, 2].map((seed) =>
      fc
        .sample(map(2), { seed, numRuns: 500 })
        .map((text, at) => `k${at}: ${text}`)
        .join('\n'),
    );
    const valuesInline = parseYamlDocuments(own ?? '', 'inline')[0]?.value;
    const helmCharts = ['override', 'merge'].map((valuesMerge) => {
      return { name: 'c', releaseName: valuesMerge, valuesFile: 'file.yaml', valuesInline, valuesMerge };
    });
    await expectAsKustomize({ ...kustomization({ helmCharts }), ...VENDORED, 'file.yaml': file ?? '' });
  });

  test('from a registry', async () => {
    const registry = await startRegistry();
    const { 'Chart.yaml': _, ...files } = PROBE;
    await pushChart(registry, 'c', '1.2.0', files);
    const script = '#!/bin/sh\n[ "$1" = pull ] && exec helm "$@" --plain-http\nexec helm "$@"\n';
    const helm = join(await folderWith({ helm: script }), 'helm');
    await chmod(helm, 0o755);
    const helmCharts = ['1.2.0', '1.x'].map((version, at) => {
      return { name: 'c', repo: `oci://${registry.host}/charts/`, version, releaseName: `r${at}` };
    });
    await expectAsKustomize(kustomization({ helmCharts }), `--helm-command=${helm}`);
  });

  test('in bases and components, with the namespace of the overlay above', async () => {
    const overlay = (name: string): Files =>
      under(name, kustomization({ namespace: name, nameSuffix: `-${name}`, resources: ['../middle'] }));
    await expectAsKustomize({
      ...kustomization({
        namespace: 'top',
        resources: ['x', 'y'],
        components: ['part'],
        patches: [{ target: { name: 'part' }, patch: '- {op: add, path: /data/patched, value: patched}' }],
      }),
      ...overlay('x'),
      ...overlay('y'),
      ...under('middle', kustomization({ resources: ['../base'] })),
      ...under('base', kustomization({ helmGlobals: { chartHome: '../charts' }, helmCharts: [{ name: 'c' }] })),
      ...under('part', {
        ...kustomization({ kind: 'Component', helmCharts: [{ name: 'c', releaseName: 'part' }] }),
        ...VENDORED,
      }),
      ...VENDORED,
    });
  });

  test('for the older field, and for a generator', async () => {
    const old = { chartName: 'c', chartHome: 'vendor', values: 'one.yaml', valuesLocal: inline, releaseName: 'old' };
    await expectAsKustomize({
      ...kustomization({
        namespace: 'top',
        helmChartInflationGenerator: [
          { ...old, releaseNamespace: 'ignored', helmBin: 'no', extraArgs: ['--no-hooks'] },
        ],
        generators: ['sub/generator.yaml'],
      }),
      'sub/generator.yaml': JSON.stringify({ ...generator, chartHome: 'vendor', valuesFile: 'two.yaml' }),
      ...under('vendor/c', PROBE),
      ...VALUES,
    });
  });

  test('from a repository, unless the chart is committed', async () => {
    const versions = ['1.0.0', '1.1.0', '2.0.0', '3.0.0-rc.1'];
    const at = (version: string): Files => ({ ...PROBE, 'Chart.yaml': `apiVersion: v2\nname: c\nversion: ${version}` });
    const archives = await Promise.all(
      versions.map(async (version) => [version, await packaged(at(version))] as const),
    );
    const entries = { c: versions.map((version) => ({ name: 'c', version, urls: [version] })) };
    const index = JSON.stringify({ apiVersion: 'v1', entries });
    const { url } = await serve({
      'index.yaml': index,
      'one.yaml': VALUES['one.yaml'],
      ...Object.fromEntries(archives),
    });
    const wanted = [{ version: '1.0.0', valuesFile: `${url}/one.yaml` }, { version: '^1' }, {}, { devel: true }];
    const bases = [...wanted, { version: '9.0.0' }].map((entry, at) =>
      under(`b${at}`, kustomization({ helmCharts: [{ name: 'c', repo: url, releaseName: `r${at}`, ...entry }] })),
    );
    await expectAsKustomize({
      ...kustomization({ resources: bases.map((_, at) => `b${at}`) }),
      ...Object.fromEntries(bases.flatMap((base) => Object.entries(base))),
      ...under('b4/charts/c-9.0.0/c', at('8.0.0')),
    });
  });
});

test.each(HELMS)("under %s, a chart takes the step's namespace", async (_, own) => {
  const request = await requestFor(withChart({ skipHooks: true }), { template: [{ kustomize: { namespace: 'set' } }] });
  const { objects } = await own.render(request);
  expect(objects.map(({ manifest }) => manifest.metadata)).toContainEqual({
    name: 'release-name-placed',
    namespace: 'set',
  });
});

test('random values and names count as unchanged until what they are made from changes', async () => {
  const named = [1, 2, 3, 4, 5, 6].map((at) => `${configMap(`t-{{ randAlpha 8 | lower }}-${at}`)}at: ${at}\n`);
  const password = `${configMap('login')}password: {{ randAlphaNum (int .Values.length) }}\n`;
  const templates = { 'charts/c/templates/random.yaml': [...named, password].join('---\n') };
  const renderWith = (length: number, more?: Files): ReturnType<typeof render> =>
    render({ ...withChart({ valuesInline: { length } }, templates), 'charts/c/templates/seen.yaml': '', ...more });
  const before = await renderWith(8);
  expect(before.varying).toHaveLength(7);
  expect(await isSameRender(before, await renderWith(8, { 'README.md': 'new' }))).toBe(true);
  expect(await isSameRender(before, await renderWith(9))).toBe(false);
});

test("a chart's Secrets are redacted from an error of kustomize", async () => {
  const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {password: open-sesame}';
  const files = { ...withChart({}), 'charts/c/templates/secret.yaml': secret };
  const patches = [{ patch: configMap('missing') }];
  const trace = new Trace();
  await failureOf(renderer.render(await requestFor(files, { template: [{ kustomize: { patches } }] }), trace));
  expect(trace.secretTexts).toContain('open-sesame');
});

test('an encrypted values file needs a sops step', async () => {
  const key = await newAgeKey();
  const files = withChart({ valuesFile: 'a.yaml' }, { 'a.yaml': await encrypted('a.yaml', 'a: open-sesame\n', [key]) });
  expect((await failureOf(render(files))).message).toMatch(/a\.yaml.*encrypted/);

  const template = [{ sops: { age: { privateKeysSecretRef: { name: 'keys' } } } }];
  const { objects } = await render(files, { template, referenced: { 'Secret/keys': { key: key.file } } });
  expect(JSON.stringify(objects)).toContain('open-sesame');
});

test("the values of a release that is taken over replace the entry's", async () => {
  const request = await requestFor(withChart({ releaseName: 'r', valuesInline: { a: 'inline' } }));
  const { objects } = await renderer.render({ ...request, helmValues: new Map([['team/r', { a: 'former' }]]) });
  expect(JSON.stringify(objects)).toContain('former');
  expect(JSON.stringify(objects)).not.toContain('inline');
});

test('values files count towards the limit each time that they are named', async () => {
  const entry = { additionalValuesFiles: Array.from({ length: 64 }, () => 'large.yaml') };
  const large = { 'large.yaml': `a: ${'x'.repeat(MAX_VALUES_LENGTH / 64)}` };
  expect((await failureOf(render(withChart(entry, large)))).message).toContain('the values are too large');
});

test('a private chart says how to give it a login, and takes that', async () => {
  const { url, files } = await startWebServer(basic('ci', 'open-sesame'));
  files.set('index.yaml', 'entries: {db: [{version: 1.0.0, urls: [db.tgz]}]}');
  files.set('db.tgz', await packaged(chart({ 'templates/a.yaml': configMap('db') }, 'db')));
  const own = kustomization({ helmGlobals: { chartHome: '/tmp/charts' }, helmCharts: [{ name: 'db', repo: url }] });
  expect((await failureOf(render(own))).hint).toContain('repositories of the helmTemplate or kustomize step');

  const template = [{ kustomize: { repositories: [{ url, secretRef: { name: 'login' } }] } }];
  const referenced = { 'Secret/login': { username: 'ci', password: 'open-sesame' } };
  expect(await namesOf(own, { template, referenced })).toEqual(['db']);
});

test.each<[JsonMap, string, Files?]>([
  [{ name: '' }, 'helmCharts[0]: name is missing'],
  [{ version: 1.1 }, 'version must be a string, so put it in quotes'],
  [{ valueFile: 'a' }, 'there is no field "valueFile"'],
  [{ valuesMerge: 'both' }, 'valuesMerge must be override, merge or replace'],
  [{ name: 'other' }, 'there is no chart at charts/other'],
  [{ name: '../../c' }, 'leads outside the source'],
  [{ name: '--debug', repo: 'http://127.0.0.1:1' }, '"--debug" is not the name of a chart'],
  [{ name: 'other', repo: 'file://charts/c' }, 'repo must start with'],
  [{ valuesFile: '../values.yaml' }, 'leads outside the source'],
  [{ additionalValuesFiles: ['/values.yaml'] }, 'leads outside the source'],
  [{ valuesFile: 'missing.yaml' }, 'there is no file missing.yaml'],
  [{ valuesFile: 'bad.yaml' }, 'failed to parse bad.yaml', { 'bad.yaml': 'a: [' }],
  [{ valuesFile: 'bad.yaml', valuesInline: { a: 1 } }, 'bad.yaml:1', { 'bad.yaml': 'a: [' }],
  [{ releaseName: '--version' }, 'release name "--version"'],
  [{ kubeVersion: '--help' }, 'invalid kube version'],
  [{ nameTemplate: '{{ env "HOME" }}' }, 'may not read the environment'],
  [{ nameTemplate: '{{ getHostByName "localhost" }}' }, 'or look up a host'],
  [{ nameTemplate: 'a{{ randNumeric 5 }}' }, 'would give each release another name'],
  [{}, 'charts/c/templates/bad.yaml:1', { 'charts/c/templates/bad.yaml': '{{ oops }}' }],
  [{}, 'templates/bad.yaml', { 'charts/c/templates/bad.yaml': 'apiVersion: v1\nkind: ConfigMap' }],
])('refuses the entry %j', async (entry, words, more) => {
  const { message, terminal } = await failureOf(renderer.render(await requestFor(withChart(entry, more))));
  expect(message).toContain(words);
  expect(terminal).toBe(true);
});

test('a base whose only field is an empty list of charts gives nothing', async () => {
  const files = { 'kustomization.yaml': 'resources: [base]', 'base/kustomization.yaml': 'helmCharts: []' };
  expect((await render(files)).objects).toEqual([]);
});
