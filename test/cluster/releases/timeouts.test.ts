import { expect } from 'vitest';
import { recordOf } from '../../../src/api/record.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap } from '../../support/manifests.ts';
import { ask, liveVersion, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

/** Unhealthy until it gets the key `healthy`. */
const FIRST_WAVE = configMap('first-wave', { slow: 'true' });
const healthChecks = [{ apiVersion: 'v1', kind: 'ConfigMap', ready: '!has(self.data.slow) || has(self.data.healthy)' }];

function expectNoRollback({ hold, history = [] }: AppStatus): void {
  expect([hold, history.filter(({ rollbackTo }) => rollbackTo !== undefined)]).toEqual([undefined, []]);
}

test('while the source is down, a release applies its later waves, and its prune waits without timing out', async ({
  tenant,
  git,
}) => {
  const app = await tenant.deployed([version('1'), configMap('old')], {
    apply: { rollbackOnFailure: true, healthChecks },
  });
  await app.push([FIRST_WAVE, annotated(version('2'), { 'towline.dev/wave': '1' })]);
  await tenant.live(FIRST_WAVE);
  await git.stop();
  expect(await app.failed('ConnectionFailed', 'any')).toMatch(/^fetch/);
  await tenant.patch(FIRST_WAVE, { data: { healthy: 'true' } });
  await eventually(async () => expect(await liveVersion(tenant)).toBe('2'));
  await eventually(async () => expect(recordOf(await app.get())?.deploys?.[0]?.timeoutStoppedAt).toBeDefined());

  await app.change({ deploy: [{ apply: { rollbackOnFailure: true, healthChecks, timeout: '1s' } }] });
  const { timeoutFrom = NaN } = recordOf(await app.get())?.deploys?.[0] ?? {};
  await eventually(() => Date.now() > timeoutFrom + 1000);
  const status = await ask(tenant, app, 'sync', 'after the deadline');
  expectNoRollback(status);
  expect(status.usefulErrorMessage).toMatch(/^fetch/);
  expect(await tenant.present(FIRST_WAVE, configMap('old'))).toEqual(['first-wave', 'old']);

  await git.start();
  expectNoRollback(await app.succeeded());
  expect([await liveVersion(tenant), await tenant.present(configMap('old'))]).toEqual(['2', []]);
  expect(JSON.stringify(tenant.seen)).not.toContain('"Timeout"');
});
