import { expect } from 'vitest';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { auditedRequests, cluster, sharedAgentLog } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, deployment, namespace, secret } from '../../support/manifests.ts';
import { Objects } from '../../support/objects.ts';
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

test('Apps of one name in two management clusters delete only what each wrote last', async ({ newTenant }) => {
  const [home, away] = [await newTenant(), await newTenant()];
  const other = new Objects(sandbox.client, home.namespace);
  await other.create(namespace(home.namespace));
  for (const at of [home, other]) await at.create(secret('kubeconfig', { value: kubeconfigOf(cluster.access) }));
  const spec = { ...viaKubeconfig, cluster: { ...viaKubeconfig.cluster, namespace: away.namespace } };
  const [ours, theirs, both] = [configMap('ours'), configMap('theirs'), configMap('both')];
  const app = await home.deployed([ours, both], spec);
  const repository = await home.repository('namesake');
  const namesake = home.handle('app', repository, { ...spec, fetch: [{ git: { url: repository.url } }] });
  await namesake.push([theirs, both]);
  await other.create(namesake.manifest);
  await eventually(async () =>
    expect(await other.live(namesake.manifest)).toMatchObject({ status: { appliedRevision: namesake.revision } }),
  );
  await app.barrier();
  expect(await away.present(ours, theirs, both)).toEqual(['ours', 'theirs', 'both']);
  await app.remove();
  expect(await away.present(ours, theirs, both)).toEqual(['theirs', 'both']);
  await other.delete(namesake.manifest);
  await other.gone(namesake.manifest);
  expect(await away.present(theirs, both)).toEqual([]);
});
