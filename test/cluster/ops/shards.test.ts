import { expect } from 'vitest';
import { LABEL } from '../../../src/api/marks.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, deployment, withMetadata } from '../../support/manifests.ts';
import type { Tenant } from '../../support/tenant.ts';
import { holderOf, test, type Replica } from './replica.ts';

interface Shard {
  tenant: Tenant;
  name: string;
  leader: Replica;
}

async function appsOf({ leader }: Shard): Promise<string[]> {
  return Object.keys(await leader.metrics()).flatMap((series) => /^towline_app_ready.*="(.*)"/.exec(series)?.[1] ?? []);
}

async function expectToMoveWithoutWrites(blue: Shard, green: Shard): Promise<void> {
  expect(await holderOf(blue.name)).not.toBe(await holderOf(green.name));
  const app = await blue.tenant.app([configMap('kept'), configMap('old'), deployment('web')]);
  await app.ready();
  await app.event(/^Deployed/);
  expect([await appsOf(blue), await appsOf(green)]).toEqual([['app'], []]);
  expect(await green.leader.writes()).toEqual([]);

  const since = Date.now();
  await blue.tenant.patch(app.manifest, { metadata: { labels: { [LABEL.shard]: green.name } } });
  await eventually(async () => expect([await appsOf(blue), await appsOf(green)]).toEqual([[], ['app']]));
  await app.barrier();
  const writes = (await green.leader.writes()).filter((write) => !/ events | towline-render-/.test(write));
  expect(new Set(writes)).toEqual(new Set(['patch apps app']));

  await blue.tenant.delete(configMap('kept'));
  await blue.tenant.live(configMap('kept'));
  await app.deploy([configMap('kept'), deployment('web')]);
  expect(await blue.tenant.get(configMap('old'))).toBeUndefined();
  await app.remove();
  expect(await blue.tenant.present(configMap('kept'), deployment('web'))).toEqual([]);
  expect(await blue.leader.writes(since)).toEqual([]);
}

async function expectDependenciesAndOwnershipToHold(blue: Shard, green: Shard): Promise<void> {
  const dependsOn = [{ namespace: blue.name, name: 'database' }];
  const web = await green.tenant.app([configMap('web')], { name: 'web', dependsOn, syncPeriod: '1h' });
  const database = await blue.tenant.app([deployment('database', 'missing')], {
    name: 'database',
  });
  await blue.tenant.live(deployment('database'));
  await web.condition({ type: 'Reconciling', reason: 'DependencyNotReady' });
  expect(await green.tenant.get(configMap('web'))).toBeUndefined();
  await database.deploy([deployment('database'), configMap('taken')]);
  await web.succeeded();

  const taken = withMetadata(configMap('taken', { key: 'other' }), { namespace: blue.name });
  const rival = await green.tenant.app([taken], { name: 'rival' });
  expect(await rival.failed('OwnedByOtherApp')).toContain(`${blue.name}/database`);
  await rival.remove();
  expect((await blue.tenant.live(taken)).data).toEqual({ key: 'value' });
}

async function expectWebhooksToReachBoth(blue: Shard, green: Shard, standby: Replica): Promise<void> {
  const repository = await blue.tenant.repository('shared');
  const apps = [blue, green].flatMap(({ tenant }) =>
    ['a', 'b'].map((name) => {
      const fetch = [{ git: { url: repository.url, subPath: name } }];
      return { tenant, app: tenant.handle(name, repository, { fetch, syncPeriod: '1h' }) };
    }),
  );
  const push = async (version: string): Promise<void> => {
    const files = ['a', 'b'].map((name) => [`${name}/map.json`, JSON.stringify(configMap(name, { version }))] as const);
    const revision = await repository.commit(Object.fromEntries(files));
    for (const { app } of apps) app.revision = revision;
  };
  const allSucceeded = (): Promise<unknown> => Promise.all(apps.map(({ app }) => app.succeeded()));
  await push('first');
  for (const { tenant, app } of apps) await tenant.create(app.manifest);
  await allSucceeded();

  // Each goes twice, because the agent polls once more by itself soon after an App arrives.
  for (const [round, receiver] of [standby, green.leader, standby, green.leader].entries()) {
    await push(`round ${round}`);
    expect(await receiver.notify(repository.url)).toBe(202);
    await allSucceeded();
  }
  expect(await standby.writes()).toEqual(Array.from({ length: 4 }, () => expect.stringMatching(/^patch apps /)));
}

// Starting the agents is most of the cost, so the three checks share them.
test("Apps move between shards, depend on and collide with each other, and hear any replica's webhook", async ({
  newTenant,
  startReplica,
}) => {
  const startShard = async (): Promise<Shard> => {
    const tenant = await newTenant({ shard: true });
    return { tenant, name: tenant.namespace, leader: await (await startReplica(tenant.namespace)).leading() };
  };
  const [blue, green] = await Promise.all([startShard(), startShard()]);
  await expectToMoveWithoutWrites(blue, green);
  await expectDependenciesAndOwnershipToHold(blue, green);
  await expectWebhooksToReachBoth(blue, green, await (await startReplica(blue.name)).standingBy());
});
