import type { Failure } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { Throttled } from '../net/failures.ts';
import type { Protocol, RequestObserver, RequestKind } from '../source.ts';
import { Store } from '../store/store.ts';
import { Poller } from './poller.ts';
import type { FetchServices, Remote, RemoteContext, Target } from './remote.ts';

type Pollable<Ref, T extends Target> = Pick<Remote<Ref, T>, 'poll'>;

/** The poller that all Apps with one URL and credential share. Closes a while after its last user leaves. */
export class SharedPoller<Ref, T extends Target, R = unknown, User = object> {
  readonly poller: Poller<Ref, T>;
  protected readonly users = new Set<User>();
  private expiry: NodeJS.Timeout | undefined;

  constructor(
    readonly remote: R & Pollable<Ref, T>,
    readonly services: RemoteContext,
    private readonly lifetime: AbortController,
  ) {
    this.poller = new Poller(remote);
  }

  acquire(user: User): void {
    clearTimeout(this.expiry);
    this.users.add(user);
  }

  release(user: User): void {
    if (!this.users.delete(user) || this.users.size > 0 || this.lifetime.signal.aborted) return;
    this.expiry = setTimeout(() => void this.close(), this.services.limits.unusedMs).unref();
  }

  async close(): Promise<void> {
    clearTimeout(this.expiry);
    this.lifetime.abort();
  }
}

/** The store keeps the revision that each user's `targetId` names. */
type RemoteUser = { readonly targetId: string | undefined };

/** A shared poller with a store of the revisions that were downloaded. */
export class SharedRemote<Ref, T extends Target> extends SharedPoller<Ref, T, Remote<Ref, T>, RemoteUser> {
  readonly store = new Store<T>(
    this.remote,
    this.services,
    () => new Set([...this.users].map((user) => user.targetId)),
  );

  override async close(): Promise<void> {
    await Promise.all([super.close(), this.store.remove()]);
  }
}

/** Every remote that is in use. */
export class RemotePool {
  private readonly remotes = new Map<string, { close(): Promise<void> }>();
  private closed = false;

  constructor(
    readonly services: FetchServices,
    private readonly onRequest: RequestObserver | undefined,
  ) {}

  /** Equal identities share a remote, so `identity` must hold the URL and all credentials. Acquire the result at once. */
  get<Ref, T extends Target>(
    protocol: Protocol,
    identity: unknown,
    connect: (context: RemoteContext) => Remote<Ref, T>,
  ): SharedRemote<Ref, T> {
    return this.share(protocol, identity, (context, lifetime) => new SharedRemote(connect(context), context, lifetime));
  }

  /** The same for a remote that has nothing to download. */
  getPolled<Ref, T extends Target, R>(
    protocol: Protocol,
    identity: unknown,
    connect: (context: RemoteContext) => R & Pollable<Ref, T>,
  ): SharedPoller<Ref, T, R> {
    return this.share(protocol, identity, (context, lifetime) => new SharedPoller(connect(context), context, lifetime));
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.remotes.values()].map((remote) => remote.close()));
  }

  private share<S extends { close(): Promise<void> }>(
    protocol: Protocol,
    identity: unknown,
    open: (context: RemoteContext, lifetime: AbortController) => S,
  ): S {
    if (this.closed) throw new Error('The fetcher is closed.');
    const key = digestOf([protocol, identity]);
    const known = this.remotes.get(key);
    if (known) return known as S;
    const lifetime = new AbortController();
    const { signal } = lifetime;
    signal.addEventListener('abort', () => this.remotes.delete(key));
    const throttle = new Throttle((kind, ok) => {
      if (!signal.aborted) this.onRequest?.(kind, ok, protocol);
    });
    const remote = open({ ...this.services, throttle, signal }, lifetime);
    this.remotes.set(key, remote);
    return remote;
  }
}

/** Counts one remote's requests, and fails them without sending while its Retry-After lasts. */
export class Throttle {
  private pause: { until: number; failure: Failure } | undefined;

  constructor(private readonly count: (kind: RequestKind, ok: boolean) => void) {}

  async run<T>(kind: RequestKind, work: () => Promise<T>): Promise<T> {
    if (this.pause && performance.now() < this.pause.until) throw this.pause.failure;
    try {
      const result = await work();
      this.count(kind, true);
      return result;
    } catch (error) {
      if (error instanceof Throttled) this.pause = { until: performance.now() + error.retryAfterMs, failure: error };
      this.count(kind, false);
      throw error;
    }
  }
}
