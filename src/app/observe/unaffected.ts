// A commit wakes every App of its repository. These checks tell cheaply which Apps it does not touch.
import { phaseConditionOf } from '../../api/status.ts';
import { isNewestDeployed, type AppCache } from '../cache.ts';
import type { Run } from '../run.ts';
import { filesDigestOf } from './inputs.ts';

/** Whether a deployed App only has to note the new revision in its status, and no other App waits for that. */
export async function isUnaffected({ key, target, services, status }: AppCache, signal: AbortSignal): Promise<boolean> {
  const newest = target?.newest;
  const [dependent] = services.apps.dependentsOf(key);
  if (!target || !newest || !isNewestDeployed(target) || newest.hasGenerators || dependent !== undefined) return false;
  if (phaseConditionOf(status.latest)?.type !== 'ReconcileSucceeded') return false;
  // If the sources fail here, the run that follows reports it.
  const check = async (): Promise<boolean> =>
    newest.inputs.hasSameFiles(await services.sources.fetchSubscribed(key, signal));
  return check().catch(() => false);
}

/** Whether a new revision has changed the files that a run under way has fetched. */
export async function isOutdated({ filesDigest, cache, services, signal }: Run): Promise<boolean> {
  if (filesDigest === undefined) return true;
  const check = async (): Promise<boolean> =>
    (await filesDigestOf(await services.sources.fetchSubscribed(cache.key, signal))) !== filesDigest;
  return check().catch(() => true);
}
