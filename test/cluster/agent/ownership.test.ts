import { expect } from 'vitest';
import type { ObjectMeta } from '../../../src/api/object.ts';
import { kubectl } from '../../support/cluster.ts';
import { annotated, configMap, deployment, podSpec, secret, withMetadata } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test.concurrent('a second App that renders an object fails, and deleting it leaves the object', async ({ tenant }) => {
  await tenant.deployed([configMap('shared')], { name: 'first' });
  const before = await tenant.live(configMap('shared'));
  const second = await tenant.app([configMap('shared', { key: 'other' })], { name: 'second', apply: { adopt: true } });
  expect(await second.failed('OwnedByOtherApp')).toContain(`${tenant.namespace}/first`);
  await second.remove();
  expect(await tenant.get(configMap('shared'))).toEqual(before);
});

test.concurrent('of Apps that race for a new object, exactly one gets it', async ({ tenant }) => {
  const names = ['a', 'b', 'c', 'd'];
  const apps = await Promise.all(names.map((name) => tenant.app([configMap('prize', { name })], { name })));
  const ends = await Promise.all(apps.map((app) => app.describes(/^Reconcile (succeeded|failed)/)));
  const winners = names.filter((_, index) => ends[index]?.appliedRevision !== undefined);
  expect(winners.map((name) => ({ name }))).toEqual([(await tenant.live(configMap('prize'))).data]);
});

test.concurrent('the refused App gets the object once its owner lets go', async ({ tenant }) => {
  const first = await tenant.deployed([configMap('shared'), secret('own')], { name: 'first' });
  const second = await tenant.app([configMap('shared', { key: 'other' })], { name: 'second' });
  await second.failed('OwnedByOtherApp');
  await first.deploy([secret('own')]);
  await second.ready();
  expect((await tenant.live(configMap('shared'))).data).toEqual({ key: 'other' });
});

test.concurrent('take-from moves an object with its UID, and the giver leaves it alone', async ({ tenant }) => {
  const giver = await tenant.deployed([configMap('moving'), secret('own')], { name: 'giver' });
  const uid = await tenant.uid(configMap('moving'));
  const moving = configMap('moving', { key: 'taken' });
  const taker = await tenant.deployed([annotated(moving, { 'towline.dev/take-from': `${tenant.namespace}/giver` })], {
    name: 'taker',
  });
  await taker.event(/^TakenOver: .*giver/);
  await giver.event(/^Yielded/);
  await taker.deploy([moving]);
  const taken = await tenant.live(moving);
  expect(taken).toMatchObject({ data: { key: 'taken' }, metadata: { uid, labels: { 'towline.dev/app': 'taker' } } });

  await giver.deploy([configMap('moving', { key: 'changed' }), secret('own')]);
  await giver.deploy([secret('own')]);
  await giver.remove();
  expect(await tenant.get(moving)).toEqual(taken);
});

test.concurrent('an object that nobody claims is adopted, and loses the fields that git lacks', async ({ tenant }) => {
  const input = JSON.stringify(configMap('a', { key: 'old', extra: 'by hand' }));
  await kubectl(['apply', '-n', tenant.namespace, '-f', '-'], { input });
  await tenant.patch(configMap('a'), { data: { injected: 'by a controller' } }, 'some-controller');
  const uid = await tenant.uid(configMap('a'));
  const app = await tenant.deployed([configMap('a')]);
  const { data, metadata } = await tenant.live(configMap('a'));
  expect([data, metadata.uid]).toEqual([{ key: 'value', injected: 'by a controller' }, uid]);
  await app.event(/^Adopted: adopted ConfigMap/);
});

test.concurrent("another tool's object needs adopt, which takes its fields and drops its marks", async ({ tenant }) => {
  const marksByManager: Record<string, Partial<ObjectMeta>> = {
    helm: { annotations: { 'meta.helm.sh/release-name': 'shop' } },
    'kustomize-controller': { labels: { 'kustomize.toolkit.fluxcd.io/name': 'shop' } },
    'argocd-controller': { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:/ConfigMap:x/a' } },
    kapp: { labels: { 'kapp.k14s.io/app': '123' } },
  };
  const theirs = await Promise.all(
    Object.entries(marksByManager).map(([manager, marks]) =>
      tenant.create(withMetadata(configMap(manager, { key: 'old', gone: 'soon' }), marks), manager),
    ),
  );
  const app = await tenant.app(theirs.map(({ metadata }) => configMap(metadata.name)));
  expect(await app.failed('OwnedByOtherDeployer')).toMatch(/managed by (Helm|Flux|Argo CD|kapp).*3 more failed too/s);
  for (const before of theirs) expect(await tenant.get(before)).toEqual(before);

  await (await app.change({ deploy: [{ apply: { adopt: true } }] })).succeeded();
  for (const before of theirs) {
    const { data, metadata } = await tenant.live(before);
    const marks = Object.keys({ ...metadata.labels, ...metadata.annotations });
    expect([data, metadata.uid]).toEqual([{ key: 'value' }, before.metadata.uid]);
    expect(marks.filter((name) => !name.startsWith('towline.dev/'))).toEqual([]);
  }
});

test.concurrent("a controller's child is refused, even with adopt", async ({ tenant }) => {
  const { uid = '' } = (await tenant.create(secret('parent'))).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Secret', name: 'parent', uid, controller: true }];
  const child = await tenant.create(withMetadata(configMap('child'), { ownerReferences }));
  const app = await tenant.app([configMap('child')], { apply: { adopt: true } });
  expect(await app.failed('OwnedByController')).toContain('Secret parent');
  await app.remove();
  expect(await tenant.get(child)).toEqual(child);
});

test.concurrent("a manifest cannot forge another App's marks", async ({ tenant }) => {
  const victim = await tenant.deployed([configMap('own')], { name: 'victim' });
  const { labels, annotations = {} } = (await tenant.live(configMap('own'))).metadata;
  const identity = annotations['towline.dev/identity']?.replace(/own$/, 'forged') ?? '';
  await tenant.deployed([
    withMetadata(configMap('forged'), { labels, annotations: { 'towline.dev/identity': identity } }),
  ]);
  await victim.remove();
  expect(await tenant.present(configMap('own'), configMap('forged'))).toEqual(['forged']);
});

test.concurrent('an object that a manifest only names is awaited, and never written', async ({ tenant }) => {
  const stubs = [
    annotated(secret('db', {}), { 'kapp.k14s.io/exists': '' }),
    annotated(configMap('theirs'), { 'kapp.k14s.io/noop': '' }),
  ];
  const theirs = await tenant.create(configMap('theirs', { key: 'precious' }), 'kubectl-create');
  const app = await tenant.app([configMap('own'), ...stubs]);
  await app.describes(/Secret \S+db: it is made elsewhere/);
  const db = await tenant.create(secret('db'), 'kubectl-create');
  await app.ready();
  await app.remove();
  expect([await tenant.get(db), await tenant.get(theirs)]).toEqual([db, theirs]);
});

test.concurrent("a workload with kapp's labels in its selector is adopted, and restarts no pod", async ({ tenant }) => {
  const labels = { app: 'web', 'kapp.k14s.io/app': '123' };
  const template = { metadata: { labels: { ...labels, 'kapp.k14s.io/association': 'v1.x' } }, spec: podSpec() };
  const made = deployment('web', '1', { replicas: 1, selector: { matchLabels: labels }, template });
  const before = await tenant.create(withMetadata(made, { labels }), 'kapp');
  const app = await tenant.deployed([deployment('web')], { apply: { adopt: true } });
  expect((await tenant.live(before)).spec).toEqual(before.spec);
  await (await app.push([deployment('web', '2')])).ready();
  expect(await tenant.live(before)).toMatchObject({
    metadata: { uid: before.metadata.uid },
    spec: { selector: { matchLabels: labels } },
  });
  expect((await app.events()).filter((event) => event.startsWith('Drift'))).toEqual([]);
});
