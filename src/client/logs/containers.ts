// Which logs an App has.
import { listAt, numberAt, textAt, valueAt } from '../../api/json.ts';
import type { LogNote } from '../../api/object-view.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { TreeNode } from '../../api/view.ts';
import { compareText, objectLabel } from '../../api/wording.ts';
import type { Inspection } from '../inspection.ts';
import { endedStepsOf } from '../steps.ts';
import { flatten, nameKey } from '../view/tree.ts';

const LISTS = [
  ['initContainers', 'initContainerStatuses'],
  ['containers', 'containerStatuses'],
  ['ephemeralContainers', 'ephemeralContainerStatuses'],
] as const;

/** One container of a pod, as the pod's status last had it. */
export interface Container {
  pod: KubeObject;
  name: string;
  spec: unknown;
  /** `POD`, with `/CONTAINER` if the pod has several, and after `NAMESPACE/` if that is not the usual one. */
  label: string;
  state: 'waiting' | 'running' | 'terminated';
  /** Why it waits, such as CrashLoopBackOff. */
  reason: string;
  restarts: number;
  /** How the run before the current one ended, if there was one. */
  lastExit?: string;
  /** When the current run and the one before it began. */
  startedAt?: string;
  lastStartedAt?: string;
}

/** The pods at and below `roots`, the oldest first. */
export function podsOf({ live }: Inspection, roots: readonly TreeNode[]): KubeObject[] {
  const keys = new Set(flatten(roots).flatMap((node) => (kindKeyOf(node) === 'Pod' ? nameKey(node) : [])));
  const order = ({ metadata }: KubeObject): string => `${metadata.creationTimestamp} ${metadata.name}`;
  return [...keys].flatMap((key) => live.get(key) ?? []).sort((a, b) => compareText(order(a), order(b)));
}

export function containersOf(pod: KubeObject, usualNamespace?: string): Container[] {
  const { namespace, name: podName } = pod.metadata;
  const all = LISTS.flatMap(([specs, statuses]) =>
    listAt(pod, 'spec', specs).map((spec) => {
      const name = textAt(spec, 'name') ?? '';
      return { name, spec, status: listAt(pod, 'status', statuses).find((one) => textAt(one, 'name') === name) };
    }),
  );
  return all.map(({ name, spec, status }) => {
    const state = (['running', 'terminated'] as const).find((one) => valueAt(status, 'state', one)) ?? 'waiting';
    const last = valueAt(status, 'lastState', 'terminated');
    return {
      pod,
      name,
      spec,
      label: [namespace !== usualNamespace && namespace, podName, all.length > 1 && name].filter(Boolean).join('/'),
      state,
      reason: textAt(status, 'state', 'waiting', 'reason') ?? textAt(pod, 'status', 'phase') ?? 'Pending',
      restarts: numberAt(status, 'restartCount') ?? 0,
      lastExit: last ? `${textAt(last, 'reason') ?? 'Error'}, exit code ${numberAt(last, 'exitCode')}` : undefined,
      startedAt: textAt(status, 'state', state, 'startedAt'),
      lastStartedAt: textAt(last, 'startedAt'),
    };
  });
}

/** For each hook or step among `nodes` that has ended and has no pod, what the App has kept of it. */
export function goneSteps(found: Inspection, nodes: readonly TreeNode[], usual: string): [label: string, LogNote][] {
  const withoutPods = new Set(nodes.filter((node) => podsOf(found, [node]).length === 0).map(nameKey));
  const steps = endedStepsOf(found.app).filter((step) => withoutPods.has(nameKey(step)));
  return steps.map(({ info, message, ...step }) => {
    const gone = `and its pod is ${found.app?.spec.cluster ? 'in another cluster' : 'gone'}.`;
    const text = message
      ? `It failed in ${info}, ${gone} The App has kept this: ${message}`
      : `It succeeded in ${info}, ${gone} Only the output of a failure is kept.`;
    return [objectLabel(step, usual), { text }];
  });
}
