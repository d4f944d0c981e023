import { expect } from 'vitest';
import { KubeClient } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { Transport } from '../../src/kube/transport.ts';
import { connectionOf } from '../../src/sandbox/control-plane/access.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { widgetCrd } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';

test('the newest discovery has a kind that came during an earlier request, and callers share it', async ({
  tenant,
}) => {
  const proxy = await startApiProxy(cluster.access);
  const held: (() => void)[] = [];
  proxy.handle = async ({ send, response }) => {
    const answer = await send();
    held.push(() => answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)));
  };
  const discovery = new Discovery(new KubeClient(new Transport(connectionOf(proxy.access))));
  const earlier = discovery.apis();
  await eventually(() => held.length === 2);
  await tenant.create(widgetCrd(tenant.group));

  const newest = [discovery.newestApis(), discovery.newestApis()];
  proxy.handle = (exchange) => exchange.relay();
  for (const release of held) release();
  const [first, second] = await Promise.all(newest);
  expect((await earlier).find(`${tenant.group}/v1`, 'Widget')).toBeUndefined();
  expect(first?.find(`${tenant.group}/v1`, 'Widget')).toMatchObject({ plural: 'widgets' });
  expect(second).toBe(first);
});
