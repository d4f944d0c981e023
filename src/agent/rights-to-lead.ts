import type { Logger } from 'pino';
import { messageOf } from '../api/failure.ts';
import { groupOf } from '../api/object.ts';
import { isWorthLogging, retry, retryDelayMs } from '../host/retry.ts';
import { isAllowed, type ResourceAttributes } from '../kube/access-review.ts';
import type { KubeClient } from '../kube/client.ts';
import { APPS, LEASES } from '../kube/resources.ts';

const MAX_RETRY_MS = 10_000;

interface RightsOptions {
  client: KubeClient;
  lease: { namespace: string; name: string };
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  log: Logger;
}

/**
 * Resolves once the agent's account may hold the Lease and write to Apps, and rejects only when `signal` aborts.
 * A standby does neither, so without this check a pod that can never lead would replace one that does.
 */
export async function untilAllowedToLead(options: RightsOptions, signal: AbortSignal): Promise<void> {
  const policy = {
    maxAttempts: Infinity,
    isRetriable: () => !signal.aborted,
    delayMs(attempt: number, error: unknown) {
      if (isWorthLogging(attempt)) options.log.warn({ cause: messageOf(error) }, 'not ready to lead');
      return retryDelayMs(attempt, MAX_RETRY_MS);
    },
    signal,
  };
  const rights = rightsToLead(options);
  await retry(policy, async () => {
    const allowed = await Promise.all(rights.map((right) => isAllowed(options.client.with({ signal }), right)));
    const missing = rights.filter((_, index) => !allowed[index]);
    if (missing.length > 0) throw new Error(`the agent's account may not ${missing.map(describe).join(', ')}`);
  });
}

/** The rights to Secrets and to impersonate are left out, since an admin may grant them name by name. */
function rightsToLead({ lease, namespaces }: RightsOptions): ResourceAttributes[] {
  const leases = { group: groupOf(LEASES.apiVersion), resource: LEASES.plural, namespace: lease.namespace };
  const apps = { verb: 'patch', group: groupOf(APPS.apiVersion), resource: APPS.plural };
  return [
    { ...leases, verb: 'get', name: lease.name },
    { ...leases, verb: 'update', name: lease.name },
    ...(namespaces.length > 0 ? namespaces : [undefined]).flatMap((namespace) => [
      { ...apps, namespace },
      { ...apps, namespace, subresource: 'status' },
    ]),
  ];
}

function describe({ verb, resource, subresource, namespace }: ResourceAttributes): string {
  return `${verb} ${resource}${subresource ? `/${subresource}` : ''} in ${namespace ?? 'all namespaces'}`;
}
