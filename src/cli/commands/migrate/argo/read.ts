import { textAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import type { Note } from '../field.ts';
import type { Checkout, Conversion } from '../tool.ts';
import { ARGO_NAMESPACE, type Outcome } from './app.ts';
import { clustersOf, type Placed, type Root } from './clusters.ts';
import { Graph, nameOf, reachedFrom, type Node } from './graph.ts';
import { Kustomizations } from './kustomizations.ts';
import { settleOwners } from './owners.ts';
import { limitsOf } from './projects.ts';
import { deploys, isArgoObject, readRepository } from './repository.ts';
import { startsOf, type Start } from './roots.ts';
import { KEEP } from './set/children.ts';
import { parentOf } from './set/parent.ts';

const WIDER_THAN_PROJECT: Note = {
  field: 'spec.project',
  text: 'allowed less than the account has, whose rights come from no render. Narrow them.',
  pauses: true,
};

/** Converts what a checkout's root Applications and ApplicationSets lead to. */
export async function readArgo(checkout: Checkout): Promise<Conversion[]> {
  const repository = await readRepository(checkout);
  const reader = { repository, kustomizations: new Kustomizations(repository) };
  const [graph, starts] = [new Graph(reader), await startsOf(reader)];
  const candidates: Root[] = [];
  const follow = async (among: readonly Start[], known?: ReadonlySet<string>): Promise<void> => {
    const all = among.flatMap((start) =>
      start.objects.filter((one) => deploys(one) && !known?.has(nameOf(one))).map((object) => ({ start, object })),
    );
    const nodes = await graph.follow(all.map(({ object }) => object));
    for (const [index, { start }] of all.entries()) candidates.push({ start, node: nodes[index] as Node });
  };
  await follow(starts.filter(({ kind }) => kind !== 'values'));
  // What a render has given counts for more than a reading of values.
  const known = candidates.flatMap(({ node }) => [...reachedFrom(node)].map(({ object }) => nameOf(object)));
  await follow(
    starts.filter(({ kind }) => kind === 'values'),
    new Set(known),
  );
  const written = [...starts.flatMap(({ objects }) => objects), ...checkout.found.map(({ object }) => object)];
  const conversions: Conversion[] = [];
  const clusters = clustersOf(candidates);
  for (const [cluster, placed] of clusters) {
    const outcomes = await outcomesOf(placed, written);
    outcomes[0]?.notes.push(...repository.settings.notes);
    for (const outcome of outcomes) conversions.push({ ...outcome, cluster });
  }
  const read = new Set(
    [...clusters.values()].flat().flatMap(({ node }) => node.deployments.flatMap(({ folders }) => folders)),
  );
  for (const { path, objects, trouble } of starts) {
    if (objects.length > 0 || trouble === undefined || read.has(path)) continue;
    const from = { kind: 'Application', name: path || '.', namespace: undefined };
    const failure = `this folder has Applications, but no root deploys it, and it does not render: ${trouble}`;
    conversions.push({ from, cluster: [...clusters.keys()][0] ?? 'default', apps: [], notes: [], failure });
  }
  return conversions;
}

async function outcomesOf(placed: readonly Placed[], written: readonly KubeObject[]): Promise<Outcome[]> {
  // Clusters may share a node, and each changes its Apps.
  const members = placed.map(({ node, notes }) =>
    node.deployments.map((one) => {
      const outcome = structuredClone(one.outcome);
      if (node.expansion === undefined) outcome.notes.unshift(...notes);
      return { ...one, outcome };
    }),
  );
  const all = members.flat();
  settleOwners(all);
  const projects = [...all.flatMap(({ gives }) => gives), ...written].filter((one) =>
    isArgoObject(one, ['AppProject']),
  );
  const local = all.filter(({ isRemote }) => !isRemote).flatMap(({ objects }) => objects);
  const namespaces = new Set(local.filter(({ kind }) => kind === 'Namespace').map(({ metadata }) => metadata.name));

  const outcomes: Outcome[] = [];
  for (const [index, { node, notes, isKept }] of placed.entries()) {
    const { object, expansion, failure } = node;
    const deployments = members[index] ?? [];
    const from = {
      kind: object.kind,
      name: object.metadata.name,
      namespace: object.metadata.namespace || ARGO_NAMESPACE,
    };
    const outcome = expansion
      ? await parentOf(expansion, deployments, namespaces)
      : (deployments[0]?.outcome ?? { from, apps: [], notes: [], failure });
    if (expansion) outcome.notes.unshift(...notes);
    const specs =
      deployments.length > 0
        ? deployments.map(({ application }) => application.spec)
        : [(object.spec as KubeObject | undefined)?.template];
    const names = specs.map((spec) => textAt(spec, 'project') ?? textAt(spec, 'spec', 'project') ?? 'default');
    const limits = [...new Set(names)].map((name) => limitsOf(name, projects));
    const allowed = limits.every((one) => one.namespaces) ? limits.flatMap((one) => one.namespaces ?? []) : undefined;
    const isOpen = limits.every((one) => one.isOpen);
    const isUnknown = expansion?.isListed === false || deployments.some((one) => !one.isRendered && !one.isRemote);
    for (const app of outcome.apps) {
      outcome.notes.push(...limits.flatMap((one) => one.notes));
      app.allowedNamespaces = allowed;
      if (app.childAccount !== undefined) app.childAccount.anyNamespace = isOpen;
      if (isUnknown && !isOpen && allowed === undefined) outcome.notes.push(WIDER_THAN_PROJECT);
      if (isKept) app.annotations = { ...app.annotations, ...KEEP };
    }
    outcomes.push(outcome);
  }
  return outcomes;
}
