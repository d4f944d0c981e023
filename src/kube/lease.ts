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
  /** Needs its own Transport: with `assertHeld` as a hook, it could never write the Lease. */
  client: KubeClient;
  namespace: string;
  name: string;
  /** Must be unique among running processes. */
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

/** Leader election on a Lease. Expiry is measured on the local monotonic clock, never from the Lease's timestamps. */
export class Leadership {
  /** Resolves when leadership from the last `acquire` is lost or released. */
  lost: Promise<void> = Promise.resolve();
  private term: AbortController | undefined;
  private renewDeadline = -Infinity;
  private expiry: NodeJS.Timeout | undefined;
  /** The Lease as last written, so that a renewal needs no read. */
  private written: Lease | undefined;
  private otherHolder: { version?: string; expiresAt: number } | undefined;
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

  /** Lets a standby take over at once. If the write fails, the Lease expires by itself. */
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

  /** One attempt to acquire or renew the Lease. */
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
      if (signal.aborted || hasCode(error, 409)) return 'unknown';
      const cause = messageOf(error);
      if (cause !== this.lastProblem)
        this.options.log.warn({ lease: this.options.name, cause }, 'cannot claim the lease');
      this.lastProblem = cause;
      return 'unknown';
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }

  private async write(client: KubeClient): Promise<boolean> {
    const lease = this.written ?? (await this.read(client));
    this.written = undefined;
    if (this.isHeldByOther(lease)) return false;
    // Measured from before the request, so that this deadline passes before any standby takes over.
    const renewDeadline = performance.now() + RENEW_DEADLINE_MS;
    const next = this.renewed(lease);
    this.written = await (lease === undefined ? client.create(LEASES, next) : client.update(LEASES, next));
    this.otherHolder = undefined;
    this.renewDeadline = renewDeadline;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.lose('it was not renewed in time'), renewDeadline - performance.now()).unref();
    return true;
  }

  /** Whether another process may still act as leader, which it can even after the Lease was deleted. */
  private isHeldByOther(lease: Lease | undefined): boolean {
    if (lease !== undefined && (!lease.spec?.holderIdentity || this.isOwn(lease))) return false;
    if (lease === undefined && this.otherHolder === undefined) return false;
    const version = lease?.metadata.resourceVersion;
    if (this.otherHolder === undefined || this.otherHolder.version !== version) {
      const seconds = lease?.spec?.leaseDurationSeconds ?? DURATION_SECONDS;
      this.otherHolder = { version, expiresAt: performance.now() + seconds * 1000 };
    }
    return performance.now() < this.otherHolder.expiresAt;
  }

  private renewed(lease: Lease | undefined): Lease {
    const { namespace, name, identity } = this.options;
    // The API server takes exactly six decimals.
    const now = new Date().toISOString().replace('Z', '000Z');
    const leaseTransitions = (lease?.spec?.leaseTransitions ?? -1) + 1;
    const holder = this.isOwn(lease) ? lease.spec : { holderIdentity: identity, acquireTime: now, leaseTransitions };
    return {
      apiVersion: LEASES.apiVersion,
      kind: LEASES.kind,
      metadata: lease?.metadata ?? { namespace, name },
      spec: { ...holder, leaseDurationSeconds: DURATION_SECONDS, renewTime: now },
    };
  }

  private isHeld(): boolean {
    return this.term !== undefined && performance.now() < this.renewDeadline;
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
}
