import type { Failure } from '../../api/failure.ts';
import { Throttled } from '../net/failures.ts';
import type { RequestKind } from '../source.ts';

/** Counts one remote's requests, and fails them without sending while its Retry-After lasts. */
export class Throttle {
  private pause: { until: number; failure: Failure } | undefined;

  constructor(private readonly count: (kind: RequestKind, ok: boolean) => void) {}

  async run<T>(kind: RequestKind, work: () => Promise<T>): Promise<T> {
    if (this.pause && performance.now() < this.pause.until) throw this.pause.failure;
    try {
      const result = await work();
      this.count(kind, true);
      return result;
    } catch (error) {
      if (error instanceof Throttled) this.pause = { until: performance.now() + error.retryAfterMs, failure: error };
      this.count(kind, false);
      throw error;
    }
  }
}
