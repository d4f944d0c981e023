import http from 'node:http';
import { expect } from 'vitest';
import { type JsonMap, listAt } from '../../../src/api/json.ts';
import { bundledObjects } from '../../../src/host/manifests.ts';
import { startAgent } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { configMap, secret } from '../../support/manifests.ts';
import { listen } from '../../support/servers/web.ts';
import { test } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';

function kubeconfigFor(cluster: JsonMap): string {
  return JSON.stringify({
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: { token: 'unused' } }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  });
}

test("the agent's rules hold for sources, other clusters and notifications, by name and by address", async ({
  newTenant,
}) => {
  const tenant = await newTenant({ shard: true });
  const rules = ['--deny-host', '127.0.0.0/8', '--deny-host', '::1', '--allow-host', 'localhost'];
  await startAgent({ args: ['--shard', tenant.namespace, ...rules] });
  let connections = 0;
  const { port } = new URL(await listen(http.createServer().on('connection', () => connections++)));
  const repository = await tenant.repository('unused');
  const inline = [{ inline: { paths: filesOf([configMap('page')]) } }];
  const [written, named] = [`127.0.0.1:${port}`, `localhost:${port}`];
  const refusal = async (name: string, reason: string, spec: JsonMap): Promise<string> => {
    const app = tenant.handle(name, repository, spec);
    await tenant.create(app.manifest);
    return app.failed(reason);
  };
  const ofCluster = async (name: string, reason: string, cluster: JsonMap): Promise<string> => {
    await tenant.create(secret(name, { value: kubeconfigFor(cluster) }));
    return refusal(name, reason, {
      fetch: inline,
      serviceAccountName: undefined,
      cluster: { kubeconfigSecretRef: { name } },
    });
  };
  const server = `https://${named}`;
  const messages = await Promise.all([
    refusal('source', 'AddressForbidden', { fetch: [{ http: { url: `http://${named}/a.yaml` } }] }),
    ofCluster('server', 'InvalidKubeconfig', { server: `https://${written}` }),
    ofCluster('server-name', 'ClusterUnreachable', { server }),
    ofCluster('proxy', 'InvalidKubeconfig', { server, 'proxy-url': `http://${written}` }),
    ofCluster('proxy-name', 'ClusterUnreachable', { server, 'proxy-url': `http://${named}` }),
    ofCluster('socks-name', 'ClusterUnreachable', { server, 'proxy-url': `socks5://${named}` }),
  ]);
  for (const message of messages) expect(message).toContain("is refused by the agent's --deny-host");
  expect(
    await refusal('other', 'AddressForbidden', { fetch: [{ http: { url: `http://a.${named}/a.yaml` } }] }),
  ).toContain('--allow-host');

  // The agent's own API server is on loopback too.
  await tenant.create(secret('receiver', { address: `http://${named}/hook`, token: 'unused' }));
  const notifications = [{ type: 'webhook', secretRef: { name: 'receiver' } }];
  const own = tenant.handle('own', repository, { fetch: inline, notifications });
  await tenant.create(own.manifest);
  await own.succeeded();
  await own.event(/^NotificationFailed: .*Secret receiver/);
  expect(connections).toBe(0);
});

test('a malformed rule stops the agent, and deploy/ denies loopback', async () => {
  const { code, stderr } = await towline(['agent', '--deny-host', 'https://example.com']);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining('is no name, *.domain, address')]);
  const [container] = listAt(bundledObjects('deploy/deployment.yaml')[0], 'spec', 'template', 'spec', 'containers');
  expect(listAt(container, 'args').join(' ')).toContain('--deny-host loopback');
});
