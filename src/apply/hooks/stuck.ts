import { listAt, numberAt, textAt, valueAt } from '../../api/json.ts';
import { conditionOf, countOf } from '../../api/live-status.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { hasMarkMeaning } from '../../api/other-tools/read.ts';
import { cannotStart, hasEnded } from '../health/pods.ts';

/** A container starts a moment before its pod's status says so, and most start within this time. */
const STARTING_MS = 10_000;
/** A failure hook is meant to run although its release is given up, so it has more time. */
const FAILURE_HOOK_STARTING_MS = 60_000;

/**
 * Whether an unfinished Job or Pod waits to start, with no container at work, as for want of its image, a Secret, a
 * volume, a node or its account. Such a hook or step gives way. `pods` is empty if they may not be listed.
 */
export function isStuck(hook: KubeObject, pods: readonly KubeObject[], now: number): boolean {
  const patience = hasMarkMeaning(hook, 'on failure') ? FAILURE_HOOK_STARTING_MS : STARTING_MS;
  const isOverdue = ({ metadata }: KubeObject): boolean =>
    now - Date.parse(metadata.creationTimestamp ?? '') > patience;
  const live = pods.filter((pod) => !hasEnded(pod));
  if (live.length < countOf(hook, 'active')) return false;
  if (live.length > 0) {
    return live.every((pod) => reportsObstacle(pod) || (!hasBegun(pod) && isOverdue(pod)));
  }
  const uncounted = Object.keys(valueAt(hook, 'status', 'uncountedTerminatedPods') ?? {}).length;
  const hadPods =
    pods.length + countOf(hook, 'succeeded') + countOf(hook, 'failed') + countOf(hook, 'terminating') + uncounted > 0;
  return kindKeyOf(hook) === 'Job.batch' && !hadPods && isOverdue(hook);
}

export function reportsObstacle(pod: KubeObject): boolean {
  return cannotStart(pod) || conditionOf(pod, 'PodScheduled')?.isTrue === false;
}

/** A pod is still Pending while its init containers work. */
function hasBegun(pod: KubeObject): boolean {
  const containers = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  const hasRun = (one: unknown): boolean =>
    Boolean(valueAt(one, 'state', 'running') ?? valueAt(one, 'state', 'terminated') ?? numberAt(one, 'restartCount'));
  return (textAt(pod, 'status', 'phase') ?? 'Pending') !== 'Pending' || containers.some(hasRun);
}
