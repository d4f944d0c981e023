import type { LookupFunction } from 'node:net';
import { createSecureContext, rootCertificates } from 'node:tls';
import { promisify } from 'node:util';
import { LRUCache } from 'lru-cache';
import { type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import { untilAborted } from '../../host/concurrency.ts';
import { VERSION } from '../../host/package.ts';
import type { Limits } from '../limits.ts';
import { problem } from '../problem.ts';
import type { Access } from './access.ts';
import { capped } from './body.ts';
import { withDeadline } from './deadline.ts';
import { networkFailure, statusFailure } from './failures.ts';
import { HostGate } from './gate.ts';
import { checkedLookup } from './lookup.ts';
import type { HostPolicy } from './policy.ts';
import { mayCarryCredentials, redirectTarget } from './redirects.ts';

export interface ProxySettings {
  httpProxy?: string | undefined;
  httpsProxy?: string | undefined;
  noProxy?: string | undefined;
}

export type RequestLimits = { maxBytes: number; deadlineMs: number; signal: AbortSignal };

export interface HttpRequest extends RequestLimits {
  url: URL;
  access: Access;
  headers?: Readonly<Record<string, string>>;
  method?: 'HEAD' | 'PUT';
  /** The statuses, beside 200, that are no failure. */
  accept?: readonly number[];
  /** Makes it a POST, unless `method` is set. It then follows no redirect. */
  body?: string | Uint8Array;
}

export interface HttpAnswer {
  /** After redirects. */
  url: URL;
  status: number;
  header: (name: string) => string | undefined;
  body: AsyncIterable<Buffer>;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Every download goes through here, and so meets one policy for addresses, redirects, proxies, size and time. */
export class HttpClient {
  readonly lookup: LookupFunction;
  private readonly gate = new HostGate();
  /** One for each CA, so that a connection which one App trusts is never reused for an App that would not. */
  private readonly dispatchers = new LRUCache<string, Dispatcher>({
    max: 64,
    dispose: (dispatcher) => void dispatcher.close().catch(() => {}),
  });

  constructor(
    private readonly proxy: ProxySettings,
    readonly policy: HostPolicy,
    private readonly limits: Limits,
  ) {
    this.lookup = checkedLookup(policy);
  }

  /** Hands an answer with an accepted status to `read`. Anything else is a Failure. */
  exchange<T>(request: HttpRequest, read: (answer: HttpAnswer) => Promise<T>): Promise<T> {
    const { url, deadlineMs, signal } = request;
    return this.gate.pass(url.origin, () =>
      withDeadline(url.host, deadlineMs, signal, (limited) => this.send({ ...request, signal: limited }, read)),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }

  private async send<T>(request: HttpRequest, read: (answer: HttpAnswer) => Promise<T>): Promise<T> {
    let { url } = request;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const { statusCode, headers, body } = await this.sendOnce(request, url);
      const header = (name: string): string | undefined => headers[name]?.toString();
      try {
        if (statusCode === 200 || request.accept?.includes(statusCode)) {
          const cap = { ...request, url, silenceMs: this.limits.silenceMs };
          return await read({ url, status: statusCode, header, body: capped(body, cap) });
        }
        const location = REDIRECTS.includes(statusCode) && request.body === undefined ? header('location') : undefined;
        if (location === undefined) throw statusFailure(statusCode, header('retry-after'), url, request.access);
        url = redirectTarget(url, location);
      } finally {
        if (!body.readableEnded) body.on('error', () => {}).destroy();
      }
    }
    const cause = `${request.access.url.href} redirects more than ${MAX_REDIRECTS} times`;
    throw problem('RedirectRefused', cause, "Use the source's final URL.");
  }

  private async sendOnce(request: HttpRequest, url: URL): Promise<Dispatcher.ResponseData> {
    const { access, body, signal } = request;
    const { silenceMs } = this.limits;
    const authorization = mayCarryCredentials(access.url, url) ? access.authorization : undefined;
    try {
      await untilAborted(this.admit(url), signal);
      const answer = this.dispatcherFor(access.ca).request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method ?? (body === undefined ? 'GET' : 'POST'),
        headers: { 'user-agent': `towline/${VERSION}`, ...request.headers, ...(authorization && { authorization }) },
        body,
        signal,
        // Set here, since the dispatcher's own are lost on the way through a plain proxy.
        headersTimeout: silenceMs,
        bodyTimeout: silenceMs,
      });
      // undici does not heed the signal while it connects, or waits for a proxy's tunnel.
      return await untilAborted(answer, signal);
    } catch (error) {
      throw networkFailure(error, url, access, silenceMs);
    }
  }

  /** A written address meets no lookup, and nor does a name that a proxy resolves. */
  private async admit({ hostname }: URL): Promise<void> {
    this.policy.check(hostname);
    const hasProxy = Boolean(this.proxy.httpProxy || this.proxy.httpsProxy);
    if (hasProxy && this.policy.needsAddresses(hostname)) await promisify(this.lookup)(hostname, {});
  }

  private dispatcherFor(ca = ''): Dispatcher {
    const known = this.dispatchers.get(ca);
    if (known) return known;
    const { silenceMs } = this.limits;
    const trust = ca === '' ? {} : { secureContext: createSecureContext({ ca: [...rootCertificates, ca] }) };
    const dispatcher = new EnvHttpProxyAgent({
      // Empty texts, since undici would fill in what is undefined from the environment.
      httpProxy: proxyUrl(this.proxy.httpProxy),
      httpsProxy: proxyUrl(this.proxy.httpsProxy),
      noProxy: this.proxy.noProxy ?? '',
      // Proxies commonly allow tunnels to port 443 alone.
      proxyTunnel: false,
      clientFactory: (proxy, options) => new Pool(proxy, { ...options, headersTimeout: silenceMs }),
      connect: { ...trust, lookup: this.lookup, timeout: silenceMs },
    });
    this.dispatchers.set(ca, dispatcher);
    return dispatcher;
  }
}

function proxyUrl(setting = ''): string {
  const url = setting === '' || setting.includes('://') ? setting : `http://${setting}`;
  // A path or a stray % comes from a password that was not escaped, and undici's error might show a part of it.
  if (url === '' || (URL.canParse(url) && /^\w+:\/\/([^/?#%]|%[0-9a-f]{2})+\/?$/i.test(url))) return url;
  throw problem('InvalidProxy', "the agent's proxy setting is no URL", 'Write it like http://proxy.example.com:3128.');
}
