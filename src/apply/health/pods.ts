import { isMap, listAt, numberAt, textAt, valueAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { conditionOf } from './verdict.ts';

const POD_OWNERS = new Set(['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Job.batch']);
const STARTING = new Set(['ContainerCreating', 'PodInitializing']);
const CANNOT_START = new Set([
  'ErrImagePull',
  'ImagePullBackOff',
  'ErrImageNeverPull',
  'InvalidImageName',
  'CreateContainerConfigError',
  'CreateContainerError',
]);

/** Whether a pod reports a bad image or configuration, and none of its containers is at work. */
export function cannotStart(pod: KubeObject): boolean {
  const containers = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  const isRunning = listAt(pod, 'status', 'containerStatuses').some((one) => valueAt(one, 'state', 'running'));
  return !isRunning && containers.some((one) => CANNOT_START.has(textAt(one, 'state', 'waiting', 'reason') ?? ''));
}

/** The label selector for a workload's pods, if it should have any. */
export function podSelectorOf(object: KubeObject): string | undefined {
  if (!POD_OWNERS.has(kindKeyOf(object)) || numberAt(object, 'spec', 'replicas') === 0) return undefined;
  const labels = valueAt(object, 'spec', 'selector', 'matchLabels');
  const terms = Object.entries(isMap(labels) ? labels : {}).map((label) => label.join('='));
  for (const expression of listAt(object, 'spec', 'selector', 'matchExpressions')) {
    const [key = '', operator = ''] = [textAt(expression, 'key'), textAt(expression, 'operator')];
    if (operator.endsWith('In'))
      terms.push(`${key} ${operator.toLowerCase()} (${listAt(expression, 'values').join(',')})`);
    else terms.push(operator === 'Exists' ? key : `!${key}`);
  }
  return terms.join(',') || undefined;
}

/** What a pod's status says is wrong. Termination messages are omitted, since they are the container's own output. */
export function podProblem(pod: KubeObject): string | undefined {
  const containers = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  for (const container of containers) {
    const problem = containerProblem(container);
    if (problem !== undefined) return `container ${textAt(container, 'name') ?? ''}: ${problem}`;
  }
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.isTrue === false) return scheduled.text;
  const reason = textAt(pod, 'status', 'reason');
  if (reason !== undefined) return [reason, textAt(pod, 'status', 'message')].filter(Boolean).join(': ');
  const ready = conditionOf(pod, 'Ready');
  return textAt(pod, 'status', 'phase') === 'Running' && ready?.isTrue === false ? ready.text : undefined;
}

function containerProblem(container: unknown): string | undefined {
  const exit = (state: string): string | undefined => {
    const code = numberAt(container, state, 'terminated', 'exitCode');
    return code ? `${textAt(container, state, 'terminated', 'reason') ?? 'Error'}, exit code ${code}` : undefined;
  };
  const waiting = textAt(container, 'state', 'waiting', 'reason');
  if (waiting === undefined || STARTING.has(waiting)) return exit('state');
  // The message of a crash loop holds the back-off time, and would change the status at each restart.
  const detail = waiting === 'CrashLoopBackOff' ? exit('lastState') : textAt(container, 'state', 'waiting', 'message');
  return detail === undefined ? waiting : `${waiting} (${detail})`;
}

/** The problem of the newest pod that has one. */
export function explainPods(pods: readonly KubeObject[]): string | undefined {
  const age = ({ metadata }: KubeObject): string => `${metadata.creationTimestamp ?? ''}${metadata.name}`;
  for (const pod of pods.toSorted((a, b) => age(b).localeCompare(age(a)))) {
    const problem = pod.metadata.deletionTimestamp === undefined ? podProblem(pod) : undefined;
    if (problem !== undefined) return `pod ${pod.metadata.name}: ${problem}`;
  }
  return undefined;
}
