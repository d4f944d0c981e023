import { setTimeout as delay } from 'node:timers/promises';
import type { LogNote } from '../../api/object-view.ts';
import { retryDelayMs } from '../../host/retry.ts';
import { hasCode } from '../../kube/errors.ts';
import type { ContainerLog } from './container-log.ts';
import type { Container } from './containers.ts';
import { isPodGone, noteOn, whyUnread } from './notes.ts';

const MAX_RETRY_MS = 10_000;

/** Runs a reading once there is room for it, and calls `onWait` if there is none yet. */
export type Turn = (follow: boolean, read: () => Promise<void>, onWait: () => void) => Promise<void>;

/** Follows one container through its restarts, and through cut connections. */
export class Follower {
  private changed = new AbortController();
  private isGone = false;
  /** The restarts that have been remarked on. */
  private restarts: number;

  constructor(
    private readonly log: ContainerLog,
    private container: Container,
    /** Set while the log cannot be masked. Once it could, it stays so: no known secret is forgotten. */
    private withheld: LogNote | undefined,
    private readonly turn: Turn,
    private readonly signal: AbortSignal,
  ) {
    this.restarts = container.restarts;
  }

  update(container: Container, withheld: () => LogNote | undefined): void {
    const before = this.version;
    this.container = container;
    // A run that was withheld is not caught up on, although the next one can be masked.
    if (this.withheld !== undefined) this.restarts = container.restarts;
    this.withheld &&= withheld();
    if (this.version !== before) this.changed.abort();
  }

  /** A log that is open is still read to its end. */
  end(): void {
    this.isGone = true;
    this.changed.abort();
  }

  async run(startsWithPrevious: boolean): Promise<void> {
    let [failures, readsPrevious] = [0, startsWithPrevious];
    while (!this.isGone && !this.signal.aborted) {
      this.changed = new AbortController();
      const { signal: changed } = this.changed;
      const openedAt = Date.now();
      const isSettled = await this.step(readsPrevious);
      // The pod's status lags, so the container may have restarted without it saying so.
      readsPrevious = this.log.hasLines;
      failures = isSettled || Date.now() - openedAt > MAX_RETRY_MS ? 0 : failures + 1;
      const ms = isSettled ? 2 ** 31 - 1 : failures && retryDelayMs(failures, MAX_RETRY_MS);
      await delay(ms, undefined, { signal: changed }).catch(() => undefined);
    }
    this.log.flush();
    this.log.say(undefined);
  }

  private get version(): string {
    const { state, reason, restarts } = this.container;
    return [state, reason, restarts, this.withheld?.text].join();
  }

  /** Resolves with whether there is nothing more to read until the container changes. */
  private async step(readsPrevious: boolean): Promise<boolean> {
    const { log, container } = this;
    const { note, hasLog } = noteOn(container, false);
    if (!hasLog || this.withheld !== undefined) {
      log.say(hasLog ? this.withheld?.text : note, hasLog ? 'withheld' : undefined);
      return true;
    }
    const follow = container.state === 'running';
    let [isOpen, error]: [boolean, unknown] = [false, undefined];
    const read = async (): Promise<void> => {
      // Another pod may have the name by now.
      if (this.isGone) return;
      const hasRestarted = container.restarts > this.restarts;
      if (readsPrevious || hasRestarted) await this.readPrevious();
      if (hasRestarted) log.remark(`The container restarted${container.lastExit ? ` (${container.lastExit})` : ''}.`);
      this.restarts = container.restarts;
      const onOpen = (): undefined => {
        isOpen = true;
        log.say(note);
      };
      error = await log.read({ previous: false, follow, onOpen });
    };
    try {
      await this.turn(follow, read, () => log.say('The log waits, since too many are followed at once.', 'unread'));
    } catch (thrown) {
      // A stream that was cut is opened again without a word.
      if (isOpen || this.signal.aborted) return false;
      error = thrown;
    }
    if (error === undefined) return !follow;
    if (!this.isGone && !isPodGone(error)) log.say(whyUnread(error), 'unread');
    return hasCode(error, 403) || isPodGone(error) || (!follow && typeof error === 'string');
  }

  private async readPrevious(): Promise<void> {
    await this.log.read({ previous: true, follow: false }).catch((error: unknown) => {
      // There is no previous run.
      if (!hasCode(error, 400)) throw error;
    });
  }
}
