import { expect } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import { APPS } from '../../../src/kube/resources.ts';
import { admin, auditedRequests, kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { appOf, configMap, deployment, secret, service, withMetadata } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test.concurrent('a push deploys, changes and prunes, and deleting the App tears down', async ({ tenant }) => {
  const app = await tenant.app([deployment('web'), service('web'), configMap('old')]);
  expect(await app.ready()).toMatchObject({ componentsReady: '3/3', friendlyDescription: 'Reconcile succeeded' });
  const columns = await kubectl(['get', 'apps', '-n', tenant.namespace]);
  expect(columns).toMatch(new RegExp(`app +True +3/3 +${app.revision} .*Reconcile succeeded`));
  expect(await kubectl(['get', 'all', '-n', tenant.namespace, '-l', 'towline.dev/app=app', '-o', 'name'])).toContain(
    'deployment.apps/web',
  );

  const { history } = await app.deploy([deployment('web', '2'), service('web')]);
  expect(JSON.stringify(await tenant.get(deployment('web')))).toContain('app:2');
  expect(await tenant.get(configMap('old'))).toBeUndefined();
  expect(history?.map(({ result }) => result)).toEqual(['Succeeded', 'Succeeded']);
  await app.event(/^Pruned: deleted ConfigMap .*\/old$/);
  await app.event(new RegExp(`^Deployed: deployed ${app.revision}`));

  await app.remove();
  expect(await tenant.present(deployment('web'), service('web'))).toEqual([]);
});

test.concurrent("objects are read and written as the App's account, and only when they changed", async ({ tenant }) => {
  const app = await tenant.deployed([configMap('same'), configMap('changing')]);
  await app.deploy([configMap('same'), configMap('changing', { key: 'new' })]);
  const requests = (await auditedRequests(tenant.namespace)).filter(
    ({ objectRef }) => objectRef?.namespace === tenant.namespace && objectRef.resource === 'configmaps',
  );
  expect(requests.map(({ verb, objectRef }) => `${verb} ${objectRef?.name}`).sort()).toEqual([
    'get changing',
    'patch changing',
    'patch changing',
    'patch same',
  ]);
  expect(new Set(requests.map(({ impersonatedUser }) => impersonatedUser?.username))).toEqual(
    new Set([`system:serviceaccount:${tenant.namespace}:deployer`]),
  );
});

test.concurrent('a changed Secret or ConfigMap renders again, long before the next poll', async ({ tenant }) => {
  await tenant.create(secret('private', { 'values.yaml': 'password: first-secret' }));
  await tenant.create(configMap('public', { 'values.yaml': 'colour: red' }));
  const template =
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ app.name }}"}\ndata:\n  both: "{{ values.colour }} {{ values.password }}"\n';
  const valuesFrom = [{ secretRef: { name: 'private' } }, { configMapRef: { name: 'public' } }];
  await tenant.deployed({ 'map.yaml.njk': template }, { valuesFrom, syncPeriod: '1h', releaseName: 'release' });
  const shows = (both: string): Promise<void> =>
    eventually(async () => expect((await tenant.live(configMap('release'))).data).toEqual({ both }));
  await shows('red first-secret');
  await tenant.patch(secret('private'), { stringData: { 'values.yaml': 'password: second-secret' } });
  await shows('red second-secret');
  await tenant.patch(configMap('public'), { data: { 'values.yaml': 'colour: "no"' } });
  await shows('no second-secret');
});

test.concurrent('several sources make one App, and facts of the cluster are values', async ({ tenant }) => {
  const repository = await tenant.repository('base');
  const commit = await repository.commit({
    'config/a.json': JSON.stringify(configMap('a')),
    'config/notes.yaml': 'just: notes',
  });
  const paths = {
    'b.yaml.njk': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata:\n  version: "{{ values.version }}"',
  };
  const app = tenant.handle('app', repository, {
    fetch: [{ git: { url: repository.url, ref: 'origin/main', subPath: 'config' } }, { inline: { paths } }],
    valuesFrom: [{ downwardAPI: { items: [{ name: 'version', kubernetesVersion: {} }] } }],
    deploy: [{ kapp: {} }],
  });
  await tenant.create(app.manifest);
  expect(await app.succeeded()).toMatchObject({
    appliedRevision: expect.stringContaining(commit),
    skippedFiles: ['0/notes.yaml'],
  });
  expect(await tenant.present(configMap('a'))).toEqual(['a']);
  expect(valueAt(await tenant.live(configMap('b')), 'data', 'version')).toMatch(/^1\.\d+\.\d+/);
});

test.concurrent('a paused App follows health, changes nothing, and catches up when resumed', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), configMap('b')]);
  const deployed = app.revision;
  await (await app.change({ paused: true })).describes(/^Paused/);
  await app.push([configMap('b'), configMap('c')]);
  await tenant.delete(configMap('b'));
  expect(await app.describes(/^Paused.*b: it was deleted/)).toMatchObject({
    appliedRevision: deployed,
    componentsReady: '1/2',
  });
  expect(await tenant.present(configMap('a'), configMap('b'), configMap('c'))).toEqual(['a']);

  await (await app.change({ paused: false })).ready();
  expect(await tenant.present(configMap('a'), configMap('b'), configMap('c'))).toEqual(['b', 'c']);
});

for (const [field, expected] of [
  ['paused', ['later']],
  ['canceled', []],
] as const) {
  test.concurrent(
    `${field} during a deploy: later waves are ${expected.length > 0 ? 'finished' : 'not started'}`,
    async ({ tenant }) => {
      const later = withMetadata(configMap('later'), { annotations: { 'towline.dev/wave': '1' } });
      const balancer = service('web', { type: 'LoadBalancer' });
      const app = await tenant.app([balancer, later]);
      await app.condition({ type: 'Reconciling', reason: 'Progressing' });
      await (await app.change({ [field]: true })).describes(/^(Paused|Canceled)/);
      await tenant.patch(balancer, { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } }, 'cloud', 'status');
      await app.until(({ componentsReady }) => expect(componentsReady).toBe(`${1 + expected.length}/2`));
      expect(await tenant.present(later)).toEqual(expected);

      await app.remove();
      expect(await tenant.present(balancer, later)).toEqual([]);
    },
  );
}

test.concurrent(
  'noopDelete leaves the objects exactly as they are, and a new App of that name takes them up',
  async ({ tenant }) => {
    const app = await tenant.deployed([configMap('a')], { noopDelete: true });
    const before = await tenant.live(configMap('a'));
    await app.remove();
    expect(await tenant.get(configMap('a'))).toEqual(before);
    await tenant.create(app.manifest);
    await app.succeeded();
    expect(await tenant.get(configMap('a'))).toEqual(before);
  },
);

test.concurrent('an App whose name is too long for a label deploys and prunes', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), secret('b')], { name: `${'long.'.repeat(40)}name` });
  await app.deploy([configMap('a')]);
  expect(await tenant.present(configMap('a'), secret('b'))).toEqual(['a']);
  await app.event(/^Pruned/);
});

const fetch = [{ git: { url: 'https://example.com/shop.git' } }];
test.concurrent.for([
  ['no identity', { fetch, serviceAccountName: undefined }, /serviceAccountName/],
  ['no source', { fetch: [] }, /spec.fetch/],
  ['a period under a second', { fetch, syncPeriod: '10ms' }, /syncPeriod/],
  ['kbld', { fetch, template: [{ kbld: {} }] }, /kbld/],
  ['imgpkgBundle', { fetch: [{ imgpkgBundle: { image: 'x' } }] }, /imgpkgBundle/],
  ['rawOptions', { fetch, deploy: [{ kapp: { rawOptions: ['--wait=false'] } }] }, /rawOptions/],
  ['two deploy entries', { fetch, deploy: [{ apply: {} }, { apply: {} }] }, /spec.deploy/],
] as const)('the API server refuses %s', async ([, spec, message]) => {
  const app = withMetadata(appOf('bad', spec), { namespace: 'default' });
  await expect(admin.create(APPS, app, { dryRun: 'All', fieldValidation: 'Strict' })).rejects.toThrow(message);
});

test.concurrent('kubectl explains the fields', async () => {
  await eventually(async () =>
    expect(await kubectl(['explain', 'app.spec.fetch.git.ref'])).toContain('A branch, a tag'),
  );
});
