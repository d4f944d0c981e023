import { phaseConditionOf } from '../api/status.ts';
import type { AppCache } from './session.ts';

/**
 * Whether a new revision leaves a deployed App's files as they are, so that it only has to note it, and nobody waits
 * for that. A commit wakes every App of its repository, so this must cost far less than a run.
 */
export async function isBystander(
  { key, presence, services, status }: AppCache,
  signal: AbortSignal,
): Promise<boolean> {
  const basis = presence?.next === undefined ? presence?.current?.basis : undefined;
  const [dependent] = services.apps.dependentsOf(key);
  if (basis === undefined || dependent !== undefined) return false;
  if (phaseConditionOf(status.latest)?.type !== 'ReconcileSucceeded') return false;
  try {
    return await basis.hasSameFiles(await services.sources.followedBy(key, signal));
  } catch {
    // The run that follows meets the same failure, and reports it.
    return false;
  }
}
