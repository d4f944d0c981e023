import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { pipeline } from 'node:stream';

/** The node's address, which pods reach. It exists only in the node's network namespace. */
export const NODE_ADDRESS = '10.0.0.1';
/** The address of the Service `kubernetes`. No kube-proxy runs, so no other Service has one that works. */
export const API_ADDRESS = '10.96.0.1';
export const POD_SUBNET = '10.244.0.0/24';

/** Passes the connections to an address of the node on to a server on loopback. It keeps no process alive. */
export async function forward(from: { host: string; port: number }, port: number): Promise<Server> {
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (incoming) => {
    const outgoing = connect({ host: '127.0.0.1', port, noDelay: true, allowHalfOpen: true });
    pipeline(incoming.unref(), outgoing.unref(), incoming, () => undefined);
  });
  await once(server.listen(from).unref(), 'listening');
  return server;
}

/** Lets pods reach a server on loopback, given by its URL or its `host:port`. Gives the address for pods. */
export async function exposed(address: string): Promise<string> {
  const port = Number(/127\.0\.0\.1:(\d+)/.exec(address)?.[1]);
  // A port that is free on loopback may be taken at the node's address.
  const server = await forward({ host: NODE_ADDRESS, port: 0 }, port);
  return address.replace(`127.0.0.1:${port}`, `${NODE_ADDRESS}:${(server.address() as AddressInfo).port}`);
}
