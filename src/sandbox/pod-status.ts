// test/node/stand-in.test.ts compares these statuses with those of a real kubelet.
import { hash } from 'node:crypto';
import { listAt, textAt, type JsonMap } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import {
  containerStatus,
  FAULTS,
  initializing,
  isSidecar,
  stopped,
  type Behaviour,
  type Container,
  type ContainerStatus,
} from './container-status.ts';

/** Sets how a pod's main containers behave, and overrides their images' tags. Valid on a pod or a pod template. */
export const BEHAVIOUR_ANNOTATION = 'towline.dev/stand-in';

type Phase = 'Pending' | 'Running' | 'Succeeded' | 'Failed';
type Verdict = { holds: boolean; reason?: string; message?: string };

function behaviourOf({ image }: Container, annotation?: string): Behaviour {
  const requested = annotation ?? /:([^:/@]+)(@|$)/.exec(image)?.[1];
  return FAULTS.find((fault) => fault === requested) ?? 'ok';
}

/** The status that a kubelet would report for the pod. Repeated calls return the same status. */
export function fakePodStatus(pod: KubeObject, now: string): JsonMap {
  const { annotations, deletionTimestamp, generation: observedGeneration, uid = '' } = pod.metadata;
  const time = textAt(pod, 'status', 'startTime') ?? now;
  const incomplete: string[] = [];
  const statusOf = (container: Container, isInit: boolean, annotation?: string): ContainerStatus =>
    incomplete.length > 0
      ? initializing(container)
      : containerStatus(pod, container, { behaviour: behaviourOf(container, annotation), isInit, time });

  const sidecars: ContainerStatus[] = [];
  const inits = (listAt(pod, 'spec', 'initContainers') as Container[]).map((container) => {
    const status = statusOf(container, true);
    if (isSidecar(container)) sidecars.push(status);
    if (!(isSidecar(container) ? status.started : status.ready)) incomplete.push(container.name);
    return status;
  });
  const mains = (listAt(pod, 'spec', 'containers') as Container[]).map((container) =>
    statusOf(container, false, annotations?.[BEHAVIOUR_ANNOTATION]),
  );

  const phase = deletionTimestamp === undefined ? phaseOf(inits, mains) : 'Failed';
  const hasEnded = phase === 'Succeeded' || phase === 'Failed';
  const final = (status: ContainerStatus): ContainerStatus => (hasEnded ? stopped(status, time) : status);
  const unready = [...sidecars, ...mains].flatMap(({ name, ready }) => (ready ? [] : name));
  const [high, low] = hash('sha256', uid, 'buffer');
  return {
    observedGeneration,
    phase,
    startTime: time,
    podIP: `10.244.${high}.${low}`,
    conditions: Object.entries(verdictsOf(phase, incomplete, unready)).map(([type, verdict]) =>
      conditionOf(pod, type, verdict, now),
    ),
    containerStatuses: mains.map(final).sort((a, b) => (a.name < b.name ? -1 : 1)),
    ...(inits.length > 0 ? { initContainerStatuses: inits.map(final) } : {}),
  };
}

function phaseOf(inits: ContainerStatus[], mains: ContainerStatus[]): Phase {
  const hasFailed = ({ state }: ContainerStatus): boolean => Boolean(state.terminated?.exitCode);
  if (inits.some(hasFailed)) return 'Failed';
  if (mains.some(({ state, lastState }) => state.waiting && !lastState.terminated)) return 'Pending';
  if (mains.some(({ state }) => !state.terminated)) return 'Running';
  return mains.some(hasFailed) ? 'Failed' : 'Succeeded';
}

/** `incomplete` names the init containers that hold the pod up, and `unready` the other containers that are not ready. */
function verdictsOf(phase: Phase, incomplete: string[], unready: string[]): Record<string, Verdict> {
  const unless = (names: string[], reason: string, state: string): Verdict =>
    names.length === 0
      ? { holds: true }
      : { holds: false, reason, message: `containers with ${state} status: [${names.join(' ')}]` };
  const ending = { Pending: undefined, Running: undefined, Succeeded: 'PodCompleted', Failed: 'PodFailed' }[phase];
  const ready = ending ? { holds: false, reason: ending } : unless(unready, 'ContainersNotReady', 'unready');
  return {
    PodReadyToStartContainers: { holds: ending === undefined },
    Initialized:
      phase === 'Succeeded'
        ? { holds: true, reason: ending }
        : unless(incomplete, 'ContainersNotInitialized', 'incomplete'),
    Ready: ready,
    ContainersReady: ready,
    PodScheduled: { holds: true },
  };
}

function conditionOf(pod: KubeObject, type: string, { holds, ...cause }: Verdict, now: string): JsonMap {
  const status = holds ? 'True' : 'False';
  const unchanged = listAt(pod, 'status', 'conditions').find(
    (condition) => textAt(condition, 'type') === type && textAt(condition, 'status') === status,
  );
  const lastTransitionTime = textAt(unchanged, 'lastTransitionTime') ?? now;
  return {
    type,
    observedGeneration: pod.metadata.generation,
    status,
    lastProbeTime: null,
    lastTransitionTime,
    ...cause,
  };
}
