const PAUSE_MS = 25;
const KEYS_AT_ONCE = 5;

/** A rate-limited FIFO queue of keys. A key that is already waiting is not added again. */
export class RateLimitedQueue {
  private readonly waiting = new Set<string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onKey: (key: string) => void) {}

  add(key: string): void {
    this.waiting.add(key);
    this.timer ??= setInterval(() => this.release(), PAUSE_MS);
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private release(): void {
    let left = KEYS_AT_ONCE;
    for (const key of this.waiting) {
      if (left-- === 0) return;
      this.waiting.delete(key);
      this.onKey(key);
    }
    this.stop();
  }
}
