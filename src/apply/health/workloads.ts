import { numberAt, textAt, valueAt } from '../../api/json.ts';
import { conditionOf, countOf } from '../../api/live-status.ts';
import type { KubeObject } from '../../api/object.ts';
import { describeTrouble, troubleOf } from './pod-trouble.ts';
import { isRolloutPaused, updatesOnDelete } from './pods.ts';
import { failed, HEALTHY, progressing, type Health } from './verdict.ts';

export function wantedReplicas(object: KubeObject): number {
  return numberAt(object, 'spec', 'replicas') ?? 1;
}

/** Progressing for the first counter that is below its goal. */
function shortfall(object: KubeObject, goals: [field: string, goal: number, word: string][]): Health | undefined {
  const short = goals.find(([field, goal]) => countOf(object, field) < goal);
  return short && progressing(`${countOf(object, short[0])} of ${short[1]} pods are ${short[2]}`);
}

function surplus(object: KubeObject): Health | undefined {
  const extra = countOf(object, 'replicas') - wantedReplicas(object);
  if (extra <= 0) return undefined;
  // Old pods count as available, and are kept until the new ones are.
  const isWaiting = countOf(object, 'unavailableReplicas') > 0;
  return progressing(isWaiting ? 'its new pods are not available yet' : `old pods still to stop: ${extra}`);
}

function replicaFailure(object: KubeObject): Health | undefined {
  const failure = conditionOf(object, 'ReplicaFailure');
  return failure?.isTrue ? progressing(failure.text) : undefined;
}

export function deploymentHealth(object: KubeObject): Health {
  const wanted = wantedReplicas(object);
  if (isRolloutPaused(object)) {
    // A paused rollout is not awaited. The pods that it has must still be available.
    return (
      shortfall(object, [['availableReplicas', Math.min(wanted, countOf(object, 'replicas')), 'available']]) ?? HEALTHY
    );
  }
  const progress = conditionOf(object, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed(progress.text);
  return (
    replicaFailure(object) ??
    shortfall(object, [
      ['updatedReplicas', wanted, 'up to date'],
      ['availableReplicas', wanted, 'available'],
    ]) ??
    surplus(object) ??
    HEALTHY
  );
}

export function replicaSetHealth(object: KubeObject): Health {
  return (
    replicaFailure(object) ?? shortfall(object, [['availableReplicas', wantedReplicas(object), 'available']]) ?? HEALTHY
  );
}

export function statefulSetHealth(object: KubeObject): Health {
  const wanted = wantedReplicas(object);
  const partition = numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  return (
    shortfall(object, [
      ['readyReplicas', wanted, 'ready'],
      ['availableReplicas', numberAt(object, 'spec', 'minReadySeconds') ? wanted : 0, 'available'],
      ['updatedReplicas', updatesOnDelete(object) ? 0 : wanted - partition, 'up to date'],
    ]) ??
    surplus(object) ??
    HEALTHY
  );
}

export function daemonSetHealth(object: KubeObject): Health {
  const wanted = countOf(object, 'desiredNumberScheduled');
  return (
    shortfall(object, [
      ['updatedNumberScheduled', updatesOnDelete(object) ? 0 : wanted, 'up to date'],
      ['numberAvailable', wanted, 'available'],
    ]) ?? HEALTHY
  );
}

export const SUSPENDED = progressing('it is suspended');

export function jobProgress(object: KubeObject): Health {
  const failure = conditionOf(object, 'Failed');
  if (failure?.isTrue) return failed(failure.text);
  if (conditionOf(object, 'Complete')?.isTrue) return HEALTHY;
  return valueAt(object, 'spec', 'suspend') === true ? SUSPENDED : progressing('it has not finished');
}

/** A suspended Job counts as healthy. */
export function jobHealth(object: KubeObject): Health {
  const progress = jobProgress(object);
  return progress === SUSPENDED ? HEALTHY : progress;
}

export function podHealth(object: KubeObject): Health {
  const phase = textAt(object, 'status', 'phase') ?? 'Pending';
  if (phase === 'Succeeded') return HEALTHY;
  if (phase !== 'Failed' && conditionOf(object, 'Ready')?.isTrue) return HEALTHY;
  const trouble = troubleOf(object, Date.now());
  const text = trouble && describeTrouble(trouble);
  if (phase === 'Failed') return failed(text ?? 'it failed');
  // A pod whose containers have completed stays in the phase Running for a moment.
  const hasCompleted = conditionOf(object, 'Ready')?.reason === 'PodCompleted';
  return progressing(text ?? (hasCompleted ? 'it is finishing' : `it is ${phase} and not ready`));
}
