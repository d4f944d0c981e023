// What a container wrote can be masked only while its Secrets have the values that it was given.
import { listAt, textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { ApplyContext } from '../context.ts';
import { MASK, type Redact } from '../redact.ts';
import { readSecrets, redactorOf, secretsUsedBy, type ReadSecret } from './foreign-text.ts';

/** The kubelet can take this long to bring the update of a Secret to a volume. */
export const VOLUME_SYNC_MS = 90_000;
/** A pod is created within moments of its workload, by a clock that may be behind the agent's. */
const CLOCK_SKEW_MS = 3000;
const WITHHELD = `${MASK}, since the pod uses a Secret that `;

/** Masks the output of a container that started at `startedAt`. If that cannot be done, it is the text to show instead. */
export async function outputRedactorFor(
  context: ApplyContext,
  pod: KubeObject,
  startedAt: string | undefined,
): Promise<Redact | string> {
  const secrets = await readSecrets(context, secretsUsedBy([pod]));
  if (secrets === undefined) return `${WITHHELD}the App's account may not get`;
  const doubts = secrets.map((used) =>
    mayHaveFormerValue(pod, startedAt, used, firstSeenAt(context, used, Date.now())),
  );
  if (doubts.includes(true)) return `${WITHHELD}is missing or may have changed`;
  const redact = await redactorOf(secrets);
  return (text) => context.report.redact(redact(text));
}

export function isWithheld(output: string): boolean {
  return output.startsWith(WITHHELD);
}

/** Before an object with pods is written, this notes the version of each Secret whose keys the pods do not name. */
export async function noteSecretVersions(context: ApplyContext, manifest: KubeObject): Promise<void> {
  if (manifest.kind !== 'Pod' && !valueAt(manifest, 'spec', 'template', 'spec', 'containers')) return;
  const whole = secretsUsedBy([manifest]).filter(({ keys }) => keys === undefined);
  for (const used of (await readSecrets(context, whole)) ?? []) firstSeenAt(context, used, Date.now() - CLOCK_SKEW_MS);
}

/** When the agent first read this version of a Secret. It is `now` for a new version. */
function firstSeenAt({ tracker }: ApplyContext, { namespace, name, secret }: ReadSecret, now: number): number {
  const [key, version] = [`${namespace}/${name}`, secret?.metadata.resourceVersion];
  const known = tracker.secretVersions.get(key);
  if (known !== undefined && known.version === version) return known.seenAt;
  tracker.secretVersions.set(key, { version, seenAt: now });
  return now;
}

/**
 * Whether a container that started at `startedAt` may have been given a value that the Secret no longer has.
 * `managedFields` tell when a key was written, but keep no trace of one that was removed. So unless the Secret has each
 * key that the pod can have got, it may have changed at any time until its version was first seen, at `seenAt`.
 */
export function mayHaveFormerValue(
  pod: KubeObject,
  startedAt: string | undefined,
  { secret, keys }: Pick<ReadSecret, 'secret' | 'keys'>,
  seenAt: number,
): boolean {
  if (secret === undefined) return true;
  const timeOf = (text: string | undefined): number => Date.parse(text ?? '') || 0;
  const { creationTimestamp, managedFields = [] } = secret.metadata;
  const writes = managedFields.filter(
    ({ fieldsV1 }) => valueAt(fieldsV1, 'f:data') ?? valueAt(fieldsV1, 'f:stringData'),
  );
  const createdAt = timeOf(creationTimestamp);
  const isTraced = writes.length > 0 && keys?.every((key) => valueAt(secret, 'data', key) !== undefined);
  const writtenAt = isTraced ? Math.max(createdAt, ...writes.map(({ time }) => timeOf(time))) : seenAt;
  const deliveredAt = writtenAt > createdAt ? writtenAt + VOLUME_SYNC_MS : writtenAt;
  // An init container may have copied a value into a volume, where it outlasts restarts.
  const initStarts = listAt(pod, 'status', 'initContainerStatuses').flatMap(
    (status) => textAt(status, 'state', 'terminated', 'startedAt') ?? [],
  );
  const readAt = Math.min(...[startedAt, ...initStarts].map(timeOf));
  return writtenAt > timeOf(pod.metadata.creationTimestamp) && deliveredAt > readAt;
}
