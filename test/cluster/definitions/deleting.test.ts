import { expect } from 'vitest';
import { FINALIZER, LABEL } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { kubectl } from '../../support/cluster.ts';
import { appBehind, conditionOn, READY, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';

function orphan({ namespace }: Tenant, resource: string, { metadata }: KubeObject): Promise<string> {
  return kubectl(['delete', resource, metadata.name, '-n', namespace, '--cascade=orphan', '--wait=false']);
}

test.concurrent('an instance that is deleted with --cascade=orphan leaves its objects', async ({ tenant }) => {
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
  const [seen, unseen, plain] = await Promise.all([
    definition.ready('seen', { host: 'a' }),
    definition.ready('unseen', { host: 'a' }),
    definition.ready('plain', { host: 'a' }),
  ]);
  const uid = await tenant.uid(configMap('seen'));
  await orphan(tenant, `sites.${tenant.group}`, seen);
  await tenant.gone(seen);

  // No agent serves the instances while the garbage collector removes its finalizer.
  const moveTo = (shard: string | null): Promise<unknown> =>
    tenant.patch(definition.manifest, { metadata: { labels: { [LABEL.shard]: shard } } });
  await moveTo('unserved');
  await orphan(tenant, `sites.${tenant.group}`, unseen);
  await eventually(async () => expect((await tenant.live(unseen)).metadata.finalizers).toEqual([FINALIZER]));
  await tenant.patch(unseen, { metadata: { labels: { written: 'again' } } });
  await tenant.delete(plain);
  await moveTo(null);
  await Promise.all([unseen, plain, appBehind(seen), appBehind(unseen)].map((object) => tenant.gone(object)));
  expect(await tenant.present(...['seen', 'unseen', 'plain'].map((name) => configMap(name)))).toEqual([
    'seen',
    'unseen',
  ]);

  await definition.ready('seen', { host: 'b' });
  expect(await tenant.live(configMap('seen'))).toMatchObject({ metadata: { uid }, data: { host: 'b' } });
});

test.concurrent(
  'a definition that is deleted with --cascade=orphan leaves its kind to a new one',
  async ({ tenant }) => {
    const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
    const site = await definition.ready('a', { host: 'a' });
    const uids = (): Promise<unknown[]> =>
      Promise.all([definition.crd, site, appBehind(site), configMap('a')].map((object) => tenant.uid(object)));
    const before = await uids();
    await orphan(tenant, 'appdefinition', definition.manifest);
    await tenant.gone(definition.manifest);
    await tenant.create(definition.manifest);
    await tenant.patch(site, { spec: { host: 'b' } });
    await conditionOn(tenant, site, READY);
    expect(await uids()).toEqual(before);
  },
);

test.concurrent("deleting a kind's CRD leaves the Apps of its instances, for them to come back", async ({ tenant }) => {
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
  const app = appBehind(await definition.ready('a', { host: 'a' }));
  const [crdUid, ...before] = await Promise.all([definition.crd, app, configMap('a')].map((one) => tenant.uid(one)));
  await tenant.delete(definition.crd);
  await eventually(async () => expect(await tenant.uid(definition.crd)).not.toBe(crdUid));
  expect(await tenant.present(configMap('a'))).toEqual(['a']);

  const site = await eventually(() => tenant.create(definition.site('a', { host: 'b' })));
  await conditionOn(tenant, site, READY);
  expect([await tenant.uid(app), await tenant.uid(configMap('a'))]).toEqual(before);
  await tenant.delete(site);
  await tenant.gone(configMap('a'));
});
