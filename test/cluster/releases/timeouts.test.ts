import { describe, expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap } from '../../support/manifests.ts';
import { ask, liveVersion, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

const TIMEOUT_SECONDS = 8;
/** Unhealthy until `makeHealthy`. */
const FIRST_WAVE = configMap('first-wave', { slow: 'true' });
const SPEC: JsonMap = {
  apply: {
    rollbackOnFailure: true,
    timeout: `${TIMEOUT_SECONDS}s`,
    healthChecks: [{ apiVersion: 'v1', kind: 'ConfigMap', ready: '!has(self.data.slow) || has(self.data.healthy)' }],
  },
};

function makeHealthy(tenant: Tenant): Promise<KubeObject> {
  return tenant.patch(FIRST_WAVE, { data: { healthy: 'true' } });
}

/**
 * Deploys version 1, and then the first wave of a release whose second wave is version 2 and which drops `old`.
 * `deadline` is a time by which that release's timeout has run out.
 */
async function startTwoWaves(tenant: Tenant): Promise<{ app: TestApp; deadline: number }> {
  const app = await tenant.deployed([version('1'), configMap('old')], SPEC);
  await app.push([FIRST_WAVE, annotated(version('2'), { 'towline.dev/wave': '1' })]);
  await tenant.live(FIRST_WAVE);
  return { app, deadline: Date.now() + TIMEOUT_SECONDS * 1000 };
}

function expectNoRollback({ hold, history = [] }: AppStatus): void {
  expect([hold, history.filter(({ rollbackTo }) => rollbackTo !== undefined)]).toEqual([undefined, []]);
}

describe.concurrent('while the source is down', () => {
  test('a release applies its later waves, and its prune waits without timing out', async ({ tenant, git }) => {
    const { app, deadline } = await startTwoWaves(tenant);
    await git.stop();
    const { usefulErrorMessage } = await app.condition({ type: 'ReconcileFailed' });
    expect(usefulErrorMessage).toMatch(/^fetch/);
    await makeHealthy(tenant);
    await eventually(async () => expect(await liveVersion(tenant)).toBe('2'));

    await eventually(() => Date.now() > deadline);
    const status = await ask(tenant, app, 'sync', 'after the deadline');
    expectNoRollback(status);
    expect(status.usefulErrorMessage).toMatch(/^fetch/);
    expect(await tenant.present(FIRST_WAVE, configMap('old'))).toEqual(['first-wave', 'old']);

    await git.start();
    expectNoRollback(await app.succeeded());
    expect([await liveVersion(tenant), await tenant.present(configMap('old'))]).toEqual(['2', []]);
  });

  test('a wave that stays unhealthy still times out, and is rolled back', async ({ tenant, git }) => {
    const { app } = await startTwoWaves(tenant);
    await git.stop();
    await app.until(({ hold }) => expect(hold).toMatchObject({ reason: 'RollbackOnFailure', rollbackTo: 1 }));
    await tenant.gone(FIRST_WAVE);
    expect([await liveVersion(tenant), await tenant.present(configMap('old'))]).toEqual(['1', ['old']]);
  });
});

test.concurrent(
  'an agent that was down past the deadline finishes a release that became healthy',
  async ({ newTenant }) => {
    const tenant = await newTenant({ sharded: true });
    const args = ['--shard', tenant.namespace];
    const agent = await startAgent({ args });
    const { app, deadline } = await startTwoWaves(tenant);
    await agent.kill();
    await makeHealthy(tenant);
    await eventually(() => Date.now() > deadline);

    await startAgent({ args });
    const status = await app.succeeded();
    expectNoRollback(status);
    expect(status.history?.map(({ result }) => result)).toEqual(['Succeeded', 'Succeeded']);
    expect(await liveVersion(tenant)).toBe('2');
  },
);
