import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listAt, type JsonMap } from '../../src/api/json.ts';
import { issueToken } from '../../src/sandbox/agent-process.ts';
import { kubeconfigOf, type ClusterAccess } from '../../src/sandbox/control-plane/access.ts';
import { admin, cluster } from './cluster.ts';
import { eventually } from './eventually.ts';
import { account, binding, role } from './manifests.ts';
import { temporaryFolder } from './processes.ts';
import type { Tenant } from './tenant.ts';

/** The kubeconfig of someone who may only read these resources, in the tenant's namespace. Its context names that. */
export function readerOf(tenant: Tenant, ...resources: string[]): Promise<string> {
  return userOf(tenant, [{ apiGroups: ['*'], resources, verbs: ['get', 'list', 'watch'] }]);
}

/** The same for someone with these rules. */
export async function userOf(tenant: Tenant, rules: JsonMap[]): Promise<string> {
  const reader = { namespace: tenant.namespace, name: 'reader' };
  for (const object of [account('reader'), role('reader', rules), binding('reader', 'Role/reader', reader)]) {
    await tenant.create(object);
  }
  await eventually(() => isGranted(reader, rules[0]));
  return kubeconfigFile({ ...cluster.access, token: await issueToken(admin, reader) }, tenant.namespace);
}

/** The API server authorizes from a cache, which gets a new role and its binding a moment later. */
async function isGranted({ namespace, name }: Tenant['deployer'], rule: JsonMap | undefined): Promise<boolean> {
  const first = (field: string): unknown => listAt(rule, field)[0];
  const [verb, group, resource] = ['verbs', 'apiGroups', 'resources'].map(first);
  const resourceAttributes = { namespace, verb, group, resource, name: first('resourceNames') };
  const { status } = await admin.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    body: { spec: { user: `system:serviceaccount:${namespace}:${name}`, resourceAttributes } },
  });
  return status.allowed;
}

export function kubeconfigFile(access: ClusterAccess, namespace = 'default'): string {
  const file = join(temporaryFolder(), 'kubeconfig');
  writeFileSync(file, kubeconfigOf(access).replace('namespace: default', `namespace: ${namespace}`));
  return file;
}
