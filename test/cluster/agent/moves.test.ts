import { expect } from 'vitest';
import { LABEL, provenOwnerOf } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { recordOf } from '../../../src/api/record.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { annotated, claim, configMap, deployment, job, secret, withMetadata } from '../../support/manifests.ts';
import { ask, pendingOn, towlineIn } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';
import { diff, folderOf } from '../preview/rig.ts';

const NO_WAIT = { deploy: [{ apply: { wait: false } }] };
const [a, b, moving, gone] = ['a', 'b', 'moving', 'gone'].map((name) => configMap(name)) as [
  KubeObject,
  KubeObject,
  KubeObject,
  KubeObject,
];

/** Resolves with the object's UID, once the App owns it. */
function ownedBy(tenant: Tenant, app: TestApp, object: KubeObject): Promise<string | undefined> {
  return eventually(async () => {
    const live = await tenant.live(object);
    expect(provenOwnerOf(live)).toBe(`${tenant.namespace}/${app.manifest.metadata.name}`);
    return live.metadata.uid;
  });
}

function deferredOn(app: TestApp, messages: Record<string, RegExp>): Promise<unknown> {
  const expected = Object.entries(messages).map(([name, message]) => ({
    name,
    message: expect.stringMatching(message) as string,
  }));
  return app.until(({ deferred }) => expect(deferred).toMatchObject(expected));
}

test.concurrent.for(['same folder', 'renamed folder', 'noopDelete', 'pruneWhenHealthy'])(
  'a renamed child keeps its objects, and runs no delete hook (%s)',
  async (how, { tenant }) => {
    const family = await Family.of(tenant, { deploy: [{ apply: { pruneWhenHealthy: how === 'pruneWhenHealthy' } }] });
    const spec = { ...NO_WAIT, noopDelete: how === 'noopDelete' };
    const folder = how === 'renamed folder' ? 'database' : 'db';
    const [db, database] = [family.app('db', 'db', spec), family.app('database', folder, spec)];
    const objects = [deployment('db'), secret('login'), annotated(claim('data'), { 'towline.dev/prune': 'true' })];
    const hooks = ['pre-delete', 'post-delete'].map((event) => annotated(job(event), { 'towline.dev/hook': event }));
    const source = [...objects.slice(0, how === 'pruneWhenHealthy' ? 2 : 3), ...hooks];
    const deployed = source.slice(0, -hooks.length);
    await family.push({ root: [db.manifest], db: source });
    await tenant.create(family.parent.manifest);
    const uids = await Promise.all(deployed.map((object) => ownedBy(tenant, db, object)));

    await family.push({ root: [database.manifest], db: null, [folder]: source });
    await tenant.gone(db.manifest);
    await database.succeeded();
    expect(await Promise.all(deployed.map((object) => ownedBy(tenant, database, object)))).toEqual(uids);
    expect((await writesOf(tenant)).filter((write) => /^-(?!db$)|delete/.test(write))).toEqual([]);
    expect((await database.events()).filter((event) => event.startsWith('Owned'))).toEqual([]);
  },
);

test.concurrent('a dropped child deletes what did not move, after its delete hook', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [old, other] = [family.app('old'), family.app('other')];
  const hook = annotated(job('goodbye'), { 'towline.dev/hook': 'pre-delete' });
  await family.install({ root: [old.manifest, other.manifest], old: [moving, gone, hook], other: [b] });
  const uid = await tenant.uid(moving);
  await family.push({ root: [other.manifest], old: null, other: [b, moving] });
  await tenant.gone(old.manifest);
  expect(await ownedBy(tenant, other, moving)).toBe(uid);
  expect(await writesOf(tenant)).toEqual(expect.arrayContaining(['+goodbye', '-gone']));
});

test.concurrent('two children swap objects in one commit, and swap them back', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [one, two] = [family.app('one'), family.app('two')];
  await family.install({ root: [one.manifest, two.manifest], one: [a], two: [b] });
  const uids = [await tenant.uid(a), await tenant.uid(b)];
  await family.push({ one: [b], two: [a] });
  expect([await ownedBy(tenant, two, a), await ownedBy(tenant, one, b)]).toEqual(uids);
  await family.push({ one: [a], two: [b] });
  expect([await ownedBy(tenant, one, a), await ownedBy(tenant, two, b)]).toEqual(uids);
  await family.parent.ready();
});

test.concurrent.for(['the taker', 'the owner'])(
  'an object moves while %s waits for approval',
  async (who, { tenant }) => {
    const family = await Family.of(tenant);
    const [owner, taker] = [family.app('owner'), family.app('taker')];
    await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving, gone], taker: [b] });
    const uid = await tenant.uid(moving);
    const late = await (who === 'the taker' ? taker : owner).change({ approval: 'manual' });
    await family.push({ owner: [a], taker: [b, moving] });
    const { pending } = await pendingOn(late, 'AwaitingApproval');
    if (late === taker) {
      await owner.ready();
      await deferredOn(owner, { moving: /the App \S+taker has yet to take it over/ });
      expect(await tenant.present(moving, gone)).toEqual(['moving']);
    } else expect(await ownedBy(tenant, taker, moving)).toBe(uid);

    await ask(tenant, late, 'approve', pending?.id ?? '');
    expect(await ownedBy(tenant, taker, moving)).toBe(uid);
    await tenant.gone(gone);
    await owner.until(({ deferred }) => expect(deferred).toBeUndefined());
    expect(await tenant.uid(moving)).toBe(uid);
  },
);

test.concurrent.for(['paused', 'in another shard'])(
  'a sibling that is %s holds up only the delete of what it renders',
  async (how, { tenant }) => {
    const family = await Family.of(tenant);
    const [owner, taker] = [family.app('owner'), family.app('taker')];
    await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving, gone], taker: [b] });
    const uid = await tenant.uid(moving);
    const halt = (isHalted: boolean): Promise<unknown> =>
      tenant.patch(
        taker.manifest,
        how === 'paused'
          ? { spec: { paused: isHalted } }
          : { metadata: { labels: { [LABEL.shard]: isHalted ? 'other' : null } } },
      );
    await halt(true);
    await family.push({ owner: [a], taker: [b, moving] });
    await deferredOn(owner, { moving: /taker has yet to take it over/ });
    expect(await tenant.present(moving, gone)).toEqual(['moving']);
    await halt(false);
    expect(await ownedBy(tenant, taker, moving)).toBe(uid);
  },
);

test.concurrent('only the deletes wait for a sibling that cannot render, and status names it', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  await family.install({ root: [owner.manifest, taker.manifest], owner: [a, gone, moving], taker: [b] });
  const uid = await tenant.uid(moving);
  await family.push({ owner: [a, configMap('added')], taker: { 'app.yaml': 'kind: [' } });
  await owner.ready();
  const broken = /may have moved to the App \S+taker, which cannot be fetched or rendered/;
  await deferredOn(owner, { gone: broken, moving: broken });
  await owner.describes(/a delete waits: .*taker/);
  expect((await towlineIn(tenant, 'status', 'owner')).stdout).toMatch(/Not deleted yet.*gone.*taker/s);
  expect(await tenant.present(configMap('added'), moving, gone)).toHaveLength(3);

  await family.push({ taker: [b, moving] });
  expect(await ownedBy(tenant, taker, moving)).toBe(uid);
  await tenant.gone(gone);
});

test.concurrent('an object waits for a new child that the parent has yet to create', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  await family.install({ root: [owner.manifest], owner: [a, moving] });
  const uid = await tenant.uid(moving);
  await family.parent.change({ approval: 'manual' });
  await family.push({ root: [owner.manifest, taker.manifest], owner: [a], taker: [moving] });
  await deferredOn(owner, { moving: /taker, which the App \S+root has yet to create/ });
  const { pending } = await pendingOn(family.parent, 'AwaitingApproval');
  await ask(tenant, family.parent, 'approve', pending?.id ?? '');
  expect(await ownedBy(tenant, taker, moving)).toBe(uid);
});

test.concurrent('a sibling takes nothing that its owner still renders, or may', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving], taker: [b] });
  await family.push({ taker: [b, moving] });
  expect(await taker.failed('OwnedByOtherApp')).toContain('that App still renders it');
  await family.push({ owner: { 'app.yaml': 'kind: [' } });
  await taker.describes(/that App cannot be fetched or rendered/);
  await ownedBy(tenant, owner, moving);
});

test.concurrent('an App that only bears the mark of a parent is no sibling', async ({ tenant, newTenant }) => {
  const [family, stranger] = [await Family.of(tenant), await newTenant()];
  const owner = family.app('owner');
  await family.install({ root: [owner.manifest], owner: [a, moving] });
  const forged = await stranger.app([withMetadata(moving, { namespace: tenant.namespace })]);
  const identity = `v1;${tenant.namespace}/root;App.towline.dev/${stranger.namespace}/app`;
  await stranger.patch(forged.manifest, { metadata: { annotations: { 'towline.dev/identity': identity } } });
  expect(await forged.failed('OwnedByOtherApp')).toContain('take-from');
  await forged.push({ 'app.yaml': 'kind: [' });
  await forged.failed('InvalidYaml');
  await family.push({ owner: [a] });
  await owner.event(/^Pruned: deleted ConfigMap \S+moving/);
});

test.concurrent('a rollback does not delete what the release had taken over', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [
    family.app('owner'),
    family.app('taker', 'taker', { deploy: [{ apply: { rollbackOnFailure: true } }] }),
  ];
  await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving], taker: [b] });
  const uid = await tenant.uid(moving);
  await family.push({ owner: [a], taker: [b, moving, job('failing', 'crash')] });
  await taker.until(({ kept }) => expect(kept).toMatchObject([{ name: 'moving' }]));
  await family.push({ taker: [b, moving] });
  expect(await ownedBy(tenant, taker, moving)).toBe(uid);
});

test.concurrent('a rollback of the parent renames the child back', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [db, database] = [family.app('db'), family.app('database', 'db')];
  await family.install({ root: [db.manifest], db: [moving] });
  const uid = await tenant.uid(moving);
  await family.push({ root: [database.manifest] });
  await family.parent.succeeded();
  await ask(tenant, family.parent, 'rollback', '1/back');
  await tenant.gone(database.manifest);
  expect(await ownedBy(tenant, db, moving)).toBe(uid);
});

test.concurrent(
  "a renamed chart keeps its hook's Secret and one that it looks up, and sees an upgrade",
  async ({ tenant }) => {
    const family = await Family.of(tenant);
    const [db, database] = [family.app('db'), family.app('database', 'db')];
    const [once, hooked] = [secret('once'), annotated(secret('hooked'), { 'helm.sh/hook': 'pre-install' })];
    const chart = {
      'Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
      'templates/once.yaml': `{{ if not (lookup "v1" "Secret" .Release.Namespace "once") }}\n${toYaml(once)}{{ end }}`,
      'templates/hooked.yaml': toYaml(hooked),
      'templates/release.yaml': toYaml(
        configMap('release', { key: '{{ .Release.IsUpgrade }} {{ .Release.Revision }}' }),
      ),
    };
    await family.install({ root: [db.manifest], db: chart });
    const uids = [await tenant.uid(once), await tenant.uid(hooked)];
    await family.push({ root: [database.manifest] });
    await family.parent.ready();
    expect([await tenant.get(once), await tenant.get(hooked)].map((live) => live?.metadata.uid)).toEqual(uids);
    expect(await tenant.get(configMap('release'))).toMatchObject({ data: { key: 'true 2' } });
  },
);

test.concurrent('a child or a parent that is deleted by hand waits for no sibling', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [one, two] = [family.app('one'), family.app('two')];
  const last = annotated(two.manifest, { 'towline.dev/wave': '-1' });
  await family.install({ root: [one.manifest, last], one: [a], two: [b] });
  const uid = await tenant.uid(a);
  await family.push({ two: { 'app.yaml': 'kind: [' } });
  await two.failed('InvalidYaml');
  await tenant.delete(one.manifest);
  await eventually(async () => expect(await tenant.uid(a)).not.toBe(uid));
  await family.parent.remove();
  expect(await tenant.present(a, b)).toEqual([]);
});

test.concurrent('diff shows a move as a takeover, and as a prune that may wait', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving], taker: [b] });
  const noteOf = async (app: string, objects: KubeObject[]): Promise<unknown> =>
    (await diff(tenant, [app, folderOf({ 'app.yaml': objects.map(toYaml).join('---\n') })], 1)).objects;
  expect(await noteOf('taker', [b, moving])).toMatchObject([
    {
      action: 'change',
      note: expect.stringMatching(/from the App \S+owner, once that no longer renders it/) as string,
    },
  ]);
  expect(await noteOf('owner', [a])).toMatchObject([
    { action: 'prune', note: `not while another child of ${tenant.namespace}/root renders it` },
  ]);
});

test.concurrent.for(['cannot render', 'has taken a part'])(
  'reverting a rename whose new child %s deletes nothing',
  async (how, { tenant }) => {
    const family = await Family.of(tenant);
    const [db, database] = [family.app('db'), family.app('database')];
    const hook = annotated(job('goodbye'), { 'towline.dev/hook': 'pre-delete' });
    await family.install({ root: [db.manifest], db: [a, moving, hook] });
    const uids = [await tenant.uid(a), await tenant.uid(moving)];
    const stuck = [a, deployment('web', 'missing'), annotated(moving, { 'towline.dev/wave': '1' })];
    await family.push({ root: [database.manifest], database: how === 'cannot render' ? { 'a.yaml': '[' } : stuck });
    await db.until(({ deferred }) => expect(deferred).toHaveLength(how === 'cannot render' ? 2 : 1));

    await family.push({ root: [db.manifest], database: null });
    await tenant.gone(database.manifest);
    expect([await ownedBy(tenant, db, a), await ownedBy(tenant, db, moving)]).toEqual(uids);
    expect(await writesOf(tenant)).not.toContain('+goodbye');
  },
);

test.concurrent('an object moves back to a child that rendered it before the owner let go', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [one, two] = [family.app('one'), family.app('two')];
  await family.install({ root: [one.manifest, two.manifest], one: [a, moving], two: [b] });
  await family.push({ one: [a], two: [b, moving] });
  const uid = await ownedBy(tenant, two, moving);
  await family.push({ one: [a, configMap('moving', { key: 'newer' })] });
  await one.succeeded();
  await family.push({ two: [b] });
  expect(await ownedBy(tenant, one, moving)).toBe(uid);
  expect(await tenant.live(moving)).toMatchObject({ data: { key: 'newer' } });
});

test.concurrent('an object waits for values that the parent has yet to change', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const owner = family.app('owner');
  const taker = family.app('taker', 'taker', { valuesFrom: [{ secretRef: { name: 'values' } }] });
  const root = (name: string): KubeObject[] => [
    owner.manifest,
    taker.manifest,
    secret('values', { v: `name: ${name}` }),
  ];
  const template = { 'app.yaml.njk': toYaml(moving).replace('moving', '{{ values.name }}') };
  await family.install({ root: root('b'), owner: [a, gone, moving], taker: template });
  const uid = await tenant.uid(moving);
  await family.parent.change({ approval: 'manual' });
  await family.push({ root: [...root('b'), configMap('other')], owner: [a, moving] });
  await tenant.gone(gone);

  await family.push({ root: root('moving'), owner: [a] });
  await deferredOn(owner, { moving: /taker, which the App \S+root has yet to create or change/ });
  await family.parent.change({ approval: null });
  expect(await ownedBy(tenant, taker, moving)).toBe(uid);
});

test.concurrent('an object moves between the children of a parent that is being renamed', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [team, renamed] = [family.app('team'), family.app('renamed', 'team', { approval: 'manual' })];
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  await family.install({
    root: [team.manifest],
    team: [owner.manifest, taker.manifest],
    owner: [a, moving],
    taker: [b],
  });
  const uid = await tenant.uid(moving);
  await taker.change({ paused: true });
  await family.push({ root: [renamed.manifest] });
  await team.until(({ deferred }) => expect(deferred).toHaveLength(2));
  await family.push({ owner: [a], taker: [b, moving] });
  await deferredOn(owner, { moving: /taker has yet to take it over/ });

  const { pending } = await pendingOn(renamed, 'AwaitingApproval');
  await ask(tenant, renamed, 'approve', pending?.id ?? '');
  await tenant.gone(team.manifest);
  await taker.change({ paused: false });
  expect(await ownedBy(tenant, taker, moving)).toBe(uid);
});

test.concurrent(
  'an expired Job that moves, or whose App is renamed, runs again only if it changes',
  async ({ tenant }) => {
    const family = await Family.of(tenant);
    const [one, two, renamed] = [family.app('one'), family.app('two'), family.app('renamed', 'two', { paused: true })];
    const [once, changing] = [
      job('once', '1', { ttlSecondsAfterFinished: 0 }),
      job('changing', '1', { ttlSecondsAfterFinished: 0 }),
    ];
    // The Secret makes the Jobs' digests keyed, with another key in each App.
    await family.install({ root: [one.manifest, two.manifest], one: [secret('login'), once, changing], two: [b] });
    await Promise.all([tenant.gone(once), tenant.gone(changing)]);
    await two.change({ paused: true });
    await family.push({ one: [secret('login')], two: [secret('other'), once, job('changing', '2')] });
    await one.succeeded();
    await (await two.change({ paused: false })).succeeded();
    await eventually(async () => expect(recordOf(await one.get())?.jobs).toBeUndefined());

    await family.push({ root: [one.manifest, renamed.manifest], two: [once] });
    await deferredOn(two, { once: /renamed has yet to take it over/ });
    await family.push({ root: [one.manifest, family.app('renamed', 'two').manifest] });
    await tenant.gone(two.manifest);
    await family.parent.succeeded();
    const runs = (await writesOf(tenant)).filter((write) => /^\+(once|changing)/.test(write));
    expect(runs.sort()).toEqual(['+changing', '+changing', '+once']);
  },
);

test.concurrent('a manifest that is broken when its child is renamed fails the new child', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [db, database] = [family.app('db'), family.app('database', 'db')];
  await family.install({ root: [db.manifest], db: { 'a.yaml': toYaml(a), 'b.yaml': toYaml(b) } });
  const uid = await tenant.uid(b);
  await family.push({ root: [database.manifest], db: { 'b.yaml': '404: Not Found' } });
  await deferredOn(db, { a: /database, which cannot be/, b: /database, which cannot be/ });
  expect(await database.failed('InvalidManifest')).toContain('b.yaml: this file held objects');
  await family.push({ db: { 'b.yaml': toYaml(b) } });
  expect(await ownedBy(tenant, database, b)).toBe(uid);
});

test.concurrent('an object that has moved does not go with an owner that is pruned', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving, gone], taker: [b] });
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: (await tenant.uid(gone)) ?? '' }];
  await tenant.patch(moving, { metadata: { ownerReferences } }, 'operator');
  const witness = await tenant.create(withMetadata(secret('witness'), { ownerReferences }), 'operator');
  await owner.change({ paused: true });
  await family.push({ owner: [a], taker: [b, moving] });
  const uid = await ownedBy(tenant, taker, moving);
  await (await owner.change({ paused: false })).succeeded();
  await tenant.gone(witness);
  await owner.event(/^Kept: ConfigMap \S+moving/);
  expect(await tenant.uid(moving)).toBe(uid);
});

test.concurrent('an object waits for a sibling that was deleted by hand to come back', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const [owner, taker] = [family.app('owner'), family.app('taker')];
  const slow = withMetadata(b, { finalizers: ['example.com/slow'] });
  await family.install({ root: [owner.manifest, taker.manifest], owner: [a, moving], taker: [slow] });
  const uid = await tenant.uid(moving);
  await tenant.delete(taker.manifest);
  await family.push({ owner: [a], taker: [b, moving] });
  await deferredOn(owner, { moving: /taker, which is being deleted/ });
  await family.parent.change({ paused: true });
  await tenant.patch(b, { metadata: { finalizers: null } });
  await deferredOn(owner, { moving: /taker, which the App \S+root has yet to create/ });
  await family.parent.change({ paused: false });
  expect(await ownedBy(tenant, taker, moving)).toBe(uid);
});

test.concurrent(
  'objects move from a parent to a new child, both ways at once, and back by a rollback',
  async ({ tenant }) => {
    const family = await Family.of(tenant);
    const [{ parent }, child] = [family, family.app('child')];
    await family.install({ root: [a, b] });
    const uids = [await tenant.uid(a), await tenant.uid(b)];
    await family.push({ root: [child.manifest, a], child: [b] });
    expect(await ownedBy(tenant, child, b)).toBe(uids[1]);
    await parent.ready();
    await family.push({ root: [child.manifest, b], child: [a] });
    expect([await ownedBy(tenant, child, a), await ownedBy(tenant, parent, b)]).toEqual(uids);
    await parent.ready();
    await ask(tenant, parent, 'rollback', '1/back');
    await tenant.gone(child.manifest);
    expect([await ownedBy(tenant, parent, a), await ownedBy(tenant, parent, b)]).toEqual(uids);
  },
);

test.concurrent.for(['at once', 'after a typo'])(
  'a child App moves one level down %s, and keeps its objects',
  async (when, { tenant }) => {
    const family = await Family.of(tenant);
    const [db, group] = [family.app('db'), family.app('group')];
    await family.install({ root: [db.manifest], db: [moving] });
    const uid = await tenant.uid(moving);
    if (when === 'after a typo') {
      await family.push({ root: [group.manifest], group: { 'app.yaml': 'kind: [' } });
      await deferredOn(db, { moving: /group, which cannot be fetched or rendered/ });
    }
    await family.push({ root: [group.manifest], group: [db.manifest] });
    await ownedBy(tenant, group, db.manifest);
    await family.parent.ready();
    expect(await ownedBy(tenant, db, moving)).toBe(uid);
  },
);
