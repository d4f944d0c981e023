// Decides which of a checkout's Applications are roots, and which of those share a cluster.
import { posix } from 'node:path';
import { canonicalJson, textAt } from '../../../../api/json.ts';
import { groupBy } from '../../../../host/groups.ts';
import { below } from '../../../../render/paths.ts';
import type { Note } from '../field.ts';
import type { Deployment } from './deployment.ts';
import { nameOf, reachedFrom, type Node } from './graph.ts';
import { keyOf } from './owners.ts';
import type { Start } from './roots.ts';

const ONLY_CLUSTER = 'default';
const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet'];

export interface Root {
  start: Start;
  node: Node;
}

export interface Placed {
  node: Node;
  /** What the way to it adds to its own notes. */
  notes: Note[];
  /** True if removing it from git did not delete it. */
  isKept: boolean;
}

/** `candidates` are the objects of every start. Returns, for each cluster, all that its roots lead to. */
export function clustersOf(candidates: readonly Root[]): Map<string, Placed[]> {
  const roots = rootsAmong(candidates);
  const namings: ((root: Root) => string)[] = [
    () => ONLY_CLUSTER,
    (root) => posix.basename(folderOf(root)),
    folderOf,
    ({ start }) => start.path.replace(/\.ya?ml$/, ''),
  ];
  const dormant = new Map(roots.map((root) => [root, dormancyOf(root, roots)]));
  const live = roots.filter((root) => dormant.get(root) === undefined);
  const clusterOf = namings.find((naming) => [...groupBy(live, naming).values()].every(agree)) ?? folderOf;
  const [first = ONLY_CLUSTER] = live.map(clusterOf);
  const groups = groupBy([...live, ...roots.filter((root) => !live.includes(root))], (root) =>
    dormant.get(root) ? first : clusterOf(root),
  );
  const clusters = new Map(
    [...groups].map(([name, group]) => [name.replace(/^\.?$/, ONLY_CLUSTER), placed(group, dormant)]),
  );
  noteUnusedFiles(candidates, [...clusters.values()].flat());
  return clusters;
}

/** A file that no Application reads may define one that is deployed from elsewhere, as a copy to start from does. */
function noteUnusedFiles(candidates: readonly Root[], all: readonly Placed[]): void {
  const folders = all.flatMap(({ node }) => node.deployments.flatMap((one) => one.folders));
  const specs = new Set(all.map(({ node }) => nameOf(node.object) + specOf(node)));
  for (const { start, node } of candidates) {
    if (start.kind !== 'file' || specs.has(nameOf(node.object) + specOf(node))) continue;
    const namesake = all.find((one) => nameOf(one.node.object) === nameOf(node.object));
    if (namesake === undefined || folders.some((folder) => posix.dirname(start.path) === (folder || '.'))) continue;
    const text = `has other settings in ${start.path}, which no Application deploys, and which is not converted`;
    namesake.notes = [...namesake.notes, { field: '', text, pauses: false }];
  }
}

/** A candidate is no root if another deploys it. Those that deploy each other all are. */
function rootsAmong(candidates: readonly Root[]): Root[] {
  const covered = new Map<Node, Set<string>>();
  const coveredBy = ({ node }: Root): Set<string> => {
    const all = [...reachedFrom(node)];
    const names = (): string[] => all.flatMap(({ next }) => next.map((edge) => nameOf(edge.node.object)));
    const folders = (): string[] =>
      all.flatMap(({ deployments }) => deployments.flatMap((one) => one.folders.map((path) => `/${path}`)));
    return covered.get(node) ?? covered.set(node, new Set([...names(), ...folders()])).get(node) ?? new Set();
  };
  const covers = (a: Root, b: Root): boolean =>
    coveredBy(a).has(`/${b.start.path}`) || (isFile(b.start) && coveredBy(a).has(nameOf(b.node.object)));
  const parents = candidates.filter(({ node }) => node.next.length > 0);
  const roots = candidates.filter(
    (one) => !parents.some((other) => other !== one && covers(other, one) && !covers(one, other)),
  );
  // A root that deploys itself stands as it is deployed, which may differ from its file.
  return roots.map((root) => {
    const deployed = [...reachedFrom(root.node)].findLast(({ object }) => nameOf(object) === nameOf(root.node.object));
    return { ...root, node: deployed ?? root.node };
  });
}

/** An object in the folder of an Application that does not deploy it has usually been switched off. */
function dormancyOf({ start, node }: Root, roots: readonly Root[]): Note | undefined {
  const own = reachedFrom(node);
  const holds = (deployment: Deployment): boolean =>
    deployment.gives.length > 0 && deployment.folders.some((folder) => folder !== '' && below(folder, start.path));
  const others = roots.filter((root) => root.node.next.length > 0).flatMap((root) => [...reachedFrom(root.node)]);
  const holder = others
    .filter((other) => !own.has(other))
    .flatMap(({ deployments }) => deployments)
    .find(holds);
  if (holder === undefined) return undefined;
  const text = `comes from ${start.path}, which the Application ${holder.application.metadata.name} leaves out of its folder. Delete its App if it is not in use.`;
  return { field: '', text, pauses: true };
}

function placed(roots: readonly Root[], dormant: ReadonlyMap<Root, Note | undefined>): Placed[] {
  const all = new Map<string, Placed>();
  const add = (node: Node, notes: Note[], isKept: boolean): void => {
    const known = all.get(nameOf(node.object));
    if (known !== undefined) {
      const text = 'is defined a second time, with other settings. The App follows the first.';
      const isNew = !known.notes.some((note) => note.text === text);
      if (isNew && specOf(known.node) !== specOf(node))
        known.notes = [...known.notes, { field: '', text, pauses: !notes.some(({ pauses }) => pauses) }];
      return;
    }
    const options = textAt(node.object, 'metadata', 'annotations', 'argocd.argoproj.io/sync-options') ?? '';
    all.set(nameOf(node.object), { node, notes, isKept: isKept || /(Prune|Delete)=(false|confirm)/.test(options) });
    for (const { node: next, through } of node.next) {
      const { name } = through.application.metadata;
      const text = `is deployed to another cluster by ${name}, so its destination is as the Argo CD there sees it`;
      add(next, [...notes, ...(through.isRemote ? [{ field: '', text, pauses: true }] : [])], !through.prunes);
    }
  };
  for (const root of roots) {
    const { path, kind, trouble } = root.start;
    const notes = [dormant.get(root) ?? []].flat();
    if (trouble !== undefined)
      notes.push({
        field: '',
        text: `is taken as its file has it, since ${path} does not render: ${trouble}`,
        pauses: true,
      });
    else if (kind === 'chart')
      notes.push({ field: '', text: `is what the chart ${path || '.'} gives with its default values`, pauses: false });
    else if (kind === 'values') {
      const text = `is read from the values in ${path}, whose chart is not in the checkout. Compare its App with the cluster.`;
      notes.push({ field: '', text, pauses: true });
    }
    const edges = [...reachedFrom(root.node)].flatMap(({ next }) => next);
    const prunesItself = edges.some(
      ({ node, through }) => through.prunes && nameOf(node.object) === nameOf(root.node.object),
    );
    add(root.node, notes, !prunesItself);
  }
  return [...all.values()];
}

/** Roots cannot share a cluster if they give one name two meanings, or if those of two folders run the same workload. */
function agree(roots: readonly Root[]): boolean {
  const claims = new Map<string, { meaning: string; by: unknown }>();
  const holds = (key: string, meaning: string, by: unknown): boolean => {
    const first = claims.get(key) ?? { meaning, by };
    claims.set(key, first);
    return first.by === by || first.meaning === meaning;
  };
  const runsAlone = ({ application, objects, outcome }: Deployment, root: Root): boolean =>
    objects
      .filter(({ kind }) => WORKLOADS.includes(kind))
      .every((object) =>
        outcome.apps.every((app) => holds(keyOf(object, app), application.metadata.name, folderOf(root))),
      );
  return roots.every((root) =>
    [...reachedFrom(root.node)].every(
      (node) => holds(nameOf(node.object), specOf(node), root) && node.deployments.every((one) => runsAlone(one, root)),
    ),
  );
}

function folderOf({ start }: Root): string {
  return isFile(start) ? posix.dirname(start.path) : start.path;
}

function isFile({ kind }: Start): boolean {
  return kind === 'file' || kind === 'values';
}

function specOf({ object }: Node): string {
  return canonicalJson(object.spec ?? null);
}
