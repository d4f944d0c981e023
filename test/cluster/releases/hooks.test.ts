import { describe, expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { helmHook, kept } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, claim, deployment, job, manifest, podSpec } from '../../support/manifests.ts';
import { ask, heldAt, liveVersion, towlineIn, version } from '../../support/steering.ts';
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

describe.concurrent('a hook that cannot start', () => {
  const stuck = job('migrate', 'missing', { ttlSecondsAfterFinished: 60 });
  const DELETED = /HookDeleted: deleted Job \S+migrate, which could not start/;

  test.for([
    ['Helm', helmHook(stuck, 'pre-upgrade')],
    ['Sync', annotated(stuck, { 'argocd.argoproj.io/hook': 'Sync' })],
  ] as const)('is deleted by a rollback, and made again on resume: %s', async ([, hook], { tenant }) => {
    const app = await tenant.deployed([version('1'), { ...hook, spec: job('migrate').spec }]);
    const first = app.revision;
    await (await app.push([version('2'), hook])).describes(/ImagePull/);
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    await tenant.gone(stuck);
    await app.event(DELETED);
    await ask(tenant, app, 'resume', 'a');
    await tenant.live(stuck);
  });

  test('stays while its release is wanted, and goes with a rollback on failure', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    await (await app.push([version('2'), helmHook(stuck, 'pre-upgrade')])).describes(/ImagePull/);
    const uid = await tenant.uid(stuck);
    await app.change({ deploy: [{ apply: { timeout: '1s' } }] });
    expect(await app.failed('Timeout')).toContain('the hook has not finished: pod');
    expect(await tenant.uid(stuck)).toBe(uid);
    await app.change({ deploy: [{ apply: { timeout: '1s', rollbackOnFailure: true } }] });
    await app.failed('RolledBack', 'any');
    await tenant.gone(stuck);
  });

  test('is deleted by a release that lacks it, while one at work stays', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')], { apply: { prune: false } });
    await app.push([version('2'), migration(stuck), migration(job('busy', 'hang'))]);
    await eventually(async () => {
      const pods = await tenant.list(manifest('v1', 'Pod', ''));
      expect(pods).toMatchObject([{ status: { phase: 'Running' } }, { status: { containerStatuses: [{}] } }]);
    });
    await app.push([version('3')]);
    await (await app.change({ deploy: [{ apply: { prune: false, timeout: '1s' } }] })).succeeded();
    await tenant.gone(stuck);
    expect(await tenant.present(job('busy'))).toEqual(['busy']);
  });

  test('has stopped before the hook of a newer release starts', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    await startMigration(tenant, app, stuck, 'Pending');
    const [pod = expect.unreachable()] = await tenant.list(manifest('v1', 'Pod', ''));
    // A pod that stays, and whose status cannot change, stands for one that takes its time to stop.
    await tenant.refuse('', 'pods/status', { expression: "!object.metadata.name.startsWith('migrate')" });
    await eventually(() => expect(tenant.patch(pod, { status: {} }, 'test', 'status')).rejects.toThrow(/denied/));
    await tenant.patch(pod, { metadata: { finalizers: ['example.com/stopping'] } });
    await app.push([version('3'), migration(job('next'))]);
    const isWaiting = async (): Promise<boolean> => JSON.stringify(await app.get()).includes('has not stopped');
    await eventually(async () => (await tenant.get(job('next'))) !== undefined || isWaiting());
    expect(await tenant.present(job('next'))).toEqual([]);
    await tenant.patch(pod, { metadata: { finalizers: null } });
    await app.succeeded();
  });

  test('is suspended if it is kept, until its release is wanted again', async ({ tenant }) => {
    const app = await tenant.deployed([version('1')]);
    const first = app.revision;
    await startMigration(tenant, app, annotated(stuck, { 'towline.dev/prune': 'false' }), 'Pending');
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    await eventually(async () => expect((await tenant.live(stuck)).spec).toMatchObject({ suspend: true }));
    await ask(tenant, app, 'resume', 'a');
    await eventually(async () => expect((await tenant.live(stuck)).spec).toMatchObject({ suspend: false }));
  });

  test('is deleted before the delete hooks run', async ({ tenant }) => {
    const last = helmHook(job('last', 'hang'), 'pre-delete');
    const app = await tenant.app([version('1'), helmHook(stuck, 'pre-install'), last]);
    await app.describes(/ImagePull/);
    await tenant.delete(app.manifest);
    await tenant.live(last);
    await tenant.gone(stuck);
    await tenant.finishJob('last');
  });

  test('is made anew for a plan by a new release, and deleted when the plan is abandoned', async ({ tenant }) => {
    const step = annotated(stuck, { 'towline.dev/plan': 'fix' });
    const run = (value: string | null): Promise<unknown> =>
      tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/run': value } } });
    const app = await tenant.deployed([version('1'), step]);
    await run('fix/1');
    await app.until(({ plan }) => expect(plan?.steps?.[0]?.message).toMatch(/ImagePull/));
    const uid = await tenant.uid(stuck);
    await app.deploy([version('2'), step]);
    expect((await tenant.live(stuck)).metadata.uid).not.toBe(uid);
    await run(null);
    await tenant.gone(stuck);
  });
});

test.concurrent('a hold names the spec if the revision is the one that runs', async ({ tenant }) => {
  const app = await tenant.deployed([version('1')], { apply: { rollbackOnFailure: true } });
  await app.change({ overlays: [{ patch: JSON.stringify({ ...version('1'), data: { 'not a key': '' } }) }] });
  expect(await app.failed('RolledBack', 'any')).toContain("a change of the App's spec or values failed and was undone");
  const { stdout } = await towlineIn(tenant, 'status', 'app');
  expect(stdout).toContain("A change of the App's spec or values is held back");
  await app.until(({ history }) => expect(history?.[0]).toMatchObject({ rollbackTo: 1, result: 'Succeeded' }));
  expect((await towlineIn(tenant, 'rollback', 'app')).stderr).toContain('already rolled back to deploy 1');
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
