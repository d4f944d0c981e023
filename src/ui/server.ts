import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { App } from '../api/app.ts';
import { Failure, messageOf } from '../api/failure.ts';
import { readChanges } from '../client/changes.ts';
import type { Reach } from '../client/fleet.ts';
import { Reading } from '../client/reading.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Lister } from '../kube/lists.ts';
import { LiveLists } from '../kube/live-lists.ts';
import { APPS } from '../kube/resources.ts';
import { loadAssets } from './assets.ts';
import { feedFor, type Feed } from './feeds.ts';
import { refusalOf, SAFETY_HEADERS } from './guard.ts';
import type { Message } from './protocol.ts';

const HOST = '127.0.0.1';
/** A new kind shows on the page once discovery has been read again. */
const CATALOGUE_AGE_MS = 10_000;

/** Serves the page and its data. It sends the API server nothing but GET requests, as the client's user. */
export class UiServer {
  private readonly assets = loadAssets();
  private readonly lists: LiveLists;
  private readonly discovery: Discovery;
  private readonly server = createServer((request, response) => {
    this.answer(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else send(response, 502, error instanceof Failure ? error.details.cause : messageOf(error));
    });
  });

  constructor(
    private readonly client: KubeClient,
    private readonly reach: Reach,
  ) {
    this.lists = new LiveLists(client);
    this.discovery = new Discovery(client);
  }

  /** Resolves with the page's address. Port 0 is any free one. */
  async listen(port: number): Promise<string> {
    try {
      await once(this.server.listen(port, HOST), 'listening');
    } catch (error) {
      const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
      throw isTaken ? new Error(`the port ${port} is in use. Choose another with --port`) : error;
    }
    return `http://${HOST}:${(this.server.address() as AddressInfo).port}/`;
  }

  close(): void {
    this.lists.close();
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refusal = refusalOf(request);
    if (refusal !== undefined) return send(response, refusal.code, refusal.text);
    const url = new URL(`http://${HOST}/${request.url?.slice(1) ?? ''}`);
    const asset = this.assets.get(url.pathname);
    if (asset !== undefined) return send(response, 200, asset.body, asset.type);
    const feed = feedFor(url, this.reach);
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
    const left = new AbortController();
    response.once('close', () => left.abort());
    response.writeHead(200, { ...SAFETY_HEADERS, 'content-type': 'text/event-stream' }).write('retry: 1000\n\n');
    const cluster = new URL(this.client.transport.origin).host;
    const read = async (list: Lister): Promise<Message<unknown>> => {
      try {
        const catalogue = await this.discovery.apis(CATALOGUE_AGE_MS);
        return { cluster, update: await feed(() => new Reading(list, catalogue)) };
      } catch (error) {
        return { cluster, error: messageOf(error) };
      }
    };
    let last = '';
    for await (const message of this.lists.follow(read, left.signal)) {
      const data = JSON.stringify(message);
      // A slow reader gets the newest state when it is ready for more, and no backlog.
      if (data !== last && !response.write(`data: ${data}\n\n`)) await once(response, 'drain', { signal: left.signal });
      last = data;
    }
  }
}

function send(response: ServerResponse, code: number, body: string | Buffer, type = 'text/plain; charset=utf-8'): void {
  response
    .writeHead(code, { ...SAFETY_HEADERS, 'content-type': type, ...(code === 405 && { allow: 'GET' }) })
    .end(body);
}
