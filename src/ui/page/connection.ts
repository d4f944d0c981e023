import type { FeedUpdate } from '../protocol.ts';
import { follow } from './server.ts';

/** Follows the feed of the page that is open. */
export class Connection {
  state: 'Connecting' | 'Live' | 'Stale' = 'Connecting';
  cluster = '';
  /** Why the page may be out of date. */
  error: string | undefined;
  private stop = (): void => {};

  constructor(private readonly redraw: () => void) {}

  follow<T>(url: string, onUpdate: (update: T) => void): void {
    this.stop();
    this.stop = follow<FeedUpdate<T>>({
      url: () => url,
      onUpdate: ({ cluster, data, error }) => {
        this.cluster = cluster;
        if (data !== undefined) onUpdate(data);
        this.setError(error);
      },
      onError: ({ message }) => this.setError(message),
    });
  }

  private setError(error: string | undefined): void {
    this.error = error;
    this.state = error === undefined ? 'Live' : 'Stale';
    this.redraw();
  }
}
