import { createHmac } from 'node:crypto';
import { expect, inject } from 'vitest';
import { configMap } from '../../support/manifests.ts';
import { outputOf } from '../../support/run.ts';
import { shellBlocksOf } from '../../support/towline.ts';
import { test, WEBHOOK_SECRET } from './replica.ts';

function githubPush(secret: string, url: string): [headers: Record<string, string>, body: string] {
  const body = JSON.stringify({ ref: 'refs/heads/main', repository: { clone_url: url } });
  const signature = createHmac('sha256', secret).update(body).digest('hex');
  return [{ 'X-GitHub-Event': 'push', 'X-Hub-Signature-256': `sha256=${signature}` }, body];
}

// listener.test.ts has a row for each sender.
test('a webhook deploys a push long before the next poll', async ({ newTenant, startReplica }) => {
  const tenant = await newTenant({ shard: true });
  const agent = await startReplica(tenant.namespace);
  const app = await tenant.deployed([configMap('map')], { syncPeriod: '1h' });
  const { url } = app.repository;

  // The agent polls once more by itself soon after an App arrives, which could stand in for one delivery.
  for (const round of ['first', 'second']) {
    await app.push([configMap('map', { round })]);
    expect(await agent.deliver(...githubPush('another secret', url))).toBe(401);
    expect(await agent.deliver(...githubPush(WEBHOOK_SECRET, url))).toBe(202);
    await app.succeeded();
  }

  await app.push([configMap('map')]);
  const command = shellBlocksOf('docs/operations.md').find((block) => block.startsWith('curl')) ?? 'false';
  const env = { TOWLINE: `http://${agent.process.address}`, SECRET: WEBHOOK_SECRET, no_proxy: '127.0.0.1' };
  await outputOf('sh', ['-c', command.replace('https://example.com/shop.git', url)], { env });
  await app.succeeded();

  expect(await agent.metrics()).toMatchObject({
    'towline_webhooks_total{result="accepted"}': 3,
    'towline_webhooks_total{result="unauthorized"}': 2,
  });
  expect(agent.process.log()).not.toContain(WEBHOOK_SECRET);
});

test('an agent without a secret has no endpoint', async () => {
  const response = await fetch(`http://${inject('agent').address}/webhook`, { method: 'POST', body: '{}' });
  expect(response.status).toBe(404);
});
