import type { Connection } from './connection.ts';
import { ApiError, hasCode } from './errors.ts';
import { Transport, type ApiRequest } from './transport.ts';

/** These checks say nothing about a start, and may fail for hours while the server answers rightly. */
const NOT_OF_A_START = ['etcd', 'etcd-readiness', 'informer-sync', 'kms-providers', 'shutdown'];
const STARTED_PATH = `/readyz?${NOT_OF_A_START.map((check) => `exclude=${check}`).join('&')}`;
const DISCOVERY_PATHS = new Set(['/api', '/apis']);
/** No API server starts again within this time of having been ready. */
const STARTED_FOR_MS = 1000;
const SILENCE_MS = 8000;

/**
 * The transport of a person's command. An API server that is starting omits custom kinds, and refuses users whose
 * roles it has not loaded yet. Here such an answer fails with 503, so that nobody takes it for an absence.
 */
export class UserTransport extends Transport {
  private startedAt = -Infinity;
  private heardAt = -Infinity;

  constructor(
    connection: Connection,
    private readonly warn: (line: string) => void,
  ) {
    super(connection);
  }

  override async json<T>(request: ApiRequest): Promise<T> {
    if (request.method !== 'GET') return super.json(request);
    const silence = setTimeout(() => this.reportSilence(), SILENCE_MS).unref();
    try {
      // A 401 has made the connection renew its credentials.
      return await this.get<T>(request).catch((error: unknown) => {
        if (hasCode(error, 401)) return this.get<T>(request);
        throw error;
      });
    } finally {
      clearTimeout(silence);
    }
  }

  private async get<T>(request: ApiRequest): Promise<T> {
    if (DISCOVERY_PATHS.has(request.path)) await this.assertStarted(request);
    const sentAt = performance.now();
    try {
      return await super.json<T>(request);
    } catch (error) {
      // A 404 that names the object comes from a server that knows its kind.
      const isDoubtful = hasCode(error, 403) || (hasCode(error, 404) && !error.message.endsWith('" not found'));
      const isStarted = performance.now() - this.startedAt < STARTED_FOR_MS;
      if (!isDoubtful || (isStarted && this.startedAt <= sentAt)) throw error;
      if (!isStarted) await this.assertStarted(request);
      // The server may have become ready only since it refused.
      return await super.json<T>(request);
    } finally {
      this.heardAt = performance.now();
    }
  }

  private async assertStarted({ signal }: ApiRequest): Promise<void> {
    const refusalOf = (path: string): Promise<ApiError | undefined> =>
      this.text({ method: 'GET', path, signal }).then(
        () => undefined,
        (error: unknown) => (hasCode(error, 403, 404, 500) ? error : Promise.reject(error as Error)),
      );
    const refusal = await refusalOf(STARTED_PATH);
    // A gateway may hide /readyz. Every user may read /api, once the server has loaded its roles.
    const isStarted = refusal === undefined || (refusal.code !== 500 && (await refusalOf('/api')) === undefined);
    if (!isStarted) throw new ApiError(503, { kind: 'Status', message: 'the API server is not ready' });
    this.startedAt = performance.now();
  }

  private reportSilence(): void {
    if (performance.now() - this.heardAt < SILENCE_MS) return;
    this.heardAt = performance.now();
    this.warn(`Still waiting: the API server at ${this.origin} has not answered for ${SILENCE_MS / 1000} s.`);
  }
}
