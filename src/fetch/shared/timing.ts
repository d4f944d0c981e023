/** A little under the agent's shortest backoff, so that each retry of a single App reaches the host. */
const FIRST_RETRY_MS = 800;
const MAX_TICK_MS = 2000;
/** One day. Node fires a timer of more than 24 days at once. */
const MAX_WAIT_MS = 86_400_000;

/** How long a failure is cached, so that many retrying Apps cause no more requests than one. */
export function retryWaitMs(failures: number, periodMs: number): number {
  return Math.max(Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), periodMs), FIRST_RETRY_MS);
}

/** Rounds a wait to a common tick, because polls that share a wake-up cost far less CPU. */
export function alignToTick(now: number, waitMs: number, periodMs: number): number {
  const tickMs = Math.min(periodMs / 10, MAX_TICK_MS);
  const due = Math.round((now + Math.min(waitMs, MAX_WAIT_MS)) / tickMs) * tickMs;
  return Math.max(due - now, tickMs / 2);
}
