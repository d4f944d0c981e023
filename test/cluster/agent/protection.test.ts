import { expect } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { admin, cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  account,
  annotated,
  binding,
  claim,
  configMap,
  deployment,
  manifest,
  namespace,
  role,
  service,
  widget,
  widgetCrd,
  withMetadata,
} from '../../support/manifests.ts';
import { EVERYTHING, test } from '../../support/tenant.ts';

const NO_WAIT = { apply: { wait: false } };

function volume(name: string): KubeObject {
  const spec = {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteMany'],
    storageClassName: name,
    hostPath: { path: '/data' },
  };
  return manifest('v1', 'PersistentVolume', name, { spec });
}

function inside(name: string, object: KubeObject): KubeObject {
  return withMetadata(object, { namespace: name });
}

test.concurrent.for(['prune', 'teardown'])(
  '%s keeps, releases and reports storage, unless it is marked',
  async (how, { tenant }) => {
    const disposable = annotated(claim('disposable'), { 'towline.dev/prune': 'true' });
    const storage = [claim('data'), volume(tenant.namespace)];
    const app = await tenant.deployed([configMap('a'), ...storage, disposable], NO_WAIT);
    if (how === 'teardown') await app.remove();
    else await (await app.push([configMap('a')])).until(({ kept }) => expect(kept).toHaveLength(2));

    await tenant.gone(disposable);
    expect(await tenant.present(...storage)).toEqual(['data', tenant.namespace]);
    for (const object of storage) {
      const { labels, annotations } = (await tenant.live(object)).metadata;
      expect(Object.keys({ ...labels, ...annotations }).join()).not.toContain('towline.dev');
    }
    await app.event(/^Kept: PersistentVolumeClaim .*data.*holds data/);
  },
);

test.concurrent('a kept claim that returns to the source is taken up again', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), claim('data')], NO_WAIT);
  const uid = await tenant.uid(claim('data'));
  await app.deploy([configMap('a')]);
  expect((await app.deploy([configMap('a'), claim('data')])).kept).toBeUndefined();
  expect(await tenant.uid(claim('data'))).toBe(uid);
});

test.concurrent.for(['prune', 'teardown'])(
  '%s deletes only a Namespace that the App made and that holds nothing else',
  async (how, { tenant }) => {
    const [own, shared, storing, older] = ['own', 'shared', 'storing', 'older'].map(
      (name) => `${tenant.namespace}-${name}`,
    ) as [string, string, string, string];
    const namespaces = [own, shared, storing, older].map(namespace);
    await tenant.create(namespace(older));
    const contents = [inside(own, deployment('web')), inside(own, service('web')), inside(storing, claim('data'))];
    const app = await tenant.deployed([configMap('a'), ...namespaces, ...contents], NO_WAIT);
    await tenant.create(inside(shared, configMap('theirs')));
    await eventually(async () =>
      expect(valueAt(await tenant.live(inside(own, deployment('web'))), 'status', 'readyReplicas')).toBe(1),
    );

    await (how === 'teardown' ? app.remove() : app.deploy([configMap('a')]));
    await tenant.gone(namespace(own));
    expect(await tenant.present(...namespaces)).toEqual([shared, storing, older]);
    await app.event(new RegExp(`^Kept: Namespace ${shared}.*holds ConfigMap .*theirs`));
    await app.event(new RegExp(`^Kept: Namespace ${storing}.*holds PersistentVolumeClaim`));
  },
);

test.concurrent('a Namespace or CRD whose contents the account cannot see is kept', async ({ newTenant }) => {
  const tenant = await newTenant({ rules: [] });
  const rules = [
    { apiGroups: ['*'], resources: ['namespaces', 'configmaps', 'customresourcedefinitions'], verbs: ['*'] },
  ];
  await tenant.create(role(tenant.namespace, rules, 'ClusterRole'));
  await tenant.create(
    binding(tenant.namespace, `ClusterRole/${tenant.namespace}`, tenant.deployer, 'ClusterRoleBinding'),
  );
  const made = [namespace(`${tenant.namespace}-made`), widgetCrd(tenant.group)];
  const app = await tenant.deployed([configMap('a'), ...made]);
  const unchecked = { message: expect.stringContaining('cannot be checked') as string };
  expect((await app.deploy([configMap('a')])).kept).toMatchObject([unchecked, unchecked]);
  expect(await tenant.present(...made)).toHaveLength(2);
});

test('a kind that vanishes while a Namespace is checked does not keep it', async ({ newTenant }) => {
  const tenant = await newTenant({ shard: true });
  const proxy = await startApiProxy(cluster.access);
  await startAgent({ access: proxy.access, args: ['--shard', tenant.namespace] });
  const made = namespace(`${tenant.namespace}-made`);
  const crd = await tenant.create(widgetCrd(tenant.group));
  const app = await tenant.deployed([configMap('a'), made]);
  const answers: unknown[] = [];
  proxy.handle = async ({ request, relay }) => {
    const path = `/apis/${tenant.group}/v1/namespaces/${made.metadata.name}/widgets`;
    if (!request.url?.startsWith(path)) return relay();
    await tenant.delete(crd);
    await eventually(() => expect(admin.text({ method: 'GET', path })).rejects.toMatchObject({ code: 404 }));
    return answers.push((await relay()).statusCode);
  };
  expect((await app.deploy([configMap('a')])).kept).toBeUndefined();
  expect(answers).toContain(404);
  await tenant.gone(made);
});

test.concurrent.for(['prune', 'teardown'])(
  "%s deletes a CRD with the App's own instances, and keeps it for anyone else's unless it is marked",
  async (how, { tenant }) => {
    const [alone, shared, marked] = [`alone.${tenant.group}`, `shared.${tenant.group}`, `marked.${tenant.group}`];
    const app = await tenant.deployed([
      configMap('a'),
      annotated(widgetCrd(marked), { 'towline.dev/prune': 'true' }),
      ...[alone, shared].flatMap((group) => [widgetCrd(group), widget(group, 'ours')]),
    ]);
    for (const group of [shared, marked]) await tenant.create(widget(group, 'theirs'));
    if (how === 'teardown') await app.remove();
    else {
      const { kept } = await app.deploy([configMap('a')]);
      expect(kept).toMatchObject([{ name: `widgets.${shared}`, message: expect.stringContaining('theirs') }]);
      await eventually(async () => expect(await app.scopes()).toHaveLength(1));
    }
    for (const group of [alone, marked]) await tenant.gone(widgetCrd(group));
    expect(await tenant.present(widget(shared, 'ours'), widget(shared, 'theirs'))).toEqual(['theirs']);
    await app.event(/^Kept: CustomResourceDefinition widgets.shared.*theirs/);
  },
);

test.concurrent('a Namespace marked prune: "true" goes with all that it holds', async ({ tenant }) => {
  const doomed = annotated(namespace(`${tenant.namespace}-doomed`), { 'towline.dev/prune': 'true' });
  const app = await tenant.deployed([configMap('a'), doomed]);
  await tenant.create(inside(doomed.metadata.name, configMap('theirs')));
  await app.deploy([configMap('a')]);
  expect(await tenant.get(doomed)).toBeUndefined();
});

test.concurrent('a Namespace that holds what is still in the source is kept, whatever its mark', async ({ tenant }) => {
  const doomed = annotated(namespace(`${tenant.namespace}-doomed`), { 'towline.dev/prune': 'true' });
  const held = inside(doomed.metadata.name, configMap('held'));
  const app = await tenant.deployed([doomed, held]);
  expect((await app.deploy([held])).kept?.[0]?.message).toContain('still in the source');
  expect(await tenant.present(doomed, held)).toHaveLength(2);
});

test.concurrent("the App's own account and rights are kept when they leave the source", async ({ newTenant }) => {
  const tenant = await newTenant({ rules: EVERYTHING });
  const rights = [
    account('deployer'),
    role('deployer', EVERYTHING),
    binding('deployer', 'Role/deployer', tenant.deployer),
  ];
  const others = binding('other', 'Role/deployer', { ...tenant.deployer, name: 'other' });
  const app = await tenant.deployed([configMap('a'), ...rights, others]);
  expect((await app.deploy([configMap('a')])).kept).toHaveLength(3);
  expect(await tenant.present(...rights, others)).toEqual(['deployer', 'deployer', 'deployer']);
});

test.concurrent('a kept object does not go with its owner', async ({ tenant }) => {
  const precious = annotated(configMap('precious'), { 'towline.dev/prune': 'false' });
  const app = await tenant.deployed([configMap('a'), deployment('owner'), precious]);
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'owner', uid: await tenant.uid(deployment('owner')) },
  ];
  await tenant.patch(precious, { metadata: { ownerReferences } }, 'operator');
  await app.deploy([configMap('a')]);
  expect((await tenant.live(precious)).metadata.ownerReferences).toBeUndefined();
});
