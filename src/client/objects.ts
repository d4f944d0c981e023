import type { App, AppName } from '../api/app.ts';
import { ownerSelector } from '../api/marks.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../api/object.ts';
import { recordOf } from '../api/record.ts';
import type { AppStatus } from '../api/status.ts';
import type { TreeNode } from '../api/view.ts';
import { isCustom } from '../apply/health/health.ts';
import { leftoversOf, NOTHING_APPLIED } from '../apply/removal/leftovers.ts';
import { parseScope, scopeKey } from '../apply/scopes.ts';
import { mapLimited } from '../host/concurrency.ts';
import { append } from '../host/groups.ts';
import { APPS } from '../kube/resources.ts';
import { healthsOf, totalOf } from './health.ts';
import { instanceKinds } from './kinds.ts';
import { PARALLEL_LISTS, type ClusterReader } from './reader.ts';
import { childKindsOf, treeOf } from './view/tree.ts';

/** Only the metadata of these kinds is listed: their data does not affect health, and may be large or secret. */
const METADATA_ONLY_KINDS = new Set(['Secret', 'ConfigMap']);

export interface TreeOwner {
  /** Undefined for an instance that has no App yet. */
  address: AppName | undefined;
  /** Also undefined if the user may not read the App. */
  app: App | undefined;
  status: AppStatus;
  /** The namespace of the App or the instance. */
  namespace: string;
  /** Of an App with more objects, child Apps are not listed. Those that its status names are still shown. */
  maxChildApps?: number;
}

/** `listed` has the live objects behind the nodes, as far as the user may list them. */
export async function readTree(
  reader: ClusterReader,
  owner: TreeOwner,
): Promise<{ tree: TreeNode[]; listed: KubeObject[] }> {
  const { app, status } = owner;
  const isRemote = app?.spec.cluster !== undefined;
  if (isRemote) reader.addGap('The objects are in another cluster, and are shown as the agent last reported them.');
  const owned = isRemote ? [] : await listOwned(reader, owner);
  const appKinds = new Set([APPS, ...instanceKinds(reader.apis)].map(kindKeyOf));
  const parents = owned.filter((object) => !appKinds.has(kindKeyOf(object)));
  const [children, healths] = await Promise.all([listChildren(reader, parents), healthsOf(reader, owned, app, status)]);
  const tree = treeOf({ owned, children, status, healths, appKinds });
  const hidden = totalOf(status) - tree.filter(({ role }) => role !== 'hook').length;
  if (hidden > 0) reader.addGap(`${hidden} more of its objects ${hidden === 1 ? 'is' : 'are'} not shown.`);
  return { tree, listed: [...owned, ...[...children.values()].flat()] };
}

async function listOwned(reader: ClusterReader, owner: TreeOwner): Promise<KubeObject[]> {
  const { address, app, status, namespace, maxChildApps = Infinity } = owner;
  if (address === undefined) return [];
  const { components = [] } = status;
  const recorded = recordedScopes(app);
  const known = new Set(
    recorded ??
      components.map((one) => scopeKey({ ...one, group: groupOf(one.apiVersion), namespace: one.namespace ?? '' })),
  );
  // Without the inventory, the objects that the status omits could be of any kind, so try them all.
  const guessed = recorded === undefined && totalOf(status) > components.length ? allScopesIn(reader, namespace) : [];
  const lists = await mapLimited([...new Set([...known, ...guessed])], PARALLEL_LISTS, async (key) => {
    const scope = parseScope(key);
    const [resource] = reader.apis.versionsOf(scope);
    if (resource === undefined && reader.apis.unavailableGroups.has(scope.group)) {
      reader.addGap(`The kind ${scope.kind} cannot be listed: the API of ${scope.group} is unavailable.`);
    }
    if (resource === undefined || (totalOf(status) > maxChildApps && resource.categories?.includes('towline')))
      return [];
    const metadataOnly = METADATA_ONLY_KINDS.has(kindKeyOf(resource));
    const options = { namespace: scope.namespace, labelSelector: ownerSelector(address), metadataOnly };
    return (await reader.list(resource, options, !known.has(key))) ?? [];
  });
  return leftoversOf({ ...address, remote: false }, lists.flat(), NOTHING_APPLIED);
}

/** A damaged record is ignored here, because the App's status already reports it. */
function recordedScopes(app: App | undefined): string[] | undefined {
  try {
    return app && recordOf(app)?.scopes;
  } catch {
    return undefined;
  }
}

function allScopesIn({ apis }: ClusterReader, namespace: string): string[] {
  const resources = apis.preferredVersions().filter((one) => one.stored && one.namespaced && one.kind !== 'Event');
  return resources.map(({ apiVersion, kind }) => scopeKey({ group: groupOf(apiVersion), kind, namespace }));
}

/** Follows owner references downwards, with one list for each kind and namespace however many workloads there are. */
async function listChildren(reader: ClusterReader, roots: readonly KubeObject[]): Promise<Map<string, KubeObject[]>> {
  const children = new Map<string, KubeObject[]>();
  const placed = new Set(roots.map(({ metadata }) => metadata.uid));
  for (let parents = roots; parents.length > 0;) {
    const candidates = await listScopes(reader, parents.flatMap(childScopesOf));
    const ancestors = await ancestorsOf(reader, parents, candidates);
    parents = candidates.filter((object) => {
      const parent = object.metadata.ownerReferences?.map(({ uid }) => ancestors.get(uid)).find(Boolean);
      if (parent === undefined || placed.has(object.metadata.uid)) return false;
      placed.add(object.metadata.uid);
      append(children, parent, object);
      return true;
    });
  }
  return children;
}

function childScopesOf(parent: KubeObject): string[] {
  return childKindsOf(parent).map((kind) => scopeKey({ ...kind, namespace: parent.metadata.namespace ?? '' }));
}

/**
 * The UID of the one of `parents` that each UID stands for. An operator may put custom objects of its own between an
 * App's object and the workloads, and those stand for the App's object.
 */
async function ancestorsOf(
  reader: ClusterReader,
  parents: readonly KubeObject[],
  candidates: readonly KubeObject[],
): Promise<Map<string | undefined, string | undefined>> {
  const ancestors = new Map(parents.map(({ metadata: { uid } }) => [uid, uid]));
  const operated = new Set(parents.filter(isCustom).map(({ metadata }) => metadata.namespace));
  const tried = new Set<string>();
  const between: KubeObject[] = [];
  for (let owned = candidates.filter(({ metadata }) => operated.has(metadata.namespace)); owned.length > 0;) {
    const scopes = owned.flatMap(({ metadata: { namespace = '', ownerReferences = [] } }) =>
      ownerReferences
        .filter((owner) => !ancestors.has(owner.uid) && isCustom({ ...owner, metadata: owner }))
        .map(({ apiVersion, kind }) => scopeKey({ group: groupOf(apiVersion), kind, namespace })),
    );
    const untried = scopes.filter((scope) => !tried.has(scope) && tried.add(scope));
    owned = await listScopes(reader, untried, true);
    between.push(...owned);
  }
  for (let known = 0; known < ancestors.size;) {
    known = ancestors.size;
    for (const { uid, ownerReferences = [] } of between.map(({ metadata }) => metadata)) {
      const ancestor = ownerReferences.map((owner) => ancestors.get(owner.uid)).find(Boolean);
      if (ancestor !== undefined && !ancestors.has(uid)) ancestors.set(uid, ancestor);
    }
  }
  return ancestors;
}

/** With `areOwners`, only metadata is listed, and a refusal is no gap: the objects may be another App's. */
async function listScopes(reader: ClusterReader, scopes: readonly string[], areOwners = false): Promise<KubeObject[]> {
  const lists = await mapLimited(
    [...new Set(scopes)].map(parseScope),
    PARALLEL_LISTS,
    async ({ namespace, ...kind }) => {
      const [resource] = reader.apis.versionsOf(kind);
      if (!resource?.namespaced) return [];
      return (await reader.list(resource, { namespace, metadataOnly: areOwners }, areOwners)) ?? [];
    },
  );
  return lists.flat();
}
