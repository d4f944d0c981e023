import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import {
  chartOf,
  expectRelease,
  helmHook,
  RANDOM,
  releaseInfo,
  unlessFound,
  type Template,
} from '../../support/charts.ts';
import { cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap, job, manifest, secret } from '../../support/manifests.ts';
import { ask, heldAt, storedRenders, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { resourceVersionsOf, writesOf } from '../../support/writes.ts';

/** A chart that renders differently each time. The names of its objects start with `name`. */
function unrepeatable(name: string, ...more: Template[]): Record<string, string> {
  const hook = helmHook(configMap(`${name}-hook`), 'pre-install,pre-upgrade');
  return chartOf([releaseInfo({ token: RANDOM }, `${name}-release`), hook, ...more]);
}

/** Its last render found the Secret, and therefore omits it. */
async function upgradedChart(tenant: Tenant): Promise<TestApp> {
  const guarded = unlessFound(secret('upgraded-login', { password: RANDOM }));
  const app = await tenant.deployed(unrepeatable('upgraded', guarded), { name: 'upgraded' });
  await app.deploy(unrepeatable('upgraded', guarded, version('2', 'upgraded-map')));
  return app;
}

/** It has a Job that its TTL removed, a finished plan, and a rollback request whose hold a commit has ended. */
async function appWithFinishedWork(tenant: Tenant): Promise<TestApp> {
  const objects = (key: string): KubeObject[] => [
    version(key, 'finished-map'),
    job('expiring', '1', { ttlSecondsAfterFinished: 0 }),
    annotated(configMap('dump'), { 'towline.dev/plan': 'backup' }),
  ];
  const app = await tenant.deployed(objects('1'), { name: 'finished' });
  const first = app.revision;
  await app.deploy(objects('2'));
  await ask(tenant, app, 'rollback', '1/a');
  await heldAt(app, first);
  await app.deploy(objects('3'));
  await tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/run': 'backup/1' } } });
  await app.until(({ plan }) => expect(plan?.state).toBe('Succeeded'));
  await tenant.gone(job('expiring'));
  return app;
}

/** A quota refuses its stored render, and every other new Secret in the namespace from now on. */
async function chartWithoutStoredRender(tenant: Tenant): Promise<TestApp> {
  const quota = await tenant.create(manifest('v1', 'ResourceQuota', 'none', { spec: { hard: { secrets: '0' } } }));
  await eventually(async () => expect((await tenant.live(quota)).status).toHaveProperty('used'));
  const seed = job('unstored-seed', `1-${RANDOM}`, { ttlSecondsAfterFinished: 0 });
  const files = unrepeatable('unstored', job('unstored-{{ randAlpha 8 | lower }}'), seed);
  const app = await tenant.deployed(files, { name: 'unstored' });
  await tenant.gone(seed);
  await app.event(/^RenderNotStored: .*quota/);
  return app;
}

/** Replaces the App as a backup tool would restore it: with a new UID, at generation 1 and with no status. */
async function restore(tenant: Tenant, app: TestApp): Promise<void> {
  const { metadata, spec } = await app.get();
  const { name, labels, annotations, finalizers } = metadata;
  await tenant.patch(app.manifest, { metadata: { finalizers: null } });
  await app.remove();
  await tenant.create({ ...app.manifest, metadata: { name, labels, annotations, finalizers }, spec });
}

// The three events share one test, because starting agents and deploying the Apps is most of its cost.
test('a new leader, a restart and a restore change no object and run no hook', async ({ newTenant }) => {
  const tenant = await newTenant({ sharded: true });
  const args = ['--shard', tenant.namespace];
  const leader = await startAgent({ args: [...args, '--leader-elect'] });
  const guarded = [secret('installed-login'), helmHook(secret('installed-key'), 'pre-install')].map(unlessFound);
  const stored = await Promise.all([
    tenant.deployed(unrepeatable('installed', ...guarded), { name: 'installed' }),
    upgradedChart(tenant),
    appWithFinishedWork(tenant),
  ]);
  const [standby, unstored] = await Promise.all([
    startAgent({ args: [...args, '--leader-elect'] }),
    chartWithoutStoredRender(tenant),
  ]);
  const apps = [...stored, unstored];
  const [versions, writes] = [await resourceVersionsOf(tenant), await writesOf(tenant)];
  const expectNoChangeAfter = async (event: string): Promise<void> => {
    await Promise.all(apps.map((app) => ask(tenant, app, 'sync', `after ${event}`).then(() => app.ready())));
    expect((await writesOf(tenant)).slice(writes.length), `writes after ${event}`).toEqual([]);
    expect(await resourceVersionsOf(tenant), `objects after ${event}`).toEqual(versions);
  };

  await leader.stop();
  await expectNoChangeAfter('a change of leader');

  await standby.kill();
  const restarted = await startAgent({ args });
  await expectNoChangeAfter('a restart');

  await restarted.kill();
  await Promise.all(apps.map((app) => restore(tenant, app)));
  await startAgent({ args });
  await expectNoChangeAfter('a restore');

  await tenant.delete(manifest('v1', 'ResourceQuota', 'none'));
  await stored[0].deploy(unrepeatable('installed', ...guarded, version('2')));
  await expectRelease(tenant, 'upgrade', 2, 'installed-release');
});

test('a restore or a lost record repeats no hook, failed or not', async ({ newTenant }) => {
  const tenant = await newTenant({ sharded: true });
  const args = ['--shard', tenant.namespace];
  const agent = await startAgent({ args });
  const values = secret('values', { 'values.yaml': 'size: small' });
  await tenant.create(values);
  const undoing = { valuesFrom: [{ secretRef: { name: 'values' } }], apply: { rollbackOnFailure: true } };
  const hook = (name: string, tag: string): KubeObject => helmHook(job(name, tag), 'pre-install,pre-upgrade');
  const [replaced, failed, undone] = await Promise.all([
    tenant.deployed([version('1', 'replaced'), hook('replaced-hook', '1')], { name: 'replaced' }),
    tenant.deployed([version('1', 'failed')], { name: 'failed' }),
    tenant.deployed(chartOf([version('1', 'undone')]), { name: 'undone', ...undoing }),
  ]);
  await failed.change({ syncPeriod: '2s' });
  await failed.push([version('2', 'failed'), hook('failed-hook', 'crash')]);
  await undone.push(chartOf([version('2', 'undone'), hook('undone-hook', 'crash')]));
  await Promise.all([failed.failed('HookFailed'), undone.failed('RolledBack', 'any')]);
  await ask(tenant, undone, 'sync', 'before');

  await agent.kill();
  await tenant.patch(replaced.manifest, { metadata: { annotations: { 'towline.dev/record': null } } });
  await Promise.all([restore(tenant, failed), restore(tenant, undone)]);
  await tenant.delete(values);
  await tenant.create(values);
  const writes = await writesOf(tenant);
  await startAgent({ args });
  await Promise.all([replaced, failed, undone].map((app) => ask(tenant, app, 'sync', 'after')));
  await Promise.all([replaced.ready(), failed.failed('HookFailed'), undone.failed('RolledBack', 'any')]);
  expect((await writesOf(tenant)).slice(writes.length)).toEqual([]);
});

test('a render that the API server fails to store is stored once it can be', async ({ newTenant }) => {
  const tenant = await newTenant({ sharded: true });
  const proxy = await startApiProxy(cluster.access);
  let isFailing = true;
  proxy.handle = async ({ request, response, relay }) => {
    if (!isFailing || request.method !== 'POST' || !request.url?.includes('/secrets')) await relay();
    else response.writeHead(500, { 'content-type': 'application/json' }).end('{"kind": "Status", "code": 500}');
  };
  await startAgent({ access: proxy.access, args: ['--shard', tenant.namespace] });
  await tenant.deployed([version('1')]);
  expect(await storedRenders(tenant)).toEqual([]);
  isFailing = false;
  await eventually(async () => expect(await storedRenders(tenant)).toHaveLength(1));
});
