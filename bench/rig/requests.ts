import { setTimeout as delay } from 'node:timers/promises';
import { AGENT_ACCOUNT } from '../../src/sandbox/agent-process.ts';
import { readAuditLog, type AuditedRequest } from '../../test/support/audit-log.ts';

const AGENT_USER = `system:serviceaccount:${AGENT_ACCOUNT.namespace}:${AGENT_ACCOUNT.name}`;
const QUIET_MS = 1500;
const MAX_QUIET_TRIES = 40;

/** The agent's requests since a time, impersonated ones included, in the order of their arrival. */
export async function requestsSince(auditLog: string, since: number): Promise<AuditedRequest[]> {
  return (await readAuditLog(auditLog, AGENT_USER))
    .filter(({ user, requestReceivedTimestamp: time }) => user.username === AGENT_USER && Date.parse(time) >= since)
    .sort((a, b) => (a.requestReceivedTimestamp < b.requestReceivedTimestamp ? -1 : 1));
}

/** Like `requestsSince`, but first waits until the agent is quiet, for at most MAX_QUIET_TRIES tries. */
export async function requestsUntilQuiet(auditLog: string, since: number): Promise<AuditedRequest[]> {
  for (let tries = 1; ; tries++) {
    const quietSince = Date.now();
    await delay(QUIET_MS);
    const requests = await requestsSince(auditLog, since);
    const last = requests.findLast((request) => !isLease(request))?.requestReceivedTimestamp;
    if (last === undefined || Date.parse(last) < quietSince || tries === MAX_QUIET_TRIES) return requests;
  }
}

export function isLease({ objectRef }: AuditedRequest): boolean {
  return objectRef?.resource === 'leases';
}

export function isWrite({ verb, requestURI }: AuditedRequest): boolean {
  return !['get', 'list', 'watch'].includes(verb) && !requestURI.includes('dryRun=');
}

/** `200 patch apps/status, 100 get services`, the most frequent first. */
export function breakdownOf(requests: readonly AuditedRequest[]): string {
  const counts = new Map<string, number>();
  for (const { verb, objectRef: { resource = 'discovery', subresource } = {} } of requests) {
    const key = `${verb} ${resource}${subresource === undefined ? '' : `/${subresource}`}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([key, count]) => `${count} ${key}`)
    .join(', ');
}
