import { describe, expect } from 'vitest';
import { listAt, numberAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { AppStatus } from '../../src/api/status.ts';
import { chartOf, helmHook } from '../support/charts.ts';
import { kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { annotated, deployment, job, manifest, secret } from '../support/manifests.ts';
import { deploymentOf, jobOf, SERVE, shell, test } from '../support/node/fixtures.ts';
import { startJournal } from '../support/node/journal.ts';
import { stdoutOf } from '../support/run.ts';
import { heldAt, liveVersion, towlineIn, version } from '../support/steering.ts';
import type { Tenant } from '../support/tenant.ts';

const POD = manifest('v1', 'Pod', '');
const PASSWORD = 'correct-horse-battery';
const LOGIN = secret('login', { password: PASSWORD });
const WITH_PASSWORD = { env: [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }] };
const PROBED = { readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 } };
const CRASH = 'echo "cannot log in with $PASSWORD"; echo "giving up"; exit 3';
const LOG_TAIL = /\ncannot log in with \[redacted\]\ngiving up$/;
const CRASHING = deploymentOf('web', shell(CRASH, { ...WITH_PASSWORD, ...PROBED }));

function web(release: string): KubeObject {
  return deploymentOf('web', shell(`echo ${release}; httpd -p 8080; ${SERVE}`, PROBED));
}

/** Waits until the Deployment `web` has one pod, and that has logged the name of this release. */
function serves(tenant: Tenant, release: string): Promise<void> {
  return eventually(async () => {
    expect(await kubectl(['-n', tenant.namespace, 'logs', '-l', 'app=web'])).toBe(`${release}\n`);
  });
}

async function restartsOf(tenant: Tenant): Promise<number> {
  const containers = (await tenant.list(POD, 'app=web')).flatMap((pod) => listAt(pod, 'status', 'containerStatuses'));
  return Math.max(...containers.map((container) => numberAt(container, 'restartCount') ?? 0));
}

describe.concurrent('on a real node', () => {
  test('a chart runs each hook once, from its install through a plan to its teardown', async ({ tenant }) => {
    const journal = await startJournal();
    const events = ['install', 'upgrade', 'delete'].flatMap((action) => [`pre-${action}`, `post-${action}`]);
    const hooks = events.map((event) => helmHook(jobOf(event, journal.writer(event)), event));
    const backup = annotated(jobOf('dump', journal.writer('backup')), { 'towline.dev/plan': 'backup' });
    const chart = (release: string): Record<string, string> => chartOf([web(release), backup, ...hooks]);

    const finishHook = journal.hold('pre-install');
    const app = await tenant.app(chart('one'));
    await eventually(() => journal.entries.includes('pre-install'));
    await app.describes(/Job \S*pre-install/);
    expect(await tenant.present(deployment('web'))).toEqual([]);
    finishHook();
    await app.ready();
    await serves(tenant, 'one');

    await (await app.push(chart('two'))).ready();
    await serves(tenant, 'two');
    expect(await towlineIn(tenant, 'run', 'app', 'backup')).toMatchObject({ stdout: 'plan backup succeeded\n' });

    await app.remove();
    expect(journal.entries).toEqual(events.toSpliced(4, 0, 'backup'));
    await eventually(async () => expect([await tenant.list(POD), await tenant.list(job(''))]).toEqual([[], []]));
    expect(JSON.stringify(tenant.seen)).not.toContain('PodCompleted');
  });

  test('a hook that cannot mount its Secret gives way to a release that lacks it, and is deleted', async ({
    tenant,
  }) => {
    const containers = [shell('true', { volumeMounts: [{ name: 'login', mountPath: '/login' }] })];
    const spec = { containers, restartPolicy: 'Never', volumes: [{ name: 'login', secret: { secretName: 'login' } }] };
    const hook = helmHook(job('migrate', '1', { template: { spec } }), 'pre-upgrade');
    const app = await tenant.deployed([version('1')]);
    await (await app.push([version('2'), hook])).describes(/the hook has not finished: pod \S+: FailedMount/);
    await app.deploy([version('3')]);
    await app.event(/HookDeleted: deleted Job \S+migrate/);
    await eventually(async () => expect([await tenant.list(POD), await tenant.list(job(''))]).toEqual([[], []]));
  });

  test('a hook that is a Pod is awaited until it ends, although it is ready while it runs', async ({ tenant }) => {
    const journal = await startJournal();
    const spec = { containers: [journal.writer('check')], restartPolicy: 'Never' };
    const hook = helmHook(manifest('v1', 'Pod', 'check', { spec }), 'pre-install');
    const finishHook = journal.hold('check');
    const app = await tenant.app([hook, version('1')]);
    await tenant.live(hook);
    await kubectl(['-n', tenant.namespace, 'wait', 'pod/check', '--for=condition=Ready', '--timeout=1m']);
    await app.push({ 'NOTES.txt': 'one more run' });
    await app.condition({ type: 'Reconciling' }, 'attempted');
    expect(await liveVersion(tenant)).toBeUndefined();
    finishHook();
    await app.ready();
  });

  test('a failing hook stops the release, and its log is shown with the secret masked', async ({ tenant }) => {
    const app = await tenant.deployed(chartOf([LOGIN, version('1')]));
    const migration = (script: string): KubeObject =>
      helmHook(jobOf('migrate', shell(script, WITH_PASSWORD)), 'pre-upgrade');
    await app.push(chartOf([LOGIN, version('2'), migration(CRASH)]));
    const message = await app.failed('HookFailed');
    expect(message).toMatch(/Job \S*migrate.*exit code 3/);
    expect(message).toMatch(LOG_TAIL);
    expect(await liveVersion(tenant)).toBe('1');
    await app.event(/giving up/);
    const agentLog = await kubectl(['-n', 'towline-system', 'logs', 'deployment/towline']);
    expect(JSON.stringify([tenant.seen, await app.events(), agentLog])).not.toContain(PASSWORD);

    await app.deploy(chartOf([LOGIN, version('2'), migration('true')]));
    expect(await liveVersion(tenant)).toBe('2');
  });

  test('a crashing release says why in the same words at each restart, and can be rolled back', async ({ tenant }) => {
    const app = await tenant.deployed([LOGIN, web('one')]);
    const first = app.revision;
    await app.push([LOGIN, CRASHING]);
    const messageOf = ({ components = [] }: AppStatus): string | undefined =>
      components.find(({ kind }) => kind === 'Deployment')?.message;
    const message = messageOf(await app.until((status) => expect(messageOf(status)).toContain('giving up')));
    expect(message).toMatch(/^pod web-\S+: container main.*exit code 3/);
    expect(message).toMatch(LOG_TAIL);

    const restarts = await restartsOf(tenant);
    await eventually(async () => (await restartsOf(tenant)) >= restarts + 2, { timeoutMs: 120_000 });
    const messages = tenant.seen.map(({ status = {} }) => messageOf(status));
    expect(new Set(messages.slice(messages.indexOf(message)))).toEqual(new Set([message]));
    expect(JSON.stringify([tenant.seen, await app.events()])).not.toContain(PASSWORD);

    stdoutOf(['rollback'], await towlineIn(tenant, 'rollback', 'app'));
    await heldAt(app, first);
    await serves(tenant, 'one');
  });

  test('with rollbackOnFailure, a crashing release is undone at its timeout and still says why', async ({ tenant }) => {
    const app = await tenant.deployed([LOGIN, web('one')]);
    const first = app.revision;
    await (await app.change({ deploy: [{ apply: { rollbackOnFailure: true, timeout: '30s' } }] })).ready();
    await app.push([LOGIN, CRASHING]);
    expect(await app.failed('RolledBack', 'any')).toMatch(/not healthy after 30s: pod web-.*exit code 3.*giving up/s);
    await heldAt(app, first);
    await serves(tenant, 'one');
  });
});
