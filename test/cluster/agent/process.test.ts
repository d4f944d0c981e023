import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AGENT_ACCOUNT, issueToken } from '../../../src/sandbox/agent-process.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { admin, cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test('watches survive a silent connection and an expired version, and the token may rotate', async ({ newTenant }) => {
  const tenant = await newTenant({ shard: true });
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
