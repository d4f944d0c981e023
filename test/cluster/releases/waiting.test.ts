import { expect } from 'vitest';
import { chartOf, helmHook } from '../../support/charts.ts';
import { job, manifest } from '../../support/manifests.ts';
import { CLOSED, liveVersion, pendingOn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

test('a release that waits keeps a password which the deploy before it creates meanwhile', async ({ tenant }) => {
  const password = `{{ dig \`data\` \`password\` (randAlphaNum 20 | b64enc) (lookup \`v1\` \`Secret\` .Release.Namespace \`login\`) }}`;
  const login = manifest('v1', 'Secret', 'login', { data: { password } });
  const app = await tenant.deployed(chartOf([version('1')]));
  const [before, after] = [
    helmHook(job('before', 'hang'), 'pre-upgrade'),
    helmHook(job('after', 'hang'), 'post-upgrade'),
  ];
  await app.push(chartOf([version('2'), login, before, after]));
  await tenant.live(before);
  await app.change({ windows: CLOSED });
  await pendingOn(await app.push(chartOf([version('3'), login])), 'OutsideWindow');

  await tenant.finishJob('before');
  const { data } = await tenant.live(login);
  await tenant.live(after);
  await (await app.change({ windows: null })).condition({ type: 'Reconciling', reason: 'HookRunning' });
  await tenant.finishJob('after');
  await app.succeeded();
  expect([await liveVersion(tenant), (await tenant.live(login)).data]).toEqual(['3', data]);
});
