import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { annotated, claim, configMap, deployment, podSpec, secret, withMetadata } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';
import { casesOf, startFaultyAgent } from './rig.ts';

const REQUESTS = { atLeast: 16, atMost: 38 };

function mounting(name: string, tag: string): KubeObject[] {
  const template = {
    metadata: { labels: { app: 'web' } },
    spec: { ...podSpec(tag), volumes: [{ name: 'config', configMap: { name } }] },
  };
  return [configMap(name), deployment('web', tag, { replicas: 1, template })];
}

test.for(casesOf(REQUESTS))(
  'when request %i of a prune, a replace and a teardown %s, no claim goes with its owner and no pod loses its ConfigMap',
  async (faultCase, { newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const phase = await startFaultyAgent(tenant, faultCase, REQUESTS);
    const frozen = (key: string): KubeObject =>
      annotated({ ...configMap('frozen', { key }), immutable: true }, { 'towline.dev/replace': 'true' });
    const [pruned, last, inGit] = [configMap('pruned'), configMap('last'), configMap('in-git')];
    const app = await tenant.deployed([...mounting('old', '1'), pruned, frozen('1'), last, inGit]);
    const own = async (owner: KubeObject): Promise<{ claim: KubeObject; witness: KubeObject }> => {
      const { name, uid = '' } = (await tenant.live(owner)).metadata;
      const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid }];
      if (owner === pruned) await tenant.patch(inGit, { metadata: { ownerReferences } });
      const witness = await tenant.create(withMetadata(secret(name), { ownerReferences }));
      return { claim: await tenant.create(withMetadata(claim(name), { ownerReferences })), witness };
    };
    const [ofPruned, ofFrozen, ofLast] = [await own(pruned), await own(frozen('1')), await own(last)];
    const uid = await tenant.uid(inGit);
    const expectSpared = async (...dependents: (typeof ofLast)[]): Promise<void> => {
      for (const { witness } of dependents) await tenant.gone(witness);
      for (const {
        claim: { metadata },
      } of dependents) {
        const live = await tenant.get(claim(metadata.name));
        expect([live?.metadata.uid, live?.metadata.deletionTimestamp]).toEqual([metadata.uid, undefined]);
        // A kill can leave the claim as its own owner, which does no harm.
        expect(live?.metadata.ownerReferences?.filter((owner) => owner.uid !== metadata.uid) ?? []).toEqual([]);
      }
    };

    await phase(
      () => app.push([...mounting('new', 'missing'), frozen('2'), last, inGit]),
      async () => (await tenant.get(pruned)) === undefined,
    );
    await expectSpared(ofPruned, ofFrozen);
    expect(await tenant.uid(inGit)).toBe(uid);
    expect(await tenant.present(configMap('old'))).toEqual(['old']);

    await phase(
      () => tenant.delete(app.manifest),
      async () => (await tenant.get(app.manifest)) === undefined,
    );
    await expectSpared(ofPruned, ofFrozen, ofLast);
    expect(await tenant.present(configMap('old'), configMap('new'), deployment('web'), frozen('2'), inGit)).toEqual([]);
  },
);
