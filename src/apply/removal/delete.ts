import type { KubeObject } from '../../api/object.ts';
import type { Resource } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';

/** Deletes an object unless it has changed since it was read. Returns it while it is terminating. */
export async function deleteObject(
  context: ApplyContext,
  resource: Resource,
  { metadata }: KubeObject,
): Promise<KubeObject | undefined> {
  await context.assertAppUnchanged();
  return context.client.delete(resource, metadata, { uid: metadata.uid, resourceVersion: metadata.resourceVersion });
}
