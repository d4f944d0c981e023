import { digestOf } from '../../api/json.ts';
import type { Protocol, RequestObserver } from '../source.ts';
import { Store } from '../store/store.ts';
import { Pacer } from './pacer.ts';
import { Poller } from './poller.ts';
import type { FetchServices, Remote, RemoteContext, Target } from './remote.ts';

/** `at` is the id of the target that a source is at, which the store must keep. */
type OriginUser = { readonly at: string | undefined };

/** The poller and store that all Apps with one URL and credential share. Closes a while after its last user leaves. */
export class Origin<Wish, T extends Target> {
  readonly poller: Poller<Wish, T>;
  readonly store: Store<T>;
  private readonly users = new Set<OriginUser>();
  private expiry: NodeJS.Timeout | undefined;

  constructor(
    remote: Remote<Wish, T>,
    readonly services: FetchServices,
    private readonly lifetime: AbortController,
  ) {
    this.poller = new Poller(remote);
    this.store = new Store(remote, services, () => new Set([...this.users].map(({ at }) => at)));
  }

  join(user: OriginUser): void {
    clearTimeout(this.expiry);
    this.users.add(user);
  }

  leave(user: OriginUser): void {
    if (!this.users.delete(user) || this.users.size > 0 || this.lifetime.signal.aborted) return;
    this.expiry = setTimeout(() => void this.close(), this.services.limits.unusedMs).unref();
  }

  close(): Promise<void> {
    clearTimeout(this.expiry);
    this.lifetime.abort();
    return this.store.remove();
  }
}

/** Every remote that is in use. */
export class Origins {
  private readonly origins = new Map<string, { close(): Promise<void> }>();
  private closed = false;

  constructor(
    readonly services: FetchServices,
    private readonly onRequest: RequestObserver | undefined,
  ) {}

  /** Equal identities share a remote, so `identity` must hold the URL and all credentials. Acquire the result at once. */
  get<Wish, T extends Target>(
    protocol: Protocol,
    identity: unknown,
    connect: (context: RemoteContext) => Remote<Wish, T>,
  ): Origin<Wish, T> {
    if (this.closed) throw new Error('The fetcher is closed.');
    const key = digestOf([protocol, identity]);
    const known = this.origins.get(key);
    if (known) return known as Origin<Wish, T>;
    const lifetime = new AbortController();
    const { signal } = lifetime;
    signal.addEventListener('abort', () => this.origins.delete(key));
    const pacer = new Pacer((kind, ok) => {
      if (!signal.aborted) this.onRequest?.(kind, ok, protocol);
    });
    const origin = new Origin(connect({ ...this.services, pacer, signal }), this.services, lifetime);
    this.origins.set(key, origin);
    return origin;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.origins.values()].map((origin) => origin.close()));
  }
}
