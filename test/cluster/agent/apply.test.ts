import { expect } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { AWAITING_STATUS } from '../../../src/apply/health/health.ts';
import { CONFIG_MAPS } from '../../../src/kube/resources.ts';
import { auditedRequests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  annotated,
  autoscaler,
  claim,
  configMap,
  deployment,
  job,
  manifest,
  namespace,
  secret,
  service,
  widget,
  widgetCrd,
  withMetadata,
} from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { WebhookBackend } from '../../support/webhook.ts';

const REPLACE = { 'towline.dev/replace': 'true' };
const checked = (name: string): KubeObject => withMetadata(configMap(name), { labels: { checked: 'yes' } });
const wave = (object: KubeObject, number: number): KubeObject => annotated(object, { 'towline.dev/wave': `${number}` });

function dryRun({ client, namespace: name }: Tenant, map: KubeObject): Promise<KubeObject> {
  return client.create(CONFIG_MAPS, withMetadata(map, { namespace: name }), { dryRun: 'All' });
}

async function replicasOf(tenant: Tenant): Promise<unknown> {
  return valueAt(await tenant.live(deployment('web')), 'spec', 'replicas');
}

test.concurrent('a custom object, its CRD and its Namespace converge in one run', async ({ tenant }) => {
  const name = `${tenant.namespace}-new`;
  const custom = withMetadata(widget(tenant.group, 'w'), { namespace: name });
  const app = await tenant.app([custom, widgetCrd(tenant.group), namespace(name)]);
  expect((await app.ready()).history).toMatchObject([{ result: 'Succeeded' }]);
  expect(await tenant.present(custom)).toEqual(['w']);
  // Its CRD has no status subresource, so there is nothing to wait for.
  expect(JSON.stringify(tenant.seen)).not.toContain(AWAITING_STATUS.message);
});

test.concurrent('a kind that is not served fails, and deploys once its CRD comes', async ({ tenant }) => {
  const app = await tenant.app([widget(tenant.group, 'w')]);
  expect(await app.failed('UnknownKind')).toContain('Install its CRD');
  await tenant.create(widgetCrd(tenant.group));
  await app.ready();
});

test.concurrent(
  'a fail-closed webhook follows its backend, and what it blocks is retried',
  async ({ tenant, onTestFinished }) => {
    const backend = await new WebhookBackend().start();
    onTestFinished(backend.stop);
    const objects = [
      backend.configuration(tenant.namespace, 'Validating'),
      checked('first'),
      deployment('backend'),
      service('backend'),
    ];
    const app = await tenant.deployed(objects);
    const writes = (await auditedRequests(tenant.namespace)).filter(
      ({ verb, impersonatedUser }) => verb === 'patch' && impersonatedUser?.username.includes(tenant.namespace),
    );
    expect(writes.map(({ objectRef }) => objectRef?.resource).slice(-2)).toEqual([
      'deployments',
      'validatingwebhookconfigurations',
    ]);

    await eventually(() => expect(dryRun(tenant, checked('probe'))).rejects.toThrow('webhook'));
    await (await app.push([...objects, checked('second')])).failed('WebhookUnavailable');
    backend.review = () => ({ allowed: false, status: { message: 'not on a Friday' } });
    expect(await app.failed('Denied')).toContain('not on a Friday');
    backend.review = () => ({ allowed: true });
    await app.ready();
  },
);

test.concurrent('what a webhook changes is no drift', async ({ tenant, onTestFinished }) => {
  const backend = await new WebhookBackend().start();
  onTestFinished(backend.stop);
  const patch = [{ op: 'add', path: '/data', value: { injected: 'yes' } }];
  backend.review = () => ({ allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) });
  await tenant.create(backend.configuration(tenant.namespace, 'Mutating'));
  await eventually(async () => expect((await dryRun(tenant, checked('probe'))).data).toHaveProperty('injected'));

  const app = await tenant.deployed([checked('a')]);
  const touched = await tenant.patch(checked('a'), { metadata: { labels: { seen: 'yes' } } }, 'some-controller');
  await app.barrier();
  expect(await tenant.get(checked('a'))).toEqual(touched);
  expect((await app.events()).filter((event) => event.startsWith('Drift'))).toEqual([]);
});

test.concurrent('an autoscaler keeps replicas, through a new image too', async ({ tenant }) => {
  const app = await tenant.deployed([deployment('web', '1', { replicas: 2 })]);
  await tenant.create(autoscaler('web'));
  await tenant.patch(deployment('web'), { spec: { replicas: 4 } }, 'kube-controller-manager', 'scale');
  await app.barrier();
  await app.deploy([deployment('web', '2', { replicas: 2 })]);
  expect(await replicasOf(tenant)).toBe(4);
  expect((await app.events()).filter((event) => event.startsWith('Drift'))).toEqual([]);
});

test.concurrent('replicas leaves the manifest as an autoscaler arrives, with no dip', async ({ tenant }) => {
  const app = await tenant.deployed([deployment('web', '1', { replicas: 3 })]);
  await app.deploy([deployment('web', '1', {}), autoscaler('web')]);
  await app.deploy([deployment('web', '2', {}), autoscaler('web')]);
  expect(await replicasOf(tenant)).toBe(3);
});

test.concurrent('ignored fields are set at creation, then left to others', async ({ tenant }) => {
  const apply = { ignoreFields: [{ kind: 'ConfigMap', name: 'a', paths: ['/data/token'] }] };
  const app = await tenant.deployed([configMap('a', { token: 'first', key: '1' })], { apply });
  expect((await tenant.live(configMap('a'))).data).toEqual({ token: 'first', key: '1' });
  await tenant.patch(configMap('a'), { data: { token: 'rotated' } }, 'kubectl-edit');
  await app.deploy([configMap('a', { token: 'second', key: '2' })]);
  expect((await tenant.live(configMap('a'))).data).toEqual({ token: 'rotated', key: '2' });
});

test.concurrent("Flux's IfNotPresent leaves what was filled in, before or after", async ({ tenant }) => {
  const placeholders = (text: string): KubeObject[] =>
    [secret('older', { key: text }), secret('own', { key: text }), manifest('v1', 'Secret', 'empty')].map((object) =>
      annotated(object, { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent', note: text }),
    );
  await tenant.create(secret('older', { key: 'real' }));
  await tenant.create(deployment('web'));
  const once = { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' };
  await tenant.deployed([annotated(deployment('web', '2', { strategy: { type: 'Recreate' } }), once)], { name: 'web' });
  expect(await tenant.live(deployment('web'))).toMatchObject({
    metadata: { labels: { 'towline.dev/app': 'web' } },
    spec: { ...(deployment('web').spec as object), strategy: { type: 'RollingUpdate' } },
  });
  const app = await tenant.deployed(placeholders('first'));
  expect((await tenant.live(secret('own'))).data).toEqual({ key: btoa('first') });
  for (const name of ['own', 'empty'])
    await tenant.patch(secret(name), { stringData: { key: 'real' } }, 'kubectl-edit');
  await app.deploy(placeholders('second'));
  for (const object of placeholders('second')) {
    const filled = { metadata: { annotations: { note: 'second' } }, data: { key: btoa('real') } };
    expect(await tenant.live(object)).toMatchObject(filled);
  }
});

test.concurrent('a key that leaves stringData leaves the Secret', async ({ tenant }) => {
  const app = await tenant.deployed([secret('s', { stays: 'one', goes: 'two' })]);
  await app.deploy([secret('s', { stays: 'one' })]);
  expect((await tenant.live(secret('s'))).data).toEqual({ stays: btoa('one') });
});

test.concurrent('an immutable change recreates a Job marked replace, and never a claim', async ({ tenant }) => {
  const [first, data] = [annotated(job('migrate'), REPLACE), annotated(claim('data'), REPLACE)];
  const app = await tenant.deployed([first, data], { apply: { wait: false } });
  const uids = [await tenant.uid(first), await tenant.uid(data)];
  await app.push([
    annotated(job('migrate', '2'), REPLACE),
    annotated(claim('data', { accessModes: ['ReadWriteMany'] }), REPLACE),
  ]);
  expect(await app.failed('ImmutableField')).toMatch(/PersistentVolumeClaim.*holds data/s);
  await app.event(/^Replaced: Job/);
  expect(await tenant.uid(first)).not.toBe(uids[0]);
  expect([await tenant.uid(data), await tenant.present(data)]).toEqual([uids[1], ['data']]);
});

test.concurrent('an unmarked or invalid Job is never deleted', async ({ tenant }) => {
  const app = await tenant.deployed([job('migrate')]);
  const uid = await tenant.uid(job('migrate'));
  expect(await (await app.push([job('migrate', '2')])).failed('ImmutableField')).toMatch(
    /spec\.template: Invalid value: …: field is immutable.*towline\.dev\/replace/,
  );
  await (await app.push([annotated(job('migrate', '2', { parallelism: -1 }), REPLACE)])).failed('InvalidObject');
  expect(await tenant.uid(job('migrate'))).toBe(uid);
});

// order.test.ts has the marks of Argo CD and kapp, which give waves too.
test.concurrent('a wave holds the next one back, even with wait: false', async ({ tenant }) => {
  const app = await tenant.app([configMap('later'), wave(deployment('db', 'missing'), -1)], { apply: { wait: false } });
  await app.describes(/ImagePullBackOff/);
  expect(await tenant.present(configMap('later'))).toEqual([]);
  await app.deploy([configMap('later'), wave(deployment('db'), -1)]);
  expect(await tenant.present(configMap('later'))).toEqual(['later']);
});

test.concurrent('an object exported from a cluster applies as it is', async ({ tenant }) => {
  const exported = await tenant.create(deployment('web'));
  await tenant.delete(exported);
  await (await tenant.app([exported])).ready();
});

test.concurrent('a workload can leave the RollingUpdate strategy, and come back', async ({ tenant }) => {
  const app = await tenant.deployed([deployment('web')]);
  await app.deploy([deployment('web', '1', { replicas: 1, strategy: { type: 'Recreate' } })]);
  expect(valueAt(await tenant.live(deployment('web')), 'spec', 'strategy')).toEqual({ type: 'Recreate' });
  await app.deploy([deployment('web')]);
  expect(valueAt(await tenant.live(deployment('web')), 'spec', 'strategy', 'type')).toBe('RollingUpdate');
});

test.concurrent('a key of stringData can be ignored', async ({ tenant }) => {
  const apply = { ignoreFields: [{ paths: ['/stringData/password'] }] };
  const app = await tenant.deployed([secret('s', { password: 'placeholder' })], { apply });
  await tenant.patch(secret('s'), { stringData: { password: 'rotated' } }, 'rotator');
  await app.deploy([secret('s', { password: 'placeholder', user: 'someone' })]);
  expect((await tenant.live(secret('s'))).data).toEqual({ password: btoa('rotated'), user: btoa('someone') });
});

test.concurrent('mapNs waits for a cluster-scoped kind whose CRD comes later', async ({ tenant }) => {
  const app = await tenant.app([widget(tenant.group, 'w')], { apply: { mapNs: ['a=b'] } });
  await app.failed('UnknownKind');
  const crd = widgetCrd(tenant.group);
  await tenant.create({ ...crd, spec: { ...(crd.spec as object), scope: 'Cluster' } });
  await app.ready();
});
