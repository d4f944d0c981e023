import type { KubeObject } from '../../../src/api/object.ts';
import { namespace, withMetadata } from '../../support/manifests.ts';
import type { Tenant } from '../../support/tenant.ts';

/** Makes a second namespace. The result puts an object there. */
export async function otherNamespace(tenant: Tenant): Promise<(object: KubeObject) => KubeObject> {
  const name = `${tenant.namespace}-other`;
  await tenant.create(namespace(name));
  return (object) => withMetadata(object, { namespace: name });
}
