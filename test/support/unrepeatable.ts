import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { chartOf, helmHook, RANDOM, releaseInfo, unlessFound, type Template } from './charts.ts';
import { eventually } from './eventually.ts';
import { annotated, configMap, job, manifest, secret } from './manifests.ts';
import { ask, heldAt, version } from './steering.ts';
import type { Tenant } from './tenant.ts';
import type { TestApp } from './test-app.ts';
import { resourceVersionsOf, writesOf } from './writes.ts';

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
  expect((await ask(tenant, app, 'rollback', '1/a')).requests?.refusal).toBe('no render is stored for deploy 1');
  return app;
}

const GUARDED = [secret('installed-login'), helmHook(secret('installed-key'), 'pre-install')].map(unlessFound);

export function installedChart(...more: Template[]): Record<string, string> {
  return unrepeatable('installed', ...GUARDED, ...more);
}

/** Apps that an agent would change or run again if it forgot what it had done. The first deploys `installedChart`. */
export async function deployUnrepeatableApps(tenant: Tenant): Promise<[TestApp, ...TestApp[]]> {
  const stored = await Promise.all([
    tenant.deployed(installedChart(), { name: 'installed' }),
    upgradedChart(tenant),
    appWithFinishedWork(tenant),
  ]);
  return [...stored, await chartWithoutStoredRender(tenant)];
}

/** Gives a check that these Apps are still Ready after an event, and that nothing has been written since this call. */
export async function watchForChanges(
  tenant: Tenant,
  apps: readonly TestApp[],
): Promise<(event: string) => Promise<void>> {
  const [versions, writes] = [await resourceVersionsOf(tenant), await writesOf(tenant)];
  return async (event) => {
    await Promise.all(apps.map((app) => ask(tenant, app, 'sync', `after ${event}`).then(() => app.ready())));
    expect((await writesOf(tenant)).slice(writes.length), `writes after ${event}`).toEqual([]);
    expect(await resourceVersionsOf(tenant), `objects after ${event}`).toEqual(versions);
  };
}
