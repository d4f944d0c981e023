import { expect } from 'vitest';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { auditedRequests, cluster, sharedAgentLog } from '../../support/cluster.ts';
import { configMap, deployment, secret } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

const viaKubeconfig = { serviceAccountName: undefined, cluster: { kubeconfigSecretRef: { name: 'kubeconfig' } } };

test('an App deploys to another cluster, whose outage affects only its own Apps', async ({ newTenant }) => {
  const [home, away] = [await newTenant(), await newTenant({ client: sandbox.client })];
  await home.create(secret('kubeconfig', { value: kubeconfigOf(sandbox.access) }));
  const spec = { ...viaKubeconfig, cluster: { ...viaKubeconfig.cluster, namespace: away.namespace } };
  const app = await home.deployed([deployment('web'), configMap('a'), secret('old')], spec);
  expect(await away.present(deployment('web'), configMap('a'))).toEqual(['web', 'a']);
  expect(await home.present(configMap('a'))).toEqual([]);
  await away.delete(configMap('a'));
  await away.live(configMap('a'));

  await sandbox.stopApiServer();
  await app.condition({ type: 'ReconcileFailed', reason: 'ClusterUnreachable' });
  await app.push([deployment('web'), configMap('a')]);
  await home.deployed([configMap('local')], { name: 'local' });
  await sandbox.startApiServer();
  await app.ready();
  expect(await away.present(secret('old'))).toEqual([]);

  await home.patch(secret('kubeconfig'), { stringData: { value: kubeconfigOf(cluster.access) } });
  expect((await app.condition({ type: 'Stalled' })).usefulErrorMessage).toContain(sandbox.access.server);
  await home.patch(secret('kubeconfig'), { stringData: { value: kubeconfigOf(sandbox.access) } });
  await app.ready();

  await app.remove();
  expect(await away.present(deployment('web'), configMap('a'))).toEqual([]);
  expect(JSON.stringify(home.seen) + sharedAgentLog()).not.toContain(sandbox.access.token);
  expect(await auditedRequests(away.namespace, sandbox)).toContainEqual(
    expect.objectContaining({ verb: 'delete', user: expect.objectContaining({ username: 'admin' }) }),
  );
});
