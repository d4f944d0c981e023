import { phaseConditionOf } from '../../../api/status.ts';
import { watchUntil } from '../../../client/actions/follow.ts';
import { sync } from '../../../client/actions/sync.ts';
import { isApp } from '../../../client/kinds.ts';
import { blockerOf } from '../../../client/request-result.ts';
import { carryOut, printResult, timedOut } from '../../cluster/request.ts';
import { appOf, findTarget, withCluster, type Target } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';

export function runSync(reference: string, flags: FollowFlags & { force?: boolean }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const started = Date.now();
    const found = await findTarget(cluster, reference);
    // Wait for the last edit of an instance to reach its App, because pipelines sync right after an edit.
    const observed = (object: Target['object']): Target | undefined =>
      isObserved(object) ? { ...found, object } : undefined;
    const target =
      isApp(found.object) || !flags.wait
        ? found
        : await watchUntil(cluster.client, found, AbortSignal.timeout(flags.timeout), observed);
    if (target === undefined) return printResult(found.object, timedOut('No agent has seen its last edit.'), flags);
    const app = await appOf(cluster, target, reference);
    const blocker = blockerOf(app);
    if (blocker !== undefined) return printResult(app, blocker, flags);
    // An instance whose values the definition refuses has failed, although its App is fine with the old values.
    const [own, ofApp] = [phaseConditionOf(target.object.status), phaseConditionOf(app.status)];
    const isRefused =
      isObserved(target.object) &&
      own?.type === 'ReconcileFailed' &&
      ['Invalid', 'NamespaceNotAllowed'].includes(own.reason);
    if (isRefused && ofApp?.type !== own.type) throw new Error(own.message);

    const timeout = Math.max(1, flags.timeout - (Date.now() - started));
    await carryOut(cluster.client, app, { action: sync, args: { force: flags.force } }, { ...flags, timeout });
  });
}

function isObserved({ metadata, status }: Target['object']): boolean {
  return status?.observedGeneration === metadata.generation;
}
