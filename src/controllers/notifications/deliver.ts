import { Failure } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import type { Notification } from '../../api/spec/notifications.ts';
import { accessAs, parseHttpUrl } from '../../fetch/net/access.ts';
import type { HttpClient } from '../../fetch/net/client.ts';
import type { KubeClient } from '../../kube/client.ts';
import { SECRETS } from '../../kube/resources.ts';
import { REQUESTS, type ReadKey, type Delivery } from './requests.ts';

const DEADLINE_MS = 10_000;
const MAX_RESPONSE_BYTES = 64 * 1024;
const EVERY_STATUS = Array.from({ length: 400 }, (_, index) => 200 + index);
const RETRIABLE_STATUSES = [408, 409, 425, 429];

/** Why a delivery failed. It never contains the URL, which for some receivers is the credential. */
interface DeliveryError {
  cause: string;
  /** The receiver rejected the request, so retrying is pointless. */
  final: boolean;
  retryAfterMs?: number;
}

class MissingKey extends Error {}

/** Returns undefined on success. The Secret is read for each attempt, so that a corrected Secret takes effect. */
export async function deliver(
  { kube, http }: { kube: KubeClient; http: HttpClient },
  { type, secretRef: { name } }: Notification,
  delivery: Delivery,
  signal: AbortSignal,
): Promise<DeliveryError | undefined> {
  try {
    const secret = await kube.with({ signal }).get(SECRETS, { namespace: delivery.app.metadata.namespace, name });
    if (secret === undefined) return { cause: 'there is no such Secret', final: false };
    const text = (field: string): string | undefined =>
      new TextDecoder().decode(Buffer.from(textAt(secret, 'data', field) ?? '', 'base64')).trim() || undefined;
    const key: ReadKey = (field, fallback) => {
      const value = text(field) ?? fallback;
      if (value === undefined) throw new MissingKey(`the Secret has no key ${field}`);
      return value;
    };
    const { body, ...post } = REQUESTS[type](delivery, key, new Date());
    const url = parseHttpUrl(post.url, { query: true });
    const headers = { 'content-type': 'application/json', ...post.headers };
    const limits = { accept: EVERY_STATUS, maxBytes: MAX_RESPONSE_BYTES, deadlineMs: DEADLINE_MS, signal };
    const access = accessAs(new URL(url.origin), undefined, text('ca.crt'));
    return await http.request({ url, access, headers, body, ...limits }, async ({ status, header }) => {
      if (status < 300) return undefined;
      const retryAfterMs = Number(header('retry-after')) * 1000 || undefined;
      const isLimited = retryAfterMs !== undefined || header('x-ratelimit-remaining') === '0';
      const final = status < 500 && !RETRIABLE_STATUSES.includes(status) && !isLimited;
      return { cause: `the receiver answered HTTP ${status}`, final, retryAfterMs };
    });
  } catch (error) {
    if (error instanceof MissingKey) return { cause: error.message, final: false };
    const reason = error instanceof Failure ? error.details.reason : (error as Error).name;
    return { cause: `it cannot be sent: ${reason}`, final: false };
  }
}
