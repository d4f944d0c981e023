import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startListener } from '../../../src/agent/listener.ts';
import { listAt, valueAt } from '../../../src/api/json.ts';
import { parseAddress } from '../../../src/cli/commands/agent/command.ts';
import { bundledObjects } from '../../../src/host/manifests.ts';
import { Metrics } from '../../../src/host/metrics.ts';
import { connectionInPod } from '../../../src/kube/in-pod.ts';
import { Transport } from '../../../src/kube/transport.ts';
import { loopbackCertificate } from '../../support/certificate.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { onTestFinished } from '../../support/test-end.ts';

const hasIpv6 = Object.values(networkInterfaces()).some((list) => list?.some(({ address }) => address === '::1'));

test.for<[string, string]>([
  [':8080', ''],
  ['0.0.0.0:8080', '0.0.0.0'],
  ['[::]:8080', '::'],
  ['[fd00::1]:8080', 'fd00::1'],
])('--listen %s names the host "%s"', ([text, host]) => {
  expect(parseAddress(text)).toEqual({ host, port: 8080 });
});

test("the Deployment's listener answers in each family that the machine has", async () => {
  const [container] = listAt(bundledObjects('deploy/deployment.yaml')[0], 'spec', 'template', 'spec', 'containers');
  const args = listAt(container, 'args').map(String);
  const { host } = parseAddress(args[args.indexOf('--listen') + 1] ?? '');
  const listener = await startListener({ host, port: 0, isReady: () => true, metrics: new Metrics() });
  onTestFinished(() => listener.close());
  const { port } = new URL(`http://${listener.address}`);
  for (const loopback of hasIpv6 ? ['127.0.0.1', '[::1]'] : ['127.0.0.1']) {
    expect(await (await fetch(`http://${loopback}:${port}/readyz`)).text()).toBe('ok\n');
  }
});

test('the Service leaves its family to the cluster', () => {
  expect(Object.keys(valueAt(bundledObjects('deploy/service.yaml')[0], 'spec') as object)).toEqual([
    'selector',
    'ports',
  ]);
});

test.runIf(hasIpv6)('a pod reaches and verifies an API server whose KUBERNETES_SERVICE_HOST is IPv6', async () => {
  const tls = await loopbackCertificate();
  const server = createServer(tls, ({ headers }, response) => response.end(JSON.stringify(headers)));
  await once(server.listen(0, '::1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const directory = temporaryFolder();
  for (const [name, text] of Object.entries({ token: 'a', namespace: 'b', 'ca.crt': tls.cert })) {
    writeFileSync(join(directory, name), text);
  }
  const port = String((server.address() as AddressInfo).port);
  const transport = new Transport(connectionInPod({ host: '::1', port, directory }));
  onTestFinished(() => transport.close());
  expect(await transport.json({ method: 'GET', path: '/version' })).toMatchObject({
    host: `[::1]:${port}`,
    authorization: 'Bearer a',
  });
});
