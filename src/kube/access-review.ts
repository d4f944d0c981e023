import { groupOf } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import type { Resource } from './resources.ts';

export interface ResourceAttributes {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** The right to use a verb on one object, or without a name on every object of the resource. */
export function rightTo(
  verb: string,
  { apiVersion, plural }: Resource,
  { namespace, name }: Pick<ResourceAttributes, 'namespace' | 'name'>,
): ResourceAttributes {
  return { verb, group: groupOf(apiVersion), resource: plural, namespace, name };
}

/** Asks the API server whether the client may do something, as `kubectl auth can-i` does. */
export async function isAllowed(client: KubeClient, resourceAttributes: ResourceAttributes): Promise<boolean> {
  const { status } = await client.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } },
  });
  return status.allowed;
}
