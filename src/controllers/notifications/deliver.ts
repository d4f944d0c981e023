import { text } from 'node:stream/consumers';
import { Failure } from '../../api/failure.ts';
import type { Notification } from '../../api/spec/notifications.ts';
import { dataOf } from '../../api/references.ts';
import { SourceSecret } from '../../fetch/net/secret.ts';
import { EVERY_STATUS, type HttpClient } from '../../fetch/net/client.ts';
import { Throttled } from '../../fetch/net/failures.ts';
import { hasReason } from '../../fetch/problem.ts';
import type { KubeClient } from '../../kube/client.ts';
import { SECRETS } from '../../kube/resources.ts';
import type { Message } from './message.ts';
import { NOT_HERE_STATUSES, type Destination, type Post } from './receivers/receiver.ts';
import { RECEIVERS } from './receivers/receivers.ts';

const DEADLINE_MS = 10_000;
const MAX_RESPONSE_BYTES = 64 * 1024;
const RETRIABLE_STATUSES = [408, 409, 425, 429];

/** Why a delivery failed. It never contains a webhook's URL, which for some receivers is the credential. */
export interface DeliveryError {
  cause: string;
  hint?: string;
  status?: number;
  /** The receiver rejected the request, so retrying is pointless. */
  final: boolean;
  retryAfterMs?: number;
}

/** Returns undefined on success. The Secret is read for each attempt, so that a corrected Secret takes effect. */
export async function deliver(
  { kube, http }: { kube: KubeClient; http: HttpClient },
  { type, secretRef: { name } }: Notification,
  message: Message,
  signal: AbortSignal,
): Promise<DeliveryError | undefined> {
  try {
    const { namespace } = message.parent ?? message.app;
    const found = await kube.with({ signal }).get(SECRETS, { namespace, name });
    if (found === undefined) return { cause: 'there is no such Secret', final: false };
    return await send(type, message, { secret: new SourceSecret(name, () => dataOf(found)), http }, signal);
  } catch (error) {
    const reason = error instanceof Failure ? error.details.reason : (error as Error).name;
    return { cause: `it cannot be sent: ${reason}`, final: false };
  }
}

/** Tries each address at which the receiver may be, until one is its own. */
export async function send(
  type: Notification['type'],
  message: Message,
  to: Destination,
  signal: AbortSignal,
): Promise<DeliveryError | undefined> {
  let first: DeliveryError | undefined;
  try {
    for (const request of RECEIVERS[type].requests(message, to, new Date())) {
      const error = await post(to.http, request, signal);
      if (!NOT_HERE_STATUSES.includes(error?.status ?? 0)) return error;
      first ??= error;
    }
    return first;
  } catch (error) {
    if (error instanceof Throttled)
      return { cause: error.details.cause, final: false, retryAfterMs: error.retryAfterMs };
    // These are about the Secret's keys or a GitHub App's token, and so name no webhook's URL.
    if (!hasReason(error, 'InvalidSecret', 'AuthenticationFailed', 'AccessDenied', 'RemoteError')) throw error;
    return { cause: error.details.cause, hint: error.details.hint, final: false };
  }
}

function post(
  http: HttpClient,
  { hint, isRepeat, ...post }: Post,
  signal: AbortSignal,
): Promise<DeliveryError | undefined> {
  const headers = { 'content-type': 'application/json', ...post.headers };
  // As a Failure, a 401 makes a GitHub App replace its token, and is retried.
  const accept = post.access.issuer ? EVERY_STATUS.filter((status) => status !== 401) : EVERY_STATUS;
  const limits = { accept, maxBytes: MAX_RESPONSE_BYTES, deadlineMs: DEADLINE_MS, signal };
  return http.request({ ...post, headers, ...limits }, async ({ status, header, body }) => {
    if (status < 300 || (status === 400 && isRepeat?.(await text(body)))) return undefined;
    const retryAfterMs = Number(header('retry-after')) * 1000 || undefined;
    const isLimited = retryAfterMs !== undefined || header('x-ratelimit-remaining') === '0';
    const final = status < 500 && !RETRIABLE_STATUSES.includes(status) && !isLimited;
    return {
      cause: `the receiver answered HTTP ${status}`,
      hint: final ? hint?.(status) : undefined,
      status,
      final,
      retryAfterMs,
    };
  });
}
