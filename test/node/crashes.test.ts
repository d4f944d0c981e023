import { describe, expect } from 'vitest';
import { listAt, textAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { deployment, manifest, secret } from '../support/manifests.ts';
import { SERVE, shell, test } from '../support/node/fixtures.ts';
import type { Tenant } from '../support/tenant.ts';

const FROM_SECRET = { envFrom: [{ secretRef: { name: 'db' } }] };
const WITHHELD = /\[redacted\], since the pod uses a Secret that is missing or may have changed$/;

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

test(
  'a release that crashes once must then stay up, and neither its timeout nor a restart of the agent ends that wait',
  { timeout: 300_000 },
  async ({ tenant }) => {
    const script = `[ -f /state/ran ] || { touch /state/ran; sleep 20; exit 3; }; touch /tmp/ready; ${SERVE}`;
    const app = await tenant.app([withState(script, probe('[ -f /tmp/ready ]'))], { apply: { timeout: '50s' } });
    await hasMessage(tenant, /CrashLoopBackOff/);
    await kubectl(['-n', tenant.namespace, 'rollout', 'status', 'deployment/web', '--timeout', '60s']);
    await kubectl(['-n', 'towline-system', 'delete', 'pod', '--all']);
    await eventually(async () => (await app.get()).status?.history !== undefined, { timeoutMs: 180_000 });
    const [deploy] = (await app.get()).status?.history ?? [];
    expect(deploy?.result).toBe('Succeeded');
    const [pod] = await tenant.list(manifest('v1', 'Pod', ''));
    const restartedAt = textAt(listAt(pod, 'status', 'containerStatuses')[0], 'state', 'running', 'startedAt');
    expect(Date.parse(deploy?.time ?? '') - Date.parse(restartedAt ?? '')).toBeGreaterThanOrEqual(48_000);
  },
);
