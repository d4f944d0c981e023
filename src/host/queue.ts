import { retryDelayMs } from './retry.ts';

/** The least time between two runs of one key, so that other keys get their turn. */
const MIN_PAUSE_MS = 50;
/** A run that is due within this time anyway does not count as hinted. */
const SOON_MS = 1000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Requeue {
  /** When to run again, if nothing asks for it before. */
  dueAt?: number;
  /** The run failed. It is repeated after a wait that doubles up to this. */
  retryWithinMs?: number;
}

export interface Trigger {
  /** How many runs in a row have failed. */
  failures: number;
  /** Nothing but `hint` has asked for this run. */
  isHinted: boolean;
}

interface Entry extends Trigger {
  dueAt: number;
  timer?: NodeJS.Timeout;
  running?: { controller: AbortController; done: Promise<void> };
}

/** Runs the work for each key one run at a time, merges repeated requests, and backs off after failures. */
export class KeyedQueue {
  private readonly entries = new Map<string, Entry>();
  private stopped = false;

  /** `work` must not reject. */
  constructor(private readonly work: (key: string, signal: AbortSignal, trigger: Trigger) => Promise<Requeue>) {}

  add(key: string, delayMs = 0): void {
    const entry = this.entries.get(key) ?? { dueAt: Infinity, failures: 0, isHinted: false };
    this.entries.set(key, entry);
    entry.isHinted = false;
    const dueAt = Date.now() + delayMs;
    if (dueAt >= entry.dueAt) return;
    entry.dueAt = dueAt;
    if (entry.running === undefined) this.arm(key, entry);
  }

  /** For new inputs: aborts the run under way, and forgets earlier failures. */
  supersede(key: string): void {
    const entry = this.entries.get(key);
    entry?.running?.controller.abort();
    if (entry !== undefined) entry.failures = 0;
    this.add(key);
  }

  /** For inputs that may turn out to be unchanged: forgets earlier failures, and lets the run under way finish. */
  hint(key: string): void {
    const { running, isHinted, dueAt = Infinity } = this.entries.get(key) ?? {};
    this.add(key);
    const entry = this.entries.get(key);
    if (entry === undefined) return;
    entry.failures = 0;
    entry.isHinted = isHinted || (running === undefined && dueAt > Date.now() + SOON_MS);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    const entries = [...this.entries.values()];
    for (const { timer, running } of entries) {
      clearTimeout(timer);
      running?.controller.abort();
    }
    await Promise.all(entries.flatMap(({ running }) => running?.done ?? []));
  }

  private arm(key: string, entry: Entry): void {
    clearTimeout(entry.timer);
    if (this.stopped) return;
    const start = (): void => {
      const controller = new AbortController();
      entry.dueAt = Infinity;
      entry.running = { controller, done: Promise.resolve().then(() => this.run(key, entry, controller.signal)) };
    };
    entry.timer = setTimeout(start, Math.min(Math.max(0, entry.dueAt - Date.now()), MAX_TIMER_MS));
  }

  private async run(key: string, entry: Entry, signal: AbortSignal): Promise<void> {
    const trigger = { failures: entry.failures, isHinted: entry.isHinted };
    entry.isHinted = false;
    const { dueAt = Infinity, retryWithinMs } = await this.work(key, signal, trigger);
    entry.running = undefined;
    entry.failures = retryWithinMs === undefined ? 0 : entry.failures + 1;
    const now = Date.now();
    const retryAt = retryWithinMs === undefined ? Infinity : now + retryDelayMs(entry.failures, retryWithinMs);
    entry.dueAt = Math.min(entry.dueAt, retryAt, Math.max(dueAt, now + MIN_PAUSE_MS));
    if (entry.dueAt === Infinity) this.entries.delete(key);
    else this.arm(key, entry);
  }
}
