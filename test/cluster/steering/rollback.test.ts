import { randomBytes, randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { readRender } from '../../../src/app/storage/stored-render.ts';
import { admin } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, claim, configMap, deployment, job, manifest, secret } from '../../support/manifests.ts';
import { ask, expectMendedTo, heldAt, liveVersion, pendingOn, storedRenders, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';

const UNDOING = { apply: { rollbackOnFailure: true } };

describe.concurrent('rollback', () => {
  test('prunes by the usual rules, runs no hook, and holds until the App has a new commit', async ({ tenant }) => {
    const hook = annotated(job('migrate'), { 'towline.dev/hook': 'pre-upgrade' });
    const repository = await tenant.repository('app');
    const app = tenant.handle('app', repository, {
      fetch: [{ git: { url: repository.url, subPath: 'own' } }],
      deploy: [{ apply: { wait: false } }],
    });
    const own = (...items: unknown[]): Record<string, string> => ({
      'own/app.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });
    await tenant.create((await app.push(own(version('1'), hook))).manifest);
    const { appliedRevision: first } = await app.succeeded();
    const kept = annotated(configMap('kept'), { 'towline.dev/prune': 'false' });
    const { appliedRevision: second } = await app.deploy(own(version('2'), configMap('extra'), kept, claim('data')));

    await ask(tenant, app, 'rollback', '1/a');
    const held = await heldAt(app, first);
    expect(held.hold).toMatchObject({ reason: 'Rollback', number: 3, rollbackTo: 1, heldBack: second });
    expect(held.friendlyDescription).toMatch(`Held at ${first?.slice(0, 7)}`);
    expect(await tenant.present(configMap('extra'), kept, claim('data'), hook)).toEqual(['kept', 'data']);
    await expectMendedTo(tenant, '1');

    await app.push({ 'other/README': 'not for this App' });
    await app.until(({ hold }) => expect(hold?.heldBack).toBe(app.revision));
    expect(await liveVersion(tenant)).toBe('1');
    const { hold, history = [] } = await app.deploy(own(version('3')));
    expect([hold, await liveVersion(tenant)]).toEqual([undefined, '3']);
    expect(history.map(({ number, rollbackTo }) => [number, rollbackTo])).toEqual([
      [4, undefined],
      [3, 1],
      [2, undefined],
      [1, undefined],
    ]);
  });

  test('needs no source, works while paused, and refuses a render that was changed', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    const first = app.revision;
    const [stored = secret('')] = await storedRenders(tenant);
    await app.deploy([version('2')]);
    await app.repository.git('update-ref', '-d', 'refs/heads/main');
    await app.failed('EmptyRepository', 'any');
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    expect(await liveVersion(tenant)).toBe('1');

    await (await app.change({ paused: true })).describes(/^Paused/);
    await ask(tenant, app, 'rollback', '2/a');
    await heldAt(app, app.revision);
    expect(await liveVersion(tenant)).toBe('2');

    const other = (await storedRenders(tenant)).find(({ metadata }) => metadata.name !== stored.metadata.name);
    await tenant.delete(stored);
    await tenant.create(manifest('v1', 'Secret', stored.metadata.name, { data: other?.data }));
    expect((await ask(tenant, app, 'rollback', '1/b')).requests?.refusal).toMatch(/is gone or was changed/);
    expect((await ask(tenant, app, 'rollback', '9/b')).requests?.refusal).toBe('no render is stored for deploy 9');
    expect((await ask(tenant, app, 'rollback', 'back')).requests?.refusal).toMatch(/NUMBER/);
  });

  test('of a paused App goes on after a refusal, and its hold outlasts a Secret that is a source', async ({
    tenant,
  }) => {
    const extra = (key: string): KubeObject => secret('files', { 'a.json': JSON.stringify(version(key, 'extra')) });
    await tenant.create(extra('1'));
    const repository = await tenant.repository('app');
    const fetch = [{ git: { url: repository.url } }, { inline: { pathsFrom: [{ secretRef: { name: 'files' } }] } }];
    const app = tenant.handle('app', repository, { fetch });
    const commit = async (key: string): Promise<void> => {
      const revision = await repository.commit(filesOf([version(key)]));
      await app.until(({ appliedRevision }) => expect(appliedRevision).toContain(revision));
    };
    await tenant.create(app.manifest);
    await commit('1');
    await commit('2');
    const policy = await tenant.refuse('', 'configmaps', { expression: 'false' });
    await eventually(() => expect(tenant.create(configMap(randomUUID()))).rejects.toThrow('denied'));
    await (await app.change({ paused: true })).describes(/^Paused/);
    await ask(tenant, app, 'rollback', '1/a');
    await app.failed('Denied');
    await tenant.delete(policy);
    await app.succeeded();

    const { hold } = await ask(tenant, await app.change({ paused: false }), 'sync', 'a');
    await tenant.patch(extra('2'), extra('2'));
    await app.until((status) => expect(status.hold?.heldBack).not.toBe(hold?.heldBack));
    expect([(await app.succeeded()).hold?.rollbackTo, await liveVersion(tenant)]).toEqual([1, '1']);
  });

  test('opens no gate for hooks, or for a spec that turns pruning on', async ({ tenant }) => {
    const hook = annotated(job('migrate'), { 'towline.dev/hook': 'pre-upgrade' });
    const app = await tenant.deployed([version('1'), hook], { apply: { prune: false } });
    const first = app.revision;
    await app.deploy([version('2'), configMap('left')]);
    await ask(tenant, await app.change({ approval: 'manual' }), 'rollback', '1/a');
    await heldAt(app, first);
    await app.push({ ...filesOf([version('1'), hook]), README: 'reverted' });
    await pendingOn(app, 'AwaitingApproval');

    await app.change({ deploy: [{ apply: { prune: true } }] });
    const { pending } = await app.condition({ type: 'Reconciling', reason: 'AwaitingApproval' });
    expect([pending?.summary, await tenant.present(hook, configMap('left'))]).toEqual(['prune changes', ['left']]);
  });

  test('on failure: also while a later commit does not render', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')], UNDOING);
    const good = app.revision;
    await (await app.push([version('2'), job('check', 'hang')])).describes(/Job/);
    await (await app.push({ 'app.yaml': 'a: [' })).failed('InvalidYaml');
    await app.change({ deploy: [{ apply: { rollbackOnFailure: true, timeout: '1s' } }] });
    await app.until(({ hold }) => expect(hold?.revision).toBe(good));
    await eventually(async () => expect(await liveVersion(tenant)).toBe('1'));
  });

  test('on failure: undoes a bad commit once, again after a resume, and takes the fix', async ({ tenant }) => {
    const app = await tenant.deployed([version('1'), deployment('web')], UNDOING);
    const good = app.revision;
    await app.push([version('2'), deployment('web', '2'), job('check', 'crash')]);
    expect(await app.failed('RolledBack', 'any')).toMatch(/failed and was undone: health: Job/);
    expect((await heldAt(app, good)).hold).toMatchObject({ reason: 'RollbackOnFailure', heldBack: app.revision });
    await expectMendedTo(tenant, '1');
    const { history = [] } = await ask(tenant, app, 'sync', 'again');
    expect(history.map(({ result }) => result)).toEqual(['Succeeded', 'Failed', 'Succeeded']);

    await ask(tenant, app, 'resume', 'a');
    await app.until((status) => expect(status.history?.[0]).toMatchObject({ number: 5, rollbackTo: 1 }));
    expect((await app.deploy([version('3'), deployment('web')])).hold).toBeUndefined();
  });

  test('on failure: waits out the timeout, and has nothing to undo in a first deploy', async ({ tenant }) => {
    const invalid = configMap('map', { 'no key': '' });
    const app = await tenant.app([invalid], { apply: { rollbackOnFailure: true, timeout: '2s' } });
    await app.failed('InvalidObject');
    const { appliedRevision: good } = await app.deploy([version('1')]);
    await app.push([version('2'), manifest('example.com/v1', 'Nothing', 'a')]);
    expect(await app.failed('RolledBack', 'any')).toMatch(/Nothing/);
    await heldAt(app, good);
    expect(await liveVersion(tenant)).toBe('1');
  });
});

describe.concurrent('stored renders', () => {
  test('are bounded, keep the last success, and go with the App', async ({ tenant }) => {
    const app = await tenant.deployed([version('good')], { syncPeriod: '1h' });
    for (let count = 0; count < 11; count++) {
      await app.push([configMap('map', { 'no key': `${count}` })]);
      await ask(tenant, app, 'sync', `${count}`);
      await app.failed('InvalidObject');
    }
    const { history = [] } = (await app.get()).status ?? {};
    expect(history.map(({ number }) => number)).toEqual([12, 11, 10, 9, 8, 7, 6, 5, 4, 1]);
    expect(await storedRenders(tenant)).toHaveLength(10);
    expect((await readRender(admin, await app.get(), { number: 1 })).objects).toMatchObject([
      { manifest: version('good') },
    ]);
    await app.remove();
    expect(await storedRenders(tenant)).toEqual([]);
  });

  test('may be larger than a Secret', async ({ tenant }) => {
    const large = ['a', 'b', 'c'].map((name) => version(randomBytes(450_000).toString('base64'), name));
    const app = await tenant.deployed(
      Object.fromEntries(large.map((map) => [`${map.metadata.name}.json`, JSON.stringify(map)])),
    );
    const first = app.revision;
    expect(await storedRenders(tenant)).toHaveLength(2);
    await app.deploy({ 'a.json': null, 'b.json': null, 'c.json': JSON.stringify(version('small', 'c')) });
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    for (const { metadata, data } of large) expect((await tenant.live(configMap(metadata.name))).data).toEqual(data);
  });
});
