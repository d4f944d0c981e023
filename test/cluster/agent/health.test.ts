import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { withValueAt } from '../../../src/apply/fields/path.ts';
import { AWAITING_STATUS } from '../../../src/apply/health/health.ts';
import { auditedRequests, cluster, kubectl } from '../../support/cluster.ts';
import { towlineOutput } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { startLogNode } from '../../support/kubelet.ts';
import {
  account,
  annotated,
  claim,
  configMap,
  deployment,
  job,
  manifest,
  podSpec,
  secret,
  service,
  widget,
  widgetCrd,
} from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

const WITH_STATUS = { subresources: { status: {} } };

function workload(kind: string, tag: string): KubeObject {
  return { ...deployment('web', tag, {}), kind };
}

test.concurrent.for([
  ['a running Job', job('work', 'hang'), /^Reconciling.*Job \S+work: it has not finished/],
  ['a failed Job', job('work', 'crash'), /^Reconcile failed.*BackoffLimitExceeded.*exit code 1/],
  [
    'a failed Pod',
    manifest('v1', 'Pod', 'p', { spec: { ...podSpec('crash'), restartPolicy: 'Never' } }),
    /^Reconcile failed.*exit code 1/,
  ],
  ['a LoadBalancer with no address', service('web', { type: 'LoadBalancer' }), /^Reconciling.*no address/],
  ['an unbound claim', claim('data'), /^Reconciling.*not bound/],
  ['a crashing StatefulSet', workload('StatefulSet', 'crash'), /pod web-0: container main: CrashLoopBackOff/],
] as const)('%s is not healthy', async ([, object, message], { tenant }) => {
  const app = await tenant.app([configMap('fine'), object]);
  const { componentsReady, components } = await app.describes(message);
  expect([componentsReady, components?.[0]?.kind]).toEqual(['1/2', object.kind]);
});

test.concurrent.for([job('work'), workload('StatefulSet', '1')])(
  'a $kind says why it cannot create a pod, until it can',
  async (object, { tenant }) => {
    const app = await tenant.app([withValueAt(object, ['spec', 'template', 'spec', 'serviceAccountName'], 'absent')]);
    await app.until(({ components }) =>
      expect(components?.[0]?.message).toMatch(/^FailedCreate: .*"absent" not found$/),
    );
    await tenant.create(account('absent'));
    await app.ready();
  },
);

test.concurrent('a claim that waits for its first consumer does not block it', async ({ tenant }) => {
  const late = { provisioner: 'example.com/disks', volumeBindingMode: 'WaitForFirstConsumer' };
  await tenant.create(manifest('storage.k8s.io/v1', 'StorageClass', tenant.namespace, late));
  const consumer = annotated(deployment('web'), { 'towline.dev/wave': '1' });
  await (await tenant.app([claim('data', { storageClassName: tenant.namespace }), consumer])).ready();
});

test.concurrent("a bad image names the pod's reason, and the fix applies at once", async ({ tenant }) => {
  const app = await tenant.deployed([deployment('web')], { apply: { timeout: '1h' } });
  await (
    await app.push([deployment('web', 'missing')])
  ).describes(/^Reconciling.*pod web-\S+ container main: ImagePullBackOff/);
  await (await app.push([deployment('web', '2')])).ready();
});

test.concurrent(
  'a crashing release has one message, with a log that is read once',
  async ({ tenant, onTestFinished }) => {
    onTestFinished(await startLogNode(tenant, 'connecting with not-for-show\n\x1b[31mrefused\x1b[0m\n'));
    const template = {
      metadata: { labels: { app: 'web' } },
      spec: { ...podSpec('crash'), nodeName: tenant.namespace },
    };
    const app = await tenant.deployed([secret('db'), deployment('web', '1', { replicas: 2 })], {
      apply: { timeout: '1h' },
    });
    await app.push([secret('db'), deployment('web', '', { replicas: 2, template })]);
    const { components } = await app.describes(/Its log ends/);
    expect(components?.[0]?.message).toMatch(
      /^pod web-\S+: container main: CrashLoopBackOff \(Error, exit code 1\)\. Its log ends:\nconnecting with \[redacted\]\nrefused$/,
    );
    const reads = async (pattern: RegExp): Promise<number> =>
      (await auditedRequests(tenant.namespace)).filter(({ requestURI }) => pattern.test(requestURI)).length;
    const checks = await reads(/\/pods\?/);
    await eventually(async () => expect(await reads(/\/pods\?/)).toBeGreaterThan(checks + 1));
    expect(await reads(/\/log\?/)).toBe(1);
    expect((await app.get()).status?.components).toEqual(components);
    const shown = await towlineOutput(['status', 'app', '--kubeconfig', cluster.kubeconfig, '-n', tenant.namespace]);
    expect(shown).toMatch(/Deployment\/web .*exit code 1\)\n {2}│ +> connecting with \[redacted\]\n {2}│ +> refused\n/);
  },
);

test.concurrent('a deploy waits to see that a pod with no probe stays up', async ({ tenant }) => {
  const containers = [{ name: 'main', image: 'example.com/app:1' }];
  const web = deployment('web', '', { template: { metadata: { labels: { app: 'web' } }, spec: { containers } } });
  const app = await tenant.app([web]);
  const { history } = await app.ready();
  const [pod] = await tenant.list(manifest('v1', 'Pod', ''), 'app=web');
  expect(
    Date.parse(history?.[0]?.time ?? '') - Date.parse(pod?.metadata.creationTimestamp ?? ''),
  ).toBeGreaterThanOrEqual(3000);
});

test.concurrent('a paused Deployment is not awaited', async ({ tenant }) => {
  const app = await tenant.deployed([deployment('web')]);
  await (await app.push([deployment('web', '2', { replicas: 1, paused: true })])).ready();
});

test.concurrent('a deploy fails after its timeout, and succeeds if health comes later', async ({ tenant }) => {
  const balancer = service('web', { type: 'LoadBalancer' });
  const app = await tenant.app([balancer], { apply: { timeout: '1s' } });
  expect(await app.failed('Timeout')).toMatch(/Service \S+web.*not healthy after 1s/);
  await tenant.patch(balancer, { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } }, 'cloud', 'status');
  await app.ready();
});

test.concurrent('Ready follows the live objects after the deploy', async ({ tenant }) => {
  const app = await tenant.deployed([deployment('web')], { syncPeriod: '1h' });
  await kubectl(['wait', '--for=condition=Ready', '-n', tenant.namespace, 'app/app']);
  const behave = (how: string): Promise<string> =>
    kubectl(['annotate', 'pods', '--all', '--overwrite', '-n', tenant.namespace, `towline.dev/stand-in=${how}`]);
  await behave('crash');
  const { conditions } = await app.describes(/^Deployed, but unhealthy.*CrashLoopBackOff/);
  expect(conditions).toMatchObject([
    { type: 'ReconcileSucceeded' },
    { type: 'Ready', status: 'False', reason: 'Unhealthy' },
  ]);
  await app.event(/^Unhealthy/);
  await behave('ok');
  await app.ready();
});

test.concurrent(
  'a custom object with no status is healthy after a grace, then follows its conditions',
  async ({ tenant }) => {
    const custom = widget(tenant.group, 'w');
    const app = await tenant.app([widgetCrd(tenant.group, WITH_STATUS), custom]);
    await app.ready();
    const [born, deployed] = [
      (await tenant.live(custom)).metadata.creationTimestamp,
      (await app.get()).status?.history?.[0]?.time,
    ];
    expect(Date.parse(deployed ?? '') - Date.parse(born ?? '')).toBeGreaterThanOrEqual(4000);
    expect(JSON.stringify(tenant.seen)).toContain(AWAITING_STATUS.message);

    const report = (status: string): Promise<unknown> =>
      tenant.patch(
        custom,
        { status: { conditions: [{ type: 'Ready', status, reason: 'Disk', message: 'is full' }] } },
        'operator',
        'status',
      );
    await report('False');
    await app.describes(/unhealthy: Widget \S+w: Disk: is full/);
    await report('True');
    await app.ready();
  },
);

test.concurrent('a health check decides instead', async ({ tenant }) => {
  const custom = widget(tenant.group, 'w');
  const check = {
    apiVersion: custom.apiVersion,
    kind: 'Widget',
    ready: 'self.status.size == self.spec.size',
    failed: 'self.status.size < 0',
  };
  const app = await tenant.app([widgetCrd(tenant.group), custom], { apply: { healthChecks: [check] } });
  await app.describes(/^Reconciling.*no answer yet/);
  await tenant.patch(custom, { status: { size: -1 } }, 'operator');
  expect(await app.failed('Unhealthy')).toContain('self.status.size < 0');
  await tenant.patch(custom, { status: { size: 1 } }, 'operator');
  await app.ready();

  await app.change({ deploy: [{ apply: { healthChecks: [{ ...check, ready: 'self.status ==' }] } }] });
  await app.condition({ type: 'Stalled', reason: 'InvalidHealthCheck' });
});
