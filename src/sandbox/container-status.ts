import { textAt, type JsonMap } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';

export const FAULTS = ['missing', 'crash', 'hang'] as const;
/** How a container behaves. Any other tag or annotation, such as `ok`, means that it works. */
export type Behaviour = (typeof FAULTS)[number] | 'ok';

export interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
  readinessProbe?: unknown;
}

export interface ContainerStatus {
  name: string;
  image: string;
  imageID: string;
  ready: boolean;
  started: boolean;
  restartCount: number;
  state: { running?: JsonMap; waiting?: { reason: string; message?: string }; terminated?: Termination };
  lastState: { terminated?: Termination };
}

interface Termination {
  exitCode: number;
  reason: string;
  startedAt: string;
  finishedAt: string;
}

/** 128 plus the number of SIGTERM. */
const TERMINATED = 143;
/** More restarts than a Job allows by default, so that one with restartPolicy OnFailure fails too. */
const RESTARTS = 7;

function restartPolicyOf(pod: KubeObject): string {
  return textAt(pod, 'spec', 'restartPolicy') ?? 'Always';
}

export function isSidecar({ restartPolicy }: Container): boolean {
  return restartPolicy === 'Always';
}

function termination(exitCode: number, time: string): Termination {
  return { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', startedAt: time, finishedAt: time };
}

/** The status of a container that waits for an init container. */
export function initializing({ name, image }: Container): ContainerStatus {
  const state = { waiting: { reason: 'PodInitializing' } };
  return { name, image, imageID: '', ready: false, started: false, restartCount: 0, state, lastState: {} };
}

/** The status at which a kubelet arrives for a container that behaves in this way, and started at `time`. */
export function containerStatus(
  pod: KubeObject,
  container: Container,
  { behaviour, isInit, time }: { behaviour: Behaviour; isInit: boolean; time: string },
): ContainerStatus {
  const { name, image } = container;
  const finishes = isInit ? !isSidecar(container) : restartPolicyOf(pod) !== 'Always';
  const base = initializing(container);
  const running = { ...base, started: true, state: { running: { startedAt: time } } };
  switch (behaviour) {
    case 'ok':
      return finishes
        ? { ...base, ready: isInit, state: { terminated: termination(0, time) } }
        : { ...running, ready: true };
    case 'hang':
      // A server that hangs stands for one whose probe fails. A Job's container is ready while it works.
      return { ...running, ready: finishes && !isInit && container.readinessProbe === undefined };
    case 'missing': {
      const cause = `failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${image}: not found`;
      const message = `Back-off pulling image "${image}": ErrImagePull: rpc error: code = NotFound desc = ${cause}`;
      return { ...base, state: { waiting: { reason: 'ImagePullBackOff', message } } };
    }
    case 'crash': {
      const crashed = { terminated: termination(1, time) };
      if (finishes && restartPolicyOf(pod) === 'Never') return { ...base, state: crashed };
      const { name: podName, namespace, uid } = pod.metadata;
      const message = `back-off 5m0s restarting failed container=${name} pod=${podName}_${namespace}(${uid})`;
      const state = { waiting: { reason: 'CrashLoopBackOff', message } };
      return { ...base, restartCount: RESTARTS, state, lastState: crashed };
    }
  }
}

/** The status once the pod has ended, and the kubelet has stopped the container if it ran. */
export function stopped(status: ContainerStatus, time: string): ContainerStatus {
  if (status.state.running === undefined) return status;
  return { ...status, ready: false, started: false, state: { terminated: termination(TERMINATED, time) } };
}
