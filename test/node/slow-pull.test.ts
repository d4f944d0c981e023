import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect } from 'vitest';
import { helmHook } from '../support/charts.ts';
import { eventually } from '../support/eventually.ts';
import { manifest } from '../support/manifests.ts';
import { jobOf, shell, test } from '../support/node/fixtures.ts';
import { exposed } from '../support/node/network.ts';
import { REGISTRY_HOSTS } from '../support/node/start-node.ts';
import { liveVersion, version } from '../support/steering.ts';

test('a hook is awaited while its image is being pulled, and gives way once that fails', async ({
  tenant,
  onTestFinished,
}) => {
  const silentRegistry = createServer();
  const stop = (): void => silentRegistry.close().closeAllConnections();
  await once(silentRegistry.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(stop);
  const host = await exposed(`127.0.0.1:${(silentRegistry.address() as AddressInfo).port}`);
  await mkdir(join(REGISTRY_HOSTS, host), { recursive: true });
  await writeFile(join(REGISTRY_HOSTS, host, 'hosts.toml'), `server = "http://${host}"\n[host."http://${host}"]\n`);

  const hook = helmHook(jobOf('migrate', shell('true', { image: `${host}/migrate:1` })), 'pre-upgrade');
  const app = await tenant.deployed([version('1')]);
  await Promise.all([once(silentRegistry, 'request'), app.push([version('2'), hook])]);
  const [pod] = await tenant.list(manifest('v1', 'Pod', ''));
  // After 10 s, a pod that has started no container and pulls no image gives way.
  await eventually(() => Date.now() > Date.parse(pod?.metadata.creationTimestamp ?? '') + 11_000);
  await app.push([version('3')]);
  await app.condition({ type: 'Reconciling', reason: 'HookRunning' });
  expect(await liveVersion(tenant)).toBe('1');

  stop();
  await app.succeeded();
  await tenant.gone(hook);
});
