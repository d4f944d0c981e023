import { hash } from 'node:crypto';
import { listAt, textAt, type JsonMap } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';

/** Sets how a pod behaves, and overrides the image's tag. Valid on a pod or a pod template. */
export const BEHAVIOUR_ANNOTATION = 'towline.dev/stand-in';

const FAULTS = ['missing', 'crash', 'hang'] as const;
/** How a container behaves. Any other tag or annotation, such as `ok`, means that it works. */
type Behaviour = (typeof FAULTS)[number] | 'ok';

interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
}

function behaviourOf(pod: KubeObject, { image }: Container): Behaviour {
  const requested = pod.metadata.annotations?.[BEHAVIOUR_ANNOTATION] ?? /:([^:/@]+)(@|$)/.exec(image)?.[1];
  return FAULTS.find((fault) => fault === requested) ?? 'ok';
}

/** The part of a container's status that depends on its behaviour. `finishes` is true for Jobs and init containers. */
function containerState(pod: KubeObject, container: Container, finishes: boolean, now: string): JsonMap {
  const startedAt = textAt(pod, 'status', 'startTime') ?? now;
  const ended = (exitCode: number): JsonMap => ({
    terminated: { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', startedAt, finishedAt: startedAt },
  });
  const running = { started: true, state: { running: { startedAt } } };
  switch (behaviourOf(pod, container)) {
    case 'ok':
      return finishes ? { state: ended(0) } : { ...running, ready: true };
    case 'hang':
      return running;
    case 'missing':
      return {
        state: { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${container.image}"` } },
      };
    case 'crash': {
      if (finishes && restartPolicyOf(pod) === 'Never') return { state: ended(1) };
      const message = `back-off 5m0s restarting failed container=${container.name} pod=${pod.metadata.name}`;
      // More restarts than a Job allows by default, so that one with restartPolicy OnFailure fails too.
      return { restartCount: 7, state: { waiting: { reason: 'CrashLoopBackOff', message } }, lastState: ended(1) };
    }
  }
}

function restartPolicyOf(pod: KubeObject): string {
  return textAt(pod, 'spec', 'restartPolicy') ?? 'Always';
}

function phaseOf(pod: KubeObject, behaviours: readonly Behaviour[], initFault: Behaviour | undefined): string {
  const policy = restartPolicyOf(pod);
  if (initFault !== undefined) return initFault === 'crash' && policy === 'Never' ? 'Failed' : 'Pending';
  if (behaviours.includes('missing')) return 'Pending';
  if (policy === 'Always' || behaviours.includes('hang')) return 'Running';
  if (!behaviours.includes('crash')) return 'Succeeded';
  return policy === 'Never' ? 'Failed' : 'Running';
}

/** The status that a kubelet would report for the pod. Repeated calls return the same status. */
export function fakePodStatus(pod: KubeObject, now: string): JsonMap {
  const statusOf = (container: Container, state: JsonMap): JsonMap => {
    const { name, image } = container;
    return { name, image, imageID: '', ready: false, started: false, restartCount: 0, lastState: {}, ...state };
  };
  const initializing = { state: { waiting: { reason: 'PodInitializing' } } };
  const mains = listAt(pod, 'spec', 'containers') as Container[];
  // The annotation applies only to the main containers.
  const unannotated = { ...pod, metadata: { name: pod.metadata.name } };
  let initFault: Behaviour | undefined;
  const initContainerStatuses = (listAt(pod, 'spec', 'initContainers') as Container[]).map((container) => {
    if (initFault !== undefined) return statusOf(container, initializing);
    const state = containerState(unannotated, container, container.restartPolicy !== 'Always', now);
    const behaviour = behaviourOf(unannotated, container);
    if (behaviour !== 'ok') initFault = behaviour;
    return statusOf(container, { ...state, ready: behaviour === 'ok' });
  });
  const finishes = restartPolicyOf(pod) !== 'Always';
  const containerStatuses = mains.map((container) =>
    statusOf(container, initFault === undefined ? containerState(pod, container, finishes, now) : initializing),
  );
  const ready = containerStatuses.every((status) => status.ready);
  const conditions = { PodScheduled: true, Initialized: initFault === undefined, ContainersReady: ready, Ready: ready };
  const [high, low] = hash('sha256', pod.metadata.uid ?? '', 'buffer');
  const behaviours = mains.map((container) => behaviourOf(pod, container));
  return {
    phase: phaseOf(pod, behaviours, initFault),
    startTime: textAt(pod, 'status', 'startTime') ?? now,
    podIP: `10.244.${high}.${low}`,
    conditions: Object.entries(conditions).map(([type, value]) =>
      conditionOf(pod, type, value ? 'True' : 'False', now),
    ),
    containerStatuses,
    ...(initContainerStatuses.length > 0 ? { initContainerStatuses } : {}),
  };
}

function conditionOf(pod: KubeObject, type: string, status: string, now: string): unknown {
  const same = (condition: unknown): boolean =>
    textAt(condition, 'type') === type && textAt(condition, 'status') === status;
  return listAt(pod, 'status', 'conditions').find(same) ?? { type, status, lastTransitionTime: now };
}
