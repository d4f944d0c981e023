import { expect } from 'vitest';
import { provenOwnerOf } from '../../src/api/marks.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { Family } from '../support/family.ts';
import { annotated, configMap, job } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';
import { writesOf } from '../support/writes.ts';
import { casesOf, startFaultyAgent } from './rig.ts';

const REQUESTS = { atLeast: 16, atMost: 76 };

test.for(casesOf(REQUESTS))(
  'when request %i of a move between children and of a rename %s, the objects keep their UIDs',
  async (faultCase, { newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const phase = await startFaultyAgent(tenant, faultCase, REQUESTS);
    const family = await Family.of(tenant);
    const [one, two, renamed] = [family.app('one'), family.app('two'), family.app('renamed', 'two')];
    const [left, right, dropped] = [configMap('left'), configMap('right'), configMap('dropped')];
    const hook = annotated(job('goodbye'), { 'towline.dev/hook': 'pre-delete' });
    await family.install({ root: [one.manifest, two.manifest], one: [left, dropped], two: [right, hook] });
    const uids = [await tenant.uid(left), await tenant.uid(right)];
    const isOwnedBy = async (name: string, object: KubeObject): Promise<boolean> =>
      provenOwnerOf(await tenant.live(object)) === `${tenant.namespace}/${name}`;

    await phase(
      () => family.push({ one: [right], two: [left, hook] }),
      async () => (await isOwnedBy('one', right)) && (await isOwnedBy('two', left)) && !(await tenant.get(dropped)),
    );
    await family.parent.ready();
    await phase(
      () => family.push({ root: [one.manifest, renamed.manifest] }),
      async () => (await tenant.get(two.manifest)) === undefined,
    );
    await family.parent.ready();
    expect(await isOwnedBy('renamed', left)).toBe(true);
    expect([await tenant.uid(left), await tenant.uid(right)]).toEqual(uids);
    expect(await writesOf(tenant)).not.toContain('+goodbye');
  },
);
