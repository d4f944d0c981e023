import { describe, expect } from 'vitest';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { deployment, manifest, secret } from '../support/manifests.ts';
import { SERVE, shell, test } from '../support/node/fixtures.ts';
import type { Tenant } from '../support/tenant.ts';

const FROM_SECRET = { envFrom: [{ secretRef: { name: 'db' } }] };
const WITHHELD = /\[redacted\], since the pod uses a Secret that has changed or is missing$/;

/** Its container keeps /state over restarts. */
function withState(script: string, fields: JsonMap = {}): KubeObject {
  const containers = [shell(script, { ...fields, volumeMounts: [{ name: 'state', mountPath: '/state' }] })];
  const spec = { containers, volumes: [{ name: 'state', emptyDir: {} }] };
  return deployment('web', undefined, { template: { metadata: { labels: { app: 'web' } }, spec } });
}

function probe(script: string): JsonMap {
  return { readinessProbe: { exec: { command: ['sh', '-c', script] }, periodSeconds: 1 } };
}

function touch({ namespace }: Tenant, file: string): Promise<unknown> {
  return kubectl(['-n', namespace, 'exec', 'deployment/web', '--', 'touch', `/state/${file}`]);
}

function hasMessage(tenant: Tenant, pattern: RegExp): Promise<void> {
  const messages = (): unknown[] => tenant.seen.map(({ status }) => status?.components?.[0]?.message);
  return eventually(() => expect(messages()).toContainEqual(expect.stringMatching(pattern)));
}

async function isAvailable(tenant: Tenant): Promise<void> {
  await kubectl(['-n', tenant.namespace, 'rollout', 'status', 'deployment/web', '--timeout', '60s']);
}

describe.concurrent('a container that has the former value of a Secret', () => {
  const CRASHES = withState(
    'until [ -f /state/broken ]; do sleep 1; done; echo "$key is refused"; exit 3',
    FROM_SECRET,
  );
  const FAILS_PROBE = withState(SERVE, {
    ...FROM_SECRET,
    ...probe('[ ! -f /state/broken ] || { echo "$key is refused"; exit 1; }'),
  });
  const rotate = (tenant: Tenant): Promise<unknown> => tenant.patch(secret('db'), { stringData: { key: 'the-next' } });

  test.for<[string, KubeObject, (tenant: Tenant) => Promise<unknown>]>([
    ['its log, if the Secret was changed', CRASHES, rotate],
    ['its log, if the Secret was deleted', CRASHES, (tenant) => tenant.delete(secret('db'))],
    ['its probe', FAILS_PROBE, rotate],
  ])('does not show it in %s', async ([, workload, change], { tenant }) => {
    await tenant.create(secret('db'));
    const app = await tenant.deployed([workload]);
    const [pod] = await tenant.list(manifest('v1', 'Pod', ''));
    await eventually(() => Date.now() > Date.parse(textAt(pod, 'metadata', 'creationTimestamp') ?? '') + 1000);
    await change(tenant);
    await touch(tenant, 'broken');
    await hasMessage(tenant, /\[redacted\]|is refused|not found/);
    expect(JSON.stringify([tenant.seen, await app.events()])).not.toContain('not-for-show');
    // The restart of a container whose Secret is missing may be reported before its crash.
    if (change === rotate) await hasMessage(tenant, WITHHELD);
  });
});

describe('a release that crashes once and is then ready', () => {
  const CRASHES_ONCE = withState(
    `[ -f /state/ran ] || { touch /state/ran; sleep 20; exit 3; }; touch /tmp/ready; ${SERVE}`,
    probe('[ -f /tmp/ready ]'),
  );

  test('is not failed by the time that it must then stay up', { timeout: 180_000 }, async ({ tenant }) => {
    const app = await tenant.app([CRASHES_ONCE], { apply: { timeout: '45s' } });
    await hasMessage(tenant, /CrashLoopBackOff/);
    await eventually(async () => (await app.get()).status?.history !== undefined, { timeoutMs: 120_000 });
    expect((await app.get()).status?.history).toMatchObject([{ result: 'Succeeded' }]);
  });

  test('must stay up although the agent restarts', { timeout: 180_000 }, async ({ tenant }) => {
    const app = await tenant.app([CRASHES_ONCE]);
    await hasMessage(tenant, /CrashLoopBackOff/);
    const crashedAt = Date.now();
    await isAvailable(tenant);
    await kubectl(['-n', 'towline-system', 'delete', 'pod', '--all']);
    const { history } = await app.ready();
    expect(Date.parse(history?.[0]?.time ?? '') - crashedAt).toBeGreaterThan(40_000);
  });
});
