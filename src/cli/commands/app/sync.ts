import { withWatches, type Until } from '../../../client/actions/follow.ts';
import { instanceRefusalOf } from '../../../client/actions/instance.ts';
import { send } from '../../../client/actions/send.ts';
import { sync } from '../../../client/actions/sync.ts';
import { isApp } from '../../../client/kinds.ts';
import { named } from '../../../kube/lists.ts';
import { followRequest, printProgress, printResult, timedOut } from '../../cluster/request.ts';
import { appOf, findTarget, withCluster, type ClusterSession, type Target } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';
import { assertOneChoice, steerMany, type Limit, type SelectFlags, type AppResult } from './many.ts';

type SyncFlags = FollowFlags & SelectFlags & { force?: boolean };

export async function runSync(reference: string | undefined, flags: SyncFlags): Promise<void> {
  assertOneChoice(reference, flags);
  await withCluster(flags, (cluster) =>
    withWatches(
      cluster.client,
      AbortSignal.timeout(flags.timeout),
      // The watch of many Apps has no selector, since an instance's App lacks its labels, and a deploy may change them.
      ({ metadata }) =>
        reference === undefined ? { namespace: flags.allNamespaces ? undefined : metadata.namespace } : named(metadata),
      async (until) => {
        if (reference === undefined) {
          return steerMany(cluster, flags, (target, limit) => syncOne(cluster, target, flags, { until, limit }));
        }
        const target = await findTarget(cluster, reference);
        const ended = await syncOne(cluster, target, flags, { until, limit: (work) => work(), onLine: printProgress });
        printResult(ended.object, ended, flags);
      },
    ),
  );
}

async function syncOne(
  cluster: ClusterSession,
  found: Target,
  { wait, force }: SyncFlags,
  { until, limit, onLine }: { until: Until; limit: Limit; onLine?: (line: string) => void },
): Promise<AppResult> {
  // Wait for the last edit of an instance to reach its App, because pipelines sync right after an edit.
  const object =
    isApp(found.object) || !wait ? found.object : await until(found, (one) => (isObserved(one) ? one : undefined));
  if (object === undefined) return { ...timedOut('No agent has seen its last edit.'), object: found.object };
  const app = await limit(() => appOf(cluster, { ...found, object }));
  const planned = sync.plan(app, { force });
  if ('refusal' in planned) return { ...planned.refusal, object: app };
  const refusal = instanceRefusalOf(object, app);
  if (refusal !== undefined) throw new Error(refusal);
  const requested = await limit(() => send(cluster.client, app, planned));
  if (!wait) return { result: 'Succeeded', message: 'sync requested', object: requested };
  return followRequest(until, sync, requested, onLine);
}

function isObserved({ metadata, status }: Target['object']): boolean {
  return status?.observedGeneration === metadata.generation;
}
