import { describe, expect } from 'vitest';
import { listAt, numberAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { auditedRequests, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { deployment, manifest, secret } from '../support/manifests.ts';
import { deploymentOf, jobOf, SERVE, shell, startNodeRegistry, test } from '../support/node/fixtures.ts';
import type { Tenant } from '../support/tenant.ts';
import type { TestApp } from '../support/test-app.ts';

const POD = manifest('v1', 'Pod', 'web');
const CRASH = 'echo "$(date) cannot reach the database"; exit 3';
const LOG = String.raw`\. Its log ends:\n.* cannot reach the database$`;
const LOOP = String.raw`CrashLoopBackOff \(Error, exit code 3\)${LOG}`;
const FAILING_PROBE = { exec: { command: ['sh', '-c', 'echo no database; exit 1'] }, periodSeconds: 1 };

function withPods(spec: JsonMap, kind = 'Deployment'): KubeObject {
  const template = { metadata: { labels: { app: 'web' } }, spec: { containers: [shell(SERVE)], ...spec } };
  return { ...deployment('web', undefined, { template }), kind };
}

function says(app: TestApp, pattern: string): Promise<unknown> {
  return app.until(({ components }) => expect(components?.[0]?.message).toMatch(new RegExp(pattern)));
}

/** Each message of the App's first object since one had this text. A busy kubelet may give a log only at a later crash. */
function messagesSince({ seen }: Tenant, text: string): unknown[] {
  const messages = seen.map(({ status }) => status?.components?.[0]?.message);
  return [...new Set(messages.slice(messages.findIndex((message) => message?.includes(text))))];
}

async function restarted(tenant: Tenant, times: number): Promise<void> {
  await eventually(async () => {
    const containers = (await tenant.list(POD)).flatMap((pod) => listAt(pod, 'status', 'containerStatuses'));
    expect(Math.max(...containers.map((one) => numberAt(one, 'restartCount') ?? 0))).toBeGreaterThanOrEqual(times);
  });
}

describe.concurrent("a workload's message", () => {
  test.for<[string, KubeObject, string]>([
    ['a DaemonSet that crashes', withPods({ containers: [shell(CRASH)] }, 'DaemonSet'), `container main: ${LOOP}`],
    ['a Pod that crashes', { ...POD, spec: { containers: [shell(CRASH)] } }, `^container main: ${LOOP}`],
    [
      'an init container that crashes',
      withPods({ initContainers: [shell(CRASH, { name: 'setup' })] }, 'StatefulSet'),
      `^pod web-0: init container setup: ${LOOP}`,
    ],
    [
      'a sidecar that ends',
      withPods({ initContainers: [shell('true', { name: 'proxy', restartPolicy: 'Always' })] }),
      String.raw`sidecar proxy: CrashLoopBackOff \(Completed, exit code 0\)$`,
    ],
    [
      'a command that does not exist',
      deploymentOf('web', shell('', { command: ['/absent'] })),
      'StartError, exit code 128.*/absent',
    ],
    [
      'a readiness probe that fails',
      deploymentOf('web', shell(SERVE, { readinessProbe: FAILING_PROBE })),
      'container main is not ready: Readiness probe failed: no database$',
    ],
    [
      'a startup probe that fails',
      deploymentOf('web', shell(SERVE, { startupProbe: FAILING_PROBE })),
      'CrashLoopBackOff .*, after its startup probe failed$',
    ],
    [
      'a variable from a missing Secret',
      deploymentOf('web', shell(SERVE, { envFrom: [{ secretRef: { name: 'db' } }] })),
      'CreateContainerConfigError: secret "db" not found$',
    ],
    [
      'a volume from a missing Secret',
      withPods({
        containers: [shell(SERVE, { volumeMounts: [{ name: 'db', mountPath: '/db' }] })],
        volumes: [{ name: 'db', secret: { secretName: 'db' } }],
      }),
      'FailedMount: .*secret "db" not found$',
    ],
    [
      'a pod that fits no node',
      deploymentOf('web', shell(SERVE, { resources: { requests: { cpu: '999' } } })),
      'Unschedulable: no node is available: Insufficient cpu$',
    ],
  ])('explains %s', async ([, object, pattern], { tenant }) => {
    await says(await tenant.app([object]), pattern);
  });

  test('stays the same while replicas with no probe crash by turns, and their release does not pass', async ({
    tenant,
  }) => {
    const env = [{ name: 'KEY', valueFrom: { secretKeyRef: { name: 'db', key: 'key' } } }];
    await tenant.create(secret('db'));
    const app = await tenant.deployed([deploymentOf('web', shell(SERVE), { replicas: 2 })]);
    await app.push([deploymentOf('web', shell(`echo "key $KEY"; sleep 1; ${CRASH}`, { env }), { replicas: 2 })]);
    await says(app, String.raw`^pod web-\S+: container main: .* ends:\nkey \[redacted\]\n.* database$`);
    await restarted(tenant, 2);
    expect(messagesSince(tenant, 'the database')).toEqual([expect.stringContaining('the database')]);
    expect(tenant.seen.map(({ status }) => status?.appliedRevision)).not.toContain(app.revision);
    const reads = (await auditedRequests(tenant.namespace)).filter(({ objectRef }) => objectRef?.subresource === 'log');
    expect(reads.length).toBeLessThanOrEqual(4);
  });

  test('keeps an App from being Ready between the crashes that begin after its deploy', async ({ tenant }) => {
    const script = `until [ -f /state/broken ]; do sleep 1; done; sleep 2; ${CRASH}`;
    const containers = [shell(script, { volumeMounts: [{ name: 'state', mountPath: '/state' }] })];
    const app = await tenant.deployed([withPods({ containers, volumes: [{ name: 'state', emptyDir: {} }] })]);
    await kubectl(['-n', tenant.namespace, 'exec', 'deployment/web', '--', 'touch', '/state/broken']);
    await says(app, LOOP);
    const since = tenant.seen.length - 1;
    await restarted(tenant, 2);
    expect(new Set(tenant.seen.slice(since).map(({ status }) => JSON.stringify(status))).size).toBe(1);
    expect((await app.events()).filter((event) => event.startsWith('Unhealthy'))).toHaveLength(1);
  });

  test('stays the same between the pulls of a missing image, and changes with the cause', async ({ tenant }) => {
    const { host } = await startNodeRegistry();
    const app = await tenant.app([deploymentOf('web', shell(SERVE, { image: `${host}/absent:1` }))]);
    await says(app, 'container main: ImagePullBackOff: failed to .*absent:1');
    const reason = async (): Promise<string> => JSON.stringify((await tenant.list(POD))[0]?.status);
    await eventually(async () => expect(await reason()).toContain('"reason":"ImagePullBackOff"'));
    await eventually(async () => expect(await reason()).toContain('"reason":"ErrImagePull"'));
    expect(messagesSince(tenant, 'container main')).toEqual([expect.stringContaining('absent:1')]);
    await says(await app.push([deploymentOf('web', shell(CRASH))]), LOOP);
  });

  test("stays the same over a Job's tries", async ({ tenant }) => {
    const app = await tenant.app([jobOf('work', shell(CRASH), { backoffLimit: 1 })]);
    expect(await app.failed('Unhealthy')).toMatch(new RegExp(`BackoffLimitExceeded.*exit code 3${LOG}`));
    const troubles = messagesSince(tenant, 'the database').map((message) =>
      String(message).replace(/^BackoffLimitExceeded.*?; /, ''),
    );
    expect(new Set(troubles).size).toBe(1);
  });

  test('keeps the log of a pod that its Job deletes on giving up', async ({ tenant }) => {
    const template = { spec: { containers: [shell(CRASH)], restartPolicy: 'OnFailure' } };
    const app = await tenant.app([jobOf('work', {}, { template, backoffLimit: 2 })]);
    expect(await app.failed('Unhealthy')).toMatch(new RegExp(`BackoffLimitExceeded.*${LOOP}`));
  });
});
