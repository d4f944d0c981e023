import type { JsonMap } from '../../api/json.ts';
import { AGENT_FIELD_MANAGER, FINALIZER } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Resource } from '../../kube/resources.ts';

export const AS_AGENT = { fieldManager: AGENT_FIELD_MANAGER };

export function hasFinalizer({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.includes(FINALIZER) ?? false;
}

/** Fails with 409 if the object has changed. */
export function setFinalizer<T extends KubeObject>(
  client: KubeClient,
  resource: Resource,
  object: T,
  isPresent: boolean,
): Promise<T> {
  const { finalizers = [], resourceVersion } = object.metadata;
  const others = finalizers.filter((name) => name !== FINALIZER);
  const metadata = { resourceVersion, finalizers: isPresent ? [...others, FINALIZER] : others };
  return client.patch<T>(resource, object.metadata, { metadata }, AS_AGENT);
}

export function setStatus<T extends KubeObject>(
  client: KubeClient,
  resource: Resource,
  object: T,
  status: JsonMap,
): Promise<T> {
  const patch = [
    { op: 'test', path: '/metadata/uid', value: object.metadata.uid },
    { op: 'add', path: '/status', value: status },
  ];
  return client.patch<T>(resource, object.metadata, patch, { ...AS_AGENT, subresource: 'status' });
}
