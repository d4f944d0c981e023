import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { messageOf } from '../api/failure.ts';
import { textAt } from '../api/json.ts';
import { Key, KEY_BYTES } from '../api/key.ts';
import type { KubeObject } from '../api/object.ts';
import { retry, retryDelayMs } from '../host/retry.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { SECRETS } from '../kube/resources.ts';

export const KEY_SECRET = 'towline-key';
const MAX_RETRY_MS = 5000;

interface KeyOptions {
  client: KubeClient;
  /** The agent's own namespace. */
  namespace: string;
  /** The namespaces that a confined agent serves. */
  namespaces: readonly string[];
  log: Logger;
}

/**
 * The key that all replicas and shards share. The first of them creates its Secret. An agent with no safe place for
 * that gets a key that ends with the process. This waits through an outage, and rejects only when `signal` aborts.
 */
export async function loadKey({ client, namespace, namespaces, log }: KeyOptions, signal: AbortSignal): Promise<Key> {
  const secret = `${namespace}/${KEY_SECRET}`;
  const temporary = (cause: string): Key => {
    log.warn({ secret, cause }, 'the key is kept only in memory, so what it seals cannot be opened after a restart');
    return Key.temporary();
  };
  if (namespaces.includes(namespace))
    return temporary('the agent serves its own namespace, whose tenant could read it');
  const isRefused = (error: unknown): boolean => hasCode(error, 400, 403, 404, 422);
  const policy = {
    maxAttempts: Infinity,
    isRetriable: (error: unknown) => !isRefused(error) && !signal.aborted,
    delayMs(attempt: number, error: unknown) {
      // Another agent has just created it.
      if (hasCode(error, 409)) return 0;
      log.warn({ secret, cause: messageOf(error) }, 'cannot read the key');
      return retryDelayMs(attempt, MAX_RETRY_MS);
    },
    signal,
  };
  try {
    const stored = await retry(policy, () => getOrCreate(client.with({ signal }), namespace));
    const bytes = Buffer.from(textAt(stored, 'data', 'key') ?? '', 'base64');
    return bytes.length < KEY_BYTES
      ? temporary(`the entry "key" of its Secret has fewer than ${KEY_BYTES} bytes`)
      : new Key(bytes, true);
  } catch (error) {
    if (isRefused(error)) return temporary(messageOf(error));
    throw error;
  }
}

async function getOrCreate(client: KubeClient, namespace: string): Promise<KubeObject> {
  const metadata = { namespace, name: KEY_SECRET, labels: { 'app.kubernetes.io/name': 'towline' } };
  const content = {
    type: 'towline.dev/key',
    immutable: true,
    data: { key: randomBytes(KEY_BYTES).toString('base64') },
  };
  const found = await client.get(SECRETS, metadata);
  return found ?? client.create(SECRETS, { apiVersion: 'v1', kind: 'Secret', metadata, ...content });
}
