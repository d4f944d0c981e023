import { expect, test } from 'vitest';
import { valueAt, type JsonMap } from '../../../../src/api/json.ts';
import { configMap, manifest } from '../../../support/manifests.ts';
import { chart, under } from '../../render/engines.ts';
import {
  CLOSED,
  filesOf,
  fluxBuild,
  helmRelease,
  kustomization,
  migrating,
  REMOTE,
  resultsOf,
  source,
  type Tree,
} from './rig.ts';

const APP = { 'app/a.yaml': configMap('a') };
const ENTRY = { 'start/app.yaml': kustomization('app', 'app'), 'spare/off.yaml': kustomization('off', 'app') };
const STARTED = { 'Kustomization app': 'converted', 'Kustomization off': 'skipped' };
const sync = { kind: 'GitRepository', url: REMOTE, ref: 'refs/heads/main', path: 'start' };
const ARTIFACT = { kind: 'OCIRepository', name: 'flux-system' };
const artifactSync = { kind: 'OCIRepository', url: `oci://${CLOSED}/a`, ref: 'main', path: './start' };
const gotkSync = (url: string): object[] => [
  source('GitRepository', 'flux-system', { url }),
  kustomization('flux-system', './start'),
];

test.for<[string, Tree, Record<string, string>]>([
  [
    'gotk-sync',
    { ...ENTRY, 'start/flux-system/gotk-sync.yaml': gotkSync(REMOTE) },
    { ...STARTED, 'Kustomization flux-system': 'no App' },
  ],
  [
    "a fork's gotk-sync",
    { ...ENTRY, 'start/flux-system/gotk-sync.yaml': gotkSync(`http://${CLOSED}/upstream.git`) },
    { ...STARTED, 'Kustomization flux-system': 'no App' },
  ],
  ['an empty gotk-sync', { ...ENTRY, 'start/flux-system/gotk-sync.yaml': '# later\n' }, STARTED],
  [
    'a FluxInstance',
    { ...ENTRY, 'a.yaml': manifest('fluxcd.controlplane.io/v1', 'FluxInstance', 'flux', { spec: { sync } }) },
    STARTED,
  ],
  [
    'an artifact that is out of reach',
    {
      ...ENTRY,
      'flux-values.yaml': {
        instance: { sync: { ...sync, kind: 'OCIRepository', url: `oci://${CLOSED}/a`, ref: 'latest' } },
      },
    },
    STARTED,
  ],
  [
    'an artifact of one folder that is out of reach',
    {
      ...under('k8s', filesOf({ ...APP, 'start/app.yaml': kustomization('app', 'app', { sourceRef: ARTIFACT }) })),
      'k8s/spare/off.yaml': kustomization('off', 'app'),
      'k8s/flux-values.yaml': { instance: { sync: artifactSync } },
      'docs/start/README.md': 'Another folder of that name.',
    },
    STARTED,
  ],
  [
    'a Kustomization that deploys itself from such an artifact',
    {
      'k8s/only-here/a.yaml': configMap('a'),
      'k8s/start/all.yaml': [
        source('OCIRepository', 'flux-system', { url: `oci://${CLOSED}/a`, ref: { semver: '1.x' } }),
        kustomization('root', 'start', { sourceRef: ARTIFACT }),
      ],
      'k8s/start/app.yaml': kustomization('app', 'only-here', { sourceRef: ARTIFACT }),
    },
    { 'Kustomization root': 'no App', 'Kustomization app': 'converted' },
  ],
  [
    "a cluster's folder, into an artifact with the repository's name but not into another",
    {
      ...under('chart', chart()),
      'clusters/one/a.yaml': ['fleet', 'other'].flatMap((name) => [
        source('OCIRepository', name, { url: `oci://${CLOSED}/team/${name}` }),
        kustomization(name, `of-${name}`, { sourceRef: { ...ARTIFACT, name } }),
      ]),
      'k8s/of-fleet/a.yaml': helmRelease('a'),
      'k8s/of-other/b.yaml': helmRelease('b'),
    },
    {
      'Kustomization fleet': 'needs-edit',
      'HelmRelease a': 'needs-edit',
      'Kustomization other': 'converted',
      'HelmRelease b': 'skipped',
    },
  ],
  [
    'a root, and not from an archive that it ignores',
    {
      ...ENTRY,
      '.sourceignore': '/.archive\n/spare',
      '.archive/old.yaml': kustomization('old', 'app'),
      'start/flux-system/gotk-sync.yaml': '# later\n',
    },
    STARTED,
  ],
  ["the values of a FluxInstance's chart", { ...ENTRY, 'bootstrap/flux-values.yaml': { instance: { sync } } }, STARTED],
  [
    'folders of clusters, and one that they share',
    {
      'clusters/base/kustomization.yaml': { resources: ['app.yaml'] },
      'clusters/base/app.yaml': kustomization('app', 'app'),
      'clusters/one/kustomization.yaml': { resources: ['../base'] },
      'clusters/two/kustomization.yaml': { resources: ['../base', 'more.yaml'] },
      'clusters/two/more.yaml': kustomization('more', 'app'),
    },
    {
      'one: Kustomization app': 'converted',
      'two: Kustomization app': 'converted',
      'two: Kustomization more': 'converted',
    },
  ],
  [
    'a Kustomization that nothing deploys, but not one that is switched off',
    {
      'root.yaml': kustomization('root', 'all'),
      'all/kustomization.yaml': { resources: ['app.yaml'] },
      'all/app.yaml': kustomization('app', 'app'),
      'all/off.yaml': kustomization('off', 'app'),
    },
    { ...STARTED, 'Kustomization root': 'no App' },
  ],
  [
    'kustomizations that list nothing',
    {
      'all.yaml': [kustomization('a', 'a'), kustomization('b', 'b')],
      'a/kustomization.yaml': 'resources: []',
      'b/kustomization.yaml': 'kind: Kustomization\nresources:\n# - a.yaml',
    },
    { 'Kustomization a': 'no App', 'Kustomization b': 'no App' },
  ],
  [
    'a variable that is a map',
    {
      'a.yaml': kustomization('a', 'a', { postBuild: { substitute: { A: '{b: c}' } } }),
      'a/a.yaml': manifest('v1', 'ConfigMap', 'a', { data: '${A}' }),
    },
    { 'Kustomization a': 'needs-edit' },
  ],
  [
    'a checkout with a broken link',
    { 'a.yaml': kustomization('app', 'app'), 'docs/gone': { link: 'nowhere' } },
    { 'Kustomization app': 'converted' },
  ],
  [
    "a cluster's folder, and not from a tenant on the top of another branch",
    {
      'clusters/one/a.yaml': kustomization('tenants', 'tenants'),
      'tenants/a.yaml': [
        source('GitRepository', 'team', { url: REMOTE, ref: { tag: 'v1.0.0' } }),
        kustomization('team', './', { sourceRef: { kind: 'GitRepository', name: 'team' } }),
      ],
    },
    { 'Kustomization tenants': 'no App', 'Kustomization team': 'converted' },
  ],
  ['HelmReleases alone', { 'a.yaml': helmRelease('a'), ...under('chart', chart()) }, { 'HelmRelease a': 'converted' }],
  [
    'Kustomizations that deploy each other',
    {
      'clusters/one/a.yaml': kustomization('a', 'a'),
      'a/b.yaml': kustomization('b', 'b'),
      'b/a.yaml': kustomization('a', 'a'),
    },
    { 'Kustomization a': 'no App', 'Kustomization b': 'no App' },
  ],
  [
    'a folder that is missing, and one that does not build',
    {
      'clusters/one/a.yaml': [kustomization('a', 'a'), kustomization('b', 'b')],
      'b/kustomization.yaml': { resources: ['gone.yaml'] },
    },
    { 'Kustomization a': 'skipped', 'Kustomization b': 'needs-edit' },
  ],
  [
    'a Kustomization for the Flux of another cluster',
    {
      'clusters/hub/a.yaml': kustomization('edge', 'start', { kubeConfig: { secretRef: { name: 'edge' } } }),
      'start/app.yaml': kustomization('app', 'app'),
    },
    { 'hub: Kustomization edge': 'no App', 'hub-edge: Kustomization app': 'converted' },
  ],
])('Flux starts from %s', async ([, tree, results]) => {
  await migrating({ ...APP, ...tree }, ({ conversions }) => expect(resultsOf(conversions)).toEqual(results));
});

test("a FluxInstance's patches give the root its variables, and every Kustomization its keys", async () => {
  const decryption = { provider: 'sops' };
  const patches = [
    {
      target: { kind: 'Kustomization' },
      patch: JSON.stringify(kustomization('any', 'start', { postBuild: { substitute: { A: 'filled' } } })),
    },
    {
      target: { kind: 'Deployment', name: 'kustomize-controller' },
      patch: '[{op: add, path: /spec/template/spec/containers/0/args/-, value: --sops-age-secret=keys}]',
    },
  ];
  const tree = {
    'flux-values.yaml': { instance: { sync, kustomize: { patches } } },
    'start/a.yaml': [configMap('a', { a: '${A}' }), kustomization('team/app', 'app', { decryption })],
    'app/a.yaml': {
      ...manifest('v1', 'Secret', 'a', { stringData: { a: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]' } }),
      sops: { mac: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]', version: '3.9.0' },
    },
  };
  await migrating(tree, async ({ conversions, appOf, render }) => {
    expect(resultsOf(conversions)).toEqual({
      'Kustomization flux-system': 'converted',
      'Kustomization app': 'converted',
    });
    expect(await render(appOf('Kustomization flux-system'))).toMatchObject([{ data: { a: 'filled' } }]);
    expect(appOf('Kustomization app')).toMatchObject({
      needs: [{ name: 'keys', from: { name: 'keys', namespace: 'flux-system' } }],
      spec: { template: [{ sops: { age: { privateKeysSecretRef: { name: 'keys' } } } }, {}] },
    });
  });
});

test('a variable that only a Kustomization further up is given needs an edit', async () => {
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] };
  const tree = {
    ...under('chart', chart()),
    'clusters/one/a.yaml': [configMap('settings', { DOMAIN: 'a.test' }), kustomization('all', 'all', { postBuild })],
    'all/a.yaml': [
      kustomization('bare', 'uses'),
      kustomization('given', 'uses', { postBuild }),
      kustomization('script', 'script'),
      kustomization('charts', 'charts'),
    ],
    'uses/a.yaml': configMap('a', { a: '${DOMAIN}' }),
    'script/a.yaml': configMap('a', { a: '${HOME} $${DOMAIN}' }),
    'charts/a.yaml': [helmRelease('uses', { values: { a: '${DOMAIN}' } }), helmRelease('plain')],
  };
  await migrating(tree, ({ conversions }) => {
    expect(resultsOf(conversions)).toMatchObject({
      'Kustomization bare': 'needs-edit',
      'Kustomization given': 'converted',
      'Kustomization script': 'converted',
      'HelmRelease uses': 'needs-edit',
      'HelmRelease plain': 'converted',
    });
  });
});

test('a ResourceSet is skipped, and one that installs Flux needs nothing', async () => {
  const sets = ['flux-operator', 'web'].map((name) => {
    const resources = [source('OCIRepository', name, { url: `oci://${CLOSED}/${name}` }), helmRelease(name)];
    return manifest('fluxcd.controlplane.io/v1', 'ResourceSet', name, { spec: { resources } });
  });
  await migrating({ 'a.yaml': kustomization('a', 'a'), 'a/a.yaml': sets }, ({ of }) => {
    expect(of('ResourceSet flux-operator').failure).toContain('stays with Flux');
    expect(of('ResourceSet web').failure).toContain('nothing that it deploys has moved');
  });
});

test.for<Tree>([{}, { 'a/kustomization.yaml': { resources: ['a.yaml'] } }])(
  'a patch drops the values that are empty, as in Flux, and keeps those that are null: %j',
  async (more) => {
    const patches = [{ target: { kind: 'HelmRelease' }, patch: JSON.stringify(helmRelease('any', { timeout: '9m' })) }];
    const root = kustomization('a', 'a', { patches });
    const { a: text = '' } = filesOf({ a: helmRelease('a', { values: { empty: 'EMPTY', unset: null } }) });
    const tree = { ...under('chart', chart()), ...more, 'a.yaml': root, 'a/a.yaml': text.replace(' EMPTY', '') };
    await migrating(tree, async ({ dir, appOf }) => {
      expect(valueAt(await fluxBuild(root, dir), '0', 'spec', 'values')).toEqual({ unset: null });
      expect(appOf('HelmRelease a').spec.values).toEqual({ unset: null });
    });
  },
);

test('a Kustomization that keeps making new ones is refused at the limit', async () => {
  const postBuild = (name: string): JsonMap => ({ postBuild: { substitute: { NAME: name } } });
  const tree = {
    'clusters/one/a.yaml': kustomization('a', 'loop', postBuild('a')),
    'loop/a.yaml': kustomization('${NAME}a', 'loop', postBuild('${NAME}a')),
  };
  await migrating(tree, ({ conversions }) => {
    expect(conversions.flatMap(({ failure }) => failure ?? [])).toEqual(['it lies over 16 Kustomizations deep']);
  });
});

test('what lies below a suspended Kustomization is paused, and below a guessed path needs an edit', async () => {
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'only-in-the-cluster' }] };
  const tree = {
    ...APP,
    'clusters/one/a.yaml': [kustomization('a', 'a', { suspend: true }), kustomization('b', 'b', { postBuild })],
    'a/a.yaml': kustomization('paused', 'app'),
    'b/a.yaml': kustomization('guessed', '${FOLDER:=c}'),
    'c/a.yaml': kustomization('below', 'app'),
  };
  await migrating(tree, ({ conversions, appOf }) => {
    expect(resultsOf(conversions)).toMatchObject({
      'Kustomization paused': 'converted',
      'Kustomization below': 'needs-edit',
    });
    expect(appOf('Kustomization paused').spec.paused).toBe(true);
  });
});

test('an App waits for what its old object waited for', async () => {
  const after = (...names: string[]): JsonMap => ({ dependsOn: names.map((name) => ({ name })) });
  const tree = {
    ...APP,
    ...under('chart', chart()),
    'clusters/one/a.yaml': [
      kustomization('first', 'app'),
      kustomization('empty', 'empty', after('first')),
      kustomization('charts', 'charts', after('empty')),
      kustomization('waiting', 'waiting', { wait: true, ...after('charts') }),
      kustomization('hasty', 'hasty'),
      kustomization('suspended', 'app', { suspend: true }),
      kustomization('last', 'app', after('waiting', 'hasty', 'suspended', 'unknown')),
    ],
    'empty/README.md': 'Nothing yet.',
    // Flux would start this release and let it wait. An App that waited both ways would never start.
    'charts/a.yaml': [helmRelease('db'), helmRelease('cache', after('db')), helmRelease('late', after('web'))],
    'waiting/a.yaml': [kustomization('inner', 'app'), helmRelease('web')],
    'hasty/a.yaml': [kustomization('unwatched', 'app'), configMap('hasty')],
  };
  await migrating(tree, ({ conversions, of }) => {
    const waits = conversions.flatMap(({ from, apps }) =>
      apps.map((app) => [
        from.name,
        app.after
          ?.map(({ name }) => name)
          .sort()
          .join(' '),
      ]),
    );
    expect(Object.fromEntries(waits)).toEqual({
      first: '',
      db: 'first',
      cache: 'db first',
      late: 'first web',
      web: 'cache db',
      inner: 'cache db late',
      hasty: '',
      unwatched: '',
      suspended: '',
      last: 'hasty inner web',
    });
    expect(of('Kustomization last').notes.filter(({ field }) => field === 'spec.dependsOn')).toHaveLength(2);
  });
});
