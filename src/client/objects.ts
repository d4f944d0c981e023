import type { App, AppName } from '../api/app.ts';
import { ownerSelector } from '../api/marks.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../api/object.ts';
import { recordOf } from '../api/record.ts';
import type { AppStatus } from '../api/status.ts';
import type { TreeNode } from '../api/view.ts';
import { leftoversOf, NOTHING_APPLIED } from '../apply/removal/leftovers.ts';
import { parseScope, scopeKey } from '../apply/scopes.ts';
import { mapLimited } from '../host/concurrency.ts';
import { APPS } from '../kube/resources.ts';
import { instanceKinds } from './kinds.ts';
import { PARALLEL_LISTS, type Reading } from './reading.ts';
import { childKindsOf, treeOf } from './view/tree.ts';

/** Their content says nothing of their health, and is better not held. */
const OPAQUE_KINDS = new Set(['Secret', 'ConfigMap']);

export interface Deployed {
  /** Undefined for an instance that has no App yet. */
  address: AppName | undefined;
  /** Undefined also where the user may not read it. */
  app: App | undefined;
  status: AppStatus;
  /** Of the App or the instance. */
  namespace: string;
}

export async function readTree(reading: Reading, deployed: Deployed): Promise<TreeNode[]> {
  const { app, status } = deployed;
  const isRemote = app?.spec.cluster !== undefined;
  if (isRemote) reading.note('The objects are in another cluster, and are shown as the agent last reported them.');
  const owned = isRemote ? [] : await listOwned(reading, deployed);
  const appKinds = new Set([APPS, ...instanceKinds(reading.catalogue)].map(kindKeyOf));
  const parents = owned.filter((object) => !appKinds.has(kindKeyOf(object)));
  const [options] = (app?.spec.deploy ?? []).map(({ apply, kapp }) => apply ?? kapp);
  const checkedKinds = new Set(options?.healthChecks?.map(kindKeyOf));
  const tree = treeOf({ owned, children: await listChildren(reading, parents), status, checkedKinds, appKinds });
  const hidden = totalOf(status) - tree.filter(({ role }) => role !== 'hook').length;
  if (hidden > 0) reading.note(`${hidden} more of its objects ${hidden === 1 ? 'is' : 'are'} not shown.`);
  return tree;
}

function totalOf({ componentsReady = '0/0' }: AppStatus): number {
  return Number(componentsReady.split('/')[1]);
}

async function listOwned(reading: Reading, { address, app, status, namespace }: Deployed): Promise<KubeObject[]> {
  if (address === undefined) return [];
  const { components = [] } = status;
  const recorded = recordedScopes(app);
  const known = new Set(
    recorded ??
      components.map((one) => scopeKey({ ...one, group: groupOf(one.apiVersion), namespace: one.namespace ?? '' })),
  );
  // Without the record, what the status leaves out may be of any kind.
  const guessed = recorded === undefined && totalOf(status) > components.length ? allScopesIn(reading, namespace) : [];
  const lists = await mapLimited([...new Set([...known, ...guessed])], PARALLEL_LISTS, async (key) => {
    const scope = parseScope(key);
    const [resource] = reading.catalogue.versionsOf(scope);
    if (resource === undefined) return [];
    const metadataOnly = OPAQUE_KINDS.has(kindKeyOf(resource));
    const options = { namespace: scope.namespace, labelSelector: ownerSelector(address), metadataOnly };
    return (await reading.list(resource, options, !known.has(key))) ?? [];
  });
  return leftoversOf({ ...address, remote: false }, lists.flat(), NOTHING_APPLIED);
}

/** A damaged record is the App's own failure, which the status tells. */
function recordedScopes(app: App | undefined): string[] | undefined {
  try {
    return app && recordOf(app)?.scopes;
  } catch {
    return undefined;
  }
}

function allScopesIn({ catalogue }: Reading, namespace: string): string[] {
  const resources = catalogue.preferredVersions().filter((one) => one.stored && one.namespaced && one.kind !== 'Event');
  return resources.map(({ apiVersion, kind }) => scopeKey({ group: groupOf(apiVersion), kind, namespace }));
}

/** Follows owner references downwards, with one list for each kind and namespace however many workloads there are. */
async function listChildren(reading: Reading, roots: readonly KubeObject[]): Promise<Map<string, KubeObject[]>> {
  const children = new Map<string, KubeObject[]>();
  const placed = new Set(roots.map(({ metadata }) => metadata.uid));
  for (let parents = roots; parents.length > 0;) {
    const scopes = parents.flatMap((parent) =>
      childKindsOf(parent).map((kind) => scopeKey({ ...kind, namespace: parent.metadata.namespace ?? '' })),
    );
    const lists = await mapLimited([...new Set(scopes)].map(parseScope), PARALLEL_LISTS, async (scope) => {
      const [resource] = reading.catalogue.versionsOf(scope);
      return (resource && (await reading.list(resource, { namespace: scope.namespace }))) ?? [];
    });
    const uids = new Set(parents.map(({ metadata }) => metadata.uid));
    parents = lists.flat().filter((object) => {
      const parent = object.metadata.ownerReferences?.find(({ uid }) => uids.has(uid))?.uid;
      if (parent === undefined || placed.has(object.metadata.uid)) return false;
      placed.add(object.metadata.uid);
      children.set(parent, [...(children.get(parent) ?? []), object]);
      return true;
    });
  }
  return children;
}
