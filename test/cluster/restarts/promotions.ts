import { expect } from 'vitest';
import { ANNOTATION, annotationOf } from '../../../src/api/marks.ts';
import { from, promote, release, runs, stage, waits } from '../../support/stages.ts';
import { expectMendedTo } from '../../support/steering.ts';
import { agent, test } from './rig.ts';

test.concurrent(
  'a later stage keeps its revision through a restart, and is woken from another shard',
  async ({ own: tenant, newTenant }) => {
    const earlier = await newTenant();
    const repository = await tenant.repository('shop');
    const commit = (key: string): Promise<string> => repository.commit(release(key, 'config/'));
    const spec = { fetch: [{ git: { url: repository.url, subPath: 'config' } }] };
    const first = await commit('1');
    const staging = await stage(earlier, 'staging', repository, spec);
    const promotion = { from: [{ name: 'staging', namespace: earlier.namespace }] };
    const canary = await stage(tenant, 'canary', repository, { ...spec, promotion, syncPeriod: '1h' });
    const production = await stage(tenant, 'production', repository, {
      ...spec,
      promotion: from('canary'),
      syncPeriod: '1h',
    });
    await runs(production, first);
    const second = await commit('2');
    await runs(production, second);
    const record = annotationOf(await canary.get(), ANNOTATION.record);
    const inherited = await repository.commit({ 'NOTES.txt': '' });
    await runs(production, inherited);
    expect(annotationOf(await canary.get(), ANNOTATION.record)).toBe(record);
    await promote(tenant, production, first);
    await runs(production, first);

    await agent.restart(async () => {
      await staging.remove();
      await commit('3');
    });
    await waits(canary, /to verify a revision$/);
    await Promise.all([expectMendedTo(tenant, '2', 'canary'), expectMendedTo(tenant, '1', 'production')]);
    await Promise.all([runs(canary, inherited), runs(production, first)]);
    const last = await commit('4');
    await earlier.create(staging.manifest);
    await runs(production, last);
  },
);
