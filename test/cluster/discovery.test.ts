import { expect } from 'vitest';
import { Kinds } from '../../src/cli/commands/check/walk/kinds.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { Transport } from '../../src/kube/transport.ts';
import { connectionOf } from '../../src/sandbox/control-plane/access.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { admin, cluster } from '../support/cluster.ts';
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

test('towline check knows which kinds of Kubernetes and Towline have a namespace', async () => {
  const served = (await new Discovery(admin).apis()).preferredVersions();
  const own = served.filter(
    ({ apiVersion, stored }) => stored && /^(\w+|\w+\/\w+|.*\.k8s\.io\/.*|towline\.dev\/.*)$/.test(apiVersion),
  );
  // Other tests add CRDs to groups of the Kubernetes project.
  const builtIn = own.filter(({ apiVersion }) => !/^(app|gateway\.networking)\.k8s\.io/.test(apiVersion));
  expect(builtIn.length).toBeGreaterThan(50);
  const kinds = new Kinds();
  expect(
    builtIn.filter(({ apiVersion, kind, namespaced }) => kinds.find(apiVersion, kind).namespaced !== namespaced),
  ).toEqual([]);
});
