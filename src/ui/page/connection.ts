import type { FeedUpdate } from '../protocol.ts';
import { follow } from './server.ts';

/** The page keeps the rows of this feed itself. */
const LIST = 'live/apps';
/** How many pages are remembered, to be shown again while nothing newer can be read. */
const REMEMBERED = 20;
/** How long a page may be connecting before the data that it shows is called stale. */
const GRACE_MS = 1500;

interface Known {
  /** The last update, unless the updates of this feed are only changes. */
  data?: unknown;
  /** When the feed was last known to be current. */
  currentAt?: number;
}

/** Follows the feed of the page that is open, and knows whether what that page shows is current. */
export class Connection {
  /** Only `Live` says that the page is current. */
  state: 'Connecting' | 'Live' | 'Stale' = 'Connecting';
  cluster = '';
  /** Why the page may be out of date. */
  error: string | undefined;
  /** Why statuses may be out of date although they were read just now. */
  warnings: readonly string[] = [];
  private readonly known = new Map<string, Known>();
  private readonly list: Known = {};
  private current: Known = {};
  private grace: ReturnType<typeof setTimeout> | undefined;
  private stop = (): void => {};

  constructor(private readonly redraw: () => void) {}

  /** When what the page shows was last current. An App that has not been read shows its row of the list. */
  get since(): number | undefined {
    return this.current.currentAt ?? this.list.currentAt;
  }

  /** Calls `onUpdate` at once with the last update, if this feed was followed before and `isWhole` is set. */
  follow<T>(url: string, onUpdate: (update: T) => void, { isWhole = false } = {}): void {
    this.stop();
    clearTimeout(this.grace);
    const known = (this.current = this.recall(url, isWhole));
    if (known.data !== undefined) onUpdate(known.data as T);
    this.stop = follow<FeedUpdate<T>>({
      url: () => url,
      onOpening: () => this.connect(),
      onUpdate: ({ cluster, data, error, since, warnings = this.warnings }) => {
        if (data !== undefined) onUpdate(data);
        if (data !== undefined && isWhole) known.data = data;
        if (error === undefined) known.currentAt = Date.now();
        else if (since !== undefined)
          known.currentAt = data ? since : known.currentAt && Math.min(since, known.currentAt);
        [this.cluster, this.warnings] = [cluster, warnings];
        this.setError(error);
      },
      onHeard: () => this.state === 'Live' && (known.currentAt = Date.now()),
      onError: ({ message }) => this.setError(message),
    });
  }

  private recall(url: string, isWhole: boolean): Known {
    if (!isWhole) return url === LIST ? this.list : {};
    const known = this.known.get(url) ?? {};
    this.known.delete(url);
    this.known.set(url, known);
    for (const old of [...this.known.keys()].slice(0, -REMEMBERED)) this.known.delete(old);
    return known;
  }

  /** A page that is stale stays so until it has been sent current data. */
  private connect(): void {
    if (this.state === 'Stale') return;
    this.state = 'Connecting';
    clearTimeout(this.grace);
    if (this.current.currentAt !== undefined)
      this.grace = setTimeout(() => this.setError('it is being read again'), GRACE_MS);
    // The caller may not have set up the page yet.
    queueMicrotask(this.redraw);
  }

  private setError(error: string | undefined): void {
    clearTimeout(this.grace);
    this.error = error;
    this.state = error === undefined ? 'Live' : 'Stale';
    this.redraw();
  }
}
