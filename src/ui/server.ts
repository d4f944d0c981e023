import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { KubeClient } from '../kube/client.ts';
import { Outcomes } from './actions/outcomes.ts';
import { loadAssets } from './assets.ts';
import { refusalOf } from './guard.ts';
import { causeOf, readJson, send, sendJson, sendStream } from './http.ts';
import { LiveFeeds } from './live-feeds.ts';
import { HttpError, type PageRequest, type Route, type UiOptions } from './route.ts';
import { ROUTES } from './routes.ts';

const HOST = '127.0.0.1';

/** Serves the web page and its data. Every request to the API server has the user's credentials. */
export class UiServer {
  private readonly root = `/${randomBytes(16).toString('hex')}/`;
  private readonly assets = loadAssets();
  private readonly feeds: LiveFeeds;
  private readonly outcomes: Outcomes;
  private readonly server = createServer((request, response) => {
    this.handle(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else send(response, error instanceof HttpError ? error.code : 502, causeOf(error));
    });
  });

  constructor(
    private readonly client: KubeClient,
    private readonly options: UiOptions,
  ) {
    this.feeds = new LiveFeeds(client, options.context ?? new URL(client.transport.origin).host);
    this.outcomes = new Outcomes(client);
  }

  /** Resolves with the page's address, which holds the token. Port 0 picks a free port. */
  async listen(port: number): Promise<string> {
    await once(this.server.listen(port, HOST), 'listening').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EADDRINUSE' ? new Error(`the port ${port} is in use. Choose another with --port`) : error;
    });
    return `http://${HOST}:${(this.server.address() as AddressInfo).port}${this.root}`;
  }

  close(): void {
    this.feeds.close();
    this.outcomes.close();
    this.server.close().closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refusal = refusalOf(request, this.root);
    if (refusal !== undefined) throw new HttpError(refusal.code, refusal.text);
    const { pathname, searchParams } = new URL(`http://${HOST}/${request.url?.slice(this.root.length) ?? ''}`);
    const asset = request.method === 'GET' ? this.assets.get(pathname) : undefined;
    if (asset !== undefined) return send(response, 200, asset.body, asset.type);
    const route = this.routeFor(request.method, pathname, response);
    const closed = new AbortController();
    const { signal } = closed;
    response.once('close', () => closed.abort());
    const client = this.client.with({ signal });
    const pageRequest: PageRequest = {
      ...this.options,
      client,
      discovery: this.feeds.discovery,
      outcomes: this.outcomes,
      query: searchParams,
      body: request.method === 'POST' ? await readJson(request) : undefined,
      signal,
      reader: () => this.feeds.reader(client),
    };
    if ('json' in route) return sendJson(response, await route.json(pageRequest));
    const updates = 'feed' in route ? this.feeds.follow(route.feed(pageRequest), signal) : route.stream(pageRequest);
    return sendStream(response, updates, signal);
  }

  private routeFor(method: string | undefined, path: string, response: ServerResponse): Route {
    const routes = new Map(Object.entries(ROUTES));
    const route = routes.get(`${method} ${path}`);
    if (method !== 'GET' && this.options.readOnly) throw new HttpError(403, 'towline ui runs with --read-only');
    if (route !== undefined) return route;
    const allowed = this.assets.has(path) ? 'GET' : ['GET', 'POST'].find((one) => routes.has(`${one} ${path}`));
    if (allowed === undefined) throw new HttpError(404, 'There is no such page.');
    response.setHeader('allow', allowed);
    throw new HttpError(405, `This address takes only ${allowed}.`);
  }
}
