import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import {
  chartOf,
  expectRelease,
  helmHook,
  RANDOM,
  releaseInfo,
  unlessFound,
  type Template,
} from '../../support/charts.ts';
import { startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap, job, manifest, secret } from '../../support/manifests.ts';
import { ask, heldAt, version } from '../../support/steering.ts';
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
  const app = await tenant.deployed(unrepeatable('unstored'), { name: 'unstored' });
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
