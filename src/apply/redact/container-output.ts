// What a container wrote can be masked only while its Secrets have the values that it was given.
import { valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { ApplyContext } from '../context.ts';
import { MASK, type Redact } from '../redact.ts';
import { readSecretsOf, redactorOf, type ReadSecret } from './foreign-text.ts';

/** The kubelet can take this long to bring the update of a Secret to a volume. */
const VOLUME_SYNC_MS = 90_000;
const WITHHELD = `${MASK}, since the pod uses a Secret that `;

/** Masks the output of a container that started at `startedAt`. If that cannot be done, it is the text to show instead. */
export async function outputRedactorFor(
  context: ApplyContext,
  pod: KubeObject,
  startedAt: string | undefined,
): Promise<Redact | string> {
  const secrets = await readSecretsOf(context, [pod]);
  if (secrets === undefined) return `${WITHHELD}the App's account may not get`;
  if (secrets.some((used) => mayHaveFormerValue(pod, startedAt, used))) return `${WITHHELD}has changed or is missing`;
  const redact = await redactorOf(secrets);
  return (text) => context.report.redact(redact(text));
}

export function isWithheld(output: string): boolean {
  return output.startsWith(WITHHELD);
}

/** Whether a container that started at `startedAt` may have been given a value that the Secret no longer has. */
export function mayHaveFormerValue(
  pod: KubeObject,
  startedAt: string | undefined,
  { secret, isOptional }: Pick<ReadSecret, 'secret' | 'isOptional'>,
): boolean {
  if (secret === undefined) return !isOptional;
  const timeOf = (text: string | undefined): number => Date.parse(text ?? '') || 0;
  const { creationTimestamp, managedFields = [] } = secret.metadata;
  const writes = managedFields.filter(
    ({ fieldsV1 }) => valueAt(fieldsV1, 'f:data') ?? valueAt(fieldsV1, 'f:stringData'),
  );
  const createdAt = timeOf(creationTimestamp);
  const writtenAt = Math.max(createdAt, ...writes.map(({ time }) => timeOf(time)));
  const deliveredAt = writtenAt > createdAt ? writtenAt + VOLUME_SYNC_MS : writtenAt;
  return writtenAt > timeOf(pod.metadata.creationTimestamp) && deliveredAt > timeOf(startedAt);
}
