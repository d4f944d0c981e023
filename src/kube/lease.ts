import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../api/failure.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import { hasCode, NotLeaderError, ignoreCodes } from './errors.ts';
import { LEASES } from './resources.ts';

/** How long a standby must see the Lease unchanged before it takes over. */
const DURATION_SECONDS = 15;
/** How long a leader acts on a renewal. The rest of the duration is for writes that are already under way. */
const RENEW_DEADLINE_MS = 10_000;
const RENEW_MS = 2500;
/** How often a standby reads the Lease, and a leader retries a renewal. */
const RETRY_MS = 500;
const REQUEST_TIMEOUT_MS = 4000;

interface LeadershipOptions {
  /** On a Transport of its own: one that has `assertHeld` as its hook could never take the Lease. */
  client: KubeClient;
  namespace: string;
  name: string;
  /** No other live process may have the same. */
  identity: string;
  log: Logger;
}

interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

/** Leader election on a Lease. Only this process's monotonic clock decides; the times in the Lease are for people. */
export class Leadership {
  /** Resolves when the term that the last `acquire` began is over, by loss or by `release`. */
  lost: Promise<void> = Promise.resolve();
  private term: AbortController | undefined;
  private trustedUntil = -Infinity;
  private expiry: NodeJS.Timeout | undefined;
  /** The Lease as this process last wrote it, which spares a renewal the read. */
  private written: Lease | undefined;
  private rival: { version?: string; expiresAt: number } | undefined;
  private lastProblem: string | undefined;

  constructor(private readonly options: LeadershipOptions) {}

  /** Waits as a standby, through any outage, until this process leads. Rejects only when `signal` aborts. */
  async acquire(signal: AbortSignal): Promise<void> {
    if (this.isHeld()) return;
    this.lose('it was not renewed in time');
    while ((await this.claim(signal)) !== 'held') await delay(RETRY_MS, undefined, { signal });
    const term = new AbortController();
    this.term = term;
    this.lost = new Promise((resolve) => term.signal.addEventListener('abort', () => resolve()));
    this.options.log.info({ lease: this.options.name, identity: this.options.identity }, 'leading');
    void this.keepRenewing(term.signal);
  }

  assertHeld(): void {
    if (!this.isHeld()) throw new NotLeaderError(`this agent does not hold the lease ${this.options.name}`);
  }

  /** Lets a standby take over at once. If that fails, the Lease runs out by itself. */
  async release(): Promise<void> {
    this.endTerm();
    const client = this.options.client.with({ signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    try {
      // A renewal that was under way may land between the read and the write.
      for (let lease = await this.read(client); this.isOwn(lease); lease = await this.read(client)) {
        const freed = { ...lease, spec: { ...lease.spec, holderIdentity: undefined } };
        if (await ignoreCodes([409], client.update(LEASES, freed))) return;
      }
    } catch (error) {
      this.options.log.warn({ lease: this.options.name, cause: messageOf(error) }, 'cannot release the lease');
    }
  }

  private async keepRenewing(term: AbortSignal): Promise<void> {
    for (let pause = RENEW_MS; await delay(pause, true, { signal: term }).catch(() => false);) {
      const outcome = await this.claim(term);
      if (outcome === 'taken' && !term.aborted) this.lose('another agent holds it');
      pause = outcome === 'held' ? RENEW_MS : RETRY_MS;
    }
  }

  /** One try to take or renew the Lease. */
  private async claim(signal: AbortSignal): Promise<'held' | 'taken' | 'unknown'> {
    // Not AbortSignal.any: Node 20 keeps every signal that was derived from a long-lived one.
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(new Error('the API server did not answer in time'));
    const timer = setTimeout(abort, REQUEST_TIMEOUT_MS);
    signal.addEventListener('abort', abort);
    try {
      signal.throwIfAborted();
      const held = await this.write(this.options.client.with({ signal: attempt.signal }));
      this.lastProblem = undefined;
      return held ? 'held' : 'taken';
    } catch (error) {
      if (!signal.aborted && !hasCode(error, 409)) this.report(messageOf(error));
      return 'unknown';
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }

  private async write(client: KubeClient): Promise<boolean> {
    const lease = this.written ?? (await this.read(client));
    this.written = undefined;
    if (this.isRivals(lease)) return false;
    // Counted from before the request, so that it ends before any standby's count does.
    const trustedUntil = performance.now() + RENEW_DEADLINE_MS;
    const next = this.renewed(lease);
    this.written = await (lease === undefined ? client.create(LEASES, next) : client.update(LEASES, next));
    this.rival = undefined;
    this.trustedUntil = trustedUntil;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.lose('it was not renewed in time'), trustedUntil - performance.now()).unref();
    return true;
  }

  /** Whether another process may still believe that it leads. Deleting the Lease does not end that. */
  private isRivals(lease: Lease | undefined): boolean {
    if (lease !== undefined && (!lease.spec?.holderIdentity || this.isOwn(lease))) return false;
    if (lease === undefined && this.rival === undefined) return false;
    const version = lease?.metadata.resourceVersion;
    if (this.rival === undefined || this.rival.version !== version) {
      const seconds = lease?.spec?.leaseDurationSeconds ?? DURATION_SECONDS;
      this.rival = { version, expiresAt: performance.now() + seconds * 1000 };
    }
    return performance.now() < this.rival.expiresAt;
  }

  private renewed(lease: Lease | undefined): Lease {
    const { namespace, name, identity } = this.options;
    // The API server takes exactly six decimals.
    const now = new Date().toISOString().replace('Z', '000Z');
    const leaseTransitions = (lease?.spec?.leaseTransitions ?? -1) + 1;
    const tenure = this.isOwn(lease) ? lease.spec : { holderIdentity: identity, acquireTime: now, leaseTransitions };
    return {
      apiVersion: LEASES.apiVersion,
      kind: LEASES.kind,
      metadata: lease?.metadata ?? { namespace, name },
      spec: { ...tenure, leaseDurationSeconds: DURATION_SECONDS, renewTime: now },
    };
  }

  private isHeld(): boolean {
    return this.term !== undefined && performance.now() < this.trustedUntil;
  }

  private isOwn(lease: Lease | undefined): lease is Lease & Required<Pick<Lease, 'spec'>> {
    return lease?.spec?.holderIdentity === this.options.identity;
  }

  private read(client: KubeClient): Promise<Lease | undefined> {
    return client.get<Lease>(LEASES, { namespace: this.options.namespace, name: this.options.name });
  }

  private lose(cause: string): void {
    if (this.term !== undefined) this.options.log.warn({ lease: this.options.name, cause }, 'lost the lease');
    this.endTerm();
  }

  private endTerm(): void {
    clearTimeout(this.expiry);
    this.term?.abort();
    this.term = undefined;
    this.written = undefined;
  }

  private report(cause: string): void {
    if (cause !== this.lastProblem)
      this.options.log.warn({ lease: this.options.name, cause }, 'cannot claim the lease');
    this.lastProblem = cause;
  }
}
