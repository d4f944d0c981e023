import { join } from 'node:path';
import { expect, test } from 'vitest';
import { textAt, valueAt, type JsonMap } from '../../../../src/api/json.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { configMap, deployment, secret, withMetadata } from '../../../support/manifests.ts';
import { stdoutOf } from '../../../support/run.ts';
import { ChartRepository, pushChart, tryHelm } from '../../../support/servers/charts.ts';
import { startRegistry } from '../../../support/servers/registry.ts';
import { chart, under } from '../../render/engines.ts';
import { folderWith } from '../../render/rig.ts';
import {
  CLOSED,
  filesOf,
  fluxBuild,
  helmRelease,
  kustomization,
  migrating,
  objectsIn,
  OWN_SOURCE,
  resultsOf,
  source,
  type Tree,
} from './rig.ts';

const FILES = {
  'values.yaml': 'from: chart\nonly: chart\n',
  'values-live.yaml': 'from: live\nlive: true\n',
  'templates/a.yaml':
    toYaml(configMap('{{ .Release.Name }}', { namespace: '{{ .Release.Namespace }}' })) +
    '  values: {{ toJson .Values | quote }}\n',
};
const CHART = under('chart', chart(FILES));
const inCluster = (...objects: KubeObject[]): Tree => ({ ...CHART, 'clusters/live/all.yaml': objects });
const valuesIn = ([object]: KubeObject[]): unknown => JSON.parse(textAt(object, 'data', 'values') ?? '');

async function helmTemplate(dir: string, name: string, ...args: string[]): Promise<KubeObject[]> {
  return objectsIn(stdoutOf(['helm'], await tryHelm('template', name, join(dir, 'chart'), ...args)));
}

test('a chart from each kind of source gives what helm template gives', async () => {
  const [repository, registry] = await Promise.all([ChartRepository.start(), startRegistry()]);
  await Promise.all([repository.publish('c', '1.0.0', FILES), pushChart(registry, 'c', '1.0.0+b', FILES)]);
  const [url, digest] = [
    `oci://${registry.host}/charts`,
    await registry.crane('digest', `${registry.host}/charts/c:1.0.0_b`),
  ];
  const valuesFiles = ['values.yaml', './values-live.yaml', 'missing.yaml'];
  const published = (name: string): JsonMap => ({
    chart: 'c',
    version: '1.x',
    sourceRef: { kind: 'HelmRepository', name },
    valuesFiles,
    ignoreMissingValuesFiles: true,
  });
  const copy = [
    { from: '@repo/chart/', to: '@artifact/' },
    { from: '@repo/live.yaml', to: '@artifact/chart/values.yaml', strategy: 'Merge' },
  ];
  const values = { from: 'inline' };
  const whole = { ...values, live: true };
  const specs = {
    http: { values, chart: { spec: published('http') } },
    oci: { values, chart: { spec: published('oci') } },
    git: {
      values,
      chart: { spec: { chart: './chart', sourceRef: OWN_SOURCE, valuesFiles: ['chart/values.yaml', 'live.yaml'] } },
    },
    tag: { values: whole, chartRef: { kind: 'OCIRepository', name: 'tag' } },
    digest: { values: whole, chartRef: { kind: 'OCIRepository', name: 'digest' } },
    chart: { values, chartRef: { kind: 'HelmChart', name: 'chart' } },
    artifact: { values, chartRef: { kind: 'ExternalArtifact', name: 'artifact' } },
  };
  const tree = inCluster(
    ...Object.entries(specs).map(([name, spec]) =>
      helmRelease(name, { ...spec, releaseName: 'shop', targetNamespace: 'live' }),
    ),
    source('HelmRepository', 'http', { url: `${repository.url}/` }),
    source('HelmRepository', 'oci', { url, type: 'oci' }),
    source('OCIRepository', 'tag', { url: `${url}/c`, ref: { tag: '1.0.0_b' } }),
    source('OCIRepository', 'digest', { url: `${url}/c`, ref: { digest } }),
    source('HelmChart', 'chart', published('http')),
    source('ArtifactGenerator', 'a', {
      sources: [{ alias: 'repo', ...OWN_SOURCE }],
      artifacts: [{ name: 'artifact', copy }],
    }),
  );
  await migrating({ ...tree, 'live.yaml': FILES['values-live.yaml'] }, async ({ dir, conversions, appOf, render }) => {
    expect(Object.values(resultsOf(conversions))).toEqual(Object.keys(specs).map(() => 'converted'));
    const expected = await helmTemplate(
      dir,
      'shop',
      '-n',
      'live',
      '-f',
      join(dir, 'live.yaml'),
      '--set',
      'from=inline',
    );
    expect(valuesIn(expected)).toEqual({ from: 'inline', only: 'chart', live: true });
    for (const name of Object.keys(specs))
      expect([name, await render(appOf(`HelmRelease ${name}`))]).toEqual([name, expected]);
  });
});

test('post-renderers, common metadata and disabled hooks give what Flux makes of the output of helm template', async () => {
  const hook = (name: string, events: string): KubeObject =>
    withMetadata(configMap(name), { annotations: { 'helm.sh/hook': events } });
  const templates = filesOf({
    'templates/b.yaml': [deployment('web'), hook('before', 'pre-install,pre-upgrade'), hook('end', 'pre-delete')],
  });
  const patchOf = (path: string, value: unknown): JsonMap => ({
    target: { kind: 'Deployment' },
    patch: toYaml([{ op: 'add', path, value }]),
  });
  const first = {
    patches: [patchOf('/metadata/annotations', { a: '{{ b }}' })],
    images: [{ name: 'example.com/app', newTag: '2' }],
  };
  const second = patchOf('/metadata/annotations/c', '{{ d }}');
  const old = { target: second.target, patch: [{ op: 'add', path: '/metadata/annotations/c', value: '{{ d }}' }] };
  const commonMetadata = { labels: { team: 'a' } };
  const off = { disableHooks: true };
  const postRenderers = [{ kustomize: first }, { kustomize: { patchesJson6902: [old] } }];
  const release = {
    ...helmRelease('shop', { postRenderers, commonMetadata, install: off, upgrade: off }),
    apiVersion: 'helm.toolkit.fluxcd.io/v2beta1',
  };
  await migrating({ ...inCluster(release), ...under('chart', templates) }, async ({ dir, appOf, render }) => {
    const output = (await helmTemplate(dir, 'shop', '-n', 'flux-system')).filter(
      ({ metadata }) => metadata.name !== 'before',
    );
    const same = kustomization('a', '.', { ...first, patches: [...first.patches, second], commonMetadata });
    expect(await render(appOf('HelmRelease shop'))).toEqual(
      await fluxBuild(same, await folderWith(filesOf({ 'a.yaml': output }))),
    );
  });
});

const LONG = 'a-namespace-with-a-long-name';
const applying = (apply: JsonMap): JsonMap => ({ spec: { deploy: [{ apply }] } });
const templating = (helm: JsonMap): JsonMap => ({ spec: { template: [{ helmTemplate: helm }] } });
const SETTINGS: Record<string, [JsonMap, JsonMap]> = {
  plain: [{}, { ...applying({ adopt: true, drift: 'report' }), helmRelease: { storageNamespace: 'flux-system' } }],
  target: [{ targetNamespace: 'live' }, templating({ name: 'live-target', namespace: 'live' })],
  // The hash is the start of what sha256sum gives for the whole name.
  'a-release-with-a-long-name': [{ targetNamespace: LONG }, templating({ name: `${LONG}-a-release-w-45c07b72bfd8` })],
  creating: [
    { targetNamespace: 'live', install: { createNamespace: true } },
    { createsNamespaces: [{ name: 'live' }] },
  ],
  skipping: [{ install: { crds: 'Skip' } }, templating({ skipCrds: true })],
  'skipping-of-old': [{ install: { skipCRDs: true } }, templating({ skipCrds: true })],
  remediating: [
    { upgrade: { remediation: { retries: 2 } }, timeout: '9m' },
    applying({ rollbackOnFailure: true, timeout: '9m' }),
  ],
  watching: [
    { driftDetection: { mode: 'warn', ignore: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }] } },
    applying({ drift: 'report', ignoreFields: [{ kind: 'Deployment', paths: ['/spec/replicas'] }] }),
  ],
  suspended: [{ suspend: true }, { spec: { paused: true } }],
};

test('the settings of a release carry over', async () => {
  const releases = Object.entries(SETTINGS).map(([name, [spec]]) => helmRelease(name, spec));
  await migrating(inCluster(...releases), ({ conversions, appOf }) => {
    expect(new Set(Object.values(resultsOf(conversions)))).toEqual(new Set(['converted']));
    for (const [name, [, app]] of Object.entries(SETTINGS)) expect(appOf(`HelmRelease ${name}`)).toMatchObject(app);
  });
});

test('what might deploy something else needs an edit, and Flux is never taken over', async () => {
  const targeting = (targetPath: string, valuesKey: string): JsonMap => ({
    valuesFrom: [{ kind: 'ConfigMap', name: 'a', valuesKey, targetPath }],
  });
  const cases: [field: string, spec: JsonMap][] = [
    ['spec.novel', { novel: true }],
    ['spec.upgrade.preserveValues', { upgrade: { preserveValues: true } }],
    ['spec.install.disableHooks', { install: { disableHooks: true } }],
    ['spec.valuesFrom[0]', targeting('replicas', 'number')],
    ['spec.valuesFrom[0]', targeting('hosts[0]', 'text')],
    ['spec.valuesFrom[0]', { valuesFrom: [{ kind: 'Secret', name: 'a', valuesKey: 'key', targetPath: 'a' }] }],
    [
      'spec.chart.spec.valuesFiles',
      { chart: { spec: { chart: 'chart', sourceRef: OWN_SOURCE, valuesFiles: ['chart/values-live.yaml'] } } },
    ],
  ];
  const tree = inCluster(
    ...cases.map(([, spec], index) => helmRelease(`r${index}`, spec)),
    configMap('a', { number: '3', text: 'a' }),
    secret('a', { key: 'a,b' }),
    helmRelease('operator', { chartRef: { kind: 'OCIRepository', name: 'a' } }),
    source('OCIRepository', 'a', { url: `oci://${CLOSED}/charts/flux-operator`, ref: { tag: '1.0.0' } }),
  );
  await migrating(tree, ({ of }) => {
    const pausing = cases.map((_, index) => of(`HelmRelease r${index}`).notes.filter(({ pauses }) => pauses));
    expect(pausing).toMatchObject(cases.map(([field]) => [{ field }]));
    expect(of('HelmRelease operator')).toMatchObject({ apps: [], failure: expect.stringContaining('stays with Flux') });
  });
});

const generating = (spec: JsonMap): Tree => ({
  ...CHART,
  'clusters/live/a.yaml': kustomization('shop', 'shop', { targetNamespace: 'live', ...spec }),
  'shop/kustomization.yaml': {
    resources: ['release.yaml'],
    configMapGenerator: [{ name: 'values', files: ['values.yaml=live.yaml'] }],
    configurations: ['names.yaml'],
  },
  'shop/names.yaml': {
    nameReference: [{ kind: 'ConfigMap', fieldSpecs: [{ kind: 'HelmRelease', path: 'spec/valuesFrom/name' }] }],
  },
  'shop/release.yaml': helmRelease('shop', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }),
  'shop/live.yaml': 'from: ${FROM}\n',
});

test('the values of a generated ConfigMap are read from their file', async () => {
  await migrating(generating({}), async ({ appOf, render }) => {
    const app = appOf('HelmRelease shop');
    expect(app.spec.fetch).toMatchObject([{ git: { subPath: 'chart' } }, { git: { subPath: 'shop/live.yaml' } }]);
    expect(valuesIn(await render(app))).toMatchObject({ from: '${FROM}' });
  });
});

test("a tenant's generated ConfigMap with variables loses its hash", async () => {
  await migrating(
    generating({ serviceAccountName: 'tenant', postBuild: { substitute: { FROM: 'file' } } }),
    async ({ appOf, render }) => {
      const deployed = await render(appOf('Kustomization shop'));
      expect(deployed).toMatchObject([{ metadata: { name: 'values' } }]);
      expect(valuesIn(await render(appOf('HelmRelease shop'), deployed))).toMatchObject({ from: 'file' });
    },
  );
});

const SOPS = `apiVersion: v1
kind: Secret
metadata: {name: sealed, namespace: flux-system}
stringData:
  TOKEN: ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]
sops:
  mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]
`;

test('variables from substituteFrom stay variables, and give what flux build gives with their values', async () => {
  const variables = { DOMAIN: 'example.com', COUNT: '3', PASSWORD: 'not-for-show', TOKEN: 'sealed-value', ENV: 'live' };
  const substituteFrom = [
    { kind: 'ConfigMap', name: 'settings' },
    { kind: 'Secret', name: 'plain' },
    { kind: 'Secret', name: 'sealed' },
  ];
  const substitute = { NAME: 'shop' };
  const parent = kustomization('all', 'all', { postBuild: { substituteFrom } });
  const child = kustomization('shop', 'envs/${ENV}', { postBuild: { substitute, substituteFrom } });
  const values = {
    host: '${NAME}.${DOMAIN}',
    count: '${COUNT}',
    password: '${PASSWORD^^}',
    token: '${TOKEN}',
    other: '${OTHER:=${NAME}}',
    script: 'echo $${HOME} $$$$ $1',
  };
  const { DOMAIN, COUNT, ENV, PASSWORD, TOKEN } = variables;
  const [settings, plain] = [configMap('settings', { DOMAIN, COUNT, ENV }), secret('plain', { PASSWORD })];
  const tree = {
    ...CHART,
    'clusters/live/all.yaml': [parent, kustomization('settings', 'settings')],
    'settings/a.yaml': [settings, plain],
    'settings/sealed.yaml': SOPS,
    'all/shop.yaml': child,
    'envs/live/a.yaml': [
      helmRelease('live/shop', { values }),
      helmRelease('live/fixed', { values: { name: '${NAME}' } }),
    ],
  };
  await migrating(tree, async ({ dir, conversions, appOf, render }) => {
    expect(resultsOf(conversions)).toMatchObject({ 'Kustomization shop': 'no App', 'HelmRelease shop': 'converted' });
    expect(JSON.stringify(conversions)).not.toMatch(/not-for-show|c2VjcmV0|var\d{9}n/i);
    expect(appOf('HelmRelease fixed').spec.values).toEqual({ name: 'shop' });
    const [app] = await render(appOf('HelmRelease shop'), [settings, plain, secret('sealed', { TOKEN })]);
    const built = await fluxBuild(
      kustomization('shop', 'envs/live', { postBuild: { substitute: { ...variables, ...substitute } } }),
      dir,
    );
    expect(valueAt(app, 'spec', 'values')).toEqual(valueAt(built[1], 'spec', 'values'));
    expect(app).toMatchObject({
      kind: 'App',
      spec: { values: { count: 3 }, template: [{ helmTemplate: { name: 'shop', namespace: 'live' } }] },
    });
  });
});

test("a Secret's value reaches no App: not through a path, not through kustomize's replacements", async () => {
  const replacement = {
    source: { kind: 'Secret', fieldPath: 'stringData.key' },
    targets: [{ select: { kind: 'HelmRelease' }, fieldPaths: ['spec.values.password'] }],
  };
  const tree = {
    ...CHART,
    'clusters/live/all.yaml': kustomization('all', 'all', {
      postBuild: { substituteFrom: [{ kind: 'Secret', name: 'a' }] },
    }),
    'all/kustomization.yaml': { resources: ['a.yaml'], replacements: [replacement] },
    'all/a.yaml': [
      secret('a'),
      helmRelease('copied', { values: { password: 'later' } }),
      kustomization('hidden', '${key}'),
    ],
  };
  await migrating(tree, ({ conversions }) => {
    expect(resultsOf(conversions)).toMatchObject({
      'HelmRelease copied': 'needs-edit',
      'Kustomization hidden': 'skipped',
    });
    expect(JSON.stringify(conversions)).not.toContain('not-for-show');
  });
});
