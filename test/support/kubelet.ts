import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { loopbackCertificate } from './certificate.ts';
import { manifest } from './manifests.ts';
import type { Objects } from './objects.ts';

/**
 * A node named like the namespace, whose every container has written `log`, or whose logs `PodLogs` serves. Resolves
 * with what removes it.
 */
export async function startLogNode(objects: Objects, log: string | RequestListener): Promise<() => Promise<void>> {
  const serve: RequestListener = typeof log === 'string' ? (_request, response) => response.end(log) : log;
  const server = createServer(await loopbackCertificate(), serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: (server.address() as AddressInfo).port } },
  };
  const node = await objects.create(manifest('v1', 'Node', objects.namespace, { status }));
  return async () => {
    await objects.delete(node);
    server.close().closeAllConnections();
  };
}
