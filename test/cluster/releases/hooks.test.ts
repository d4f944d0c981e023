import { describe, expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { helmHook, kept } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, claim, deployment, job, manifest, podSpec } from '../../support/manifests.ts';
import { ask, heldAt, liveVersion, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';

const migration = (object: KubeObject): KubeObject => annotated(object, { 'towline.dev/hook': 'pre-upgrade' });

/** Pushes version 2 with this hook, and waits until the hook's pod is in that phase. */
async function startMigration(tenant: Tenant, app: TestApp, hook: KubeObject, phase: string): Promise<void> {
  await app.push([version('2'), migration(hook)]);
  await eventually(async () => {
    const pods = await tenant.list(manifest('v1', 'Pod', ''), `job-name=${hook.metadata.name}`);
    expect(pods).toMatchObject([{ status: { phase, startTime: expect.any(String) as string } }]);
  });
}

function waitsForMigration(app: TestApp): Promise<AppStatus> {
  const message = expect.stringMatching(/Job \S*migrate/) as string;
  return app.condition({ type: 'Reconciling', reason: 'HookRunning', message });
}

describe.concurrent('a hook that is running', () => {
  test('ends before a push is deployed', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    await startMigration(tenant, app, job('migrate', 'hang'), 'Running');
    await app.push([version('3'), migration(job('migrate', '3'))]);
    await waitsForMigration(app);
    expect(await writesOf(tenant)).toEqual(['+map', '+migrate']);

    await tenant.finishJob('migrate');
    await app.succeeded();
    expect(await liveVersion(tenant)).toBe('3');
    expect((await writesOf(tenant)).filter((write) => write === '+migrate')).toHaveLength(2);
  });

  test('ends before a rollback, which is acknowledged at once', async ({ tenant }) => {
    const app = await tenant.deployed([version('0')]);
    const first = app.revision;
    await app.deploy([version('1')]);
    await startMigration(tenant, app, job('migrate', 'hang'), 'Running');
    expect((await ask(tenant, app, 'rollback', '1/a')).requests?.refusal).toBeUndefined();
    await waitsForMigration(app);
    expect(await writesOf(tenant)).toEqual(['+map', '~map', '+migrate']);

    await tenant.finishJob('migrate');
    await heldAt(app, first);
    expect(await liveVersion(tenant)).toBe('0');
  });

  test('gives way at once if its image cannot be pulled', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    await startMigration(tenant, app, job('migrate', 'missing'), 'Pending');
    await app.deploy([version('3'), migration(job('migrate', '3'))]);
    expect(await liveVersion(tenant)).toBe('3');
  });

  test('is awaited while its pod is Pending, until the timeout', async ({ tenant }) => {
    const initContainers = [{ name: 'init', image: 'example.com/app:hang' }];
    const template = { spec: { ...podSpec(), initContainers, restartPolicy: 'Never' } };
    const app = await tenant.deployed([version('1')]);
    await startMigration(tenant, app, job('migrate', '1', { template }), 'Pending');
    await waitsForMigration(await app.push([version('3')]));
    expect(await writesOf(tenant)).toEqual(['+map', '+migrate']);

    await (await app.change({ deploy: [{ apply: { timeout: '4s' } }] })).succeeded();
    expect(await liveVersion(tenant)).toBe('3');
  });
});

test.concurrent('a rollback creates and replaces no Job', async ({ tenant }) => {
  const objects = (tag: string): KubeObject[] => [
    version(tag),
    annotated(job('sync', tag), { 'argocd.argoproj.io/hook': 'Sync' }),
    annotated(job('replaced', tag), { 'towline.dev/replace': 'true' }),
    job('expiring', tag, { ttlSecondsAfterFinished: 0 }),
    job(`schema-${tag}`),
  ];
  const app = await tenant.deployed(objects('1'));
  const first = app.revision;
  await tenant.gone(job('expiring'));
  await app.deploy(objects('2'));
  await tenant.gone(job('expiring'));
  const before = await writesOf(tenant);

  await ask(tenant, app, 'rollback', '1/a');
  await heldAt(app, first);
  await ask(tenant, app, 'sync', 'while held');
  await app.condition({ type: 'Ready', status: 'True' });
  const createdOrDeleted = (await writesOf(tenant)).slice(before.length).filter((write) => !write.startsWith('~'));
  expect([await liveVersion(tenant), createdOrDeleted]).toEqual(['1', ['-schema-2']]);
});

describe.concurrent('a Helm hook', () => {
  test('that is marked keep runs again at the next upgrade', async ({ tenant }) => {
    const hook = kept(helmHook(job('migrate'), 'pre-install,pre-upgrade'));
    const app = await tenant.deployed([version('1'), hook]);
    await app.deploy([version('2'), hook]);
    expect(await writesOf(tenant)).toEqual(['+migrate', '+map', '-migrate', '+migrate', '~map']);
  });

  test('is awaited if it is a Pod, but not if it is a claim or a Deployment', async ({ tenant }) => {
    const pod = manifest('v1', 'Pod', 'check', { spec: { ...podSpec('hang'), restartPolicy: 'Never' } });
    const hooks = [claim('unbound'), deployment('unavailable', 'missing'), pod].map((one) =>
      helmHook(one, 'pre-install'),
    );
    const app = await tenant.app([version('1'), ...hooks]);
    await app.describes(/Pod \S*check/);
    expect(await liveVersion(tenant)).toBeUndefined();
    await tenant.patch(pod, { metadata: { annotations: { 'towline.dev/stand-in': 'ok' } } });
    await app.succeeded();
    expect(await tenant.present(...hooks, version('1'))).toEqual(['unbound', 'unavailable', 'check', 'map']);
  });
});
