import { numberAt, textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { podProblem } from './pods.ts';
import { conditionOf, failed, HEALTHY, progressing, type Health } from './verdict.ts';

function count(object: KubeObject, field: string): number {
  return numberAt(object, 'status', field) ?? 0;
}

export function wantedReplicas(object: KubeObject): number {
  return numberAt(object, 'spec', 'replicas') ?? 1;
}

/** Progressing for the first counter that is below its goal. */
function shortfall(object: KubeObject, goals: [field: string, goal: number, word: string][]): Health | undefined {
  const short = goals.find(([field, goal]) => count(object, field) < goal);
  return short && progressing(`${count(object, short[0])} of ${short[1]} pods are ${short[2]}`);
}

function surplus(object: KubeObject): Health | undefined {
  const extra = count(object, 'replicas') - wantedReplicas(object);
  return extra > 0 ? progressing(`old pods still to stop: ${extra}`) : undefined;
}

function replicaFailure(object: KubeObject): Health | undefined {
  const failure = conditionOf(object, 'ReplicaFailure');
  return failure?.isTrue ? progressing(failure.text) : undefined;
}

export function deploymentHealth(object: KubeObject): Health {
  const progress = conditionOf(object, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed(progress.text);
  const wanted = wantedReplicas(object);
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

function updatesOnDelete(object: KubeObject): boolean {
  return textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';
}

export function statefulSetHealth(object: KubeObject): Health {
  const wanted = wantedReplicas(object);
  const partition = numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  return (
    shortfall(object, [
      ['readyReplicas', wanted, 'ready'],
      ['updatedReplicas', updatesOnDelete(object) ? 0 : wanted - partition, 'up to date'],
    ]) ??
    surplus(object) ??
    HEALTHY
  );
}

export function daemonSetHealth(object: KubeObject): Health {
  const wanted = count(object, 'desiredNumberScheduled');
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
  if (phase === 'Failed') return failed(podProblem(object) ?? 'it failed');
  if (conditionOf(object, 'Ready')?.isTrue) return HEALTHY;
  return progressing(podProblem(object) ?? `it is ${phase} and not ready`);
}
