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
export interface Fight {
  rounds: number;
  correctedAt: number;
  /** When drift was first seen after that correction. */
  driftedAt?: number;
}

/** Notes that drift was seen at `now`. */
export function withDriftSeen(fight: Fight | undefined, now: number): Fight {
  if (fight?.driftedAt !== undefined) return fight;
  const ongoing = fight !== undefined && now - fight.correctedAt < BACKOFF_RESET_MS;
  return ongoing ? { ...fight, driftedAt: now } : { rounds: 0, correctedAt: 0, driftedAt: now };
}

export function isFighting({ rounds }: Fight): boolean {
  return rounds >= CORRECTIONS_BEFORE_BACKOFF;
}

/** The earliest time for the next correction. */
export function nextCorrectionAt(fight: Fight): number {
  if (!isFighting(fight)) return 0;
  return fight.correctedAt + Math.min(2000 * 2 ** (fight.rounds - CORRECTIONS_BEFORE_BACKOFF), MAX_FIGHT_DELAY_MS);
}

/** When to look at an unhealthy object again. Its pods change without any change to the object itself. */
export function nextHealthCheckAt(unhealthySince: number, now: number, syncPeriodMs: number): number {
  return now + Math.min(Math.max((now - unhealthySince) / 2, 1000), syncPeriodMs);
}
