// Which pods are a workload's own, and which of them can hold it up.
import { isMap, listAt, numberAt, textAt, valueAt } from '../../api/json.ts';
import { countOf } from '../../api/live-status.ts';
import { annotationOf } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';

const POD_OWNERS = new Set([
  'Deployment.apps',
  'StatefulSet.apps',
  'DaemonSet.apps',
  'ReplicaSet.apps',
  'ReplicationController',
  'Job.batch',
]);
const CANNOT_START = new Set([
  'ErrImagePull',
  'ImagePullBackOff',
  'ErrImageNeverPull',
  'InvalidImageName',
  'CreateContainerConfigError',
  'CreateContainerError',
]);
const DEPLOYMENT_REVISION = 'deployment.kubernetes.io/revision';
const TEMPLATE_HASH = 'pod-template-hash';
const CONTROLLER_REVISION = 'controller-revision-hash';
const TEMPLATE_GENERATION = 'pod-template-generation';

/** Whether a pod reports a bad image or configuration, and none of its containers is at work. */
export function cannotStart(pod: KubeObject): boolean {
  const containers = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  const isRunning = listAt(pod, 'status', 'containerStatuses').some((one) => valueAt(one, 'state', 'running'));
  return !isRunning && containers.some((one) => CANNOT_START.has(textAt(one, 'state', 'waiting', 'reason') ?? ''));
}

/** The label selector for a workload's pods, if it should have any. */
export function podSelectorOf(object: KubeObject): string | undefined {
  if (!POD_OWNERS.has(kindKeyOf(object)) || numberAt(object, 'spec', 'replicas') === 0) return undefined;
  const selector = valueAt(object, 'spec', 'selector');
  const labels = object.kind === 'ReplicationController' ? selector : valueAt(selector, 'matchLabels');
  const terms = Object.entries(isMap(labels) ? labels : {}).map((label) => label.join('='));
  for (const expression of listAt(selector, 'matchExpressions')) {
    const [key = '', operator = ''] = [textAt(expression, 'key'), textAt(expression, 'operator')];
    if (operator.endsWith('In'))
      terms.push(`${key} ${operator.toLowerCase()} (${listAt(expression, 'values').join(',')})`);
    else terms.push(operator === 'Exists' ? key : `!${key}`);
  }
  return terms.join(',') || undefined;
}

/** The spec of a Pod, or of a workload's pods. Undefined for an object that runs none. */
export function podSpecOf(object: KubeObject): unknown {
  if (kindKeyOf(object) === 'Pod') return object.spec;
  return podSelectorOf(object) === undefined ? undefined : valueAt(object, 'spec', 'template', 'spec');
}

/** Whether a workload's pods count as available once they have started, even if they crash a moment later. */
export function isAvailableOnStart(workload: KubeObject): boolean {
  const spec = podSpecOf(workload);
  const isProbed = (container: unknown): boolean =>
    Boolean(valueAt(container, 'readinessProbe') ?? valueAt(container, 'startupProbe'));
  return (
    (textAt(spec, 'restartPolicy') ?? 'Always') === 'Always' &&
    !numberAt(workload, 'spec', 'minReadySeconds') &&
    numberAt(workload, 'status', 'desiredNumberScheduled') !== 0 &&
    !listAt(spec, 'containers').every(isProbed)
  );
}

/** A selector may also match the pods of another workload. */
export function isPodOf({ kind, metadata }: KubeObject, pod: KubeObject): boolean {
  const owners = pod.metadata.ownerReferences ?? [];
  if (kind !== 'Deployment') return owners.some(({ uid }) => uid === metadata.uid);
  // A ReplicaSet has its Deployment's name, which may be cut to leave room for the hash.
  const suffix = `-${pod.metadata.labels?.[TEMPLATE_HASH] ?? ''}`;
  return owners.some((owner) => textAt(owner, 'name') === metadata.name.slice(0, 253 - suffix.length) + suffix);
}

/** Whether only its ReplicaSets can tell a Deployment's new pods from its old ones. */
export function needsReplicaSets(workload: KubeObject): boolean {
  return workload.kind === 'Deployment' && countOf(workload, 'updatedReplicas') < countOf(workload, 'replicas');
}

/** Equal for the pods of one workload that were made from the same template. */
export function revisionOf({ metadata: { labels = {} } }: KubeObject): string {
  return [labels[TEMPLATE_HASH], labels[CONTROLLER_REVISION], labels[TEMPLATE_GENERATION]].join();
}

/** Whether a pod was made from the newest template. It counts as such if that cannot be told. */
export function isUpToDate(workload: KubeObject, pod: KubeObject, replicaSets: readonly KubeObject[]): boolean {
  const has = (label: string, value: string | undefined): boolean =>
    value === undefined || pod.metadata.labels?.[label] === value;
  if (workload.kind === 'StatefulSet') {
    return has(CONTROLLER_REVISION, textAt(workload, 'status', 'updateRevision'));
  }
  if (workload.kind === 'DaemonSet') {
    return has(TEMPLATE_GENERATION, annotationOf(workload, 'deprecated.daemonset.template.generation'));
  }
  const newest = replicaSets.find(
    (set) =>
      set.metadata.ownerReferences?.some(({ uid }) => uid === workload.metadata.uid) &&
      annotationOf(set, DEPLOYMENT_REVISION) === annotationOf(workload, DEPLOYMENT_REVISION),
  );
  return has(TEMPLATE_HASH, newest?.metadata.labels?.[TEMPLATE_HASH]);
}

export function updatesOnDelete(workload: KubeObject): boolean {
  return textAt(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete';
}

export function isRolloutPaused(workload: KubeObject): boolean {
  return valueAt(workload, 'spec', 'paused') === true;
}

/** A rollout replaces a broken old pod, so that pod is not what it waits for. A StatefulSet's waits for every pod. */
export function waitsForOldPods(workload: KubeObject): boolean {
  return workload.kind === 'StatefulSet' || updatesOnDelete(workload) || isRolloutPaused(workload);
}

export function hasEnded(pod: KubeObject): boolean {
  return ['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase') ?? '');
}
