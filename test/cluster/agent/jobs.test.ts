import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { recordOf } from '../../../src/api/record.ts';
import { auditedRequests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap, job, manifest } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

const later = annotated(configMap('later'), { 'towline.dev/wave': '1' });
const migration = (tag: string): KubeObject => job('migrate', tag, { ttlSecondsAfterFinished: 0 });

test.concurrent.for([0, 1])(
  'a Job that a TTL of %i removed runs again only when its manifest changes',
  async (ttl, { tenant }) => {
    const once = (tag: string): KubeObject => job('once', tag, { ttlSecondsAfterFinished: ttl });
    const creations = async (): Promise<number> =>
      (await auditedRequests(tenant.namespace)).filter(
        ({ objectRef, responseStatus }) =>
          objectRef?.namespace === tenant.namespace && objectRef.resource === 'jobs' && responseStatus?.code === 201,
      ).length;
    const app = await tenant.deployed([once('1')]);
    await tenant.gone(once('1'));
    await (await app.push([once('1'), configMap('other')])).ready();
    expect(await creations()).toBe(1);
    await app.deploy([once('2')]);
    expect(await creations()).toBe(2);
  },
);

test.concurrent('a Job that fails and expires at once holds later waves back', async ({ tenant }) => {
  await (await tenant.app([migration('crash'), later])).failed('Unhealthy');
  expect(await tenant.present(later)).toEqual([]);
});

test.concurrent(
  'a Job that is deleted while it runs is run again, unless its TTL may have struck',
  async ({ tenant }) => {
    const lasting = job('lasting', 'hang', { ttlSecondsAfterFinished: 3600 });
    const app = await tenant.app([lasting, migration('hang'), later]);
    await app.describes(/has not finished/);
    const [uid, lost] = [await tenant.uid(lasting), await tenant.uid(migration(''))];
    for (const object of [lasting, migration('')]) await tenant.delete(object);
    expect(await app.failed('Unhealthy')).toMatch(/migrate.*was not seen to succeed/s);
    expect(await tenant.uid(lasting)).not.toBe(uid);
    expect(await tenant.present(migration(''), later)).toEqual([]);

    // An Event that comes late still counts.
    const involvedObject = { kind: 'Job', namespace: tenant.namespace, name: 'migrate', uid: lost };
    await tenant.create(manifest('v1', 'Event', 'late', { involvedObject, reason: 'Completed' }));
    await tenant.finishJob('lasting');
    await app.ready();
  },
);

test.concurrent('a Job that got its TTL from someone else is not run again either', async ({ tenant }) => {
  const app = await tenant.app([job('once', 'hang')]);
  await app.describes(/has not finished/);
  await tenant.patch(job('once'), { spec: { ttlSecondsAfterFinished: 0 } }, 'policy');
  await eventually(async () => expect(recordOf(await app.get())?.jobs).toBeDefined());
  await tenant.finishJob('once');
  await tenant.gone(job('once'));
  await app.barrier();
  expect(await tenant.present(job('once'))).toEqual([]);
});
