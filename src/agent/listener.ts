import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Metrics } from '../host/metrics.ts';
import { WebhookReceiver, type WebhookOptions } from './webhooks/receiver.ts';

const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 15_000, connectionsCheckingInterval: 5000 };
const READ_PATHS = ['/healthz', '/readyz', '/metrics'];

export interface ListenerOptions {
  /** Empty for every address: IPv6 and IPv4, or IPv4 alone where the kernel has no IPv6. */
  host: string;
  /** 0 picks a free port. */
  port: number;
  isReady(): boolean;
  metrics: Metrics;
  webhook?: WebhookOptions;
}

interface Reply {
  code: number;
  text: string;
  headers?: Record<string, string>;
}

/** Resolves with the `HOST:PORT` that was bound. */
export async function startListener(options: ListenerOptions): Promise<{ address: string; close(): Promise<void> }> {
  const receiver = options.webhook && new WebhookReceiver(options.webhook);
  const server = createServer(TIMEOUTS, (request, response) => {
    void route(request, options, receiver)
      .catch((): Reply => ({ code: 500, text: 'internal error\n' }))
      .then((reply) => send(response, reply));
  });
  await once(server.listen(options.port, options.host), 'listening');
  const { address, family, port } = server.address() as AddressInfo;
  return {
    address: family === 'IPv6' ? `[${address}]:${port}` : `${address}:${port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function route(request: IncomingMessage, options: ListenerOptions, receiver?: WebhookReceiver): Promise<Reply> {
  const { metrics } = options;
  const [path = ''] = request.url?.split('?') ?? [];
  if (path === '/webhook' && receiver !== undefined) {
    if (request.method !== 'POST') return notAllowed('POST');
    const { result, code, text } = await receiver.receive(request);
    metrics.countWebhook(result);
    return { code, text: `${text}\n` };
  }
  if (!READ_PATHS.includes(path)) return { code: 404, text: 'not found\n' };
  if (request.method !== 'GET' && request.method !== 'HEAD') return notAllowed('GET, HEAD');
  if (path === '/metrics')
    return { code: 200, text: await metrics.text(), headers: { 'content-type': metrics.contentType } };
  return path === '/readyz' && !options.isReady() ? { code: 503, text: 'not ready\n' } : { code: 200, text: 'ok\n' };
}

function notAllowed(allow: string): Reply {
  return { code: 405, text: 'method not allowed\n', headers: { allow } };
}

function send(response: ServerResponse, { code, text, headers }: Reply): void {
  // Drains the request, or a client that is still sending would see a reset. `requestTimeout` bounds the wait.
  response.req.resume();
  response.writeHead(code, { 'content-type': 'text/plain; charset=utf-8', ...headers }).end(text);
}
