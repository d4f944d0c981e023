import { canonicalJson, textAt, valueAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { retry } from '../host/retry.ts';
import type { KubeClient } from '../kube/client.ts';
import { ignoreCodes } from '../kube/errors.ts';
import { Informer } from '../kube/informer.ts';
import { pathOf, PODS } from '../kube/resources.ts';
import { fakePodStatus } from './pod-status.ts';

const RETRY_MS = 250;
/** The pod was deleted or changed, which the watch will report, or the API server finds the status invalid. */
const DROPPED_CODES = [404, 409, 422];

/** A fake kubelet: sets the status of each pod, and runs no container. */
export function startFakeKubelet(client: KubeClient): { stop(): void } {
  const stopped = new AbortController();
  const policy = { maxAttempts: Infinity, isRetriable: () => true, delayMs: () => RETRY_MS, signal: stopped.signal };
  const informer = new Informer(client, PODS, {
    onChange({ after: pod }) {
      // The retries reject only when they are stopped.
      if (pod) retry(policy, () => ignoreCodes(DROPPED_CODES, syncPod(client, pod))).catch(() => undefined);
    },
  });
  return {
    stop() {
      stopped.abort();
      informer.stop();
    },
  };
}

async function syncPod(client: KubeClient, pod: KubeObject): Promise<void> {
  const { uid, resourceVersion, deletionTimestamp } = pod.metadata;
  // A deleted pod gets a last status too, since the Job controller keeps its finalizer until the pod has ended.
  if (!['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase') ?? '')) {
    const status = fakePodStatus(pod, new Date().toISOString().replace(/\.\d+/, ''));
    const differs = ([field, value]: [string, unknown]): boolean =>
      canonicalJson(value) !== canonicalJson(valueAt(pod, 'status', field));
    if (!Object.entries(status).some(differs)) return;
    const patch = { metadata: { resourceVersion }, status };
    await client.patch(PODS, pod.metadata, patch, { fieldManager: 'stand-in', subresource: 'status' });
  } else if (deletionTimestamp !== undefined && valueAt(pod, 'metadata', 'deletionGracePeriodSeconds') !== 0) {
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', gracePeriodSeconds: 0, preconditions: { uid } };
    await client.request({ method: 'DELETE', path: pathOf(PODS, pod.metadata), body });
  }
}
