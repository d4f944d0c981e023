import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { AGENT_ACCOUNT, issueToken } from '../../../src/sandbox/agent-process.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { admin, auditedRequests, cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { account, configMap, deployment, job, secret, service } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test('SIGTERM ends the agent cleanly, and a restart writes nothing and runs no Job again', async ({ newTenant }) => {
  const tenant = await newTenant({ sharded: true });
  const args = ['--shard', tenant.namespace];
  const first = await startAgent({ args });
  const expiring = job('once', '1', { ttlSecondsAfterFinished: 1 });
  const app = await tenant.deployed([deployment('web'), service('web'), secret('s'), expiring]);
  const paused = await tenant.deployed([configMap('paused')], { name: 'paused' });
  await (await paused.change({ paused: true })).describes(/^Paused/);
  await tenant.gone(expiring);
  expect(await first.stop()).toBe(0);
  expect(first.log()).toMatch(/"msg":"stopped"}\n$/);

  const writes = async (): Promise<string[]> =>
    (await auditedRequests(tenant.namespace))
      .filter(
        ({ verb, impersonatedUser }) =>
          !['get', 'list'].includes(verb) && impersonatedUser?.username.includes(tenant.namespace),
      )
      .map(({ requestURI }) => requestURI);
  const before = await writes();
  await startAgent({ args });
  await app.barrier();
  await tenant.delete(configMap('paused'));
  await paused.describes(/^Paused.*it was deleted/);
  expect(await writes()).toEqual(before);
  expect(before).toHaveLength(5);
});

test('watches survive a silent connection and an expired version, and the token may rotate', async ({ newTenant }) => {
  const tenant = await newTenant({ sharded: true });
  const proxy = await startApiProxy(cluster.access);
  const watches: { silence(): void }[] = [];
  let expire = false;
  let expired = 0;
  let token: string | undefined;
  proxy.handle = async ({ request: { url = '', headers }, response, relay }) => {
    if (token !== undefined && headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    if (!url.includes('watch=true')) return relay();
    if (expire) {
      expired += Number(url.includes('labelSelector'));
      return response.end(
        `${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', reason: 'Expired', code: 410 } })}\n`,
      );
    }
    const answer = await relay();
    return watches.push({ silence: () => answer.unpipe() });
  };
  const agent = await startAgent({
    access: proxy.access,
    args: ['--shard', tenant.namespace, '--watch-timeout', '2s'],
  });
  const app = await tenant.deployed([configMap('a'), configMap('b'), configMap('c')], { syncPeriod: '1h' });
  const isMended = async (name: string): Promise<void> => {
    await tenant.delete(configMap(name));
    await app.event(new RegExp(`^DriftCorrected: ConfigMap \\S+/${name}:`));
  };

  for (const watch of watches) watch.silence();
  await isMended('a');

  expire = true;
  await eventually(() => expired > 0);
  await isMended('b');
  expire = false;

  const rotated = await issueToken(admin, AGENT_ACCOUNT);
  await writeFile(join(agent.serviceAccountDir, 'token'), rotated);
  token = rotated;
  await isMended('c');
  await app.remove();
});

test('a paused App whose spec changed still follows health after a restart, or says that it cannot', async ({
  newTenant,
}) => {
  const tenant = await newTenant({ sharded: true });
  const args = ['--shard', tenant.namespace];
  const agent = await startAgent({ args });
  const app = await tenant.deployed([configMap('a'), configMap('b')]);
  await (await app.change({ paused: true, deploy: [{ apply: { timeout: '9m' } }] })).describes(/^Paused/);
  await agent.kill();
  await startAgent({ args });
  await tenant.delete(configMap('a'));
  await app.describes(/^Paused.*unhealthy.*a: it was deleted/);
  await tenant.delete(account('deployer'));
  expect((await app.describes(/^Paused.*health cannot be followed.*no ServiceAccount/)).componentsReady).toBe('0/2');
  await tenant.create(account('deployer'));
  await (await app.change({ paused: false })).ready();
});
