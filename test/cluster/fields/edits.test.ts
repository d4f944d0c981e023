import { expect } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { podSpecPathOf } from '../../../src/apply/fields/pod-spec.ts';
import * as make from '../../support/manifests.ts';
import { towlineIn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { expectAt, expectNoDrift, linesOfDiff } from './rig.ts';

const { annotated, appOf, binding, deployment, manifest, podSpec, role, service } = make;

test.concurrent('what steers a child App stays, unless git sets it', async ({ tenant }) => {
  const fetch = [{ inline: { paths: { 'map.json': JSON.stringify(version('1')) } } }];
  const child = (spec: JsonMap = {}): KubeObject => appOf('child', { fetch, ...spec });
  const annotations = Object.fromEntries(
    ['sync', 'approve', 'rollback', 'resume', 'run'].map((name) => [`towline.dev/${name}`, '1/x']),
  );
  const steering = { metadata: { annotations }, spec: { paused: true, canceled: true, noopDelete: true } };
  const parent = await tenant.deployed([child()], { apply: { wait: false } });
  await tenant.patch(child(), { ...steering, spec: { ...steering.spec, defaultNamespace: 'other' } }, 'kubectl-patch');
  await parent.event(/^DriftCorrected: \S+ \S+ spec.defaultNamespace changed by kubectl-patch$/);
  await parent.deploy([child({ syncPeriod: '2s' })]);
  expect(await tenant.live(child())).toMatchObject(steering);

  await parent.deploy([child({ noopDelete: false })]);
  await expectAt(tenant, child(), 'spec.noopDelete', false);
  await tenant.patch(child(), { spec: { noopDelete: true } }, 'kubectl-patch');
  await expectAt(tenant, child(), 'spec.noopDelete', false);
  await towlineIn(tenant, 'resume', 'child');
  await parent.deploy([child()]);
  expect(Object.keys((await tenant.live(child())).spec as JsonMap).sort()).toEqual([
    'fetch',
    'serviceAccountName',
    'syncPeriod',
  ]);
});

test.concurrent('an account leaves a pod template of any kind, and its alias can change', async ({ tenant }) => {
  const workloads = (account: JsonMap): KubeObject[] => {
    const template = (name: string, more?: JsonMap): JsonMap => ({
      metadata: { labels: { app: name } },
      spec: { ...podSpec(), nodeSelector: { no: 'node' }, ...account, ...more },
    });
    const selecting = (kind: string, more?: JsonMap, name = kind.toLowerCase()): KubeObject =>
      manifest('apps/v1', kind, name, {
        spec: { selector: { matchLabels: { app: name } }, template: template(name), ...more },
      });
    const jobSpec = { suspend: true, template: template('job', { restartPolicy: 'Never' }) };
    return [
      ...['Deployment', 'StatefulSet', 'ReplicaSet'].map((kind) => selecting(kind, { replicas: 0 })),
      selecting('DaemonSet'),
      manifest('v1', 'ReplicationController', 'rc', { spec: { replicas: 0, template: template('rc') } }),
      manifest('v1', 'PodTemplate', 'template', { template: template('template') }),
      manifest('batch/v1', 'CronJob', 'cron', {
        spec: { schedule: '0 0 1 1 *', suspend: true, jobTemplate: { spec: jobSpec } },
      }),
      annotated(manifest('batch/v1', 'Job', 'job', { spec: jobSpec }), { 'towline.dev/replace': 'true' }),
    ];
  };
  const app = await tenant.deployed(workloads({ serviceAccountName: 'a' }), { apply: { wait: false } });
  const expectAccount = async (name: string | undefined): Promise<void> => {
    for (const workload of workloads({})) {
      const spec = valueAt(await tenant.live(workload), ...(podSpecPathOf(workload) ?? [])) as JsonMap;
      expect([spec.serviceAccountName, spec.serviceAccount], workload.kind).toEqual([name, name]);
    }
  };
  expect((await linesOfDiff(tenant, workloads({}))).deployment).toEqual([
    '-serviceAccount: a',
    '-serviceAccountName: a',
  ]);
  await app.deploy(workloads({}));
  await expectAccount(undefined);
  await app.deploy(workloads({ serviceAccount: 'b' }));
  await app.deploy(workloads({ serviceAccount: 'c' }));
  await expectAccount('c');
  await app.deploy(workloads({ serviceAccountName: '' }));
  await expectAccount(undefined);
  await tenant.patch(
    deployment('deployment'),
    { spec: { template: { spec: { serviceAccountName: 'admin' } } } },
    'dashboard',
  );
  await app.event(/^DriftCorrected: .*serviceAccountName changed by dashboard/);
  await expectAccount(undefined);
});

test.concurrent("a list item's key is mended whoever edits it, and a controller's item stays", async ({ tenant }) => {
  const main = {
    name: 'main',
    image: 'example.com/app:1',
    env: [
      { name: 'A', value: '1' },
      { name: 'B', value: '2' },
      { name: 'C', value: '3' },
    ],
    ports: [{ name: 'http', containerPort: 80 }],
    readinessProbe: { tcpSocket: { port: 80 } },
  };
  const template = { metadata: { labels: { app: 'pods' } }, spec: { containers: [main] } };
  const pods = deployment('pods', '', { replicas: 0, template });
  const named = service('named', {
    ports: [
      { name: 'http', port: 80 },
      { name: 'admin', port: 90 },
    ],
  });
  const app = await tenant.deployed([service('plain'), named, pods]);
  const edit = (object: KubeObject, by: string, changes: JsonMap, at = '/spec'): Promise<unknown> =>
    tenant.patch(
      object,
      Object.entries(changes).map(([path, value]) => ({
        op: path.endsWith('-') ? 'add' : value === null ? 'remove' : 'replace',
        path: `${at}/${path}`,
        value,
      })),
      by,
    );
  const port = (name: string | undefined, number: number): JsonMap => ({
    name,
    port: number,
    targetPort: number,
    protocol: 'TCP',
  });
  const container = '/spec/template/spec/containers/0';

  await edit(named, 'operator', { 'ports/-': port('metrics', 99) });
  await edit(pods, 'operator', { 'env/-': { name: 'INJECTED', value: 'x' } }, container);
  await expectNoDrift(tenant, app, named, pods);
  const before = (await tenant.live(pods)).spec;
  await edit(service('plain'), 'dashboard', { 'ports/0/port': 81 });
  await edit(named, 'dashboard', { 'ports/0/port': 81, 'ports/0/targetPort': 81 });
  await edit(
    pods,
    'dashboard',
    {
      'env/0/name': 'RENAMED',
      'env/1': { name: 'B', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      'env/2': null,
      'ports/0/containerPort': 81,
      readinessProbe: { exec: { command: ['true'] } },
    },
    container,
  );
  await expectAt(tenant, service('plain'), 'spec.ports', [port(undefined, 80)]);
  await expectAt(tenant, named, 'spec.ports', [port('http', 80), port('admin', 90), port('metrics', 99)]);
  await expectAt(tenant, pods, 'spec.template.spec.containers.0.ports.0.containerPort', 80);
  const sorted = (spec: unknown): unknown =>
    JSON.parse(JSON.stringify(spec), (key, value: unknown) => (key === 'env' ? new Set(value as unknown[]) : value));
  expect(sorted((await tenant.live(pods)).spec)).toEqual(sorted(before));
  await app.event(/^DriftCorrected: Service \S+named: spec.ports.* changed by dashboard$/);

  // Where drift is left, the edited port does not block the next commit.
  await (await app.change({ deploy: [{ apply: { drift: 'report' } }] })).succeeded();
  await edit(service('plain'), 'dashboard', { 'ports/0/port': 82 });
  await app.describes(/drifted.*dashboard/);
  const next = [service('plain', { ports: [{ port: 8080 }] }), named, pods];
  expect((await linesOfDiff(tenant, next)).plain).toEqual(expect.arrayContaining(['-- port: 82', '+- port: 8080']));
  await app.deploy(next);
  await expectAt(tenant, service('plain'), 'spec.ports', [port(undefined, 8080)]);
});

test.concurrent('an addition to RBAC is drift from any manager, but for aggregated rules', async ({ tenant }) => {
  const allowing = (verb: string): JsonMap => ({ apiGroups: [tenant.group], resources: ['things'], verbs: [verb] });
  const [read, write] = [allowing('get'), allowing('update')];
  const cluster = (name: string, content: JsonMap): KubeObject =>
    manifest(make.RBAC, 'ClusterRole', `${tenant.namespace}-${name}`, content);
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { [tenant.group]: 'part' } }] };
  const bound = binding('bound', 'Role/reader', tenant.deployer);
  const unbound = { ...binding('unbound', 'Role/reader', tenant.deployer), subjects: undefined };
  const [empty, whole] = [cluster('empty', {}), cluster('whole', { aggregationRule, rules: [] })];
  const app = await tenant.deployed(
    JSON.parse(JSON.stringify([role('reader', [read]), bound, unbound, empty, whole])) as KubeObject[],
  );
  await tenant.create(make.withMetadata(cluster('part', { rules: [write] }), { labels: { [tenant.group]: 'part' } }));
  await tenant.patch(whole, { rules: [write] }, 'clusterrole-aggregation-controller');

  const subjects = [...(bound.subjects as JsonMap[]), { kind: 'User', name: 'intruder' }];
  await tenant.patch(role('reader', []), { rules: [read, write] }, 'rollouts-controller');
  for (const object of [bound, unbound]) await tenant.patch(object, { subjects }, 'operator');
  await tenant.patch(empty, { aggregationRule, rules: [write] }, 'operator');
  await expectAt(tenant, role('reader', []), 'rules', [read]);
  await expectAt(tenant, bound, 'subjects', bound.subjects);
  await expectAt(tenant, unbound, 'subjects', undefined);
  await expectAt(tenant, empty, 'aggregationRule', undefined);
  await expectAt(tenant, empty, 'rules', null);
  await app.deploy([annotated(whole, { note: 'new' })]);
  expect((await tenant.live(whole)).rules).toEqual([write]);
});
