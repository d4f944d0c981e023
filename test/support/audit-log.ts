import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';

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
export function readAuditLog(file: string): Promise<AuditedRequest[]> {
  return auditLogReader(file)();
}

/** `readAuditLog` for polling: each call parses only the lines that were added since the last one. */
export function auditLogReader(file: string): () => Promise<AuditedRequest[]> {
  const requests = new Map<string, AuditedRequest>();
  let offset = 0;
  return async () => {
    const start = offset;
    const added = await buffer(createReadStream(file, { start }));
    // The text after the last newline is still being written.
    for (const line of added.toString().split('\n').slice(0, -1)) {
      const entry = JSON.parse(line) as AuditedRequest & { auditID: string };
      if (!requests.has(entry.auditID)) requests.set(entry.auditID, entry);
    }
    offset = start + added.lastIndexOf('\n') + 1;
    return [...requests.values()];
  };
}
