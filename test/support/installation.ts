import { auditedRequests } from './cluster.ts';
import type { Tenant } from './tenant.ts';

/** The actions whose Jobs have been created, in order. */
export async function actionsOf({ namespace }: Tenant): Promise<string> {
  const created = (await auditedRequests(namespace)).filter(
    ({ objectRef, responseStatus, requestURI }) =>
      objectRef?.resource === 'jobs' && responseStatus?.code === 201 && !requestURI.includes('dryRun'),
  );
  return created.map(({ objectRef }) => objectRef?.name?.replace(/^app-cnab-(run-)?/, '')).join(' ');
}
