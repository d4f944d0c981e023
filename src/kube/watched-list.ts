import { messageOf } from '../api/failure.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient, ListOptions } from './client.ts';
import { ApiError, hasCode, isOutage, UnreachableError } from './errors.ts';
import { Informer } from './informer.ts';
import type { Resource } from './resources.ts';

/** A watch whose connection has died unnoticed is replaced after little more than this. */
const WATCH_MS = 6000;
/** After a watch has lost its connection, the objects are stale unless they are listed again within this time. */
const RELIST_MS = 1000;
/** How often a list is read again that may not be watched, or whose kind is gone. */
const POLL_MS = 5000;

/** Why data may be out of date. */
export interface Staleness {
  cause: string;
  /** When the data was last known to be current, in milliseconds since the epoch. Absent if there is no data. */
  since?: number;
}

/** One list that an informer keeps up to date. Through an outage it keeps its objects, and knows that they are stale. */
export class WatchedList {
  readonly readers = new Set<() => void>();
  expiry: NodeJS.Timeout | undefined;
  private informer: Informer | undefined;
  /** The informer that last listed, unless the server has refused the list since. */
  private cache: Informer | undefined;
  private error: unknown;
  private currentAt = 0;
  private timer: NodeJS.Timeout | undefined;
  private endFirstList = (): void => {};
  private readonly firstList = new Promise<void>((resolve) => (this.endFirstList = resolve));
  private wasRead = false;

  constructor(
    private readonly client: KubeClient,
    readonly resource: Resource,
    readonly options: ListOptions,
  ) {}

  get isCurrent(): boolean {
    return this.cache !== undefined && this.error === undefined;
  }

  get staleness(): Staleness | undefined {
    if (this.cache === undefined || this.error === undefined) return undefined;
    const subject = this.error instanceof ApiError ? `the ${this.resource.plural} cannot be listed: ` : '';
    return { cause: subject + messageOf(this.error), since: this.currentAt };
  }

  async read(): Promise<KubeObject[]> {
    await this.firstList;
    this.wasRead = true;
    if (this.cache === undefined) throw this.error;
    const { staleness } = this;
    // Secrets are read in order to mask them, and an old value would not mask a new one. So the whole read fails.
    if (staleness && this.resource.kind === 'Secret')
      throw new UnreachableError(this.client.transport.origin, staleness.cause);
    return [...this.cache.values()];
  }

  /** Records that the API server answered a request that was sent at `time`. */
  confirm(time: number): void {
    if (this.isCurrent) this.currentAt = Math.max(this.currentAt, time);
  }

  /** Lists and watches afresh. An error stays until that list has succeeded. */
  restart(): void {
    this.stopInformer();
    let justListed = false;
    const informer: Informer = new Informer(this.client, this.resource, {
      ...this.options,
      timeoutMs: WATCH_MS,
      onChange: () => this.cache === informer && this.wakeReaders(),
      onSynced: () => {
        justListed = true;
        clearTimeout(this.timer);
        [this.cache, this.error, this.currentAt] = [informer, undefined, Date.now()];
        this.wakeReaders();
      },
      onError: (error) => {
        // A failed watch is followed by a new list. Readers get an error only if that list fails or is slow.
        clearTimeout(this.timer);
        if (!justListed) this.fail(error);
        else if (error instanceof UnreachableError) this.timer = setTimeout(() => this.fail(error), RELIST_MS);
        if (justListed ? hasCode(error, 403, 405) : hasCode(error, 404)) {
          this.stopInformer();
          this.timer = setTimeout(() => this.restart(), POLL_MS);
        }
        justListed = false;
      },
    });
    this.informer = informer;
  }

  /** Drops the watch, which cannot be trusted after `error`, until `restart` is called. */
  suspend(error: unknown): void {
    this.stopInformer();
    this.fail(error);
  }

  stop(): void {
    clearTimeout(this.expiry);
    this.suspend(new Error(`${this.resource.kind} is no longer watched`));
  }

  private stopInformer(): void {
    clearTimeout(this.timer);
    this.informer?.stop();
  }

  private fail(error: unknown): void {
    // A refusal is what was last known of a list, so an outage does not replace it.
    if (isOutage(error) && hasCode(this.error, 403, 404, 405)) return;
    this.error = error;
    if (!isOutage(error)) this.cache = undefined;
    this.wakeReaders();
  }

  private wakeReaders(): void {
    this.endFirstList();
    if (this.wasRead) for (const wake of this.readers) wake();
  }
}
