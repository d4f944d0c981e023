// What a pod's status and Events say is wrong, in words that are the same at each step of the kubelet's retries.
import { listAt, numberAt, textAt, valueAt } from '../../api/json.ts';
import { conditionOf } from '../../api/live-status.ts';
import type { KubeObject } from '../../api/object.ts';
import { withoutBackOff } from '../redact/foreign-text.ts';
import { hasEnded } from './pods.ts';

const STARTING = new Set(['ContainerCreating', 'PodInitializing']);
const PULL_FAILURES = new Set(['ErrImagePull', 'ImagePullBackOff', 'RegistryUnavailable', 'SignatureValidationFailed']);
/** The kubelet gives these reasons by turns for a container that it restarts. */
const RESTARTING = new Set(['CrashLoopBackOff', 'RunContainerError', 'PostStartHookError', ...STARTING]);
/** With these reasons the runtime wrote the termination message. With any other it is the container's own output. */
const NEVER_RAN = new Set(['StartError', 'ContainerCannotRun']);
/** With these reasons the container was lost, as in a reboot of its node, and has not crashed. */
const LOST = new Set(['Unknown', 'ContainerStatusUnknown']);
/** A container that ran for longer than this is trusted again as soon as it is ready. */
const MAX_LOOP_RUN_MS = 2 * 60_000;
const OUTLIVE_MARGIN_MS = 10_000;
const DATE_WORDS = /^(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|am|pm)$/;

export interface Trouble {
  pod: KubeObject;
  /** Equal for equal causes, in any pod. */
  summary: string;
  /** What a kubelet or the scheduler said. Its numbers and ids may differ for the same cause. */
  detail?: string;
  /** The pod's status gives no cause, and it may only be slow. Its Events can say more. */
  isVague?: boolean;
  crash?: Crash;
}

export interface Crash {
  container: string;
  /** Differs for each run of the container. */
  run: string;
  /** When that run began. */
  startedAt?: string;
  /** The container has been, or is about to be, started again, so the log to read is its previous one. */
  isPrevious: boolean;
  /** Its first run has just ended. The kubelet restarts it at once, before the pod's status says so. */
  mayHaveRestarted: boolean;
  /** The kubelet may have killed it for failing a probe. */
  isProbed: boolean;
  /** For a container that runs again: when it counts as having recovered. */
  recoversAt?: number;
}

type TroubleDetails = Omit<Trouble, 'pod'>;

export function describeTrouble({ summary, detail }: TroubleDetails): string {
  return detail ? `${summary}: ${detail}` : summary;
}

/** A text without what differs between repeats of it: times, counts, addresses, ids and order. */
export function gistOf(text: string): string {
  const words = text.toLowerCase().split(/[\s"',;=()[\]{}]+/);
  const lasting = words.filter((word) => /\p{L}/u.test(word) && !/\d/.test(word) && !DATE_WORDS.test(word));
  return [...new Set(lasting)].sort().join(' ');
}

export function troubleOf(pod: KubeObject, now: number): Trouble | undefined {
  const details = detailsOf(pod, now);
  return details && { ...details, pod };
}

function detailsOf(pod: KubeObject, now: number): TroubleDetails | undefined {
  const phase = textAt(pod, 'status', 'phase') ?? 'Pending';
  if (phase === 'Succeeded') return undefined;
  // An eviction or a deadline explains why the containers were killed.
  const reason = textAt(pod, 'status', 'reason');
  if (reason !== undefined) return { summary: reason, detail: textAt(pod, 'status', 'message') };
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.isTrue === false) return unscheduled(scheduled);

  const troubles = containersOf(pod).flatMap((container) => containerTrouble(pod, container, now) ?? []);
  const found = troubles.find(({ isVague }) => !isVague) ?? troubles[0];
  if (found !== undefined) return found;
  if (phase === 'Pending') return { summary: 'it is Pending and not ready', isVague: true };
  const ready = conditionOf(pod, 'Ready');
  return ready?.reason === 'ReadinessGatesNotReady' ? { summary: ready.text, isVague: true } : undefined;
}

/** The scheduler counts nodes for each of its reasons, and those counts change as nodes come and go. */
function unscheduled({ reason, text }: { reason: string; text: string }): TroubleDetails {
  const counted = /\d+\/\d+ nodes are available: (.*?)\.(?: preemption:| no new claims| not found$|$)/s.exec(text)?.[1];
  if (counted === undefined)
    return reason ? { summary: reason, detail: text.slice(reason.length + 2) } : { summary: text };
  const reasons = counted.split(/(?:^|, )\d+ /).filter(Boolean);
  return { summary: `${reason}: no node is available`, detail: reasons.sort().join('; ') };
}

interface Container {
  name: string;
  role: 'init container' | 'sidecar' | 'container';
  spec: unknown;
  status: unknown;
}

function containersOf(pod: KubeObject): Container[] {
  const listed = (specs: string, statuses: string): Container[] =>
    listAt(pod, 'status', statuses).map((status) => {
      const name = textAt(status, 'name') ?? '';
      const spec = listAt(pod, 'spec', specs).find((one) => textAt(one, 'name') === name);
      const initRole = textAt(spec, 'restartPolicy') === 'Always' ? 'sidecar' : 'init container';
      return { name, role: specs === 'containers' ? 'container' : initRole, spec, status };
    });
  const mains = listed('containers', 'containerStatuses');
  // The kubelet kills sidecars once the other containers are done, so their exit codes then mean nothing.
  const isDone = restartPolicyOf(pod) !== 'Always' && mains.every(({ status }) => stateOf(status, 'terminated'));
  const inits = listed('initContainers', 'initContainerStatuses');
  return [...inits.filter(({ role }) => role !== 'sidecar' || !(isDone || hasEnded(pod))), ...mains];
}

function containerTrouble(pod: KubeObject, container: Container, now: number): TroubleDetails | undefined {
  const { name, role, status } = container;
  const subject = `${role} ${name}`;
  const waiting = textAt(status, 'state', 'waiting', 'reason');
  const message = textAt(status, 'state', 'waiting', 'message');
  if (waiting !== undefined && PULL_FAILURES.has(waiting)) {
    return { summary: `${subject}: ImagePullBackOff`, detail: message && withoutBackOff(message) };
  }
  if (waiting !== undefined && !RESTARTING.has(waiting)) {
    // A configuration error names the Secret or key that is missing, and every character of that name counts.
    return waiting === 'CreateContainerConfigError'
      ? { summary: describeTrouble({ summary: `${subject}: ${waiting}`, detail: message }) }
      : { summary: `${subject}: ${waiting}`, detail: message };
  }
  const crashed = crashOf(pod, container, now);
  if (crashed !== undefined) return crashed;
  if (waiting !== undefined) return STARTING.has(waiting) ? undefined : { summary: `${subject}: ${waiting}` };
  if (!stateOf(status, 'running') || valueAt(status, 'ready') === true) return undefined;
  return { summary: `${subject} ${role === 'init container' ? 'has not finished' : 'is not ready'}`, isVague: true };
}

function crashOf(pod: KubeObject, { name, role, spec, status }: Container, now: number): TroubleDetails | undefined {
  const current = stateOf(status, 'terminated');
  const ended = current ?? valueAt(status, 'lastState', 'terminated');
  const code = numberAt(ended, 'exitCode');
  const policy = restartPolicyOf(pod);
  const mustKeepRunning = role === 'sidecar' || (role === 'container' && policy === 'Always');
  if (code === undefined || (code === 0 && !mustKeepRunning)) return undefined;
  const recoversAt = stateOf(status, 'running') ? recoveryTimeOf(status) : undefined;
  if (recoversAt !== undefined && now >= recoversAt) return undefined;

  const reason = textAt(ended, 'reason') ?? 'Error';
  const exit = `${reason}, exit code ${code}`;
  const isRestarted = role === 'sidecar' || policy !== 'Never';
  if (isRestarted && LOST.has(reason)) return undefined;
  return {
    summary: `${role} ${name}: ${isRestarted ? `CrashLoopBackOff (${exit})` : exit}`,
    detail: NEVER_RAN.has(reason) ? textAt(ended, 'message') : undefined,
    crash: {
      container: name,
      run: [pod.metadata.uid, textAt(ended, 'containerID'), textAt(ended, 'finishedAt')].join(),
      startedAt: textAt(ended, 'startedAt'),
      isPrevious: current === undefined,
      mayHaveRestarted: isRestarted && current !== undefined && !numberAt(status, 'restartCount'),
      isProbed: Boolean(valueAt(spec, 'livenessProbe') ?? valueAt(spec, 'startupProbe')) && reason !== 'OOMKilled',
      recoversAt,
    },
  };
}

/** A restarted container has recovered once it has run for clearly longer than it did before it crashed. */
function recoveryTimeOf(status: unknown): number {
  const timeAt = (...path: string[]): number => Date.parse(textAt(status, ...path) ?? '');
  const lastRunMs = timeAt('lastState', 'terminated', 'finishedAt') - timeAt('lastState', 'terminated', 'startedAt');
  if (valueAt(status, 'ready') === true && lastRunMs > MAX_LOOP_RUN_MS) return 0;
  return timeAt('state', 'running', 'startedAt') + 2 * Math.min(lastRunMs, MAX_LOOP_RUN_MS) + OUTLIVE_MARGIN_MS || 0;
}

/**
 * When a workload that is available, and whose container last looked like crashing, should have recovered. The time in
 * the pod's status is by the node's clock, which may be far ahead. It is past if the pods could not be read again.
 */
export function recoveryDueAt(recoversAt: number | undefined, availableSince: number, now: number): number {
  const latest = availableSince + 2 * MAX_LOOP_RUN_MS + OUTLIVE_MARGIN_MS;
  return recoversAt !== undefined && recoversAt > now ? Math.min(recoversAt, latest) : latest;
}

function stateOf(status: unknown, state: 'running' | 'terminated'): unknown {
  return valueAt(status, 'state', state);
}

function restartPolicyOf(pod: KubeObject): string {
  return textAt(pod, 'spec', 'restartPolicy') ?? 'Always';
}
