import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { valueAt } from '../../../../src/api/json.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { ignoring } from '../../../../src/cli/commands/migrate/flux/ignore.ts';
import { configMap, deployment, namespace, secret } from '../../../support/manifests.ts';
import { outputOf } from '../../../support/run.ts';
import { towlineOutput } from '../../../support/commands.ts';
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
  REMOTE,
  resultsOf,
  runFlux,
  source,
  withoutFluxObjects,
} from './rig.ts';

const namesOf = (objects: KubeObject[]): string[] => objects.map(({ metadata }) => metadata.name);

test('a Kustomization that its parent patches gives what flux build gives, and patches its HelmRelease', async () => {
  const values = [{ op: 'add', path: '/spec/values/patched', value: '${NAME}' }];
  const forChildren = {
    op: 'add',
    path: '/spec/patches/-',
    value: { target: { kind: 'HelmRelease' }, patch: toYaml(values) },
  };
  const parent = kustomization('all', './all', {
    patches: [{ target: { kind: 'Kustomization' }, patch: toYaml([forChildren]) }],
  });
  const note = '- {op: add, path: /metadata/annotations, value: {a: "{{ b }} {% raw %}c{% endraw %} {# d"}}';
  const child = kustomization('shop', './shop', {
    targetNamespace: 'live',
    nameSuffix: '-v2',
    components: ['../parts/cache', '../parts/missing'],
    ignoreMissingComponents: true,
    images: [{ name: 'example.com/app', newName: 'mirror.example.com/app' }],
    patches: [{ target: { kind: 'Deployment' }, patch: note }],
    commonMetadata: { labels: { team: 'a' } },
    postBuild: { substitute: { NAME: 'shop', COUNT: '3' } },
  });
  const tree = {
    'clusters/live/all.yaml': parent,
    'all/shop.yaml': child,
    'shop/kustomization.yaml': { resources: ['all.yaml'] },
    'shop/all.yaml': [
      deployment('web', '1', { replicas: '${COUNT}' }),
      helmRelease('db', { values: { size: '${SIZE:=5}' } }),
    ],
    'parts/cache/kustomization.yaml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      resources: ['a.yaml'],
    },
    'parts/cache/a.yaml': configMap('${NAME}-cache', { script: 'echo $${HOME} ${MISSING}.' }),
    ...under('chart', chart()),
  };
  await migrating(tree, async ({ dir, conversions, appOf, render }) => {
    expect(resultsOf(conversions)).toEqual({
      'Kustomization all': 'no App',
      'Kustomization shop': 'converted',
      'HelmRelease db-v2': 'converted',
    });
    const [patched = child] = await fluxBuild(parent, dir);
    const built = await fluxBuild(patched, dir);
    expect(namesOf(withoutFluxObjects(built))).toEqual(['shop-cache-v2', 'web-v2']);
    expect(await render(appOf('Kustomization shop'))).toEqual(withoutFluxObjects(built));
    const release = built.find(({ kind }) => kind === 'HelmRelease');
    expect(valueAt(release, 'spec', 'values')).toEqual({ size: 5, patched: 'shop' });
    expect(appOf('HelmRelease db-v2')).toMatchObject({
      namespace: 'live',
      spec: { values: valueAt(release, 'spec', 'values') },
    });
  });
});

const LOOSE = {
  'a.yaml': configMap('a'),
  'b.json': JSON.stringify(configMap('json')),
  'old/c.yaml': configMap('ignored'),
  'base/kustomization.yaml': { resources: ['d.yaml'] },
  'base/d.yaml': configMap('d'),
  'base/unlisted.yaml': configMap('unlisted'),
  '.sourceignore': 'old/\r\n',
};

test.for([
  ['ignored and nested files', LOOSE, ['a', 'd', 'part']],
  ['a yes with no quotes', { 'a.yaml': toYaml(configMap('a')) + '  other: yes\n' }, ['a', 'part']],
  [
    'a dot folder and a values.yaml',
    { ...LOOSE, '.more/e.yaml': configMap('e'), 'values.yaml': configMap('v') },
    ['a', 'd', 'e', 'part', 'v'],
  ],
] as const)('a folder with no kustomization, and with %s, gives what flux build gives', async ([, files, names]) => {
  const object = kustomization('loose', 'apps/loose', { components: ['../../part'] });
  const part = { 'kustomization.yaml': { kind: 'Component', resources: ['a.yaml'] }, 'a.yaml': configMap('part') };
  await migrating(
    { 'a.yaml': object, ...under<string | object>('apps/loose', files), ...under<object>('part', part) },
    async ({ dir, appOf, render }) => {
      const rendered = await render(appOf('Kustomization loose'));
      expect(namesOf(rendered)).toEqual(names);
      expect(rendered).toEqual(await fluxBuild(object, dir));
    },
  );
});

test('an App takes up a folder that is added later, and leaves out a Flux object that is', async () => {
  await migrating(
    { 'a.yaml': kustomization('apps', 'apps'), 'apps/a.yaml': configMap('a') },
    async ({ dir, appOf }) => {
      await mkdir(join(dir, 'apps/new'));
      await writeFile(join(dir, 'apps/new/kustomization.yaml'), 'resources: [a.yaml]');
      await writeFile(join(dir, 'apps/new/a.yaml'), filesOf({ a: [configMap('new'), helmRelease('late')] }).a ?? '');
      const { spec, name } = appOf('Kustomization apps');
      const input = toYaml({
        apiVersion: 'towline.dev/v1alpha1',
        kind: 'App',
        metadata: { name },
        spec: { ...spec, serviceAccountName: 'a' },
      });
      expect(namesOf(objectsIn(await towlineOutput(['render', '-f', '-', '--local', dir], { input })))).toEqual([
        'a',
        'new',
      ]);
    },
  );
});

test.for([
  ['/*', '!/apps/', 'apps/old/'],
  ['*.yaml', '!keep.yaml', '!/apps/old/*.yaml'],
  ['old', 'apps/**/keep.yaml'],
  ['a.yaml/', '/keep.yaml', 'docs/*', '[x-z].yml'],
])('the patterns %s, %s … leave out what flux build artifact does', async (patterns) => {
  const paths = [
    'a.yaml',
    'keep.yaml',
    'x.yml',
    'apps/a.yaml',
    'apps/keep.yaml',
    'apps/old/a.yaml',
    'apps/new/keep.yaml',
    'docs/deep/a.yml',
    'old/b.yml',
  ];
  const dir = await folderWith(Object.fromEntries(paths.map((path) => [`top/${path}`, 'a: b'])));
  await runFlux(['build', 'artifact', '--path', 'top', '--output', 'a.tgz', '--ignore-paths', patterns.join()], dir);
  const packed = (await outputOf('tar', ['tzf', 'a.tgz'], { cwd: dir })).split('\n');
  const isIgnored = ignoring([], patterns.join('\n'));
  expect(paths.filter((path) => !isIgnored(path))).toEqual(paths.filter((path) => packed.includes(path)));
});

test("Flux's default exclusions hold until there is a pattern", () => {
  expect([ignoring([])('.github/a.yaml'), ignoring([])('a/.sops.yaml'), ignoring([], 'b')('.github/a.yaml')]).toEqual([
    true,
    true,
    false,
  ]);
});

test('an ExternalArtifact and an included repository are read from the folders that they are made of', async () => {
  const from = (name: string, kind = 'ExternalArtifact'): { sourceRef: object } => ({ sourceRef: { kind, name } });
  const sources = [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }];
  const moved = [
    { from: '@repo/shared/**', to: '@artifact/base/' },
    { from: '@repo/envs/live/', to: '@artifact/' },
  ];
  const some = [{ from: '@repo/teams/{team}/*.yaml', to: '@artifact/', exclude: ['draft*'] }];
  const include = [{ repository: { name: 'flux-system' }, fromPath: 'shared', toPath: 'envs/base' }];
  const tree = {
    'clusters/live/all.yaml': [
      kustomization('moved', 'live', from('moved')),
      kustomization('team', '.', from('team-red')),
      kustomization('including', 'envs/live', from('including', 'GitRepository')),
      kustomization('mixed', 'envs', from('including', 'GitRepository')),
      source('GitRepository', 'including', { url: REMOTE, include }),
      source('ArtifactGenerator', 'a', { sources, artifacts: [{ name: 'moved', copy: moved }] }),
      source('ArtifactGenerator', 'b', {
        sources,
        pathPattern: '@repo/teams/{team}',
        artifacts: [{ name: 'team-{team}', copy: some }],
      }),
    ],
    'shared/kustomization.yaml': { resources: ['a.yaml'] },
    'shared/a.yaml': configMap('shared'),
    'envs/live/kustomization.yaml': { resources: ['../base'], namePrefix: 'live-' },
    ...under('teams/Red', {
      'a.yaml': configMap('red'),
      'draft.yaml': configMap('draft'),
      'deep/a.yaml': configMap('deep'),
    }),
  };
  await migrating(tree, async ({ conversions, appOf, render }) => {
    const names = async (name: string): Promise<string[]> => namesOf(await render(appOf(`Kustomization ${name}`)));
    expect(await Promise.all(['moved', 'team', 'including'].map(names))).toEqual([
      ['live-shared'],
      ['red'],
      ['live-shared'],
    ]);
    expect(Object.values(resultsOf(conversions)).sort()).toEqual(['converted', 'converted', 'converted', 'needs-edit']);
    expect(resultsOf(conversions)['Kustomization mixed']).toBe('needs-edit');
  });
});

test('an artifact that flux push has made is followed, and a source out of reach is converted with a note', async () => {
  const { host } = await startRegistry();
  const pushed = await folderWith(
    filesOf({ 'top/deploy/a.yaml': [namespace('far'), kustomization('inner', 'inner')] }),
  );
  await runFlux(['push', 'artifact', `oci://${host}/fleet:1.2.0`, '--path=top', '--source=a', '--revision=a'], pushed);
  const tree = {
    'clusters/live/all.yaml': [
      kustomization('oci', 'deploy', { sourceRef: { kind: 'OCIRepository', name: 'far' } }),
      source('OCIRepository', 'far', { url: `oci://${host}/fleet`, ref: { semver: '1.x' }, insecure: true }),
      kustomization('away', 'deploy', { sourceRef: { kind: 'GitRepository', name: 'away' } }),
      source('GitRepository', 'away', { url: `http://${CLOSED}/away.git` }),
      kustomization('bucket', 'deploy', { sourceRef: { kind: 'Bucket', name: 'a' } }),
    ],
    'inner/a.yaml': configMap('inner'),
  };
  await migrating(tree, async ({ conversions, of, appOf, render }) => {
    expect(resultsOf(conversions)).toEqual({
      'Kustomization oci': 'converted',
      'Kustomization inner': 'converted',
      'Kustomization away': 'converted',
      'Kustomization bucket': 'skipped',
    });
    expect(namesOf(await render(appOf('Kustomization oci')))).toEqual(['far']);
    expect(JSON.stringify(of('Kustomization away').notes)).toContain('could not be built');
    expect(of('Kustomization bucket').failure).toContain('a Bucket, which an App cannot fetch');
  });
});

test("the root's App leaves out all that flux install writes, and its tenants keep their default account", async () => {
  const components = await runFlux(['install', '--export'], await folderWith({}));
  const flag = [
    { op: 'add', path: '/spec/template/spec/containers/0/args/-', value: '--default-service-account=tenant' },
  ];
  const patches = [
    { target: { kind: 'Deployment', name: 'kustomize-controller' }, patch: toYaml(flag) },
    { target: { kind: 'Kustomization' }, patch: '- {op: add, path: /spec/timeout, value: 9m}' },
  ];
  const tree = under<string | object>('clusters/live', {
    'flux-system/kustomization.yaml': { resources: ['gotk-components.yaml', 'gotk-sync.yaml'], patches },
    'flux-system/gotk-components.yaml': components,
    'flux-system/gotk-sync.yaml': [
      source('GitRepository', 'flux-system', { url: REMOTE }),
      kustomization('flux-system', './clusters/live'),
    ],
    'own.yaml': namespace('own'),
  });
  await migrating(tree, async ({ appOf, render }) => {
    const app = appOf('Kustomization flux-system');
    expect(namesOf(await render(app))).toEqual(['own']);
    expect(app.spec).toMatchObject({ serviceAccountName: 'tenant', deploy: [{ apply: { timeout: '9m' } }] });
  });
});

test('decryption with no Secret takes the cloud of the files, and is left out if none is encrypted', async () => {
  const sealed = (keys: object): object => ({
    ...secret('a', { key: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]' }),
    sops: { ...keys, mac: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]' },
  });
  const tree = {
    'all.yaml': ['aws', 'age', 'plain'].map((name) => kustomization(name, name, { decryption: { provider: 'sops' } })),
    'aws/a.yaml': sealed({ kms: [{ arn: 'arn:aws:kms:eu-west-1:1:key/a' }] }),
    'age/a.yaml': sealed({ age: [{ recipient: 'age1a' }] }),
    'plain/a.yaml': configMap('a'),
  };
  await migrating(tree, ({ conversions, appOf }) => {
    expect(Object.values(resultsOf(conversions))).toEqual(['converted', 'needs-edit', 'converted']);
    expect(appOf('Kustomization aws').spec.template).toMatchObject([{ sops: { provider: 'aws' } }, {}]);
  });
});
