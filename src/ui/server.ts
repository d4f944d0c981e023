import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { App } from '../api/app.ts';
import { Failure, messageOf } from '../api/failure.ts';
import { readChanges } from '../client/changes.ts';
import { ClusterReader } from '../client/reader.ts';
import { dataWithoutCredentials } from '../client/view/masking.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Lister } from '../kube/lists.ts';
import { LiveLists } from '../kube/live-lists.ts';
import { APPS } from '../kube/resources.ts';
import { loadAssets } from './assets.ts';
import { feedFor, type Feed, type NamespaceScope } from './feeds.ts';
import { refusalOf, SECURITY_HEADERS } from './guard.ts';
import type { Message } from './protocol.ts';

const HOST = '127.0.0.1';
/** A new kind shows on the page once discovery has been read again. */
const DISCOVERY_MAX_AGE_MS = 10_000;

/** Serves the web page and its data. Sends only GET requests to the API server, with the user's credentials. */
export class UiServer {
  private readonly root = `/${randomBytes(16).toString('hex')}/`;
  private readonly assets = loadAssets();
  private readonly lists: LiveLists;
  private readonly discovery: Discovery;
  private readonly server = createServer((request, response) => {
    this.handle(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else send(response, 502, error instanceof Failure ? error.details.cause : messageOf(error));
    });
  });

  constructor(
    private readonly client: KubeClient,
    private readonly scope: NamespaceScope,
  ) {
    this.lists = new LiveLists(client);
    this.discovery = new Discovery(client);
  }

  /** Resolves with the page's address, which holds the token. Port 0 picks a free port. */
  async listen(port: number): Promise<string> {
    await once(this.server.listen(port, HOST), 'listening').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EADDRINUSE' ? new Error(`the port ${port} is in use. Choose another with --port`) : error;
    });
    return `http://${HOST}:${(this.server.address() as AddressInfo).port}${this.root}`;
  }

  close(): void {
    this.lists.close();
    this.server.close().closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refusal = refusalOf(request, this.root);
    if (refusal !== undefined) return send(response, refusal.code, refusal.text);
    const url = new URL(`http://${HOST}/${request.url?.slice(this.root.length) ?? ''}`);
    const asset = this.assets.get(url.pathname);
    if (asset !== undefined) return send(response, 200, asset.body, asset.type);
    const feed = feedFor(url, this.scope);
    if (feed !== undefined) return this.stream(feed, response);
    if (url.pathname === '/changes') return this.sendChanges(url.searchParams, response);
    return send(response, 404, 'There is no such page.');
  }

  private async sendChanges(query: URLSearchParams, response: ServerResponse): Promise<void> {
    const [namespace, name, number] = ['namespace', 'name', 'number'].map((field) => query.get(field));
    if (!namespace || !name || !/^\d+$/.test(number ?? '')) return send(response, 400, 'name an App and a deploy');
    const app = await this.client.get<App>(APPS, { namespace, name });
    if (app === undefined) return send(response, 404, 'the App is gone');
    send(response, 200, JSON.stringify(await readChanges(this.client, app, Number(number))), 'application/json');
  }

  private async stream(feed: Feed, response: ServerResponse): Promise<void> {
    const closed = new AbortController();
    response.once('close', () => closed.abort());
    response.writeHead(200, { ...SECURITY_HEADERS, 'content-type': 'text/event-stream' }).write('retry: 1000\n\n');
    const cluster = new URL(this.client.transport.origin).host;
    const read = async (list: Lister): Promise<Message<unknown>> => {
      try {
        const apis = await this.discovery.apis(DISCOVERY_MAX_AGE_MS);
        return { cluster, update: await feed(new ClusterReader(this.client, list, apis)) };
      } catch (error) {
        return { cluster, error: messageOf(error) };
      }
    };
    let last = '';
    for await (const message of this.lists.follow(read, closed.signal)) {
      const data = JSON.stringify(dataWithoutCredentials(message));
      // A slow reader gets the newest state when it is ready for more, and no backlog.
      if (data !== last && !response.write(`data: ${data}\n\n`))
        await once(response, 'drain', { signal: closed.signal });
      last = data;
    }
  }
}

function send(response: ServerResponse, code: number, body: string | Buffer, type = 'text/plain; charset=utf-8'): void {
  response
    .writeHead(code, { ...SECURITY_HEADERS, 'content-type': type, ...(code === 405 && { allow: 'GET' }) })
    .end(body);
}
