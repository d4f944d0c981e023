import { listAt, textAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import { ignoreCodes } from './errors.ts';
import { pathOf, type Resource } from './resources.ts';

const MAX_EARLIER_VERSIONS = 10;

/**
 * Whether a terminating object was deleted with `--cascade=orphan`. The garbage collector removes that finalizer within
 * moments, so this also reads the object's earlier versions, which the API server keeps for about five minutes.
 */
export async function wasDeletedAsOrphaning(
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
): Promise<boolean> {
  const { namespace, name, uid } = object.metadata;
  let version: KubeObject | undefined = object;
  for (let count = 0; count < MAX_EARLIER_VERSIONS; count++) {
    if (version?.metadata.deletionTimestamp === undefined || version.metadata.uid !== uid) break;
    const { finalizers = [], resourceVersion = '' } = version.metadata;
    if (finalizers.includes('orphan')) return true;
    if (!/^\d+$/.test(resourceVersion)) break;
    const query: Record<string, string> = {
      fieldSelector: `metadata.name=${name}`,
      resourceVersion: `${BigInt(resourceVersion) - 1n}`,
      resourceVersionMatch: 'Exact',
    };
    const list = client.request<{ items: KubeObject[] }>({
      method: 'GET',
      path: pathOf(resource, { namespace }),
      query,
    });
    version = (await ignoreCodes([410], list))?.items[0];
  }
  return false;
}

/**
 * Whether a custom kind's CRD is being deleted, which deletes all its objects although nobody has named them. Discovery
 * then stops offering `create`, and unlike the CRD it is open to a confined agent.
 */
export async function isKindBeingDeleted(client: KubeClient, { plural, apiVersion }: Resource): Promise<boolean> {
  const list = await ignoreCodes([404], client.request({ method: 'GET', path: `/apis/${apiVersion}` }));
  const resource = listAt(list, 'resources').find((item) => textAt(item, 'name') === plural);
  return resource !== undefined && !listAt(resource, 'verbs').includes('create');
}
