import { textAt } from '../../api/json.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { retry } from '../../host/retry.ts';
import { ApiError, isRefusal } from '../../kube/errors.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { contains, NAMESPACE_KIND, protectionOf } from '../protection.ts';
import { occupantsOf } from './leftovers.ts';

/** Keeping is final, so a transient error should not decide it, nor a 404 for a kind that was just deleted. */
const RETRY = {
  maxAttempts: 3,
  isRetriable: (error: unknown): boolean => error instanceof ApiError && (error.code === 404 || !isRefusal(error)),
  delayMs: (): number => 500,
};
const UNCHECKED = 'what it holds cannot be checked';

/**
 * Why an object must be kept for what it holds. Only a Namespace or CRD that is not marked to be pruned ever is. The
 * `deleted` objects do not count, and the `spared` ones count whoever owns them.
 */
export async function whyOccupied(
  context: ApplyContext,
  container: KubeObject,
  deleted: readonly KubeObject[] = [],
  spared: readonly KubeObject[] = [],
): Promise<string | undefined> {
  if (protectionOf(container).verdict !== 'unlessEmpty' || container.metadata.deletionTimestamp) return undefined;
  const inside = spared.filter((object) => contains(container, idOf(object)));
  if (inside.length > 0) return describeOccupants(inside);
  const occupancy = await occupancyOf(context, container, new Set(deleted.map(({ metadata }) => metadata.uid)), 'some');
  return typeof occupancy === 'string' ? occupancy : describeOccupants(occupancy);
}

/** The objects in a Namespace or CRD that somebody may miss, or why they are not known. */
type Occupancy = KubeObject[] | string;

export async function occupancyOf(
  context: ApplyContext,
  container: KubeObject,
  deletedLater: ReadonlySet<unknown>,
  wanted: 'some' | 'all',
): Promise<Occupancy> {
  const read = (): Promise<Occupancy> =>
    kindKeyOf(container) === NAMESPACE_KIND
      ? namespaceOccupancy(context, container, deletedLater)
      : crdOccupancy(context, container, deletedLater, wanted);
  try {
    return await retry({ ...RETRY, signal: context.signal }, read);
  } catch (error) {
    // A token that is refused now may be accepted, or replaced, by the next request.
    if (!(error instanceof ApiError) || error.code === 401) throw error;
    return `${UNCHECKED}: ${error.message}`;
  }
}

async function namespaceOccupancy(
  { cluster, client, owner }: ApplyContext,
  { metadata: { name: namespace } }: KubeObject,
  deletedLater: ReadonlySet<unknown>,
): Promise<Occupancy> {
  const apis = await cluster.discovery.completeApis();
  const [unavailable] = apis.unavailableGroups;
  if (unavailable !== undefined) return `${UNCHECKED}: the API group ${unavailable} does not answer`;
  const resources = apis.preferredVersions().filter(({ namespaced, stored }) => namespaced && stored);
  const lists = await mapLimited(resources, PARALLEL_OBJECTS, (resource) =>
    client.list(resource, { namespace, metadataOnly: true }),
  );
  const contents = lists.flat().filter(({ metadata }) => !deletedLater.has(metadata.uid));
  return occupantsOf(owner, contents, new Set(resources.map(kindKeyOf)));
}

async function crdOccupancy(
  { cluster, client }: ApplyContext,
  crd: KubeObject,
  deletedLater: ReadonlySet<unknown>,
  wanted: 'some' | 'all',
): Promise<Occupancy> {
  const kind = { group: textAt(crd, 'spec', 'group') ?? '', kind: textAt(crd, 'spec', 'names', 'kind') ?? '' };
  const [resource] = (await cluster.discovery.completeApis()).versionsOf(kind);
  if (resource === undefined) return `${UNCHECKED}: no version of it is served`;
  const objects = await (wanted === 'all'
    ? client.list(resource, { metadataOnly: true })
    : client.firstPage(resource, { metadataOnly: true, pageSize: deletedLater.size + 2 }));
  return objects.filter(({ metadata }) => !deletedLater.has(metadata.uid));
}

export function describeOccupants([first, ...others]: readonly KubeObject[]): string | undefined {
  return first && `it holds ${describeObject(idOf(first))}${others.length > 0 ? ' and more' : ''}`;
}
