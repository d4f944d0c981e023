import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject, OwnerReference } from '../../../src/api/object.ts';
import { PODS } from '../../../src/kube/resources.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { cluster, kubectl, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import * as make from '../../support/manifests.ts';
import { storedRenders } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';
import { actionsOf, diff, folderOf } from '../preview/rig.ts';

const { annotated, claim, configMap, deployment, job, manifest, secret, widget, widgetCrd, withMetadata } = make;
const NO_WAIT = { apply: { wait: false } };
const KEEP = { 'helm.sh/resource-policy': 'keep' };
const base = configMap('base');

async function referenceTo(tenant: Tenant, owner: KubeObject): Promise<OwnerReference> {
  const { apiVersion, kind, metadata } = await tenant.live(owner);
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '', controller: true };
}

/** Creates an object as the operator of `owner` would. */
async function makeFor(tenant: Tenant, owner: KubeObject, object: KubeObject): Promise<KubeObject> {
  return tenant.create(withMetadata(object, { ownerReferences: [await referenceTo(tenant, owner)] }), 'operator');
}

async function giveTo(tenant: Tenant, owner: KubeObject, object: KubeObject): Promise<KubeObject> {
  return tenant.patch(object, { metadata: { ownerReferences: [await referenceTo(tenant, owner)] } }, 'operator');
}

/** The garbage collector has been at work, since it has taken `witness`. */
async function expectSpared(tenant: Tenant, witness: KubeObject, spared: KubeObject[]): Promise<void> {
  await tenant.gone(witness);
  for (const object of spared) {
    await eventually(async () => {
      const { uid, ownerReferences, deletionTimestamp } = (await tenant.get(object))?.metadata ?? {};
      expect({ uid, ownerReferences, deletionTimestamp }).toEqual({ uid: object.metadata.uid });
    });
  }
}

test.concurrent.for(['prune', 'teardown'])(
  "%s spares the claims of an operator's object, and what is still in git",
  async (how, { tenant }) => {
    await tenant.create(widgetCrd(tenant.group));
    const database = widget(tenant.group, 'database');
    const inGit = [claim('in-git'), configMap('settings')];
    const app = await tenant.deployed([base, database, ...inGit], NO_WAIT);
    const between = await makeFor(tenant, database, secret('between'));
    const claims = [
      await makeFor(tenant, database, claim('plain')),
      await makeFor(tenant, database, annotated(claim('marked'), KEEP)),
      await makeFor(tenant, between, claim('indirect')),
      await giveTo(tenant, database, claim('in-git')),
    ];
    const settings = await giveTo(tenant, database, configMap('settings'));
    const disposable = await makeFor(tenant, between, annotated(claim('disposable'), { 'towline.dev/prune': 'true' }));

    if (how === 'prune') {
      const report = await diff(tenant, ['app', folderOf(filesOf([base, ...inGit]))], 1);
      const kept = ['plain', 'marked', 'indirect', 'in-git', 'settings'].map((name) => [name, 'keep']);
      expect(actionsOf(report)).toEqual({ database: 'prune', ...Object.fromEntries(kept) });
      const status = await app.deploy([base, ...inGit]);
      expect(status.kept?.map(({ name }) => name).sort()).toEqual(['indirect', 'marked', 'plain']);
    } else await app.remove();
    await expectSpared(tenant, disposable, how === 'prune' ? [...claims, settings] : claims);
    if (how === 'teardown') await tenant.gone(settings);
    await app.event(/^Kept: PersistentVolumeClaim \S+indirect: kept when Widget \S+database is deleted/);
  },
);

test.concurrent("a replace and a hook's clean-up spare claims too", async ({ tenant }) => {
  const frozen = (key: string): KubeObject =>
    annotated({ ...configMap('frozen', { key }), immutable: true }, { 'towline.dev/replace': 'true' });
  const hook = annotated(job('hook', 'hang'), {
    'helm.sh/hook': 'post-install',
    'helm.sh/hook-delete-policy': 'hook-succeeded',
  });
  const app = await tenant.app([frozen('1'), hook]);
  const ofHook = await makeFor(tenant, hook, claim('of-hook'));
  const witnessOfHook = await makeFor(tenant, hook, secret('of-hook'));
  await tenant.finishJob('hook');
  await app.succeeded();
  await expectSpared(tenant, witnessOfHook, [ofHook]);

  const spared = await makeFor(tenant, frozen('1'), claim('of-frozen'));
  const witness = await makeFor(tenant, frozen('1'), secret('witness'));
  const report = await diff(tenant, ['app', folderOf(filesOf([frozen('2'), hook]))], 1);
  expect(actionsOf(report)).toMatchObject({ frozen: 'replace', 'of-frozen': 'keep' });
  await app.deploy([frozen('2'), hook]);
  await expectSpared(tenant, witness, [spared]);
});

test.concurrent('ephemeral claims and those of whenDeleted: Delete go, unless they are marked', async ({ tenant }) => {
  const template = (name: string, annotations = {}): JsonMap => ({
    metadata: { name, annotations },
    spec: claim('').spec,
  });
  const set = {
    ...deployment('db', '1', {
      replicas: 1,
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
      volumeClaimTemplates: [template('data'), template('marked', KEEP)],
    }),
    kind: 'StatefulSet',
  };
  const ephemeral = (name: string, annotations = {}): JsonMap => ({
    name,
    ephemeral: { volumeClaimTemplate: { metadata: { annotations }, spec: claim('').spec } },
  });
  const volumes = [ephemeral('scratch'), ephemeral('marked', KEEP)];
  const pod = manifest('v1', 'Pod', 'worker', { spec: { ...make.podSpec(), volumes } });
  const app = await tenant.deployed([base, set, pod], NO_WAIT);
  const owned = (name: string): Promise<KubeObject> =>
    eventually(async () => {
      const live = await tenant.live(claim(name));
      expect(live.metadata.ownerReferences).toHaveLength(1);
      return live;
    });
  const [ofSet, ofPod] = [await owned('data-db-0'), await owned('worker-scratch')];
  const marked = [await owned('marked-db-0'), await owned('worker-marked')];
  await app.deploy([base]);
  await tenant.gone(ofPod);
  await expectSpared(tenant, ofSet, marked);
});

test.concurrent('a cluster-scoped owner takes no volume, and no Namespace that holds a claim', async ({ tenant }) => {
  const owner = make.role(`${tenant.namespace}-owner`, [], 'ClusterRole');
  const app = await tenant.deployed([base, owner]);
  const [storing, empty] = [`${tenant.namespace}-storing`, `${tenant.namespace}-empty`];
  const spec = { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteMany'], hostPath: { path: '/data' } };
  const spared = [
    await makeFor(tenant, owner, manifest('v1', 'PersistentVolume', tenant.namespace, { spec })),
    await makeFor(tenant, owner, make.namespace(storing)),
  ];
  await tenant.create(withMetadata(claim('data'), { namespace: storing }));
  const witness = await makeFor(tenant, owner, make.namespace(empty));
  await app.deploy([base]);
  await expectSpared(tenant, witness, spared);
});

test.concurrent(
  "a Namespace stays for a claim that was spared in it, and a marked CRD spares its objects' claims",
  async ({ tenant }) => {
    const space = make.namespace(`${tenant.namespace}-made`);
    const inside = (object: KubeObject): KubeObject => withMetadata(object, { namespace: space.metadata.name });
    const crd = annotated(widgetCrd(tenant.group), { 'towline.dev/prune': 'true' });
    const app = await tenant.deployed([base, space, crd, inside(secret('owner'))]);
    const theirs = await tenant.create(widget(tenant.group, 'theirs'));
    const spared = [
      await makeFor(tenant, inside(secret('owner')), inside(claim('data'))),
      await makeFor(tenant, theirs, claim('of-theirs')),
    ];
    const witness = await makeFor(tenant, inside(secret('owner')), inside(configMap('witness')));
    const report = await diff(tenant, ['app', folderOf(filesOf([base]))], 1);
    expect(actionsOf(report)).toMatchObject({ [space.metadata.name]: 'keep', data: 'keep', 'of-theirs': 'keep' });
    await app.deploy([base]);
    await expectSpared(tenant, witness, spared);
    expect(await tenant.present(space, crd)).toEqual([space.metadata.name]);
  },
);

test.concurrent('an owner is not deleted while the account may not release its claim', async ({ newTenant }) => {
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }];
  const tenant = await newTenant({ rules });
  const app = await tenant.deployed([base, configMap('owner')]);
  const spared = await makeFor(tenant, configMap('owner'), claim('data'));
  const witness = await makeFor(tenant, configMap('owner'), secret('witness'));
  expect(actionsOf(await diff(tenant, ['app', folderOf(filesOf([base]))], 2))).toMatchObject({ data: 'error' });
  await app.push([base]);
  expect(await app.failed('Forbidden')).toMatch(/deleting it would take PersistentVolumeClaim \S+data along/);
  expect(await tenant.present(configMap('owner'))).toHaveLength(1);
  const onClaims = { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['get', 'patch'] };
  await tenant.patch(make.role('deployer', []), { rules: [...rules, onClaims] });
  await app.succeeded();
  await expectSpared(tenant, witness, [spared]);
});

test('a claim survives an operator that takes it back, and a forbidden list holds up no delete', async ({
  newTenant,
}) => {
  const tenant = await newTenant({ shard: true });
  const proxy = await startApiProxy(cluster.access);
  await startAgent({ access: proxy.access, args: ['--shard', tenant.namespace] });
  const [first, second] = [configMap('first'), configMap('second')];
  const app = await tenant.deployed([base, first, second]);
  const spared = await makeFor(tenant, first, claim('data'));
  const witness = await makeFor(tenant, first, secret('witness'));
  proxy.handle = async ({ request, send, response, relay }) => {
    if (request.method !== 'DELETE') return relay();
    const value = await referenceTo(tenant, first);
    await tenant.patch(spared, [{ op: 'add', path: '/metadata/ownerReferences/-', value }], 'operator');
    const answer = await send();
    await tenant.gone(witness);
    return answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
  };
  await app.deploy([base, second]);
  await expectSpared(tenant, witness, [spared]);

  let code = 500;
  proxy.handle = async ({ request, response, relay }) =>
    request.url?.includes('/persistentvolumeclaims?') ? response.writeHead(code).end() : relay();
  await app.push([base]);
  expect(await app.failed('ApiServerError')).toContain('cannot list them, so nothing is deleted');
  code = 403;
  await tenant.gone(second);
  await app.event(/^NotChecked: deleted ConfigMap \S+second, .*PersistentVolumeClaim in/);
});

function mounting(name: string, tag: string): KubeObject[] {
  const spec = { ...make.podSpec(tag), volumes: [{ name: 'config', configMap: { name } }] };
  return [
    configMap(name),
    deployment('web', tag, { replicas: 1, template: { metadata: { labels: { app: 'web' } }, spec } }),
  ];
}

test.concurrent.for(['every right', 'no right to list pods'])(
  'an old ConfigMap goes when no pod of the App uses it (%s)',
  async (rights, { newTenant }) => {
    const rules = [{ apiGroups: ['', 'apps'], resources: ['configmaps', 'deployments'], verbs: ['*'] }];
    const tenant = await newTenant(rights === 'every right' ? {} : { rules });
    const app = await tenant.deployed([...mounting('config-1', '1'), configMap('unused')]);
    const volumes = [{ name: 'config', configMap: { name: 'unused' } }];
    await tenant.create(manifest('v1', 'Pod', 'theirs', { spec: { ...make.podSpec(), volumes } }));
    const report = await diff(tenant, ['app', folderOf(filesOf(mounting('config-2', '2')))], 1);
    expect(report.objects.find(({ name }) => name === 'config-1')?.note).toMatch(/^not while a pod of Deployment/);

    await app.push(mounting('config-2', 'missing'));
    const message = `a pod of Deployment ${tenant.namespace}/web still uses it`;
    await app.until(({ deferred }) => expect(deferred).toMatchObject([{ name: 'config-1', message }]));
    expect(await tenant.present(configMap('config-1'), configMap('unused'))).toEqual(['config-1']);
    await app.deploy(mounting('config-3', '3'));
    await app.until(({ deferred }) => expect(deferred).toBeUndefined());
    expect(await tenant.present(...['config-1', 'config-2', 'config-3'].map((name) => configMap(name)))).toEqual([
      'config-3',
    ]);
  },
);

test.concurrent.for([{}, KEEP])(
  'teardown keeps a ConfigMap only for a workload that it keeps (%j)',
  async (mark, { tenant }) => {
    const [config, web] = mounting('config', '1') as [KubeObject, KubeObject];
    const app = await tenant.deployed([config, annotated(web, mark)]);
    expect(await tenant.client.list(PODS, { namespace: tenant.namespace })).toHaveLength(1);
    await app.remove();
    expect(await tenant.present(config, web)).toEqual(mark === KEEP ? ['config', 'web'] : []);
  },
);

test.concurrent('kubectl delete --cascade=orphan leaves the objects, and runs no delete hook', async ({ tenant }) => {
  const hook = annotated(job('goodbye'), { 'towline.dev/hook': 'pre-delete' });
  await tenant.deployed([base, hook]);
  await kubectl(['delete', 'apps.towline.dev', 'app', '-n', tenant.namespace, '--cascade=orphan']);
  expect(await tenant.present(base, hook)).toEqual(['base']);
});

test.concurrent('a delete hook runs although its Secret was lost before the teardown', async ({ tenant }) => {
  const app = await tenant.deployed([base, annotated(job('backup'), { 'towline.dev/hook': 'pre-delete' })]);
  for (const stored of await storedRenders(tenant)) await tenant.delete(stored);
  await app.remove();
  expect(await writesOf(tenant)).toContain('+backup');
  expect(await storedRenders(tenant)).toEqual([]);
});

test.concurrent("a hook's clean-up leaves what a pod of the App uses", async ({ tenant }) => {
  const marks = { 'helm.sh/hook': 'post-install', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
  const [used, web] = mounting('used', '1') as [KubeObject, KubeObject];
  const app = await tenant.deployed([web, annotated(used, marks), annotated(configMap('unused'), marks)]);
  expect(await tenant.present(used, configMap('unused'))).toEqual(['used']);
  await app.remove();
  expect(await tenant.present(used)).toEqual([]);
});
