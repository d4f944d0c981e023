import { expect } from 'vitest';
import { KubeClient } from '../../../src/kube/client.ts';
import { Discovery } from '../../../src/kube/discovery.ts';
import { APPS, LEASES } from '../../../src/kube/resources.ts';
import { UserTransport } from '../../../src/kube/user-transport.ts';
import { connectionOf } from '../../../src/sandbox/control-plane/access.ts';
import { startApiProxy, type Exchange } from '../../support/api-proxy.ts';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { startFailingApi, starting, type Fault } from '../../support/failing-api.ts';
import { appOf, configMap, manifest, withMetadata } from '../../support/manifests.ts';
import { start, type Running } from '../../support/run.ts';
import { test } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { MAIN } from '../../support/towline.ts';

const IDLE = appOf('', { fetch: [{ inline: { paths: { a: '' } } }] });

function running(args: string[]): Running & { says: (text: RegExp) => Promise<void> } {
  const command = start(process.execPath, [MAIN, ...args]);
  onTestFinished(() => void command.child.kill());
  return { ...command, says: (text) => eventually(() => expect(command.output.stderr).toMatch(text)) };
}

test('a failing or starting API server is not taken for one that has nothing', async ({ tenant }) => {
  const [api] = await Promise.all([startFailingApi(cluster.access), tenant.deployed([configMap('a')])]);
  const flags = ['-n', tenant.namespace, '--kubeconfig', api.kubeconfig];
  const faults: [Fault, string][] = [
    [() => 503, 'the API server answered HTTP 503'],
    [() => 404, 'the API server is not ready'],
    [starting(404), 'the API server is not ready'],
    [starting(403), 'the API server is not ready'],
  ];
  for (const [fault, cause] of faults) {
    api.fail(fault);
    for (const command of ['get', 'get app', 'get instances', 'get apps app', 'status app', 'sync app']) {
      const result = await towline([...command.split(' '), ...flags]);
      expect(result, command).toEqual({ code: 1, stdout: '', stderr: `towline: ${cause}\n` });
    }
  }

  // A gateway that hides /readyz takes nothing away.
  api.fail((url) =>
    url.startsWith('/readyz') || url.includes('/configmaps') ? 403 : url.includes('/events') ? 500 : undefined,
  );
  const { stdout } = await towline(['status', 'app', ...flags]);
  expect(stdout).toMatch(/Not shown\n +You may not list configmaps .*\n +The events cannot be listed: .*500\n$/);

  let refusals = 1;
  api.fail(() => (refusals-- > 0 ? 401 : undefined));
  expect(await towline(['get', '-o', 'name', ...flags])).toEqual({ code: 0, stdout: 'app/app\n', stderr: '' });
});

test('a refusal from before the API server was ready is not believed, although it arrives later', async ({
  tenant,
}) => {
  const proxy = await startApiProxy(cluster.access);
  const client = new KubeClient(new UserTransport(connectionOf(proxy.access), () => undefined));
  onTestFinished(() => client.transport.close());
  const held = new Promise<Exchange>((resolve) => (proxy.handle = async (exchange) => resolve(exchange)));
  const listed = client.list(APPS, { namespace: tenant.namespace });
  const { response } = await held;
  proxy.handle = ({ relay }) => relay();
  await new Discovery(client).apis();
  response.writeHead(404).end();
  expect(await listed).toEqual([]);
});

test('get -w and sync report an outage, and go on after it', async ({ tenant }) => {
  const [api] = await Promise.all([startFailingApi(cluster.access), tenant.deployed([configMap('a')])]);
  const flags = ['-n', tenant.namespace, '--kubeconfig', api.kubeconfig];
  // No agent serves this shard, so the request waits until the label is gone.
  const label = (shard: string | null): Promise<unknown> =>
    tenant.patch(withMetadata(IDLE, { name: 'app' }), { metadata: { labels: { 'towline.dev/shard': shard } } });
  await label(tenant.namespace);
  const [watch, sync] = [running(['get', '-w', '-o', 'name', ...flags]), running(['sync', 'app', ...flags])];
  const isWatch = (url: string): boolean => url.includes('watch=true');
  /** Only the requests of sync name the App. */
  const areOfBoth = (urls: string[]): boolean => new Set(urls.map((url) => url.includes('fieldSelector'))).size === 2;
  await eventually(() => areOfBoth(api.requests.filter(isWatch)));

  const { length: earlier } = api.requests;
  api.fail(starting(404));
  // The cut watch is named as the cause if the list after it takes more than a second.
  const cause = /^Trying again: (.*the API server is not ready$|cannot reach the API server)/m;
  for (const command of [watch, sync]) await command.says(cause);
  await eventually(() => areOfBoth(api.requests.slice(earlier).filter((url) => /\/apps\?.*limit=/.test(url))));
  api.mend();
  for (const command of [watch, sync]) await command.says(/^The API server answers again\.$/m);

  // The watches are spared, since the timeout of a silent watch would race with that of the probe.
  api.fail((url) => (isWatch(url) ? undefined : 'hold'));
  const status = running(['status', 'app', ...flags]);
  for (const command of [watch, sync]) await command.says(/^Trying again: .*there was no answer within 5 s$/m);
  await status.says(/^Still waiting: the API server at \S+ has not answered for 8 s\.\n$/);
  await label(null);
  // A list that may not be watched is read again and again instead.
  api.fail((url) => (isWatch(url) ? 403 : undefined));
  expect(await sync.done).toMatchObject({ code: 0 });
  await tenant.app([configMap('b')], { name: 'later' });
  await eventually(() => expect(watch.output.stdout).toContain('app/later'));
  expect(watch.output.stderr).not.toContain('deleted');
});

test('get warns of a Lease that nobody renews', async ({ tenant }) => {
  const { namespace } = tenant;
  const spec = { renewTime: '2020-01-01T00:00:00.000000Z' };
  await tenant.create(withMetadata(IDLE, { name: 'idle', labels: { 'towline.dev/shard': namespace } }));
  const get = ['get', '-o', 'name', '-n', namespace, '--kubeconfig', cluster.kubeconfig];
  expect(await towline(get)).toEqual({ code: 0, stdout: 'app/idle\n', stderr: '' });
  await tenant.create(manifest(LEASES.apiVersion, LEASES.kind, `towline-${namespace}`, { spec }));
  expect(await towline(get)).toEqual({
    code: 0,
    stdout: 'app/idle\n',
    stderr: expect.stringMatching(/^No agent is running for the shard \S+: the Lease \S+ was last renewed \d+y ago/),
  });
});
