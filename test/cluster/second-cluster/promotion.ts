import { expect } from 'vitest';
import { textAt, type JsonMap } from '../../../src/api/json.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { sharedAgentLog } from '../../support/cluster.ts';
import { account, binding, role, secret } from '../../support/manifests.ts';
import { answerWith } from '../../support/servers/web.ts';
import { release, runs, stage, waits } from '../../support/stages.ts';
import { ask, expectMendedTo } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

test('an App follows a stage in another cluster by a watch, or by polls if it may not watch', async ({ newTenant }) => {
  const [home, away] = [await newTenant(), await newTenant({ client: sandbox.client })];
  const repository = await home.repository('shop');
  const first = await repository.commit(release('1'));
  await stage(away, 'staging', repository);
  await away.create(account('reader'));
  await away.create(role('reader', [{ apiGroups: ['towline.dev'], resources: ['apps'], verbs: ['get'] }]));
  const path = `/api/v1/namespaces/${away.namespace}/serviceaccounts/reader/token`;
  const token =
    textAt(await sandbox.client.request({ method: 'POST', path, body: { spec: {} } }), 'status', 'token') ?? '';
  const via = (name: string): object => ({
    from: [{ name: 'staging', namespace: away.namespace, cluster: { kubeconfigSecretRef: { name } } }],
  });
  const watching = await stage(home, 'watching', repository, { promotion: via('admin'), syncPeriod: '1h' });
  const polling = await stage(home, 'polling', repository, { promotion: via('reader'), syncPeriod: '1s' });
  await waits(watching, /there is no Secret admin/);
  await home.create(secret('admin', { value: kubeconfigOf(sandbox.access) }));
  await home.create(secret('reader', { value: kubeconfigOf({ ...sandbox.access, token }) }));
  await waits(polling, /it cannot be read: .*forbidden/i);
  await away.create(binding('reader', 'Role/reader', { namespace: away.namespace, name: 'reader' }));
  await Promise.all([runs(watching, first), runs(polling, first)]);
  const second = await repository.commit(release('2'));
  await Promise.all([runs(watching, second), runs(polling, second)]);

  const broken = await answerWith((request) => request.socket.destroy());
  const value = kubeconfigOf({ ...sandbox.access, server: broken.replace('http:', 'https:') });
  await home.patch(secret('admin'), { stringData: { value } });
  await waits(watching, /in admin to verify a revision: it cannot be read/);
  await runs(polling, await repository.commit(release('3')));
  await expectMendedTo(home, '2', 'watching');
  await runs(watching, second);
  expect(JSON.stringify(home.seen) + sharedAgentLog()).not.toContain(token);
});

test('a cycle through kubeconfigs is named, and a namesake is no part of it', async ({ newTenant }) => {
  const [home, away] = [await newTenant(), await newTenant({ client: sandbox.client })];
  const repository = await home.repository('shop');
  await repository.commit(release('1'));
  const via = ({ namespace }: Tenant): JsonMap => ({
    promotion: { from: [{ name: 'shop', namespace, cluster: { kubeconfigSecretRef: { name: 'other' } } }] },
  });
  const value = kubeconfigOf(sandbox.access);
  await Promise.all([home, away].map((tenant) => tenant.create(secret('other', { value }))));
  const [own, namesake] = [
    await stage(away, 'shop', repository, via(away)),
    await stage(home, 'shop', repository, via(away)),
  ];
  expect(await own.failed('PromotionCycle')).toContain(
    `and the App ${away.namespace}/shop in other wait for each other`,
  );
  expect((await ask(home, namesake, 'sync', 'a')).conditions?.[0]?.reason).toBe('AwaitingPromotion');
});
