import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { cluster } from '../../support/cluster.ts';
import { towlineOutput } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { startLogNode } from '../../support/kubelet.ts';
import { annotated, job, manifest, podSpec, secret } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { readerOf } from '../../support/user.ts';

const USES_SECRET = { volumes: [{ name: 'db', secret: { secretName: 'db' } }] };

/** Fails a pod with a message, and records the same in an Event. */
async function fail(tenant: Tenant, pod: KubeObject, message: string): Promise<void> {
  const { name } = pod.metadata;
  const involvedObject = { apiVersion: 'v1', kind: 'Pod', namespace: tenant.namespace, name };
  await tenant.patch(pod, { status: { phase: 'Failed', reason: 'StartError', message } }, 'test', 'status');
  await tenant.create(manifest('v1', 'Event', name, { involvedObject, type: 'Warning', reason: 'Failed', message }));
}

function statusAs(KUBECONFIG: string, { namespace }: Tenant, app: string): Promise<string> {
  return towlineOutput(['status', app, '-n', namespace], { env: { KUBECONFIG } });
}

test.concurrent(
  'status masks a value for who may read its Secret, and the whole message for others',
  async ({ tenant }) => {
    await tenant.create(secret('db'));
    const uses = manifest('v1', 'Pod', 'uses', { spec: { ...podSpec(), ...USES_SECRET } });
    const plain = manifest('v1', 'Pod', 'plain', { spec: podSpec() });
    const [app] = await Promise.all([tenant.deployed([uses]), tenant.deployed([plain], { name: 'plain' })]);
    await Promise.all([fail(tenant, uses, 'bad value not-for-show'), fail(tenant, plain, 'out of disk')]);
    await app.describes(/StartError: bad value \[redacted\]$/);

    const whole = await statusAs(cluster.kubeconfig, tenant, 'app');
    expect(whole).toMatch(/Failed +Failed; StartError: bad value \[redacted\]\n.*Pod\/uses +bad value \[redacted\]\n/s);
    const viewer = await readerOf(tenant, 'apps', 'pods', 'events');
    const partial = await statusAs(viewer, tenant, 'app');
    expect(partial).toMatch(/Pod\/uses +\[redacted\]\n.*Not shown\n.*may quote a Secret that cannot be read/s);
    expect(whole + partial).not.toContain('not-for-show');
    expect(await statusAs(viewer, tenant, 'plain')).toMatch(/StartError: out of disk\n.*Pod\/plain +out of disk\n/s);

    // The right to get a Secret is enough. Without the right to list pods, it is not known which Secrets they use.
    const grant = (...rules: [verbs: string[], resources: string[]][]): Promise<unknown> =>
      tenant.patch(manifest('rbac.authorization.k8s.io/v1', 'Role', 'reader'), {
        rules: rules.map(([verbs, resources]) => ({ apiGroups: ['*'], verbs, resources })),
      });
    await grant(
      [
        ['get', 'list'],
        ['apps', 'events', 'pods'],
      ],
      [['get'], ['secrets']],
    );
    await eventually(async () =>
      expect(await statusAs(viewer, tenant, 'app')).toMatch(/uses +bad value \[redacted\]\n/),
    );
    await grant([
      ['get', 'list'],
      ['apps', 'events', 'secrets'],
    ]);
    await eventually(async () => expect(await statusAs(viewer, tenant, 'app')).toMatch(/Pod\/uses +\[redacted\]\n/));
  },
);

test.concurrent(
  'the agent copies no text of a pod whose Secret the account may not get',
  async ({ newTenant, onTestFinished }) => {
    const tenant = await newTenant({
      rules: [{ apiGroups: ['*'], resources: ['pods', 'pods/log', 'jobs'], verbs: ['*'] }],
    });
    onTestFinished(await startLogNode(tenant, 'connecting with not-for-show\n'));
    await tenant.create(secret('db'));
    const pod = manifest('v1', 'Pod', 'uses', { spec: { ...podSpec(), ...USES_SECRET } });
    const app = await tenant.deployed([pod]);
    await fail(tenant, pod, 'bad value not-for-show');
    await app.describes(/StartError: \[redacted\]$/);

    const template = {
      spec: { ...podSpec('crash'), ...USES_SECRET, restartPolicy: 'Never', nodeName: tenant.namespace },
    };
    await app.push([pod, annotated(job('migrate', 'crash', { template }), { 'helm.sh/hook': 'pre-upgrade' })]);
    expect(await app.failed('HookFailed')).toMatch(/exit code 1.*uses a Secret that the App's account may not get/s);
    expect(JSON.stringify([tenant.seen, await app.events()])).not.toContain('not-for-show');
  },
);
