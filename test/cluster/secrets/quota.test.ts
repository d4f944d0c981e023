import { expect } from 'vitest';
import { recordOf } from '../../../src/api/record.ts';
import { pastDeploysOf } from '../../../src/app/history.ts';
import { helmHook } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { manifest, secret } from '../../support/manifests.ts';
import { ask, pendingOn, storedRenders, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

async function limitSecrets(tenant: Tenant, hard: Record<string, string>): Promise<void> {
  const quota = await tenant.create(manifest('v1', 'ResourceQuota', 'secrets', { spec: { hard } }));
  await eventually(async () => expect((await tenant.live(quota)).status).toHaveProperty('used'));
}

async function storedOf(app: TestApp): Promise<unknown[]> {
  return pastDeploysOf(await app.get()).flatMap(({ number, stored }) => (stored ? number : []));
}

/** While Kubernetes recounts a quota after a delete, it can admit one Secret too many. */
async function expectStored(app: TestApp, numbers: number[], oneMore: number): Promise<void> {
  expect((await storedOf(app)).filter((number) => number !== oneMore)).toEqual(numbers);
}

test.concurrent(
  "old renders give way to the App's Secrets and hooks, and at last the newest do",
  async ({ tenant }) => {
    await limitSecrets(tenant, { secrets: '5' });
    const app = await tenant.deployed([version('1')]);
    for (const key of ['2', '3', '4', '5']) await app.deploy([version(key)]);
    expect(await storedOf(app)).toEqual([5, 4, 3, 2, 1]);
    await app.deploy([version('6'), secret('first')]);
    await expectStored(app, [6, 5, 4, 3], 2);

    const hooks = ['pre-upgrade', 'pre-delete'].map((event) => helmHook(secret(event), event));
    await app.deploy([version('7'), secret('first'), ...hooks]);
    await expectStored(app, [7, 6], 5);
    await app.deploy([version('8'), secret('first'), secret('second'), secret('third'), ...hooks]);
    await expectStored(app, [], 8);
    expect(tenant.seen.flatMap(({ status }) => status?.usefulErrorMessage ?? [])).toEqual([]);
  },
);

test.concurrent("another App's old renders give way, but not those that it needs", async ({ tenant }) => {
  await limitSecrets(tenant, { 'count/secrets': '4' });
  const other = await tenant.deployed([version('1')], { name: 'other' });
  for (const key of ['2', '3', '4']) await other.deploy([version(key)]);
  const app = await tenant.deployed([secret('first')]);
  await eventually(async () => expect(await storedOf(other)).toEqual([4, 3]));
  await other.event(/^RenderDeleted: the render of deploy 1 /);

  await app.push([secret('first'), secret('second'), secret('third')]);
  expect(await app.failed('Forbidden')).toContain('exceeded quota');
  expect([await storedOf(other), (await storedRenders(tenant)).length]).toEqual([[4, 3], 2]);
});

test.concurrent(
  'the render that waits for approval takes only spare room, and hands it to its deploy',
  async ({ tenant }) => {
    await limitSecrets(tenant, { secrets: '2' });
    const app = await tenant.deployed([version('1')]);
    await (await app.change({ approval: 'manual' })).ready();
    const waitingRender = async (): Promise<unknown> => recordOf(await app.get())?.pendingRender?.render;
    const { pending } = await pendingOn(await app.push([version('2')]), 'AwaitingApproval');
    expect(await waitingRender()).toBeDefined();
    await ask(tenant, app, 'approve', pending?.id ?? '');
    await app.succeeded();
    expect(await storedOf(app)).toEqual([2, 1]);

    await pendingOn(await app.push([version('3')]), 'AwaitingApproval');
    await app.event(/^RenderNotStored: the change that waits for approval has no diff to show: .*quota/);
    expect([await waitingRender(), await storedOf(app)]).toEqual([undefined, [2, 1]]);
  },
);

test.concurrent("the render that waits for approval gives way to another App's Secret", async ({ tenant }) => {
  await limitSecrets(tenant, { secrets: '2' });
  const waiting = await tenant.app([version('1')], { name: 'waiting', approval: 'manual' });
  await pendingOn(waiting, 'AwaitingApproval');
  expect(await storedOf(await tenant.deployed([secret('first')]))).toEqual([1]);
  await waiting.event(/^RenderDeleted: the render of the change that waits for approval gave way/);
  await eventually(async () => expect(recordOf(await waiting.get())?.pendingRender).not.toHaveProperty('render'));
});
