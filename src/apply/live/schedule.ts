const CORRECTIONS_BEFORE_BACKOFF = 5;
const MAX_FIGHT_DELAY_MS = 5 * 60_000;
/** Corrections of drift stop backing off once the object has been left alone for this long. */
const BACKOFF_RESET_MS = 30_000;

/** Allows for a Job's end being rounded down to the second, and for the agent's own delay. */
const TTL_SLACK_MS = 30_000;

/** Whether a Job that was seen running, and was missing `unseenMs` later, can have finished and outlived its TTL. */
export function mayHaveExpired(unseenMs: number, ttlMs: number): boolean {
  return unseenMs + TTL_SLACK_MS >= ttlMs;
}

/** How often one object's drift has been corrected in quick succession. */
export interface DriftBackoff {
  rounds: number;
  correctedAt: number;
  /** When drift was first seen after that correction. */
  driftedAt?: number;
}

/** Notes that drift was seen at `now`. */
export function withDriftSeen(backoff: DriftBackoff | undefined, now: number): DriftBackoff {
  if (backoff?.driftedAt !== undefined) return backoff;
  const ongoing = backoff !== undefined && now - backoff.correctedAt < BACKOFF_RESET_MS;
  return ongoing ? { ...backoff, driftedAt: now } : { rounds: 0, correctedAt: 0, driftedAt: now };
}

export function isBackingOff({ rounds }: DriftBackoff): boolean {
  return rounds >= CORRECTIONS_BEFORE_BACKOFF;
}

/** The earliest time for the next correction. */
export function nextCorrectionAt(backoff: DriftBackoff): number {
  if (!isBackingOff(backoff)) return 0;
  return backoff.correctedAt + Math.min(2000 * 2 ** (backoff.rounds - CORRECTIONS_BEFORE_BACKOFF), MAX_FIGHT_DELAY_MS);
}

/** When to look at an unhealthy object again. Its pods change without any change to the object itself. */
export function nextHealthCheckAt(unhealthySince: number, now: number, syncPeriodMs: number): number {
  return now + Math.min(Math.max((now - unhealthySince) / 2, 1000), syncPeriodMs);
}
