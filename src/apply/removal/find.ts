import { Failure, type Stage } from '../../api/failure.ts';
import { ownerSelector } from '../../api/marks.ts';
import { idOf, kindKey, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { NAMESPACES, type Resource } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type Cluster, type ApplyContext } from '../context.ts';
import { failureOf, unavailableGroup } from '../failures.ts';
import { parseScope, scopeKey, type Scope } from '../scopes.ts';
import { leftoversOf, NOTHING_APPLIED } from './leftovers.ts';

export interface Owned {
  object: KubeObject;
  resource: Resource;
  scope: string;
}

type Searcher = Pick<ApplyContext, 'cluster' | 'client' | 'owner'>;

/** Every object in these scopes that the App provably owns. A failed list throws, and never counts as empty. */
export async function listOwned(searcher: Searcher, scopes: readonly string[], stage: Stage): Promise<Owned[]> {
  return (await mapLimited(scopes, PARALLEL_OBJECTS, (scope) => listScope(searcher, scope, stage))).flat();
}

/** Like `listOwned`, but lists only metadata, with the agent's own rights. Undefined if the agent is forbidden. */
export async function listOwnedAsAgent(
  { cluster, owner }: Omit<Searcher, 'client'>,
  scopes: readonly string[],
): Promise<Owned[] | undefined> {
  const list = (scope: string): Promise<Owned[]> =>
    listServed({ cluster, owner, client: cluster.client }, scope, 'teardown', true);
  return (await ignoreCodes([403], mapLimited(scopes, PARALLEL_OBJECTS, list)))?.flat();
}

/** Searches every kind for the App's objects and returns their scopes, for an App whose record was lost. */
export async function searchScopes({ cluster, owner }: Omit<Searcher, 'client'>): Promise<string[]> {
  const options = {
    labelSelector: ownerSelector(owner),
    metadataOnly: true,
    namespace: cluster.watches.confined ? owner.namespace : undefined,
  };
  const resources = (await cluster.discovery.apis(0)).preferredVersions().filter(({ stored }) => stored);
  const lists = await mapLimited(resources, PARALLEL_OBJECTS, (resource) =>
    ignoreCodes([403, 404, 405, 500, 503], cluster.client.list(resource, options)),
  );
  const labelled = lists.flatMap((list) => list ?? []);
  return leftoversOf(owner, labelled, NOTHING_APPLIED).map((object) => scopeKey(idOf(object)));
}

async function listScope(searcher: Searcher, scope: string, stage: Stage): Promise<Owned[]> {
  try {
    return await listServed(searcher, scope, stage, false);
  } catch (error) {
    // 403 is expected if the namespace was deleted with its RoleBindings, or the account could never create the kind.
    if (hasCode(error, 403) && (await isSurelyEmpty(searcher, scope))) return [];
    const { details } = failureOf(error, stage, describeScope(parseScope(scope)));
    throw new Failure({ ...details, cause: `cannot list them, so nothing is deleted: ${details.cause}` });
  }
}

async function listServed(searcher: Searcher, scope: string, stage: Stage, metadataOnly: boolean): Promise<Owned[]> {
  const { cluster, client, owner } = searcher;
  const parsed = parseScope(scope);
  const options = { namespace: parsed.namespace, labelSelector: ownerSelector(owner), metadataOnly };
  const list = async (resource: Resource): Promise<Owned[]> => {
    const labelled = await client.list(resource, options);
    return leftoversOf(owner, labelled, NOTHING_APPLIED).map((object) => ({ object, resource, scope }));
  };
  const [cached] = (await cluster.discovery.apis()).versionsOf(parsed);
  const found = cached && (await ignoreCodes([404], list(cached)));
  if (found !== undefined) return found;
  const resource = await servedNow(cluster, parsed, stage);
  return resource === undefined ? [] : list(resource);
}

/** Undefined if the kind no longer exists, which means that it has no objects. */
async function servedNow({ discovery }: Cluster, scope: Scope, stage: Stage): Promise<Resource | undefined> {
  const apis = await discovery.completeApis();
  const [resource] = apis.versionsOf(scope);
  if (resource === undefined && apis.unavailableGroups.has(scope.group)) {
    throw unavailableGroup(stage, describeScope(scope), scope.group);
  }
  return resource;
}

async function isSurelyEmpty(searcher: Searcher, scope: string): Promise<boolean> {
  const owned = await listOwnedAsAgent(searcher, [scope]);
  return owned === undefined ? isNamespaceGone(searcher.client, parseScope(scope).namespace) : owned.length === 0;
}

async function isNamespaceGone(client: KubeClient, name: string): Promise<boolean> {
  const isGone = async (): Promise<boolean> => (await client.get(NAMESPACES, { name })) === undefined;
  return name !== '' && ((await ignoreCodes([403], isGone())) ?? false);
}

export function describeScope(scope: Scope): string {
  return `objects of the kind ${kindKey(scope)}${scope.namespace === '' ? '' : ` in ${scope.namespace}`}`;
}
