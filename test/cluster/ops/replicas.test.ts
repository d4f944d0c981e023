import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { binding, configMap, manifest, RBAC } from '../../support/manifests.ts';
import type { Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { deployUnrepeatableApps, watchForChanges } from '../../support/unrepeatable.ts';
import { startLink } from './link.ts';
import { test as base, holderOf, leaseOf, system, type Replica } from './replica.ts';

const test = base.extend<{ own: Tenant }>({
  own: async ({ newTenant }, use) => use(await newTenant({ shard: true })),
});

function version(number: number): KubeObject[] {
  return [configMap('same'), configMap('changing', { version: String(number) })];
}

function objectsIn(writes: readonly string[]): string[] {
  return writes.filter((write) => write.includes(' configmaps '));
}

/** Once the Event is there, the leader has nothing left to write. */
async function settled(app: TestApp): Promise<TestApp> {
  await app.event(new RegExp(`^Deployed: deployed ${app.revision}`));
  return app;
}

let versions = 1;

/** Drift and a new commit: all that would make a leader write. Returns when they were made. */
async function giveWork(tenant: Tenant, app: TestApp): Promise<number> {
  const since = Date.now();
  await tenant.delete(configMap('same'));
  await app.push(version(++versions));
  return since;
}

async function expectWorkDoneBy(leader: Replica, app: TestApp, since: number): Promise<void> {
  await leader.leading();
  await app.succeeded();
  expect(objectsIn(await leader.writes(since)).sort()).toEqual(['patch configmaps changing', 'patch configmaps same']);
  await settled(app);
}

// Starting an agent is most of the cost, so in each test two replicas pass the Lease back and forth.
test.concurrent(
  'a leader that was paused, cut off or killed writes nothing, and the standby takes over',
  async ({ own, startReplica, onTestFinished }) => {
    const link = await startLink(cluster.access.server);
    onTestFinished(() => link.close());
    const first = await (await startReplica(own.namespace)).leading();
    const second = await (await startReplica(own.namespace, { apiServerAddress: link.address })).standingBy();
    const app = await settled(await own.deployed(version(1)));
    expect(await second.writes()).toEqual([]);

    process.kill(first.process.pid, 'SIGSTOP');
    const paused = await giveWork(own, app);
    await expectWorkDoneBy(second, app, paused);
    // What its watches have saved up looks like drift from the first version.
    process.kill(first.process.pid, 'SIGCONT');
    await first.standingBy();
    await app.barrier();
    await settled(app);
    expect(await first.writes(paused)).toEqual([]);

    link.cut();
    // It still reaches git, and so sets out to apply this.
    const cut = await giveWork(own, app);
    await expectWorkDoneBy(first, app, cut);
    expect(await second.metrics()).toHaveProperty('towline_leader', 0);
    link.mend();
    await second.standingBy();
    await app.barrier();
    expect(await second.writes(cut)).toEqual([]);

    await first.process.kill();
    await expectWorkDoneBy(second, app, await giveWork(own, app));
    expect(await system.live(leaseOf(own.namespace))).toMatchObject({
      spec: { leaseTransitions: 3, leaseDurationSeconds: 15 },
    });
  },
  300_000,
);

test.concurrent(
  'a leader stops writing when its Lease is taken or cannot be renewed, and gives it up at a clean stop',
  async ({ own, startReplica }) => {
    const leader = await (await startReplica(own.namespace)).leading();
    const app = await settled(await own.deployed(version(1)));

    await system.patch(leaseOf(own.namespace), { spec: { holderIdentity: 'other', leaseDurationSeconds: 3600 } });
    await leader.standingBy();
    expect(leader.process.log()).toContain('"cause":"another agent holds it"');
    const taken = await giveWork(own, app);
    for (let looks = 0; looks < 3; looks++) await leader.standingBy();
    expect(await leader.writes(taken)).toEqual([]);
    await system.patch(leaseOf(own.namespace), { spec: { holderIdentity: null } });
    await expectWorkDoneBy(leader, app, taken);

    await system.delete(manifest(RBAC, 'RoleBinding', leader.name));
    await eventually(() => expect(leader.process.log()).toContain('"cause":"it was not renewed in time"'));
    const expired = await giveWork(own, app);
    const next = await startReplica(own.namespace);
    await expectWorkDoneBy(next, app, expired);
    expect(await leader.writes(expired)).toEqual([]);

    await system.create(binding(leader.name, 'Role/towline', { namespace: system.namespace, name: leader.name }));
    const expectNoChangeAfter = await watchForChanges(own, await deployUnrepeatableApps(own));
    const holder = await holderOf(own.namespace);
    expect(await next.process.stop()).toBe(0);
    expect(next.process.log()).toMatch(/"msg":"stopped"}\n$/);
    expect(await holderOf(own.namespace)).not.toBe(holder);
    await leader.leading();
    await expectNoChangeAfter('a change of leader');
    expect(await leader.process.stop()).toBe(0);
    expect(await holderOf(own.namespace)).toBeUndefined();
  },
  300_000,
);
