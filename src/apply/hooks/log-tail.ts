import { listAt, numberAt, textAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { ApiError, UnreachableError } from '../../kube/errors.ts';
import { pathOf, PODS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { podSelectorOf } from '../health/pods.ts';
import { MASK } from '../redact.ts';
import { redactorFor } from '../redact/foreign-text.ts';

const TAIL_LINES = 10;
const MAX_TAIL_LENGTH = 800;
const MAX_LOG_BYTES = 65_536;
const MAX_PODS = 20;

/** The last lines of the container that failed. Undefined if there are none, or the App may not read them. */
export async function logTailOf(context: ApplyContext, failed: KubeObject): Promise<string | undefined> {
  const { client, report } = context;
  const { namespace } = failed.metadata;
  const labelSelector = podSelectorOf(failed);
  try {
    const pods = labelSelector ? await client.firstPage(PODS, { namespace, labelSelector, pageSize: MAX_PODS }) : [];
    if (kindKeyOf(failed) === 'Pod') pods.push(failed);
    const createdAt = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? '';
    const pod = pods.sort((a, b) => createdAt(b).localeCompare(createdAt(a))).find(failedContainerOf);
    if (pod === undefined) return undefined;
    const query = { container: failedContainerOf(pod), tailLines: `${TAIL_LINES}`, limitBytes: `${MAX_LOG_BYTES}` };
    const log = await client.text({ method: 'GET', path: `${pathOf(PODS, pod.metadata)}/log`, query });
    const redactUsed = await redactorFor(context, [pod]);
    if (redactUsed === undefined) return `${MASK}, since the pod uses a Secret that the App's account may not get`;
    // The log is redacted before it is cut, since half a secret would not be recognised.
    return report.redact(redactUsed(log)).trim().slice(-MAX_TAIL_LENGTH) || undefined;
  } catch (error) {
    if (error instanceof ApiError || error instanceof UnreachableError) return undefined;
    throw error;
  }
}

function failedContainerOf(pod: KubeObject): string | undefined {
  const containers = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  const hasFailed = (container: unknown): boolean =>
    ['state', 'lastState'].some((state) => numberAt(container, state, 'terminated', 'exitCode'));
  return textAt(containers.find(hasFailed), 'name');
}
