// A log is shown only if each secret that it may quote can be masked.
import { LRUCache } from 'lru-cache';
import { valueAt } from '../../api/json.ts';
import type { LogNote } from '../../api/object-view.ts';
import type { KubeObject } from '../../api/object.ts';
import { mayHaveFormerValue } from '../../apply/redact/container-output.ts';
import { secretsUsedBy } from '../../apply/redact/foreign-text.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';
import { refusalAmong, type Inspection } from '../inspection.ts';
import { PARALLEL_LISTS } from '../reader.ts';
import { secretKey } from '../secrets.ts';

type Writes = NonNullable<KubeObject['metadata']['managedFields']>;

/** Says why the log of a pod's container that started at `startedAt` cannot be masked, if that is so. */
export type Withholding = (pod: KubeObject, startedAt: string | undefined) => LogNote | undefined;

/** By UID and version. */
const knownWrites = new LRUCache<string, Writes>({ max: 1000 });

export async function readWithholding(
  client: KubeClient,
  found: Inspection,
  pods: readonly KubeObject[],
): Promise<Withholding> {
  const secrets = secretsUsedBy(pods).flatMap((used) => found.secrets.found.get(secretKey(used)) ?? []);
  const writes = new Map(
    await mapLimited(secrets, PARALLEL_LISTS, async (secret) => [secret, await writesOf(client, secret)] as const),
  );
  return (pod, startedAt) => {
    const used = secretsUsedBy([pod]);
    const changed = used.find((use) => {
      const [key, secret] = [secretKey(use), found.secrets.found.get(secretKey(use))];
      if (isStored(found, pod, key)) return false;
      if (secret === undefined) return requiredBy(pod).includes(key);
      const managedFields = writes.get(secret);
      if (managedFields === undefined) return true;
      const times = [secret.metadata.creationTimestamp, ...managedFields.map(({ time }) => time)];
      const writtenAt = Math.max(...times.map((time) => Date.parse(time ?? '') || 0));
      const whole = { ...secret, metadata: { ...secret.metadata, managedFields } };
      return mayHaveFormerValue(pod, startedAt, { ...use, secret: whole }, writtenAt);
    });
    const former = changed && `a former value of the Secret ${secretKey(changed)}, which was changed or deleted`;
    const what = refusalAmong(found, used.map(secretKey)) ?? former;
    return what ? { text: `The log is not shown, since it may quote ${what}.`, problem: 'withheld' } : undefined;
  };
}

/** `managedFields` tell when a Secret was written, and a watched list does not keep them. */
async function writesOf(client: KubeClient, { metadata }: KubeObject): Promise<Writes | undefined> {
  const key = `${metadata.uid}/${metadata.resourceVersion}`;
  const known = metadata.managedFields ?? knownWrites.get(key);
  if (known !== undefined) return known;
  const whole = await ignoreCodes([403], client.get(SECRETS, metadata));
  const writes = whole && (whole.metadata.managedFields ?? []);
  knownWrites.set(key, writes);
  return writes;
}

/** Many charts name optional Secrets that never exist. */
function requiredBy(pod: KubeObject): string[] {
  const spec = JSON.stringify(pod.spec, (_key, value: unknown) => (valueAt(value, 'optional') ? null : value));
  return secretsUsedBy([{ ...pod, spec: JSON.parse(spec) }]).map(secretKey);
}

/** Whether the stored renders have each value that the App has given the Secret since the pod was created. */
function isStored({ secrets }: Inspection, { metadata }: KubeObject, key: string): boolean {
  const createdAt = Date.parse(metadata.creationTimestamp ?? '');
  return secrets.renders.some((render) => render.secrets.has(key) && Date.parse(render.time) < createdAt + 1000);
}
