import { expect } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { auditedRequests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  annotated,
  autoscaler,
  configMap,
  deployment,
  manifest,
  namespace,
  secret,
  service,
  widget,
  widgetCrd,
  withMetadata,
} from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

const invalid = configMap('invalid', { 'no spaces': 'x' });

test.concurrent('a child with copied marks is never pruned, and is no drift', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('parent'), secret('stays'), deployment('web'), service('web')]);
  const { labels, annotations } = (await tenant.live(configMap('parent'))).metadata;
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'Secret', name: 'stays', uid: (await tenant.uid(secret('stays'))) ?? '' },
  ];
  const children = [
    withMetadata(configMap('plain'), { labels, annotations }),
    withMetadata(configMap('referring'), { labels, annotations, ownerReferences }),
    withMetadata(secret('parent'), { labels, annotations }),
  ];
  for (const child of children) await tenant.create(child);

  expect(await app.deploy([secret('stays'), deployment('web'), service('web')])).toMatchObject({
    componentsReady: '3/3',
  });
  expect(await tenant.present(configMap('parent'), ...children)).toEqual(['plain', 'referring', 'parent']);
  expect((await app.events()).filter((event) => event.startsWith('Drift'))).toEqual([]);
  await app.remove();
  expect(await tenant.present(configMap('plain'), secret('parent'))).toEqual(['plain', 'parent']);
});

test.concurrent('an empty render deletes nothing until allowEmpty is set', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a')]);
  await app.push({ 'app.yaml': '# all gone\n---\n' });
  expect(await app.failed('EmptyRender')).toContain('allowEmpty');
  expect(await tenant.present(configMap('a'))).toEqual(['a']);
  await (await app.change({ deploy: [{ apply: { allowEmpty: true } }] })).succeeded();
  expect(await tenant.present(configMap('a'))).toEqual([]);
});

test.concurrent('when one of two files does not parse, nothing is applied or pruned', async ({ tenant }) => {
  const app = await tenant.deployed({ 'a.yaml': toYaml(configMap('a')), 'b.yaml': toYaml(configMap('b')) });
  await app.push({ 'a.yaml': toYaml(configMap('new')), 'b.yaml': 'apiVersion: v1\nkind: ConfigMap\n  oops: [\n' });
  expect((await app.condition({ type: 'Stalled' }, 'attempted')).usefulErrorMessage).toMatch(/b\.yaml:3/);
  expect(await tenant.present(configMap('a'), configMap('b'), configMap('new'))).toEqual(['a', 'b']);
});

test.concurrent('a failed apply prunes nothing, and the next commit leaves nothing behind', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('stays'), configMap('dropped')]);
  await app.push([configMap('stays'), secret('valid'), invalid]);
  expect(await app.failed('InvalidObject')).toMatch(/ConfigMap .*invalid \(app\.yaml:\d+\).*no spaces/s);
  expect(await tenant.present(configMap('dropped'), secret('valid'))).toEqual(['dropped', 'valid']);

  await app.deploy([configMap('stays')]);
  expect(await tenant.present(configMap('stays'), configMap('dropped'), secret('valid'))).toEqual(['stays']);
  expect(await app.scopes()).toHaveLength(1);
});

test.concurrent('a forbidden kind comes and goes, and prune works again', async ({ newTenant }) => {
  const tenant = await newTenant({ rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }] });
  const app = await tenant.deployed([configMap('a'), configMap('b')]);
  await app.push([configMap('a'), secret('forbidden')]);
  expect(await app.failed('Forbidden')).toMatch(/Secret .*forbidden.*deployer.*Grant/s);
  expect(await tenant.present(configMap('b'))).toEqual(['b']);

  await app.deploy([configMap('a')]);
  expect(await tenant.present(configMap('a'), configMap('b'))).toEqual(['a']);
  await app.remove();
});

test.concurrent('without the right to list, nothing is pruned and the message says so', async ({ newTenant }) => {
  const verbs = ['get', 'create', 'patch', 'delete'];
  const tenant = await newTenant({ rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs }] });
  const app = await tenant.deployed([configMap('a'), secret('b')]);
  expect(await (await app.push([configMap('a')])).failed('Forbidden')).toContain(
    'cannot list them, so nothing is deleted',
  );
  expect(await tenant.present(secret('b'))).toEqual(['b']);
});

test.concurrent('a manifest that moves to another API version keeps its object', async ({ tenant }) => {
  const app = await tenant.deployed([autoscaler('web', 'autoscaling/v1')]);
  const uid = await tenant.uid(autoscaler('web'));
  await app.deploy([autoscaler('web', 'autoscaling/v2')]);
  await app.barrier();
  expect(await tenant.uid(autoscaler('web'))).toBe(uid);
  const requests = (await auditedRequests(tenant.namespace)).filter(
    ({ objectRef }) => objectRef?.namespace === tenant.namespace,
  );
  expect(requests.map(({ verb }) => verb)).toContain('patch');
  expect(requests.map(({ verb }) => verb)).not.toContain('delete');
});

test.concurrent('a custom object survives when its CRD swaps the served version', async ({ tenant }) => {
  const crd = widgetCrd(tenant.group);
  const app = await tenant.deployed([crd, widget(tenant.group, 'w'), widget(tenant.group, 'leaving')]);
  const uid = await tenant.uid(widget(tenant.group, 'w'));
  const { versions, ...spec } = crd.spec as { versions: [object] };
  const swapped = [
    { ...versions[0], served: false, storage: false },
    { ...versions[0], name: 'v2' },
  ];
  const v2 = (name: string): typeof crd => manifest(`${tenant.group}/v2`, 'Widget', name, { spec: { size: 1 } });
  await app.deploy([{ ...crd, spec: { ...spec, versions: swapped } }, v2('w')]);
  expect(await tenant.uid(v2('w'))).toBe(uid);
  await tenant.gone(v2('leaving'));
});

test.concurrent('an App restored from a backup resumes, and prunes just what left the source', async ({ tenant }) => {
  const objects = [configMap('stays'), configMap('left'), secret('also-left')];
  const app = await tenant.deployed(objects, { noopDelete: true });
  const backup = await Promise.all([...objects, app.manifest].map((object) => tenant.live(object)));
  await app.remove();
  for (const object of objects) await tenant.delete(object);
  await app.push([configMap('stays')]);

  for (const { status: _status, metadata, ...content } of backup) {
    const { name, labels, annotations, finalizers } = metadata;
    await tenant.create({ ...content, metadata: { name, labels, annotations, finalizers } }, 'velero-server');
  }
  const uid = await tenant.uid(configMap('stays'));
  await app.succeeded();
  expect(await tenant.present(...objects)).toEqual(['stays']);
  expect(await tenant.uid(configMap('stays'))).toBe(uid);
});

test.concurrent('under wait: false, a pruned object that is slow to go leaves the App Ready', async ({ tenant }) => {
  const slow = withMetadata(configMap('slow'), { finalizers: ['example.com/slow'] });
  const app = await tenant.deployed([configMap('a'), slow], { apply: { wait: false } });
  const { deferred } = await (await app.push([configMap('a')])).ready();
  expect(deferred).toMatchObject([{ name: 'slow', message: expect.stringContaining('finalizer example.com/slow') }]);
  await tenant.patch(slow, { metadata: { finalizers: null } });
  await app.until((status) => expect(status.deferred).toBeUndefined());
});

test.concurrent('an App that loses its record and finalizer gets them back, and still prunes', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), secret('b')]);
  const scopes = await app.scopes();
  await tenant.patch(app.manifest, { metadata: { annotations: null, finalizers: null } });
  await eventually(async () => expect(await app.scopes()).toEqual(scopes));
  await app.remove();
  expect(await tenant.present(configMap('a'), secret('b'))).toEqual([]);
});

test.concurrent('with prune off, everything stays, at teardown too', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), secret('b')], { apply: { prune: false } });
  await app.deploy([configMap('a')]);
  await app.remove();
  expect(await tenant.present(configMap('a'), secret('b'))).toEqual(['a', 'b']);
});

test.concurrent('pruneWhenHealthy keeps the old objects until the new ones work', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('old')], { apply: { pruneWhenHealthy: true } });
  await (await app.push([deployment('web', 'missing')])).describes(/ImagePullBackOff/);
  expect(await tenant.present(configMap('old'))).toEqual(['old']);
  await app.deploy([deployment('web')]);
  expect(await tenant.present(configMap('old'))).toEqual([]);
});

test.concurrent('intoNs and mapNs move objects, and the old ones are pruned', async ({ tenant }) => {
  const target = `${tenant.namespace}-b`;
  await tenant.create(namespace(target));
  const objects = [withMetadata(configMap('a'), { namespace: 'staging' })];
  const moved = withMetadata(configMap('a'), { namespace: target });
  const app = await tenant.deployed(objects, { apply: { intoNs: tenant.namespace } });
  expect(await tenant.present(configMap('a'))).toEqual(['a']);

  await app.change({ deploy: [{ apply: { mapNs: [`other=${target}`] } }] });
  expect(await app.failed('UnmappedNamespace')).toContain('staging');
  await (await app.change({ deploy: [{ apply: { mapNs: [`staging=${target}`] } }] })).succeeded();
  expect([await tenant.present(configMap('a')), await tenant.present(moved)]).toEqual([[], ['a']]);
});

test.concurrent('a keep mark, in the manifest or added by hand, holds and is no drift', async ({ tenant }) => {
  const marks = {
    'towline.dev/prune': 'false',
    'helm.sh/resource-policy': 'keep',
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    'argocd.argoproj.io/sync-options': 'Prune=false',
    'kapp.k14s.io/delete-strategy': 'orphan',
  };
  const marked = Object.entries(marks).map(([name, value], index) =>
    annotated(configMap(`m${index}`), { [name]: value }),
  );
  const app = await tenant.deployed([...marked, configMap('by-hand'), configMap('goes'), secret('stays')]);
  await tenant.patch(
    configMap('by-hand'),
    { metadata: { annotations: { 'towline.dev/prune': 'false' } } },
    'kubectl-annotate',
  );
  await app.deploy([...marked, configMap('by-hand', { key: 'changed' }), configMap('goes'), secret('stays')]);

  const { kept } = await app.deploy([secret('stays')]);
  const survivors = ['m0', 'm1', 'm2', 'm3', 'm4', 'by-hand'];
  expect(await tenant.present(...marked, configMap('by-hand'), configMap('goes'))).toEqual(survivors);
  expect(kept?.map(({ name }) => name).sort()).toEqual(survivors.toSorted());
  expect((await app.events()).filter((event) => event.startsWith('Drift'))).toEqual([]);
});

test.concurrent('an App that starts with no record finds its objects of other kinds', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a'), secret('b')], { noopDelete: true });
  await app.remove();
  await app.push([configMap('a')]);
  await tenant.create(app.manifest);
  await app.succeeded();
  expect(await tenant.present(configMap('a'), secret('b'))).toEqual(['a']);
});
