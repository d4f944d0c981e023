import { expect } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { storedRenders, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

test('a render that the API server fails to store is stored once it can be', async ({ newTenant }) => {
  const tenant = await newTenant({ shard: true });
  const proxy = await startApiProxy(cluster.access);
  let isFailing = true;
  proxy.handle = async ({ request, response, relay }) => {
    if (!isFailing || request.method !== 'POST' || !request.url?.includes('/secrets')) await relay();
    else response.writeHead(500, { 'content-type': 'application/json' }).end('{"kind": "Status", "code": 500}');
  };
  await startAgent({ access: proxy.access, args: ['--shard', tenant.namespace] });
  await tenant.deployed([version('1')]);
  expect(await storedRenders(tenant)).toEqual([]);
  isFailing = false;
  await eventually(async () => expect(await storedRenders(tenant)).toHaveLength(1));
});
