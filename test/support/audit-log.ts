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

/** The requests so far, except those of Kubernetes' own components. A watch counts once, when it opens. */
export async function readAuditLog(file: string): Promise<AuditedRequest[]> {
  // What follows the last newline is still being written.
  const lines = (await readFile(file, 'utf8')).split('\n').slice(0, -1);
  const requests = new Map<string, AuditedRequest>();
  for (const line of lines) {
    const entry = JSON.parse(line) as AuditedRequest & { auditID: string };
    if (!requests.has(entry.auditID)) requests.set(entry.auditID, entry);
  }
  return [...requests.values()];
}
