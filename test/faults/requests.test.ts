import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { account, claim, configMap, deployment, role, secret, service, withMetadata } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';
import { casesOf, startFaultyAgent } from './rig.ts';

const REQUESTS = { atLeast: 12, atMost: 46 };

test.for(casesOf(REQUESTS))(
  'when request %i of an install, an upgrade and a teardown %s, nothing is lost or left over',
  async (faultCase, { newTenant }) => {
    const [tenant, other] = [await newTenant({ shard: true }), await newTenant()];
    const phase = await startFaultyAgent(tenant, faultCase, REQUESTS);
    const elsewhere = withMetadata(configMap('elsewhere'), { namespace: other.namespace });
    const first = [
      configMap('stays'),
      deployment('web'),
      configMap('dropped'),
      secret('last'),
      elsewhere,
      claim('data'),
    ];
    const second = [configMap('stays', { key: 'new' }), deployment('web', '2'), service('web')];
    // Each is the only one of its kind, and leaves the source while the agent may be down.
    const [fleeting, alsoFleeting] = [account('fleeting'), role('fleeting', [])];
    const bystander = await tenant.create(
      withMetadata(configMap('bystander'), {
        labels: { 'towline.dev/app': 'app', 'towline.dev/app-namespace': tenant.namespace },
      }),
    );
    const expectOnly = async (...objects: KubeObject[]): Promise<void> => {
      const everything = [...first, service('web'), fleeting, alsoFleeting];
      const named = ({ kind, metadata }: KubeObject): string => `${kind} ${metadata.name}`;
      const live = await Promise.all(everything.map((object) => tenant.get(object)));
      expect(live.flatMap((object) => (object ? named(object) : [])).sort()).toEqual(objects.map(named).sort());
      expect(await tenant.get(bystander)).toEqual(bystander);
    };
    const lasting = (): Promise<unknown[]> =>
      Promise.all([configMap('stays'), deployment('web'), claim('data')].map((object) => tenant.uid(object)));

    const repository = await tenant.repository('app');
    const app = tenant.handle('app', repository, {
      fetch: [{ git: { url: repository.url } }],
      deploy: [{ apply: { wait: false } }],
    });
    const isDeployed = async (): Promise<boolean> => (await app.get()).status?.appliedRevision === app.revision;
    await app.push([...first, fleeting]);
    await phase(
      () => tenant.create(app.manifest),
      isDeployed,
      () => app.push(first),
    );
    await expectOnly(...first);
    const uids = await lasting();

    await phase(
      () => app.push([...second, alsoFleeting]),
      isDeployed,
      () => app.push(second),
    );
    await expectOnly(...second, claim('data'));
    expect(await lasting()).toEqual(uids);
    expect(await tenant.get(configMap('stays'))).toMatchObject({ data: { key: 'new' } });

    await app.deploy([...second, secret('last'), elsewhere, fleeting]);
    await phase(
      () => tenant.delete(app.manifest),
      async () => (await tenant.get(app.manifest)) === undefined,
    );
    await expectOnly(claim('data'));
  },
);
