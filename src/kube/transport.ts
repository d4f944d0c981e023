import { setTimeout as delay } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { messageOf } from '../api/failure.ts';
import { parseInSlices } from '../host/json-slices.ts';
import { VERSION } from '../host/package.ts';
import type { Connection } from './connection.ts';
import { dispatcherOf } from './dispatcher.ts';
import { ApiError, NotLeaderError, UnreachableError } from './errors.ts';

/** Longer than the 30 s that an admission webhook may take. */
const REQUEST_TIMEOUT_MS = 35_000;
const THROTTLE_RETRIES = 5;
const MAX_THROTTLE_SECONDS = 10;

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: unknown;
  signal?: AbortSignal;
}

export interface TransportHooks {
  /** Throws to stop a write from being sent. */
  beforeWrite?: () => void;
  /** `code` is 0 if there was no response. */
  onResponse?: (method: string, code: number) => void;
}

/** Raw JSON over pooled HTTP/1.1: typed clients drop fields, and HTTP/2 reuses dead connections. */
export class Transport {
  private dispatcher: Dispatcher;
  /** Replaced pools that still have requests under way. */
  private readonly draining = new Set<Dispatcher>();
  private certificate: Connection['tls']['cert'];
  readonly origin: string;
  private readonly prefix: string;

  constructor(
    private readonly connection: Connection,
    private readonly hooks: TransportHooks = {},
  ) {
    const url = new URL(connection.server);
    this.origin = url.origin;
    this.prefix = url.pathname.replace(/\/$/, '');
    this.dispatcher = dispatcherOf(connection);
    this.certificate = connection.tls.cert;
  }

  json<T>(request: ApiRequest): Promise<T> {
    return this.buffered(request, async (body) => (await parseInSlices(Buffer.from(await body.arrayBuffer()))) as T);
  }

  text(request: ApiRequest): Promise<string> {
    return this.buffered(request, (body) => body.text());
  }

  private async buffered<T>(
    request: ApiRequest,
    read: (body: Dispatcher.ResponseData['body']) => Promise<T>,
  ): Promise<T> {
    const deadline = new AbortController();
    const abort = (): void => deadline.abort(request.signal?.reason);
    request.signal?.throwIfAborted();
    request.signal?.addEventListener('abort', abort);
    const timer = setTimeout(() => deadline.abort(new Error('timed out')), REQUEST_TIMEOUT_MS);
    try {
      return await read(await this.send({ ...request, signal: deadline.signal }, REQUEST_TIMEOUT_MS));
    } catch (error) {
      throw this.classify(error, request);
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', abort);
    }
  }

  /** Yields the lines of a streamed response, and fails if nothing arrives for `silenceMs`. */
  async *lines(request: ApiRequest, silenceMs: number, onOpen?: () => void): AsyncGenerator<string> {
    let rest = '';
    for await (const chunk of this.chunks(request, silenceMs, onOpen)) {
      const lines = chunk.split('\n');
      lines[0] = rest + (lines[0] ?? '');
      rest = lines.pop() ?? '';
      yield* lines;
    }
  }

  /** The same, in pieces of text as they arrive. */
  async *chunks(request: ApiRequest, silenceMs: number, onOpen?: () => void): AsyncGenerator<string> {
    try {
      const body = await this.send(request, silenceMs);
      onOpen?.();
      const decoder = new TextDecoder();
      for await (const chunk of body) yield decoder.decode(chunk as Buffer, { stream: true });
    } catch (error) {
      throw this.classify(error, request);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.dispatcher, ...this.draining].map((dispatcher) => dispatcher.destroy()));
  }

  /** Sends later requests over new connections. */
  reconnect(): void {
    const old = this.dispatcher;
    const forget = (): boolean => this.draining.delete(old);
    this.draining.add(old);
    old.close().then(forget, forget);
    this.dispatcher = dispatcherOf(this.connection);
  }

  private async send(request: ApiRequest, silenceMs: number): Promise<Dispatcher.ResponseData['body']> {
    for (let attempt = 0; ; attempt++) {
      const credentials = await this.connection.headers();
      const { statusCode, headers, body } = await this.dispatch(request, credentials, silenceMs);
      if (statusCode === 401) this.connection.onUnauthorized?.(credentials);
      this.hooks.onResponse?.(request.method, statusCode);
      if (statusCode < 300) return body;
      const status: unknown = await body.json().catch(() => undefined);
      if (statusCode !== 429 || attempt === THROTTLE_RETRIES) throw new ApiError(statusCode, status);
      const seconds = Math.min(Number(headers['retry-after']) || 1, MAX_THROTTLE_SECONDS);
      await delay(seconds * 1000, undefined, { signal: request.signal });
    }
  }

  private dispatch(
    request: ApiRequest,
    credentials: Record<string, string>,
    silenceMs: number,
  ): Promise<Dispatcher.ResponseData> {
    const { method, path, query = {}, headers, body, signal } = request;
    if (method !== 'GET') this.hooks.beforeWrite?.();
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, value);
    return this.currentDispatcher().request({
      origin: this.origin,
      path: `${this.prefix}${path}${search.size > 0 ? `?${search.toString()}` : ''}`,
      method,
      headers: {
        accept: 'application/json',
        'content-type': 'application/json',
        'user-agent': `towline/${VERSION}`,
        ...credentials,
        // The kubeconfig's groups must not be added to an App's account.
        ...(headers?.['impersonate-user'] === undefined && this.connection.impersonation),
        ...headers,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
      // undici would close the connection after each DELETE that has a body.
      reset: false,
      signal,
      headersTimeout: silenceMs,
      bodyTimeout: silenceMs,
    });
  }

  /** An open connection keeps its client certificate, so a renewed one needs new connections. */
  private currentDispatcher(): Dispatcher {
    const { cert } = this.connection.tls;
    if (cert !== this.certificate) this.reconnect();
    this.certificate = cert;
    return this.dispatcher;
  }

  private classify(error: unknown, request: ApiRequest): unknown {
    if (error instanceof ApiError || error instanceof NotLeaderError) return error;
    if (request.signal?.aborted) return request.signal.reason;
    this.hooks.onResponse?.(request.method, 0);
    // A parse error would quote the response, which may come from a server that the tenant cannot read.
    const cause = error instanceof SyntaxError ? 'the answer is not JSON' : messageOf(error);
    return new UnreachableError(this.origin, cause);
  }
}
