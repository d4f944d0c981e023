import { describe, expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { recordOf } from '../../../src/api/record.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, job } from '../../support/manifests.ts';
import { ask, expectMendedTo, liveVersion, pendingOn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf, type TestApp } from '../../support/test-app.ts';

function smoke(tag: string): KubeObject {
  return annotated(job('smoke', tag), { 'towline.dev/plan': 'smoke' });
}

function verified(app: TestApp, revision = app.revision): Promise<AppStatus> {
  return app.until((status) => expect(status.verified?.revision).toBe(revision));
}

function unverified(app: TestApp, state: string): Promise<AppStatus> {
  return app.until(({ verification }) => expect(verification).toMatchObject({ revision: app.revision, state }));
}

describe.concurrent('the verdict', () => {
  test('of an App with no promotion follows what is Ready, and a rollback withdraws it', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    const first = (await verified(app)).verified?.revision;
    await verified(await app.push([version('2')]));
    const inherited = (await app.barrier()).verified?.revision;
    expect(inherited).toBe(app.revision);
    await (await app.push([job('broken', 'crash')])).failed('Unhealthy');
    expect((await verified(app, inherited)).failedRevisions).toEqual([app.revision]);
    await ask(tenant, app, 'rollback', '1/a');
    expect((await verified(app, first)).failedRevisions).toEqual(expect.arrayContaining([inherited, app.revision]));
  });

  test('is not earned by pausing a deploy whose hook has failed', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    const good = (await verified(app)).verified?.revision;
    const check = annotated(job('check', 'crash'), { 'helm.sh/hook': 'post-upgrade' });
    await (await app.push([version('2'), check])).failed('HookFailed');
    const paused = await (await app.change({ paused: true })).describes(/^Paused/);
    expect(paused).toMatchObject({ verified: { revision: good }, failedRevisions: [app.revision] });
  });

  test('is not earned by what someone changed by hand during a pause', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')], { promotion: { soak: '1h' } });
    await (await app.change({ paused: true })).describes(/^Paused.*it soaks until/);
    await tenant.patch(version('1'), { data: { key: 'by hand' } });
    await unverified(app, 'Failed');
    await unverified(await app.change({ paused: null }), 'Soaking');
  });

  test('waits for health under wait: false', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')], { deploy: [{ apply: { wait: false } }] });
    const good = (await verified(app)).verified?.revision;
    await app.push([job('broken', 'crash')]);
    await app.until(({ failedRevisions }) => expect(failedRevisions).toEqual([app.revision]));
    await verified(app, good);
  });

  test('waits for the soak, which keeps out newer commits until it is forced or shortened', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')], { promotion: { soak: '1h' } });
    const { verification, friendlyDescription } = await unverified(app, 'Soaking');
    expect(friendlyDescription).toContain(`is not verified: it soaks until ${verification?.until}`);
    await pendingOn(await app.push([version('2')]), 'Soaking');
    await app.condition({ type: 'Ready', status: 'True' });
    await expectMendedTo(tenant, '1');
    await ask(tenant, app, 'sync', 'force/a');
    expect((await unverified(app, 'Soaking')).verified).toBeUndefined();

    await pendingOn(await app.push([version('3')]), 'Soaking');
    // No poll can end these soaks.
    await app.change({ promotion: { soak: '1s' }, syncPeriod: '1h' });
    await verified(app);
    expect(await liveVersion(tenant)).toBe('3');
    await app.event(new RegExp(`^Verified: verified ${app.revision}`));
  });

  test("is awaited by a new child of a later stage without using up its parent's timeout", async ({ tenant }) => {
    const repository = await tenant.repository('stages');
    await repository.commit(filesOf([version('1', '{{ app.name }}')]));
    const stage = (name: string, promotion: JsonMap): KubeObject =>
      tenant.handle(name, repository, {
        fetch: [{ git: { url: repository.url } }],
        template: [{ nunjucks: {} }],
        promotion,
      }).manifest;
    const children = [stage('first', { soak: '1h' }), stage('second', { from: [{ name: 'first' }] })];
    const parent = await tenant.app(children);
    await eventually(async () => expect(recordOf(await parent.get())?.deploys?.[0]?.timeoutStoppedAt).toBeDefined());
    await parent.describes(/waiting for App .*second: AwaitingPromotion/);
    await parent.deploy(children.with(0, stage('first', {})));
  });

  test('waits for the plan, which runs once for each deploy and has the timeout', async ({ tenant }) => {
    const app = await tenant.deployed([version('1'), smoke('1')], { promotion: { plan: 'smoke' } });
    await verified(app);
    const uid = await tenant.uid(smoke('1'));
    const good = (await app.barrier()).verified?.revision;
    expect([good, await tenant.uid(smoke('1'))]).toEqual([app.revision, uid]);

    await unverified(await app.push([version('2'), smoke('crash')]), 'Failed');
    await unverified(await app.push([version('3')]), 'Failed');
    await app.describes(/is not verified: the plan smoke failed: the App has no plan smoke/);
    await app.change({ deploy: [{ apply: { timeout: '2s' } }] });
    await unverified(await app.push([version('4'), smoke('hang')]), 'Failed');
    const status = await app.until(({ plan }) => expect(plan?.message).toBe('it did not end within 2s'));
    expect(status.verified?.revision).toBe(good);
    await app.event(new RegExp(`^NotVerified: ${app.revision} is not verified: the plan smoke failed`));
    await app.change({ deploy: [{ apply: { timeout: '5m' } }] });
    await verified(await app.push([version('5'), smoke('1')]));
  });
});
