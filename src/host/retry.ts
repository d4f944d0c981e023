import { setTimeout as delay } from 'node:timers/promises';

const FIRST_RETRY_MS = 1000;

/** Exponential backoff: how long to wait after this many failures in a row. */
export function retryDelayMs(failures: number, maxDelayMs: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** Math.max(0, failures - 1), maxDelayMs);
}

/** Whether to log this failure in a row: the 1st, 2nd, 4th, 8th and so on, so that a long outage floods no log. */
export function isWorthLogging(failures: number): boolean {
  return Number.isInteger(Math.log2(failures));
}

export interface RetryPolicy {
  maxAttempts: number;
  isRetriable(error: unknown): boolean;
  /** The wait before the next attempt. Default: none. */
  delayMs?(attempt: number, error: unknown): number;
  signal?: AbortSignal;
}

/** Repeats `work` until it succeeds, and throws its last error once the policy allows no further attempt. */
export async function retry<T>(policy: RetryPolicy, work: (attempt: number) => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      if (attempt >= policy.maxAttempts || !policy.isRetriable(error)) throw error;
      const delayMs = policy.delayMs?.(attempt, error) ?? 0;
      if (delayMs > 0) await delay(delayMs, undefined, { signal: policy.signal });
    }
  }
}
