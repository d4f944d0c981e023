import type { KubeObject } from '../../api/object.ts';
import { instanceKinds, isApp, notInstalled } from '../../client/kinds.ts';
import { byName, objectNameOf } from '../../client/view/summary.ts';
import type { ListOptions } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import type { Lister } from '../../kube/lists.ts';
import { APPS, DEFINITIONS, type Resource } from '../../kube/resources.ts';
import { resourceNamed, type ClusterSession } from './target.ts';

/** The objects that the arguments of `towline get` select. */
export interface Selection {
  of: 'apps' | 'instances' | 'definitions';
  resources: Resource[];
  /** True for `get instances`, which lists every kind of instance that the user may read. */
  mixed: boolean;
  name?: string;
}

export async function selectionOf(cluster: ClusterSession, first = 'apps', second?: string): Promise<Selection> {
  if (first.includes('/') && second !== undefined) throw new Error('give KIND NAME or KIND/NAME, not both');
  const [kind = '', name = second] = first.split(/\/(.*)/s);
  if (/^instances?$/i.test(kind)) {
    if (name !== undefined) throw new Error(`name the instance by its kind, as in: towline get KIND/${name}`);
    return { of: 'instances', resources: instanceKinds(await cluster.discovery.apis()), mixed: true };
  }
  const select = (resource: Resource): Selection => {
    const of = isApp(resource) ? 'apps' : 'instances';
    return { of: resource.namespaced ? of : 'definitions', resources: [resource], mixed: false, name };
  };
  if (/^definitions?$/i.test(kind)) return select(DEFINITIONS);
  try {
    return select(await resourceNamed(cluster, kind));
  } catch (error) {
    // A single argument that is not a kind may be an App's name.
    const address = { namespace: cluster.namespace, name: kind };
    const app = name === undefined && (await cluster.client.get(APPS, address).catch(() => undefined));
    if (app) return { ...select(APPS), name: kind };
    if (name !== undefined || !(error instanceof Error) || error.name !== 'Error') throw error;
    throw new Error(`${error.message}, and no App of that name is in the namespace ${cluster.namespace}`);
  }
}

/** A kind that is forbidden or gone is skipped, unless no kind can be listed at all. */
export async function listSelected(
  list: Lister,
  { resources, mixed }: Selection,
  options: ListOptions,
): Promise<{ objects: KubeObject[]; forbidden: Resource[] }> {
  const results = await Promise.allSettled(resources.map((resource) => list(resource, options)));
  const errors = results.map((result): unknown => (result.status === 'rejected' ? result.reason : undefined));
  const fatal = errors.every(Boolean) ? errors[0] : errors.find((error) => error && !hasCode(error, 403, 404));
  const isOwnKind = mixed || resources[0]?.apiVersion === APPS.apiVersion;
  if (resources.length === 0 || (hasCode(fatal, 404) && isOwnKind)) throw notInstalled();
  if (fatal !== undefined) throw fatal;
  const objects = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  return {
    objects: objects.sort((a, b) => byName(objectNameOf(a), objectNameOf(b))),
    forbidden: resources.filter((_, index) => hasCode(errors[index], 403)),
  };
}
