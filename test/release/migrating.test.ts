import { delimiter, dirname } from 'node:path';
import { expect, inject, test } from 'vitest';
import { textAt, valueAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { parseYamlDocuments, toYaml } from '../../src/api/yaml.ts';
import { isolatedEnvironment } from '../../src/sandbox/git.ts';
import { chartOf, helmHook, onlyIf } from '../support/charts.ts';
import { kubectl, startAgent } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startGitServer } from '../support/git-server.ts';
import { helm } from '../support/helm.ts';
import { watchInvariants } from '../support/invariants.ts';
import * as make from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf } from '../support/run.ts';
import { ChartRepository } from '../support/servers/charts.ts';
import { program } from '../support/servers/programs.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { onTestFinished } from '../support/test-end.ts';
import { git, shellBlocksOf, shellWithTowline, toolEnvironment } from '../support/towline.ts';
import { under } from '../unit/render/engines.ts';

const yaml = (...objects: object[]): string => objects.map(toYaml).join('---\n');
const within = (namespace: string, object: KubeObject): KubeObject => make.withMetadata(object, { namespace });
const sourceRef = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };

function kustomization(name: string, path: string, spec: JsonMap = {}): KubeObject {
  const content = { spec: { interval: '10m', prune: true, sourceRef, path, ...spec } };
  return within('flux-system', make.manifest('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, content));
}

function helmRelease(name: string, spec: JsonMap): KubeObject {
  const content = { spec: { interval: '10m', chart: { spec }, valuesFrom: [{ kind: 'Secret', name: 'values' }] } };
  return within('shop', make.manifest('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, content));
}

const OPERATOR = { namespace: 'shop', name: 'operator' };
const READS = [{ apiGroups: [''], resources: ['nodes', 'endpoints'], verbs: ['get', 'watch'] }];
const CHARTS = {
  web: chartOf(
    [
      make.deployment('web', '{{ .Values.tag }}'),
      make.secret('login', { password: '{{ randAlphaNum 20 }}' }),
      helmHook(make.job('prepare'), 'pre-upgrade'),
      onlyIf('.Capabilities.APIVersions.Has "example.com/v1"', make.widget('example.com', 'web')),
    ],
    'web',
  ),
  operator: chartOf(
    [
      make.account('operator'),
      make.role('operator', READS, 'ClusterRole'),
      make.binding('operator', 'ClusterRole/operator', OPERATOR, 'ClusterRoleBinding'),
      make.deployment('operator', '{{ .Values.tag }}'),
    ],
    'operator',
  ),
};
const releasesFrom = (url: string): KubeObject[] => [
  within('shop', make.manifest('source.toolkit.fluxcd.io/v1', 'HelmRepository', 'charts', { spec: { url } })),
  helmRelease('web', { chart: 'web', sourceRef: { kind: 'HelmRepository', name: 'charts' } }),
  helmRelease('operator', { chart: './charts/operator', sourceRef }),
];
const BASE = [
  make.namespace('shop'),
  make.widgetCrd('example.com'),
  within('shop', make.secret('shared', { TAG: '3' })),
];
const worker = (tag: string): KubeObject[] =>
  [
    make.deployment('worker', tag),
    make.service('worker'),
    make.role('worker', [{ apiGroups: [''], resources: ['pods'], verbs: ['delete'] }]),
    make.binding('worker', 'Role/worker', OPERATOR),
  ].map((object) => within('shop', object));
const SETTINGS = within('flux-system', make.configMap('settings', { TAG: '3' }));
const FRESH = [
  make.withMetadata(make.namespace('fresh'), { labels: { team: 'a' } }),
  within('fresh', make.deployment('fresh')),
];
const KUSTOMIZATIONS = [
  kustomization('base', './base'),
  kustomization('fresh', './fresh'),
  kustomization('shop', './shop', {
    dependsOn: [{ name: 'base' }],
    postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] },
  }),
  kustomization('releases', './releases', { dependsOn: [{ name: 'base' }] }),
];

test('the commands of docs/migrating.md hand a repository over from Flux, and restart no pod', async () => {
  const on = await startEmptyCluster({ programs: inject('programs') });
  onTestFinished(() => on.stop());
  const server = await startGitServer({ root: temporaryFolder(), env: process.env });
  onTestFinished(() => server.stop());
  const repository = await server.createRepository('platform');
  const charts = await ChartRepository.start();
  await charts.publish('web', '1.0.0', CHARTS.web);
  const releases = releasesFrom(charts.url);
  const flux = await program('flux');
  const exported = await outputOf(flux, [
    'install',
    '--export',
    '--components=source-controller,kustomize-controller,helm-controller',
  ]);
  const source = make.manifest('source.toolkit.fluxcd.io/v1', 'GitRepository', 'flux-system', {
    spec: { interval: '1m', url: repository.url, ref: { branch: 'main' }, secretRef: { name: 'flux-system' } },
  });
  const sync = [within('flux-system', source), kustomization('flux-system', './clusters/prod')];
  await repository.commit({
    'clusters/prod/flux-system/gotk-components.yaml': exported,
    'clusters/prod/flux-system/gotk-sync.yaml': yaml(...sync),
    'clusters/prod/all.yaml': yaml(...KUSTOMIZATIONS),
    'base/all.yaml': yaml(...BASE, SETTINGS),
    'fresh/all.yaml': yaml(...FRESH),
    'shop/all.yaml': yaml(...worker('${TAG}')),
    'releases/all.yaml': yaml(...releases),
    ...under('charts/operator', CHARTS.operator),
  });
  const cwd = temporaryFolder();
  await git(cwd, 'clone', repository.url, '.');

  // What Flux's controllers would have left.
  const apply = (manager: string, objects: KubeObject[]): Promise<string> =>
    kubectl(['apply', '--server-side', '--field-manager', manager, '-f', '-'], { on, input: yaml(...objects) });
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'any', 'kustomize.toolkit.fluxcd.io/namespace': 'flux-system' };
  await apply(
    'flux',
    parseYamlDocuments(exported, 'flux').map(({ value }) => value as KubeObject),
  );
  await kubectl(['wait', 'crd', '--all', '--for', 'condition=Established'], { on });
  const deployed = [...BASE, SETTINGS, ...worker('3'), ...sync, ...KUSTOMIZATIONS, ...releases];
  await apply(
    'kustomize-controller',
    deployed.map((object) => make.withMetadata(object, { labels })),
  );
  await apply('kubectl', [
    make.namespace('fresh'),
    within('shop', make.secret('values', { 'values.yaml': 'tag: only-in-the-cluster' })),
    within('flux-system', make.secret('flux-system', { username: 'git', password: 'a-password' })),
  ]);
  for (const [name, files] of Object.entries(CHARTS)) {
    const installed = await helm('shop', ['install', name, '.', '--set', 'tag=only-in-the-cluster'], files, on.access);
    expect(installed).toMatchObject({ code: 0 });
  }
  const list = async (...args: string[]): Promise<KubeObject[]> =>
    (JSON.parse(await kubectl(['get', ...args, '-o', 'json'], { on })) as { items: KubeObject[] }).items;
  const running = async (): Promise<unknown[]> => {
    const objects = await list('-n', 'shop', 'deployments,pods,services,widgets,secrets');
    const lasting = objects.filter(({ metadata }) => !/^(prepare|sh\.helm|towline)/.test(metadata.name));
    return lasting.map((one) => [one.metadata.name, one.metadata.uid, valueAt(one, 'spec', 'template'), one.data]);
  };
  await eventually(async () => expect(await running()).toHaveLength(11));
  const before = await running();

  const PATH = [dirname(flux), toolEnvironment().PATH].join(delimiter);
  const env = { ...isolatedEnvironment({}), PATH, IMAGE: 'registry.example.com/towline:0.1.0' };
  const shell = async (script = 'false'): Promise<string> => {
    const { stdout, stderr } = await shellWithTowline(script, { kubeconfig: on.kubeconfig, cwd, env });
    expect(stdout + stderr).not.toContain('a-password');
    return stdout + stderr;
  };
  const [convert, compare, stopFlux, , bootstrap, remove] = shellBlocksOf('docs/migrating.md');
  expect(await shell(convert)).toMatch(/web -> shop\/web\n.*7 converted, 0 needs-edit, 0 skipped/s);
  expect(await shell('grep -r cluster-admin towline/accounts || true')).toBe('');
  const changes = (await shell(compare)).split('\n').filter((line) => /^\s*- +\S+: \S/.test(line));
  expect(changes).not.toEqual([]);
  expect(changes.filter((line) => !/(fluxcd\.io|helm\.sh)\/|managed-by/.test(line))).toEqual([]);
  await shell(stopFlux);
  // As in an empty cluster, the root App now has a binding for a namespace that only another App creates.
  await kubectl(['delete', 'namespace', 'fresh'], { on });

  // The control plane runs no pod, so the agent that bootstrap installs is started here.
  const [install, ...rest] = bootstrap?.split(/(?<=\n)/) ?? [];
  await shell(install);
  expect(await list('namespaces', '-l', 'team=a')).toHaveLength(1);
  const agent = await startAgent({ access: on.access });
  onTestFinished(watchInvariants(on.client));
  await shell(rest.join(''));
  expect(agent.log()).not.toMatch(/namespaces \S+fresh\S+ not found/);
  expect(await list('namespaces', '-l', 'team=a,towline.dev/app=fresh')).toHaveLength(1);
  await eventually(async () => {
    const records = (await list('apps.towline.dev', '-A')).flatMap(
      (app) => textAt(app, 'status', 'helmReleases', '0', 'record') ?? [],
    );
    expect(records).toEqual(['Retired', 'Retired']);
  });
  await shell(remove);
  await shell('towline sync root -n towline-system');
  expect(await kubectl(['get', 'roles', '-A', '-o', 'name'], { on })).not.toContain('takeover');
  expect(await kubectl(['get', 'crds', '-o', 'name'], { on })).not.toContain('fluxcd');
  expect(await running()).toEqual(before);
  expect(await list('-n', 'fresh', 'deployments')).toHaveLength(1);

  // The accounts can also upgrade and prune, and the copy of a ConfigMap follows git.
  await repository.commit({
    'base/all.yaml': yaml(...BASE, { ...SETTINGS, data: { TAG: '4' } }),
    'shop/all.yaml': yaml(...worker('${TAG}').slice(0, 1)),
    'charts/operator/templates/all.yaml': toYaml(make.deployment('operator')),
  });
  await shell('for app in settings-copy shop operator; do towline sync $app -n towline-apps; done');
  await eventually(async () => {
    const left = await kubectl(['get', '-n', 'shop', 'services,roles,clusterroles,deployments', '-o', 'name'], { on });
    expect(left.match(/.*\/(worker|operator)$/gm)).toEqual(['deployment.apps/operator', 'deployment.apps/worker']);
    expect(await kubectl(['get', '-n', 'shop', 'deployment/worker', '-o', 'jsonpath={..image}'], { on })).toMatch(
      /:4$/,
    );
  });
  const may = (...args: string[]): Promise<string> =>
    shell(`kubectl auth can-i --as system:serviceaccount:towline-apps:shop-deployer ${args.join(' ')} || true`);
  expect([await may('create deployments -n shop'), await may('get secrets -n towline-apps')]).toEqual([
    'yes\n',
    'no\n',
  ]);
  expect(await shell('towline status operator -n towline-apps')).not.toMatch(/Active|may still/);
  await agent.kill();
}, 300_000);
