import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import type { LogNote } from '../../api/object-view.ts';
import type { TreeNode } from '../../api/view.ts';
import { objectLabel, someOf } from '../../api/wording.ts';
import { shellWord } from '../../host/suggest.ts';
import { named } from '../../kube/lists.ts';
import { PODS } from '../../kube/resources.ts';
import { inspect, nodesNamed, type Inspection } from '../inspection.ts';
import type { ClusterReader } from '../reader.ts';
import { mayHavePods } from '../view/tree.ts';
import { containersOf, goneSteps, podsOf, type Container } from './containers.ts';
import { readWithholding, type WhyWithheld } from './withholding.ts';

export interface LogSelector {
  /** Only the pods of this object, as `nodesNamed` takes it. */
  object?: string;
  container?: string;
}

export interface Selection {
  found: Inspection;
  containers: Container[];
  whyWithheld: WhyWithheld;
  /** What could not be listed. */
  gaps: string[];
  /** By label. */
  notes: Map<string, LogNote>;
}

/** Finds the containers to read. Only `isFirst` makes a wrong name an error, since an object may go and come back. */
export async function readSelection(
  reader: ClusterReader,
  known: App | Instance,
  { object, container }: LogSelector,
  isFirst: boolean,
): Promise<Selection> {
  const { namespace, name } = known.metadata;
  const resource = reader.apis.find(known.apiVersion, known.kind);
  const listed = resource && (await reader.list<App | Instance>(resource, named(known.metadata), true));
  const found = await inspect(reader, listed?.[0] ?? known);
  const roots = object === undefined ? found.nodes : nodesNamed(found.nodes, object);
  const pods = podsOf(found, roots);
  const all = pods.flatMap((pod) => containersOf(pod, namespace));
  const containers = all.filter((one) => container === undefined || one.name === container);
  const { gaps } = reader;
  if (isFirst && object !== undefined && roots.length === 0) {
    throw new Error([`${object} is not an object of ${name}, or no longer exists.`, ...gaps].join(' '));
  }
  if (isFirst && all.length > 0 && containers.length === 0) {
    const names = [...new Set(all.map((one) => one.name))];
    throw new Error(`there is no container ${container}. The pods have ${someOf(names, 10)}`);
  }
  const isRemote = found.app?.spec.cluster !== undefined;
  const places = new Set(roots.flatMap((node) => (mayHavePods(node) && node.namespace) || []));
  const podLists = isRemote ? [] : [...places].map((place) => reader.list(PODS, { namespace: place }));
  const isBlind = (await Promise.all(podLists)).includes(undefined);
  const steps = isBlind ? [] : goneSteps(found, roots, namespace);
  const notes = new Map(steps);
  const say = (text: string, problem?: LogNote['problem']): unknown => notes.set(name, { text, problem });
  if (isRemote) say(remoteAdvice(roots), 'unread');
  else if (listed?.length === 0) say(`The ${known.kind} is gone.`);
  else if (isBlind || (gaps.length > 0 && all.length === 0)) say(reader.gaps.join(' '), 'unread');
  else if (gaps.length > 0) say(gaps.join(' '));
  else if (all.length + steps.length === 0) say(noPods(roots, object, namespace));
  return { found, containers, notes, gaps, whyWithheld: await readWithholding(reader.client, found, pods) };
}

/** The App's kubeconfig is for the agent: it may hold a cloud identity, or an address that only the agent reaches. */
function remoteAdvice(nodes: readonly TreeNode[]): string {
  const workload = nodes.find((node) => mayHavePods(node) && node.kind !== 'CronJob');
  const words = workload
    ? [objectLabel({ ...workload, namespace: '' }).toLowerCase(), '-n', workload.namespace ?? '']
    : ['POD'];
  const command = ['kubectl logs', ...words.map(shellWord), '--all-containers --context CONTEXT'].join(' ');
  return `The pods are in another cluster. Read their logs with your own context for it: ${command}`;
}

function noPods(nodes: readonly TreeNode[], object: string | undefined, usual: string): string {
  const children = nodes.flatMap((node) => (node.role === 'app' ? objectLabel(node, usual) : []));
  const hint = children.length > 0 ? ` The Apps that it deploys have their own logs: ${someOf(children, 5)}.` : '';
  return `${object === undefined ? 'It' : 'This object'} has no pods.${hint}`;
}
