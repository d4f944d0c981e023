// These kinds have the names of real ones, which tests on the shared cluster also define.
import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { configMap, manifest, secret, widget, widgetCrd, widgetRule } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

const SAID = 'the token not-for-show was refused';

function conditions(statuses: Record<string, boolean>): JsonMap[] {
  return Object.entries(statuses).map(([type, holds]) => ({
    type,
    status: holds ? 'True' : 'False',
    reason: holds ? type : 'Invalid',
    message: holds ? '' : SAID,
  }));
}

/** What each kind's operator reports while all is well, or not. */
const OPERATORS: [apiVersion: string, kind: string, status: (isWell: boolean) => JsonMap][] = [
  [
    'argoproj.io/v1alpha1',
    'Rollout',
    (isWell) => ({
      observedGeneration: '1',
      phase: isWell ? 'Healthy' : 'Degraded',
      message: isWell ? '' : SAID,
      conditions: conditions({ Available: true, Healthy: isWell }),
    }),
  ],
  [
    'gateway.networking.k8s.io/v1',
    'Gateway',
    (isWell) => ({ conditions: conditions({ Accepted: isWell, Programmed: isWell }) }),
  ],
  [
    'gateway.networking.k8s.io/v1',
    'HTTPRoute',
    (isWell) => ({
      parents: [{ parentRef: { name: 'a' }, conditions: conditions({ Accepted: isWell, ResolvedRefs: isWell }) }],
    }),
  ],
  ['s3.aws.upbound.io/v1beta1', 'Bucket', (isWell) => ({ conditions: conditions({ Ready: true, Synced: isWell }) })],
];

function crdFor(apiVersion: string, kind: string): KubeObject {
  const [group = '', name] = apiVersion.split('/');
  const plural = `${kind.toLowerCase()}s`;
  const crd = widgetCrd(group, { name, subresources: { status: {} } });
  return {
    ...crd,
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
    spec: { ...(crd.spec as JsonMap), names: { kind, plural } },
  };
}

test('an App stops being Ready when an operator reports a fault, and is not rolled back', async ({ newTenant }) => {
  const tenant = await newTenant({ client: sandbox.client });
  await tenant.create(secret('token'));
  const spec = { secretRef: { name: 'token' } };
  const played = OPERATORS.map(([apiVersion, kind, statusOf]) => {
    const object = manifest(apiVersion, kind, 'web', { spec });
    const report = (isWell: boolean): Promise<unknown> =>
      tenant.patch(object, { status: statusOf(isWell) }, 'operator', 'status');
    return { object, report };
  });
  await Promise.all(OPERATORS.map(([apiVersion, kind]) => tenant.create(crdFor(apiVersion, kind))));
  const app = await tenant.deployed([configMap('a')], { apply: { rollbackOnFailure: true } });
  await app.push(played.map(({ object }) => object));
  for (const { object, report } of played) await tenant.live(object).then(() => report(true));
  await app.ready();
  const { history } = await (await app.change({ syncPeriod: '1h' })).ready();

  for (const { object, report } of played) {
    await report(false);
    const { conditions: [phase, ready] = [] } = await app.condition({ type: 'Ready', status: 'False' });
    expect(phase?.type).toBe('ReconcileSucceeded');
    expect(ready?.message).toMatch(
      new RegExp(`^${object.kind} .*the token \\[redacted\\] was refused.*\\(judged by the .+\\)$`),
    );
    await report(true);
    expect((await app.ready()).history).toEqual(history);
  }
});

test("an App in another cluster is judged by the agent's rules and by its own", async ({ newTenant }) => {
  const [home, away] = [await newTenant(), await newTenant({ client: sandbox.client })];
  await home.create(secret('kubeconfig', { value: kubeconfigOf(sandbox.access) }));
  await away.create(widgetCrd(away.group));
  const cluster = { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: away.namespace };
  const app = await home.deployed([widget(away.group, 'w')], { serviceAccountName: undefined, cluster });
  await home.create(widgetRule(away.group, { ready: 'false' }));
  await app.describes(/^Deployed, but unhealthy.*judged by HealthRule/);
  await (await app.push([widget(away.group, 'w'), widgetRule(away.group, { ready: 'true' })])).ready();
  await app.remove();
});
