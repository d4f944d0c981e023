// The server judges one pod at a time. This adds up those that a namespace's workloads ask for, which is the least it uses.
import { listAt, numberAt, textAt, valueAt } from '../../../../api/json.ts';
import { kindKey, type KubeObject } from '../../../../api/object.ts';
import { amountOf } from '../../../../api/quantity.ts';
import { REPLICAS } from '../../../../apply/fields/unmanaged.ts';
import { append } from '../../../../host/groups.ts';
import { declaredOfKind, type Entry, type Layout } from './layout.ts';
import type { PodResult } from './pods.ts';

const REPLICATED = ['Deployment.apps', 'StatefulSet.apps', 'ReplicaSet.apps', 'ReplicationController'];
/** Allows for the rounding of sums such as ten times 100m. */
const TOLERANCE = 1 + 1e-9;

export interface Excess {
  quota: Entry;
  resource: string;
  /** As the quota spells it. */
  limit: string;
  /** The need, as a multiple of the limit. */
  ratio: number;
  workloads: Entry[];
}

/** How much of a quota's resource a pod uses. */
export function usageOf(pod: KubeObject, resource: string): number {
  if (resource === 'pods' || resource === 'count/pods') return 1;
  const [, field = 'requests', name = ''] = /^(?:(requests|limits)\.)?(.*)$/s.exec(resource) ?? [];
  const of = (holder: unknown): number => amountOf(valueAt(holder, 'resources', field, name)) || 0;
  const inits = listAt(pod, 'spec', 'initContainers');
  const sidecars = inits.filter((container) => textAt(container, 'restartPolicy') === 'Always');
  const running = [...listAt(pod, 'spec', 'containers'), ...sidecars].reduce((sum: number, one) => sum + of(one), 0);
  return Math.max(running, of(pod.spec), ...inits.map(of));
}

/** The limits that the workloads pass together. A quota with scopes counts only some pods, and is left to the server. */
export function excessesIn(layout: Layout, pods: ReadonlyMap<string, PodResult>): Excess[] {
  const workloadsIn = new Map<string, Entry[]>();
  for (const entry of layout.declared.values()) {
    const { id } = entry.planned;
    if (entry.isRun || !REPLICATED.includes(kindKey(id))) continue;
    append(workloadsIn, id.namespace, entry);
  }
  return declaredOfKind(layout, 'ResourceQuota').flatMap((quota) => {
    const { manifest, id } = quota.planned;
    if (listAt(manifest, 'spec', 'scopes').length > 0 || valueAt(manifest, 'spec', 'scopeSelector')) return [];
    return Object.entries(valueAt(manifest, 'spec', 'hard') ?? {}).flatMap(([resource, limit]) => {
      const needOf = (workload: Entry): number => {
        const pod = pods.get(workload.id)?.pod;
        return pod === undefined ? 0 : replicasOf(workload) * usageOf(pod, resource);
      };
      const workloads = (workloadsIn.get(id.namespace) ?? []).filter((workload) => needOf(workload) > 0);
      const ratio = workloads.reduce((sum, workload) => sum + needOf(workload), 0) / amountOf(limit);
      return ratio > TOLERANCE ? { quota, resource, limit: String(limit), ratio, workloads } : [];
    });
  });
}

/** An autoscaler may run fewer than the manifest says. */
export function replicasOf({ planned: { manifest, ignored, targetedBy } }: Entry): number {
  const replicas = numberAt(manifest, ...REPLICAS) ?? 1;
  return ignored.includes(REPLICAS) || targetedBy !== undefined ? Math.min(replicas, 1) : replicas;
}
