import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import type { AppStatus, PlanStatus } from '../../../src/api/status.ts';
import { annotated, job } from '../../support/manifests.ts';
import { ask, heldAt, liveVersion, pendingOn, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { filesOf, type TestApp } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';

const step = (object: KubeObject, plan: string): KubeObject => annotated(object, { 'towline.dev/plan': plan });

function askToRun(tenant: Tenant, app: TestApp, id: string): Promise<KubeObject> {
  return tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/run': id } } });
}

function planIs(app: TestApp, id: string, state: PlanStatus['state']): Promise<AppStatus> {
  return app.until(({ plan }) => expect(plan).toMatchObject({ id, state }));
}

test.concurrent('a plan that is asked for while another runs is Pending, and starts afterwards', async ({ tenant }) => {
  const app = await tenant.deployed([version('1'), step(job('dump', 'hang'), 'backup'), step(job('load'), 'restore')]);
  await askToRun(tenant, app, 'backup/1');
  await planIs(app, 'backup/1', 'Running');
  await askToRun(tenant, app, 'restore/1');
  await app.until(({ plan }) => expect(plan?.id).toBe('restore/1'));
  expect((await ask(tenant, app, 'sync', 'while backup runs')).plan).toMatchObject({ state: 'Pending' });
  expect(await writesOf(tenant)).toEqual(['+map', '+dump']);

  await tenant.finishJob('dump');
  await planIs(app, 'restore/1', 'Succeeded');
  expect(await writesOf(tenant)).toEqual(['+map', '+dump', '+load']);
});

// decide.test.ts has a row for each kind of request.
test.concurrent(
  'an earlier value of a request annotation that comes back is not answered again',
  async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    const first = app.revision;
    await app.deploy([version('2')]);
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    await ask(tenant, app, 'rollback', '2/b');
    const { history } = await heldAt(app, app.revision);

    await ask(tenant, app, 'rollback', '1/a');
    expect(await ask(tenant, app, 'sync', 'afterwards')).toMatchObject({ hold: { rollbackTo: 2 }, history });
    expect(await liveVersion(tenant)).toBe('2');
  },
);

test.concurrent('an approval counts again when the change that it names waits again', async ({ tenant }) => {
  const app = await tenant.app([version('1')], { approval: 'manual' });
  const approveWhatWaits = async (): Promise<string> => {
    const { id = '' } = (await pendingOn(app, 'AwaitingApproval')).pending ?? {};
    await ask(tenant, app, 'approve', id);
    await app.succeeded();
    return id;
  };
  const first = await approveWhatWaits();
  await app.push([version('2')]);
  await approveWhatWaits();
  await app.push([version('1')]);
  expect([await approveWhatWaits(), await liveVersion(tenant)]).toEqual([first, '1']);
});

test.concurrent('a paused App claims nothing about a new ref until it is resumed', async ({ tenant }) => {
  const app = await tenant.deployed([version('1')]);
  const next = await app.repository.commit(filesOf([version('2')]), { branch: 'next' });
  await (await app.change({ paused: true })).ready();

  await app.change({ fetch: [{ git: { url: app.repository.url, ref: 'next' } }] });
  const { conditions, appliedRevision } = await app.condition({ type: 'Reconciling', reason: 'Paused' });
  expect(conditions?.find(({ type }) => type === 'Ready')?.status).not.toBe('True');
  expect([appliedRevision, await liveVersion(tenant)]).toEqual([app.revision, '1']);

  app.revision = next;
  await (await app.change({ paused: false })).ready();
  expect(await liveVersion(tenant)).toBe('2');
});
