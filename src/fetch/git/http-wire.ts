import { VERSION } from '../../host/package.ts';
import { retry } from '../../host/retry.ts';
import type { Access } from '../net/access.ts';
import type { HttpAnswer } from '../net/client.ts';
import { hasReason } from '../problem.ts';
import { type RemoteContext, limitsFor } from '../shared/remote.ts';
import type { RequestKind } from '../source.ts';
import { linesOf, notGit, readPackets } from './packets.ts';
import { type Dialect, type PackWish, type Wire, dialectOf, listRefsRequest, packRequest } from './protocol.ts';

interface Endpoint {
  url: URL;
  dialect: Dialect;
  expires: number;
}

const REDIRECT_KEPT_MS = 300_000;
const FINAL_REASONS = ['Timeout', 'RateLimited', 'LimitExceeded', 'RefNotFound'];
// Some hosts speak git's protocol only to a client whose name starts like git's own.
const AS_GIT = { 'user-agent': `git/2 towline/${VERSION}` };

/** Git's smart HTTP protocol. */
export class HttpWire implements Wire {
  private endpoint: Endpoint | undefined;

  constructor(
    readonly access: Access,
    private readonly context: RemoteContext,
  ) {}

  /** One request, once the endpoint is known. */
  listRefs(prefixes: readonly string[]): Promise<string[]> {
    return this.withEndpoint(async (known) => {
      const { endpoint, lines } = known?.dialect.version === 2 ? { endpoint: known, lines: [] } : await this.discover();
      if (endpoint.dialect.version === 0) return lines;
      return this.post(endpoint, 'poll', listRefsRequest(prefixes), linesOf);
    });
  }

  requestPack(wish: PackWish, read: (packets: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    return this.withEndpoint(async (known) => {
      const endpoint = known ?? (await this.discover()).endpoint;
      await this.post(endpoint, 'download', packRequest(endpoint.dialect, wish), read);
    });
  }

  /** Discovers the endpoint again if the cached one fails: the repository may have moved, or a kept connection died. */
  private withEndpoint<T>(work: (known?: Endpoint) => Promise<T>): Promise<T> {
    const known = this.endpoint && performance.now() < this.endpoint.expires ? this.endpoint : undefined;
    const isRetriable = (error: unknown): boolean => !hasReason(error, ...FINAL_REASONS);
    return retry({ maxAttempts: known ? 2 : 1, isRetriable }, (attempt) => {
      if (attempt > 1) this.endpoint = undefined;
      return work(attempt > 1 ? undefined : known);
    });
  }

  private discover(): Promise<{ endpoint: Endpoint; lines: string[] }> {
    const { access } = this;
    const start = new URL(`${access.url.href.replace(/\/+$/, '')}/info/refs?service=git-upload-pack`);
    const headers = { ...AS_GIT, 'git-protocol': 'version=2' };
    const request = { url: start, access, headers, ...limitsFor('poll', this.context) };
    return this.context.http.exchange(request, async (answer) => {
      const lines = await linesOf(this.packetsOf(answer, 'advertisement'));
      const dialect = dialectOf(lines, access);
      const expires = answer.url.href === start.href ? Infinity : performance.now() + REDIRECT_KEPT_MS;
      this.endpoint = { url: new URL('../git-upload-pack', answer.url), dialect, expires };
      return { endpoint: this.endpoint, lines };
    });
  }

  private post<T>(
    { url, dialect }: Endpoint,
    kind: RequestKind,
    body: string,
    read: (packets: AsyncIterable<Buffer>) => Promise<T>,
  ): Promise<T> {
    const headers = {
      ...AS_GIT,
      'content-type': 'application/x-git-upload-pack-request',
      accept: 'application/x-git-upload-pack-result',
      ...(dialect.version === 2 && { 'git-protocol': 'version=2' }),
    };
    const request = { url, access: this.access, headers, body, ...limitsFor(kind, this.context) };
    return this.context.http.exchange(request, (answer) => read(this.packetsOf(answer, 'result')));
  }

  private packetsOf({ header, body }: HttpAnswer, expected: 'advertisement' | 'result'): AsyncIterable<Buffer> {
    if (!header('content-type')?.startsWith(`application/x-git-upload-pack-${expected}`)) throw notGit(this.access);
    return readPackets(body, this.access);
  }
}
