import { expect } from 'vitest';
import { liveVersion, pendingOn, version } from '../../support/steering.ts';
import { agent, editRecord, test } from './rig.ts';

test.concurrent('a soak goes on through a restart, and ends while the agent is down', async ({ own: tenant }) => {
  const app = await tenant.deployed([version('1')], { promotion: { soak: '1h' } });
  const soaked = app.revision;
  const { verification } = await pendingOn(await app.push([version('2')]), 'Soaking');
  await agent.restart(() => app.push([version('3')]));
  expect((await pendingOn(app, 'Soaking')).verification).toEqual(verification);
  expect(await liveVersion(tenant)).toBe('1');

  await agent.restart(() => editRecord(tenant, app, /"since":\d+/, '"since":1000'));
  expect((await app.ready()).verified?.revision).toBe(soaked);
});
