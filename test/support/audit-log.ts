import { readFile } from 'node:fs/promises';

/** The fields of an `audit.k8s.io/v1` Event that say who requested what. */
export interface AuditedRequest {
  /** `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`. */
  verb: string;
  requestURI: string;
  user: { username: string };
  impersonatedUser?: { username: string };
  userAgent?: string;
  objectRef?: { apiGroup?: string; resource?: string; subresource?: string; namespace?: string; name?: string };
  responseStatus?: { code: number };
  requestReceivedTimestamp: string;
}

/**
 * The requests so far whose entry holds `text`, except those of Kubernetes' own components. A watch counts once, when
 * it opens. The other entries are not parsed, since all tests share one log.
 */
export async function readAuditLog(file: string, text: string): Promise<AuditedRequest[]> {
  const log = await readFile(file);
  const requests = new Map<string, AuditedRequest>();
  for (let at = log.indexOf(text); at >= 0;) {
    const end = log.indexOf('\n', at);
    // A line with no newline is still being written.
    if (end < 0) break;
    const entry = JSON.parse(log.toString('utf8', log.lastIndexOf('\n', at) + 1, end)) as AuditedRequest & {
      auditID: string;
    };
    if (!requests.has(entry.auditID)) requests.set(entry.auditID, entry);
    at = log.indexOf(text, end);
  }
  return [...requests.values()];
}
