import { untilAborted } from '../host/concurrency.ts';
import type { KubeClient } from './client.ts';
import { UnreachableError } from './errors.ts';
import type { WatchedList } from './watched-list.ts';

const PROBE_MS = 2000;
const PROBE_DEADLINE_MS = 5000;
const TICK_MS = 500;
/** A longer time between two ticks means that this process was stopped, or that its machine slept. */
const ASLEEP_MS = 8000;

/**
 * Notices that watches have gone dead, which they cannot tell from a quiet cluster. It asks for one object of a watched
 * list every 2 s. That needs no further right, and unlike /readyz it also tests the credentials.
 */
export class OutageMonitor {
  /** Set while the API server does not answer. */
  private outage: UnreachableError | undefined;
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private tickedAt = Date.now();
  private nextProbeAt = performance.now() + PROBE_MS;
  private probing: AbortController | undefined;
  private failures = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly lists: ReadonlyMap<string, WatchedList>,
  ) {}

  start(list: WatchedList): void {
    if (this.outage === undefined) list.restart();
    else list.suspend(this.outage);
  }

  /** Call it before trusting a list, since after a sleep a request can be served before the timer fires. */
  tick(): void {
    // The monotonic clock stands still during a sleep on some systems.
    const wasAsleep = Date.now() - this.tickedAt > ASLEEP_MS;
    this.tickedAt = Date.now();
    if (this.lists.size === 0) this.outage = undefined;
    else if (wasAsleep) this.suspend(this.unreachable('the connection is being made again after a pause'));
    else if (this.probing === undefined && performance.now() >= this.nextProbeAt) void this.probe();
  }

  stop(): void {
    clearInterval(this.timer);
    this.endProbe();
  }

  private async probe(): Promise<void> {
    const all = [...this.lists.values()];
    const current = all.filter(({ isCurrent }) => isCurrent);
    // After a failure the next list has its turn, so that one kind that hangs does not pass for an outage.
    const candidates = current.length > 0 ? current : all;
    const list = candidates[this.failures % candidates.length];
    if (list === undefined) return;
    const [sentAt, probing] = [Date.now(), (this.probing = new AbortController())];
    const error = await this.ask(list, probing);
    if (this.probing !== probing) return;
    this.endProbe();
    if (error instanceof UnreachableError) {
      this.failures++;
      return this.suspend(error);
    }
    if (this.outage !== undefined) for (const one of this.lists.values()) one.restart();
    else if (error === undefined) for (const one of current) one.confirm(sentAt);
    // An open watch outlives expired credentials, a lost right and a failed etcd. A new list shows which are affected.
    else for (const one of this.lists.values()) if (one.isCurrent) one.restart();
    [this.outage, this.failures] = [undefined, 0];
  }

  /** Resolves with the error, if there is one. */
  private async ask({ resource, options }: WatchedList, probing: AbortController): Promise<unknown> {
    const { signal } = probing;
    const silence = this.unreachable(`there was no answer within ${PROBE_DEADLINE_MS / 1000} s`);
    const deadline = setTimeout(() => probing.abort(silence), PROBE_DEADLINE_MS);
    // With a label selector, the server might search the whole kind for the one object.
    const one = { ...options, labelSelector: undefined, metadataOnly: true, pageSize: 1 };
    try {
      // A credential plugin does not end with the signal.
      await untilAborted(this.client.with({ signal }).pages(resource, one).next(), signal);
      return undefined;
    } catch (error) {
      return error;
    } finally {
      clearTimeout(deadline);
    }
  }

  private suspend(outage: UnreachableError): void {
    this.endProbe();
    this.outage = outage;
    this.nextProbeAt = performance.now() + TICK_MS;
    for (const list of this.lists.values()) list.suspend(outage);
    this.client.transport.reconnect();
  }

  private endProbe(): void {
    this.probing?.abort();
    this.probing = undefined;
    this.nextProbeAt = performance.now() + PROBE_MS;
  }

  private unreachable(cause: string): UnreachableError {
    return new UnreachableError(this.client.transport.origin, cause);
  }
}
