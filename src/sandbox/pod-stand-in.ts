import { setTimeout as delay } from 'node:timers/promises';
import { canonicalJson, textAt, valueAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { KubeClient } from '../kube/client.ts';
import type { Connection } from '../kube/connection.ts';
import { ignoreCodes } from '../kube/errors.ts';
import { pathOf, PODS } from '../kube/resources.ts';
import { Transport } from '../kube/transport.ts';
import { standInStatus } from './pod-status.ts';

const WATCH_SECONDS = 600;
const RETRY_MS = 250;
/** The pod is gone or has changed, and the watch will say so. Or the API server finds this status invalid. */
const DROPPED_CODES = [404, 409, 422];

export interface PodStandIn {
  stop(): Promise<void>;
}

/** Does what a kubelet would to each pod's status, and runs no container. */
export function startPodStandIn(connection: Connection): PodStandIn {
  const stopped = new AbortController();
  const client = new KubeClient(new Transport(connection));
  const running = (async () => {
    while (!stopped.signal.aborted) {
      // Each watch begins with every pod, so starting again makes up for any failure.
      await watchPods(client, stopped.signal).catch(() => delay(RETRY_MS));
    }
  })();
  return {
    async stop() {
      stopped.abort();
      await client.transport.close();
      await running;
    },
  };
}

async function watchPods(client: KubeClient, signal: AbortSignal): Promise<void> {
  const query = { watch: 'true', resourceVersion: '0', timeoutSeconds: String(WATCH_SECONDS) };
  const request = { method: 'GET', path: pathOf(PODS), query, signal } as const;
  for await (const line of client.transport.lines(request, 2 * WATCH_SECONDS * 1000)) {
    const { type, object } = JSON.parse(line) as { type: string; object: KubeObject };
    if (type === 'ADDED' || type === 'MODIFIED') await ignoreCodes(DROPPED_CODES, tend(client, object));
  }
}

async function tend(client: KubeClient, pod: KubeObject): Promise<void> {
  const { uid, resourceVersion, deletionTimestamp } = pod.metadata;
  const setStatus = async (status: object): Promise<void> => {
    const patch = { metadata: { resourceVersion }, status };
    await client.patch(PODS, pod.metadata, patch, { fieldManager: 'stand-in', subresource: 'status' });
  };
  const finished = ['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase') ?? '');
  if (deletionTimestamp === undefined) {
    if (finished) return;
    const status = standInStatus(pod, new Date().toISOString().replace(/\.\d+/, ''));
    const differs = ([field, value]: [string, unknown]): boolean =>
      canonicalJson(value) !== canonicalJson(valueAt(pod, 'status', field));
    if (Object.entries(status).some(differs)) await setStatus(status);
  } else if (!finished) {
    // The Job controller holds a deleted pod until it has ended.
    await setStatus({ phase: 'Failed' });
  } else if (valueAt(pod, 'metadata', 'deletionGracePeriodSeconds') !== 0) {
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', gracePeriodSeconds: 0, preconditions: { uid } };
    await client.request({ method: 'DELETE', path: pathOf(PODS, pod.metadata), body });
  }
}
