import { ANNOTATION, FORCE_PREFIX } from '../../../api/marks.ts';
import { phaseConditionOf } from '../../../api/status.ts';
import { deployEnding, blockerOf } from '../../../client/endings.ts';
import { printResult, followRequest, newRequestId, patchApp, timedOut, watchUntil } from '../../cluster/request.ts';
import { appOf, findTarget, isApp, withCluster, type ClusterSession, type Target } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags/request.ts';

export interface SyncFlags extends FollowFlags {
  force?: boolean;
}

export function runSync(reference: string, flags: SyncFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const started = Date.now();
    const found = await findTarget(cluster, reference);
    const target = isApp(found) || !flags.wait ? found : await settled(cluster, found, flags.timeout);
    if (target === undefined) return printResult(found.object, timedOut('No agent has seen its last edit.'), flags);
    const app = await appOf(cluster, target, reference);
    const halt = blockerOf(app);
    if (halt !== undefined) return printResult(app, halt, flags);
    // Values that its definition refuses never reach the App, which goes on with the old ones.
    const [own, ofApp] = [phaseConditionOf(target.object.status), phaseConditionOf(app.status)];
    const isRefused =
      isSeen(target.object) &&
      own?.type === 'ReconcileFailed' &&
      ['Invalid', 'NamespaceNotAllowed'].includes(own.reason);
    if (isRefused && ofApp?.type !== own.type) throw new Error(own.message);

    const request = (flags.force ? FORCE_PREFIX : '') + newRequestId();
    const asked = await patchApp(cluster.client, app, { [ANNOTATION.sync]: request });
    const timeout = Math.max(1, flags.timeout - (Date.now() - started));
    await followRequest(
      cluster.client,
      asked,
      'sync',
      { ...flags, timeout },
      (now, answered) => blockerOf(now) ?? (answered ? deployEnding(now) : undefined),
    );
  });
}

function isSeen({ metadata, status }: Target['object']): boolean {
  return status?.observedGeneration === metadata.generation;
}

/** An edit of an instance takes a moment to reach its App, and a pipeline syncs right after one. */
function settled({ client }: ClusterSession, instance: Target, timeoutMs: number): Promise<Target | undefined> {
  return watchUntil(client, instance, timeoutMs, (object) => (isSeen(object) ? { ...instance, object } : undefined));
}
