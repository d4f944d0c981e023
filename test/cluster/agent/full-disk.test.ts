import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { chartOf } from '../../support/charts.ts';
import { cluster } from '../../support/cluster.ts';
import { configMap } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { start } from '../../support/run.ts';
import { canMountSmallDisk, fillDisk, withSmallDisk } from '../../support/small-disk.ts';
import { test } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { MAIN } from '../../support/towline.ts';

test('a render that fills the cache disk is retried, and deploys once there is room', async ({ newTenant, skip }) => {
  const cacheDir = temporaryFolder();
  skip(!(await canMountSmallDisk(cacheDir)), 'this system has no user namespaces');
  const tenant = await newTenant({ shard: true });
  const flags = ['--kubeconfig', cluster.kubeconfig, '--listen', '127.0.0.1:0', '--shard', tenant.namespace];
  const command = [process.execPath, MAIN, 'agent', ...flags, '--cache-dir', cacheDir];
  const { child, done } = start('unshare', withSmallDisk(cacheDir, '4m', command));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await done;
  });
  const app = await tenant.deployed(chartOf([configMap('a')]));

  // The chart fits, and what helm makes of it does not.
  const filler = fillDisk(`/proc/${child.pid}/root${cacheDir}`, 200_000);
  await app.push(chartOf([configMap('a'), configMap('b', { text: '{{ repeat 500000 `x` }}' })]));
  expect(await app.failed('CacheUnavailable')).toContain('ENOSPC');
  expect((await app.get()).status?.conditions).not.toContainEqual(expect.objectContaining({ type: 'Stalled' }));
  rmSync(filler);
  await app.succeeded();
  expect((await tenant.live(configMap('b'))).data).toEqual({ text: 'x'.repeat(500_000) });
});
