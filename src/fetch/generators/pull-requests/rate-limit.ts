import type { HttpResponse } from '../../net/client.ts';

/** Requests that are left to webhooks, and to other repositories that have not yet seen how few remain. */
const RESERVE = 5;
const MAX_WINDOW_MS = 3_600_000;
/** A reset below this is a number of seconds, and not a Unix time. */
const MIN_UNIX_TIME = 1e9;

/** How many requests a forge still allows, and for how long that count holds. */
export interface Quota {
  remaining: number;
  resetMs: number;
}

/** GitHub sends `x-ratelimit-*`, and GitLab `ratelimit-*`. The reset is read by the forge's own clock. */
export function quotaIn(header: HttpResponse['header'], now: number): Quota | undefined {
  const [remaining = NaN, reset = NaN] = ['remaining', 'reset'].map((name) =>
    Number.parseInt(header(`x-ratelimit-${name}`) ?? header(`ratelimit-${name}`) ?? '', 10),
  );
  if (Number.isNaN(remaining + reset)) return undefined;
  const since = reset < MIN_UNIX_TIME ? 0 : Date.parse(header('date') ?? '') || now;
  return { remaining, resetMs: Math.min(Math.max(reset * 1000 - since, 1000), MAX_WINDOW_MS) };
}

/**
 * How long to rest after a poll of so many requests. Polls at that pace use half of what remains until the reset, since
 * the quota is shared: without a login, GitHub allows 60 requests an hour to everything behind one address.
 */
export function restMs({ remaining, resetMs }: Quota, requests: number): number {
  return resetMs * Math.min(1, (2 * requests) / Math.max(remaining - RESERVE, 1));
}
