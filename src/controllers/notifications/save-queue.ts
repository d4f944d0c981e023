import { setTimeout as delay } from 'node:timers/promises';
import { Sequence } from '../../host/concurrency.ts';
import { retryDelayMs } from '../../host/retry.ts';

const MAX_RETRY_MS = 5 * 60_000;
/** A message is usually sent within this time, and one write then stores both the event and that it was sent. */
const GATHER_MS = 1000;
/** A write is followed by a pause of a few times its duration, so that a large outbox cannot keep the agent busy. */
const PAUSE = { factor: 4, maxMs: 1000 };

/** Saves an outbox in the background, one write for all changes that came meanwhile. A change has a name, to wait for it by. */
export class SaveQueue {
  private readonly writes = new Sequence();
  private unsaved = new Set<string>();
  private saving = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private pausedUntil = 0;
  private failures = 0;
  private isStopped = false;

  constructor(
    private readonly save: () => Promise<void>,
    private readonly onResult: (failures: number, error?: unknown) => void,
  ) {}

  get isIdle(): boolean {
    return this.unsaved.size === 0 && this.saving.size === 0;
  }

  note(change: string): void {
    this.unsaved.add(change);
    this.schedule();
  }

  /** For a change that need not be saved until somebody waits for it. */
  noteLazily(change: string): void {
    this.unsaved.add(change);
  }

  /** Undefined if the change is saved. While writes fail, nobody waits for them. */
  untilSaved(change: string): Promise<void> | undefined {
    if (this.failures > 0) return undefined;
    if (this.unsaved.has(change)) return this.flush();
    return this.saving.has(change) ? this.writes.run(() => Promise.resolve()) : undefined;
  }

  /** With `flush`, what was to be written is written first. */
  async stop({ flush }: { flush: boolean }): Promise<void> {
    clearTimeout(this.timer);
    await this.writes.run(async () => {
      this.pausedUntil = 0;
      if (flush && this.timer !== undefined) await this.write();
      this.isStopped = true;
      clearTimeout(this.timer);
    });
  }

  private schedule(): void {
    const delayMs = this.failures > 0 ? retryDelayMs(this.failures, MAX_RETRY_MS) : GATHER_MS;
    if (!this.isStopped) this.timer ??= setTimeout(() => void this.flush(), delayMs);
  }

  private flush(): Promise<void> {
    const { failures } = this;
    // The requests that waited for a write which failed do not each repeat it.
    return this.writes.run(() => (this.failures > failures ? Promise.resolve() : this.write()));
  }

  private async write(): Promise<void> {
    if (this.unsaved.size > 0 && Date.now() < this.pausedUntil) await delay(this.pausedUntil - Date.now());
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.unsaved.size === 0 || this.isStopped) return;
    [this.saving, this.unsaved] = [this.unsaved, new Set()];
    const startedAt = Date.now();
    let failure: unknown;
    try {
      await this.save();
      this.failures = 0;
    } catch (error) {
      failure = error;
      this.failures++;
      clearTimeout(this.timer);
      this.timer = undefined;
      for (const change of this.saving) this.note(change);
    }
    this.saving = new Set();
    this.pausedUntil = Date.now() + Math.min((Date.now() - startedAt) * PAUSE.factor, PAUSE.maxMs);
    this.onResult(this.failures, failure);
  }
}
