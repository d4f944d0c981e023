import type { Message } from '../protocol.ts';

/** Follows one event stream of the server at a time. */
export class Connection {
  state: 'Connecting' | 'Live' | 'Stale' = 'Connecting';
  cluster = '';
  /** Why the page may be out of date. */
  error: string | undefined;
  private source: EventSource | undefined;
  private reopen = (): void => {};

  constructor(private readonly redraw: () => void) {
    // A browser opens at most six connections to one server, so a hidden tab closes its connection.
    document.addEventListener('visibilitychange', () => (document.hidden ? this.source?.close() : this.reopen()));
  }

  follow<T>(url: string, onUpdate: (update: T) => void): void {
    this.reopen = () => this.follow(url, onUpdate);
    this.source?.close();
    if (document.hidden) return;
    const source = (this.source = new EventSource(url));
    source.addEventListener('message', ({ data }: MessageEvent<string>) => {
      const message = JSON.parse(data) as Message<T>;
      this.cluster = message.cluster;
      if ('update' in message) onUpdate(message.update);
      this.setError('error' in message ? message.error : undefined);
    });
    source.addEventListener('error', () => {
      // A browser gives up on a server that refuses, as one with another token does.
      const isRefused = source.readyState === EventSource.CLOSED;
      this.setError(isRefused ? 'towline ui was restarted. Open its new address' : 'towline ui does not answer');
    });
  }

  private setError(error: string | undefined): void {
    this.error = error;
    this.state = error === undefined ? 'Live' : 'Stale';
    this.redraw();
  }
}
