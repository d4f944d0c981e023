import { listAt, numberAt, textAt } from '../../api/json.ts';
import { conditionOf, countOf } from '../../api/live-status.ts';
import { groupOf, kindKeyOf, type GroupKind, type KubeObject } from '../../api/object.ts';
import type { AppStatus } from '../../api/status.ts';
import type { ObjectName, TreeNode } from '../../api/view.ts';
import { counted } from '../../api/wording.ts';
import { worstFirst } from '../../app/status/lists.ts';
import { builtInHealth } from '../../apply/health/health.ts';
import { describeTrouble, troubleOf } from '../../apply/health/pod-trouble.ts';
import { hasEnded } from '../../apply/health/pods.ts';
import { failed, type Health } from '../../apply/health/verdict.ts';
import { wantedReplicas } from '../../apply/health/workloads.ts';
import { hasHookMark } from '../../apply/hooks/marks.ts';
import { tierOf } from '../../apply/plan/order.ts';
import { MASK } from '../../apply/redact.ts';
import { byName, objectNameOf, stateOf } from './summary.ts';

const POD = { group: '', kind: 'Pod' };
const JOB = { group: 'batch', kind: 'Job' };
const inApps = (kind: string): GroupKind => ({ group: 'apps', kind });
const CHILD_KINDS: Readonly<Record<string, readonly GroupKind[]>> = {
  'Deployment.apps': [inApps('ReplicaSet')],
  'ReplicaSet.apps': [POD],
  'StatefulSet.apps': [POD],
  'DaemonSet.apps': [POD],
  ReplicationController: [POD],
  'CronJob.batch': [JOB],
  'Job.batch': [POD],
};
/** The kinds that an operator typically creates for a custom resource. */
const OPERATOR_CHILD_KINDS = [
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'].map(inApps),
  { group: 'batch', kind: 'CronJob' },
  JOB,
  POD,
];

interface TreeInput {
  /** The objects that the App owns and the user may list. */
  owned: readonly KubeObject[];
  /** Child objects by the UID of their parent. Each object has one parent at most. */
  children: ReadonlyMap<string | undefined, readonly KubeObject[]>;
  status: AppStatus;
  /** The health of each of `owned`. */
  healths: ReadonlyMap<KubeObject, Health>;
  /** The keys of the kinds of Apps and instances. */
  appKinds: ReadonlySet<string>;
}

/** The kinds that an object's children may have. */
export function childKindsOf(object: KubeObject): readonly GroupKind[] {
  if (object.metadata.namespace === undefined) return [];
  return CHILD_KINDS[kindKeyOf(object)] ?? (tierOf(object) === 'custom' ? OPERATOR_CHILD_KINDS : []);
}

/** Whether an object is a pod or a workload, even if it has no pod now. */
export function mayHavePods(object: ObjectName): boolean {
  return kindKeyOf(object) === 'Pod' || kindKeyOf(object) in CHILD_KINDS;
}

export function nameKey({ apiVersion, kind, namespace = '', name }: ObjectName): string {
  return [groupOf(apiVersion), kind, namespace, name].join('/');
}

/** Whether `masked` may be `key` with its secret values masked, as the status and a sealed render have some names. */
export function isMaskOf(masked: string, key: string): boolean {
  const [first = '', ...rest] = masked.split(MASK);
  const last = rest.pop();
  if (last === undefined || !key.startsWith(first)) return false;
  let end = first.length;
  for (const part of rest) {
    const at = key.indexOf(part, end + 1);
    if (at < 0) return false;
    end = at + part.length;
  }
  return key.slice(end + 1).endsWith(last);
}

/** An object that is missing, or that the user may not list, is shown as the App's status reports it. */
export function treeOf(input: TreeInput): TreeNode[] {
  const { owned, status, healths } = input;
  const listed = new Set(owned.map((object) => nameKey(objectNameOf(object))));
  const roots = owned.map((object) => nodeOf(object, healths.get(object) ?? builtInHealth(object), input));
  const isListed = (key: string, mayBeMasked: boolean): boolean =>
    listed.has(key) || (mayBeMasked && key.includes(MASK) && [...listed].some((other) => isMaskOf(key, other)));
  const unlisted = (status.components ?? []).filter((one) => !isListed(nameKey(one), one.health !== 'Missing'));
  const reported = unlisted.map((one): TreeNode => ({
    ...one,
    role: input.appKinds.has(kindKeyOf(one)) ? 'app' : undefined,
    children: [],
  }));
  return sorted([...roots, ...reported]);
}

export function flatten(nodes: readonly TreeNode[]): TreeNode[] {
  return nodes.flatMap((node) => [node, ...flatten(node.children)]);
}

function nodeOf(object: KubeObject, health: Health, input: TreeInput): TreeNode {
  const children = (input.children.get(object.metadata.uid) ?? [])
    .map((child) => ({ child, node: nodeOf(child, builtInHealth(child), input) }))
    // A Deployment keeps its old ReplicaSets, empty.
    .filter(({ child, node }) => child.kind !== 'ReplicaSet' || wantedReplicas(child) > 0 || node.children.length > 0);
  const info = infoOf(object);
  const { state, message } = shownHealth(object, health, input);
  return {
    ...objectNameOf(object),
    health: state,
    message,
    role: input.appKinds.has(kindKeyOf(object)) ? 'app' : hasHookMark(object) ? 'hook' : undefined,
    // A pod's message may name its phase already.
    info: message?.startsWith(`it is ${info} `) ? undefined : info,
    created: object.metadata.creationTimestamp,
    children: sorted(children.map(({ node }) => node)),
  };
}

/** The agent waits for a crashing pod or a failing child App, as it may recover. A person must see that it is the cause. */
function shownHealth(object: KubeObject, health: Health, { children, appKinds }: TreeInput): Health {
  if (health.state === 'Failed') return health;
  const isBrokenApp = appKinds.has(kindKeyOf(object)) && ['Failed', 'Unhealthy'].includes(stateOf(object));
  if (isBrokenApp && health.state === 'Progressing') return failed(health.message ?? '');
  const pods = kindKeyOf(object) === 'ReplicaSet.apps' ? (children.get(object.metadata.uid) ?? []) : [];
  if (health.state === 'Progressing' && pods.some(faultOf)) return failed(health.message ?? '');
  const fault = kindKeyOf(object) === 'Pod' ? faultOf(object) : undefined;
  return fault === undefined ? health : failed(health.message ?? fault);
}

function faultOf(pod: KubeObject): string | undefined {
  const trouble = pod.metadata.deletionTimestamp || hasEnded(pod) ? undefined : troubleOf(pod, Date.now());
  // A container with no probe is ready for a moment between its crashes.
  const hasRecovered = conditionOf(pod, 'Ready')?.isTrue && restartsOf(pod) < 2;
  const isOfContainer = listAt(pod, 'status', 'containerStatuses').length > 0;
  return trouble && !trouble.isVague && isOfContainer && !hasRecovered ? describeTrouble(trouble) : undefined;
}

function restartsOf(pod: KubeObject): number {
  const statuses = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  return statuses.reduce<number>((sum, one) => sum + (numberAt(one, 'restartCount') ?? 0), 0);
}

function infoOf(object: KubeObject): string | undefined {
  switch (kindKeyOf(object)) {
    case 'Deployment.apps':
    case 'ReplicaSet.apps':
    case 'StatefulSet.apps':
      return `${countOf(object, 'readyReplicas')}/${wantedReplicas(object)} ready`;
    case 'DaemonSet.apps':
      return `${countOf(object, 'numberReady')}/${countOf(object, 'desiredNumberScheduled')} ready`;
    case 'CronJob.batch':
      return textAt(object, 'spec', 'schedule');
    case 'Pod': {
      const restarts = restartsOf(object);
      const phase = textAt(object, 'status', 'phase') ?? 'Pending';
      return restarts === 0 ? phase : `${phase}, ${counted(restarts, 'restart')}`;
    }
    default:
      return undefined;
  }
}

/** Sorts by the worst health in each subtree, and then puts workloads first. */
function sorted(nodes: readonly TreeNode[]): TreeNode[] {
  const isLeaf = ({ children }: TreeNode): number => Number(children.length === 0);
  const ranked = nodes
    .toSorted((a, b) => isLeaf(a) - isLeaf(b) || a.kind.localeCompare(b.kind, 'en') || byName(a, b))
    .map((node) => ({ ...node, health: worstFirst(flatten([node]))[0]?.health ?? node.health, node }));
  return (worstFirst(ranked) as typeof ranked).map(({ node }) => node);
}
