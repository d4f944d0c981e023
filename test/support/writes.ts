import { LABEL } from '../../src/api/marks.ts';
import type { ClusterHandle } from './cluster-handle.ts';
import { auditedRequests, cluster } from './cluster.ts';
import { configMap, deployment, job, secret } from './manifests.ts';
import type { Tenant } from './tenant.ts';

const WRITE_VERBS = ['create', 'update', 'patch', 'delete'];

/**
 * The writes that the tenant's account, or helm in the tenant's namespace, has made, in order: `+name` created an
 * object, `~name` updated it and `-name` deleted it. Dry runs and refused requests are left out.
 */
export async function writesOf({ namespace }: Tenant, on: ClusterHandle = cluster): Promise<string[]> {
  const requests = await auditedRequests(namespace, on);
  const account = `system:serviceaccount:${namespace}:deployer`;
  return requests.flatMap(({ verb, requestURI, impersonatedUser, userAgent, objectRef, responseStatus }) => {
    const isDeployer = impersonatedUser?.username === account || /^helm\//i.test(userAgent ?? '');
    const code = responseStatus?.code ?? 500;
    if (!isDeployer || !WRITE_VERBS.includes(verb) || code >= 300 || requestURI.includes('dryRun')) return [];
    const sign = verb === 'delete' ? '-' : code === 201 ? '+' : '~';
    return `${sign}${objectRef?.name}`;
  });
}

/** The resourceVersion of each ConfigMap, Secret, Job and Deployment that an App deployed, by `Kind/name`. */
export async function resourceVersionsOf(tenant: Tenant): Promise<Record<string, string | undefined>> {
  const kinds = [configMap(''), secret(''), job(''), deployment('')];
  const lists = await Promise.all(kinds.map((kind) => tenant.list(kind, LABEL.app)));
  return Object.fromEntries(
    lists.flat().map(({ kind, metadata }) => [`${kind}/${metadata.name}`, metadata.resourceVersion]),
  );
}
