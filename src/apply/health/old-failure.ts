import type { TrackedObject } from '../live/tracked.ts';
import type { Health } from './verdict.ts';

/** For each object: the number of the last deploy that judged it, and the failure that it has had since before then. */
const known = new WeakMap<TrackedObject, { deploy: number; failure: string | undefined }>();

/**
 * The failure that an object has when a deploy first judges it must not fail that deploy, which may correct it. So it is
 * awaited for as long as the object reports it in the same words. This needs no clock.
 */
export function awaitingOldFailure(health: Health, tracked: TrackedObject, deploy: number): Health {
  const last = known.get(tracked);
  const isOld = health.state === 'Failed' && (last?.deploy !== deploy || last.failure === health.message);
  known.set(tracked, { deploy, failure: isOld ? health.message : undefined });
  return isOld ? { ...health, state: 'Progressing' } : health;
}
