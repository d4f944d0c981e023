import { describe, expect, test } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments, toYaml } from '../../../src/api/yaml.ts';
import { migrate, type Migration } from '../../../src/cli/commands/migrate/migrate.ts';
import { towline } from '../../support/commands.ts';
import { configMap, deployment, withMetadata } from '../../support/manifests.ts';
import { argoApplication, fluxPair, kappApp } from '../../support/other-tools.ts';
import { chart, under } from '../render/engines.ts';
import { configMap as named, folderWith, type Files } from '../render/rig.ts';

const URL = 'https://git.example.com/shop.git';
const git = { url: URL, subPath: 'config' };
const keys = { privateKeysSecretRef: { name: 'keys' } };
const argo = (spec?: JsonMap, source?: JsonMap): KubeObject[] => [argoApplication(URL, spec, source)];
const kapp = (spec: JsonMap): KubeObject[] => [kappApp(URL, spec)];
const applying = (apply: JsonMap): JsonMap => ({ deploy: [{ apply: { adopt: true, ...apply } }] });

function converted(objects: KubeObject[]): Migration {
  const [migration, ...others] = migrate(objects, { namespace: 'team-a', account: 'deployer' }).migrations;
  expect(others).toEqual([]);
  return migration as Migration;
}

test.for<[string, KubeObject[], JsonMap]>([
  ['kapp', kapp({ syncPeriod: '2m' }), { syncPeriod: '2m', fetch: [{ git }], ...applying({ timeout: '15m' }) }],
  [
    "kapp's flags",
    kapp({ deploy: [{ kapp: { rawOptions: ['--wait=false', '--map-ns=a=b', '--diff-changes=true'] } }] }),
    applying({ wait: false, mapNs: ['a=b'] }),
  ],
  [
    'Flux',
    fluxPair(URL, { dependsOn: [{ name: 'db' }], deletionPolicy: 'Orphan' }, { ref: { semver: '1.x', branch: 'a' } }),
    {
      syncPeriod: '1m',
      noopDelete: true,
      dependsOn: [{ name: 'db' }],
      fetch: [{ git: { ...git, refSelection: { semver: { constraints: '1.x' } } } }],
      ...applying({ prune: true, wait: false }),
    },
  ],
  ["kapp's PGP", kapp({ template: [{ sops: { pgp: keys } }] }), { template: [{ sops: { pgp: keys } }] }],
  [
    "Flux's decryption",
    fluxPair(URL, { decryption: { provider: 'sops', secretRef: { name: 'keys' } } }),
    { template: expect.arrayContaining([{ sops: { age: keys, pgp: keys } }]) },
  ],
  ["Flux's default branch", fluxPair(URL, {}, { ref: undefined }), { fetch: [{ git: { ref: 'master' } }] }],
  [
    "Flux's health expressions",
    fluxPair(URL, { healthCheckExprs: [{ apiVersion: 'a/v1', kind: 'B', current: "status.x == 'status'" }] }),
    applying({ healthChecks: [{ ready: "self.status.x == 'status'" }] }),
  ],
  ['Argo CD', argo(), { defaultNamespace: 'team-a', fetch: [{ git }], ...applying({ prune: true, drift: 'correct' }) }],
  ['a manual sync', argo({ syncPolicy: {} }), { approval: 'manual', ...applying({ prune: false, drift: 'report' }) }],
  [
    'an Application that deletes nothing',
    [withMetadata(argoApplication(URL), { finalizers: [] })],
    { noopDelete: true },
  ],
])('%s carries over, and is not paused', ([, objects, spec]) => {
  const { app } = converted(objects);
  expect(app).toMatchObject({ metadata: { name: 'shop', namespace: 'team-a' }, spec });
  expect(app?.spec).not.toHaveProperty('paused');
});

test.for<[string, KubeObject[]]>([
  ['spec.template[0].kbld', kapp({ template: [{ kbld: {} }] })],
  ['spec.deploy[0].kapp.rawOptions[0]', kapp({ deploy: [{ kapp: { rawOptions: ['--filter-kind=Pod'] } }] })],
  ["the App's spec.novel", kapp({ novel: 1 })],
  ['spec.postBuild.novel', fluxPair(URL, { postBuild: { novel: { a: 'a-password' } } })],
  ["its GitRepository's spec.ignore", fluxPair(URL, {}, { ignore: '/*' })],
  ['spec.novel', fluxPair(URL, { novel: { a: 'a-password' } })],
  ['spec.source.directory.exclude', argo({}, { directory: { recurse: true, exclude: '[a].yaml' } })],
  ['spec.source.helm.parameters[0]', argo({}, { helm: { parameters: [{ name: 'a[0]', value: 'a-password' }] } })],
  ['spec.source.helm.parameters[0]', argo({}, { helm: { parameters: [{ name: 'tag', value: '20240131' }] } })],
  ['spec.images', fluxPair(URL, { images: [{ name: 'a', newName: 'b' }] })],
])('%s is listed without its value, and pauses the App', ([field, objects]) => {
  const { app, notes } = converted(objects);
  expect(notes.filter(({ pauses }) => pauses).map((note) => note.field)).toEqual([field]);
  expect(JSON.stringify(notes)).not.toContain('a-password');
  expect(app?.spec).toMatchObject({ paused: true });
});

test.for<[string, KubeObject[]]>([
  ['spec.ignoreDifferences', argo({ ignoreDifferences: [{ kind: 'Job', jsonPointers: ['/spec'] }] })],
  ['spec.template[0].helmTemplate', kapp({ template: [{ helmTemplate: {} }] })],
])('%s gets a note on what it now means', ([field, objects]) => {
  expect(converted(objects).notes).toContainEqual(expect.objectContaining({ field, pauses: false }));
});

test.for<[string, KubeObject[]]>([
  ['the GitRepository team-a/shop is in none of the files', [fluxPair(URL)[0]]],
  ['its source is a Bucket', fluxPair(URL, { sourceRef: { kind: 'Bucket', name: 'shop' } })],
  ['is a program that Towline cannot run', argo({}, { plugin: { name: 'a' } })],
  ['spec.fetch is not a list', kapp({ fetch: 'git' })],
])('there is no App if %s', ([words, objects]) => {
  expect(converted(objects)).toMatchObject({ failure: expect.stringContaining(words) });
});

describe.concurrent('the App renders what the old tool did:', () => {
  async function rendered(objects: KubeObject[], files: Files): Promise<unknown[]> {
    const cwd = await folderWith({ 'app.yaml': toYaml(converted(objects).app), ...files });
    const { stdout, stderr } = await towline(['render', '-f', 'app.yaml', '--local', '.'], { cwd });
    expect(stderr).toBe('');
    return parseYamlDocuments(stdout, 'output').map(({ value }) => value);
  }

  test("Flux's namespace, images, patches and common metadata, on plain manifests", async () => {
    const patch = '[{op: add, path: /metadata/annotations, value: {a: "{{ kept }}"}}]';
    const spec = {
      targetNamespace: 'live',
      images: [{ name: 'example.com/app', newTag: '2' }],
      patches: [{ patch, target: { kind: 'Deployment' } }],
      commonMetadata: { labels: { team: 'a' } },
    };
    const [web] = await rendered(fluxPair(URL, spec), { 'config/web.yaml': toYaml(deployment('web')) });
    expect(web).toMatchObject({
      metadata: { namespace: 'live', labels: { team: 'a' }, annotations: { a: '{{ kept }}' } },
    });
    expect(valueAt(web, 'spec', 'template')).toEqual(valueAt(deployment('web', '2'), 'spec', 'template'));
  });

  test("Argo CD's kustomize settings, which replace the kustomization's own", async () => {
    const replacements = [
      {
        source: { kind: 'Deployment', fieldPath: 'metadata.namespace' },
        targets: [{ select: { kind: 'Deployment' }, fieldPaths: ['metadata.annotations.home'] }],
      },
    ];
    const own = {
      resources: ['web.yaml'],
      namespace: 'dev',
      namePrefix: 'dev-',
      commonAnnotations: { home: 'unknown', a: 'own' },
      images: [{ name: 'example.com/app', newName: 'example.com/other', newTag: '2' }],
      replicas: [{ name: 'web', count: 2 }],
      replacements,
    };
    const kustomize = {
      namespace: 'live',
      namePrefix: 'live-',
      nameSuffix: '-eu',
      commonAnnotations: { a: 'set' },
      commonLabels: { team: 'a' },
      images: ['example.com/app:3'],
      replicas: [{ name: 'web', count: 3 }],
    };
    const files = under('config', { 'kustomization.yaml': toYaml(own), 'web.yaml': toYaml(deployment('web')) });
    expect(await rendered(argo({}, { kustomize }), files)).toMatchObject([
      {
        metadata: { name: 'live-web-eu', namespace: 'live', annotations: { home: 'live', a: 'set' } },
        spec: {
          replicas: 3,
          selector: { matchLabels: { team: 'a' } },
          template: { spec: { containers: [{ image: 'example.com/app:3' }] } },
        },
      },
    ]);
  });

  test("Argo CD's values files, values and parameters, in that order", async () => {
    const helm = {
      releaseName: 'r',
      valueFiles: ['../live.yaml'],
      values: 'b: values\nc: values',
      parameters: [{ name: 'c', value: 'set' }],
    };
    const template = named('{{ .Release.Name }}-{{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}');
    const files = { ...under('config', chart({ 'templates/a.yaml': template })), 'live.yaml': 'a: file\nb: file' };
    expect(await rendered(argo({}, { helm }), files)).toMatchObject([{ metadata: { name: 'r-file-values-set' } }]);
  });
});

test('the command reads a List with a BOM and CRLF, and prints the Apps that it could convert', async () => {
  const items = [...kapp({ template: [{ kbld: {} }] }), withMetadata(fluxPair(URL)[0], { name: 'b' }), configMap('c')];
  const input = `\ufeff# old\n---\n${toYaml({ apiVersion: 'v1', kind: 'List', items })}`.replaceAll('\n', '\r\n');
  const { code, stdout, stderr } = await towline(['migrate', '-f', '-', '-n', 'team-a', '-o', 'json'], { input });
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { items: [{ kind: 'App', spec: { paused: true } }] }]);
  expect(stderr).toMatch(
    /becomes App team-a\/shop, paused.*\n {2}! spec.template\[0\].kbld.*\n.* b: no App.*\n.* c: skipped.*\ntowline: 1 of 2/,
  );
});
