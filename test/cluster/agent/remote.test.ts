import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { auditedRequests, cluster, sharedAgentLog, startOwnCluster } from '../../support/cluster.ts';
import { configMap, deployment, secret } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

const viaKubeconfig = { serviceAccountName: undefined, cluster: { kubeconfigSecretRef: { name: 'kubeconfig' } } };

test('an App deploys to another cluster, whose outage affects only its own Apps', async ({ newTenant }) => {
  const other = await startOwnCluster();
  const [home, away] = [await newTenant(), await newTenant({ client: other.client })];
  await home.create(secret('kubeconfig', { value: kubeconfigOf(other.access) }));
  const spec = { ...viaKubeconfig, cluster: { ...viaKubeconfig.cluster, namespace: away.namespace } };
  const app = await home.deployed([deployment('web'), configMap('a'), secret('old')], spec);
  expect(await away.present(deployment('web'), configMap('a'))).toEqual(['web', 'a']);
  expect(await home.present(configMap('a'))).toEqual([]);
  await away.delete(configMap('a'));
  await away.live(configMap('a'));

  await other.stopApiServer();
  await app.condition({ type: 'ReconcileFailed', reason: 'ClusterUnreachable' });
  await app.push([deployment('web'), configMap('a')]);
  await home.deployed([configMap('local')], { name: 'local' });
  await other.startApiServer();
  await app.ready();
  expect(await away.present(secret('old'))).toEqual([]);

  await home.patch(secret('kubeconfig'), { stringData: { value: kubeconfigOf(cluster.access) } });
  expect((await app.condition({ type: 'Stalled' })).usefulErrorMessage).toContain(other.access.server);
  await home.patch(secret('kubeconfig'), { stringData: { value: kubeconfigOf(other.access) } });
  await app.ready();

  await app.remove();
  expect(await away.present(deployment('web'), configMap('a'))).toEqual([]);
  expect(JSON.stringify(home.seen) + sharedAgentLog()).not.toContain(other.access.token);
  expect(await auditedRequests(away.namespace, other)).toContainEqual(
    expect.objectContaining({ verb: 'delete', user: expect.objectContaining({ username: 'admin' }) }),
  );

  await other.stop();
  expect(existsSync(dirname(other.kubeconfig))).toBe(false);
});

test.concurrent.for([
  ['exec', { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'true' } }],
  ['tokenFile', { tokenFile: 'token' }],
  ['client-key', { 'client-key': 'key.pem' }],
] as const)('a kubeconfig that uses %s is refused', async ([field, user], { tenant }) => {
  const kubeconfig = {
    clusters: [{ name: 'c', cluster: { server: cluster.access.server } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  };
  await tenant.create(secret('kubeconfig', { value: JSON.stringify(kubeconfig) }));
  const app = await tenant.app([configMap('a')], viaKubeconfig);
  expect(await app.failed('InvalidKubeconfig', 'any')).toContain(`it uses ${field}, but only inline credentials`);
  await app.remove();
});
