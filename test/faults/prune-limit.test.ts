import { expect } from 'vitest';
import { chartOf, RANDOM } from '../support/charts.ts';
import { startAgent } from '../support/cluster.ts';
import { childNamesOf, inlineChild, namesOf, waitingPrune } from '../support/fleet.ts';
import { account, appOf, binding, configMap, namespace, withMetadata } from '../support/manifests.ts';
import { ask, storedRenders } from '../support/steering.ts';
import { test } from '../support/tenant.ts';
import { casesOf, startFaultyAgent } from './rig.ts';

const REQUESTS = { atLeast: 24, atMost: 130 };

test.for(casesOf(REQUESTS))(
  'when request %i of an approved prune %s, it ends with no second approval',
  async (faultCase, { newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const phase = await startFaultyAgent(tenant, faultCase, REQUESTS);
    // The shared agent serves the children, so every request is the parent's.
    const [stays, ...dropped] = namesOf('c', 11).map((name) => inlineChild(name));
    const parent = await tenant.deployed([stays ?? [], dropped, configMap('beside')].flat(), {
      apply: { pruneLimit: 0 },
    });
    await parent.push([stays ?? []].flat());
    const { id } = await waitingPrune(parent, /^10 of 11/);
    await phase(
      () => tenant.patch(parent.manifest, { metadata: { annotations: { 'towline.dev/approve': id } } }),
      async () => (await tenant.get(configMap('beside'))) === undefined,
    );
    await parent.ready();
    expect(await childNamesOf(tenant, parent)).toEqual(['c0']);
    expect(new Set(tenant.seen.flatMap(({ status }) => status?.pending?.id ?? []))).toEqual(new Set([id]));
  },
);

test.for(['the key', 'the key and the stored renders'])(
  'a prune still waits under its id, and can be approved, after a restart that loses %s',
  async (lost, { newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const home = { namespace: `${tenant.namespace}-agent`, name: 'towline' };
    await tenant.create(namespace(home.namespace));
    await tenant.create(withMetadata(account(home.name), home));
    await tenant.create(binding('towline', 'ClusterRole/cluster-admin', home));
    const options = { account: home, args: ['--shard', tenant.namespace, '-n', tenant.namespace] };
    const agent = await startAgent(options);
    const random = configMap('random', { key: RANDOM });
    const parent = await tenant.deployed(chartOf([random, inlineChild('child')]), { apply: { pruneLimit: 0 } });
    await parent.push(chartOf([random]));
    const { id } = await waitingPrune(parent, /^1 of 1/);
    expect(agent.log()).toContain('the key is kept only in memory');
    await agent.kill();
    for (const render of lost === 'the key' ? [] : await storedRenders(tenant)) await tenant.delete(render);

    await startAgent(options);
    expect((await ask(tenant, parent, 'sync', 'now')).pending?.id).toBe(id);
    await ask(tenant, parent, 'approve', id);
    await tenant.gone(appOf('child', {}));
    expect(await tenant.present(random)).toEqual(['random']);
  },
);
