// A log is shown only if each secret that it may quote can be masked.
import { LRUCache } from 'lru-cache';
import type { LogNote } from '../../api/object-view.ts';
import type { KubeObject } from '../../api/object.ts';
import { secretsUsedBy } from '../../apply/redact/foreign-text.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';
import { refusalAmong, type Inspection } from '../inspection.ts';
import { PARALLEL_LISTS } from '../reader.ts';
import { secretKey } from '../secrets.ts';
import type { Container } from './containers.ts';
import { mayQuoteFormerValue } from './former-values.ts';

type Writes = NonNullable<KubeObject['metadata']['managedFields']>;

/** Says why the log of a container's last or previous run cannot be masked, if that is so. */
export type WhyWithheld = (container: Container, previous: boolean) => LogNote | undefined;

/** By UID and version. */
const knownWrites = new LRUCache<string, Writes>({ max: 1000 });

export async function readWithholding(
  client: KubeClient,
  found: Inspection,
  pods: readonly KubeObject[],
): Promise<WhyWithheld> {
  const secrets = secretsUsedBy(pods).flatMap((used) => found.secrets.found.get(secretKey(used)) ?? []);
  const writes = new Map(
    await mapLimited(secrets, PARALLEL_LISTS, async (secret) => [secret, await writesOf(client, secret)] as const),
  );
  return (container, previous) => {
    const used = secretsUsedBy([container.pod]);
    const changed = used.find((use) => {
      const secret = found.secrets.found.get(secretKey(use));
      const whole = secret && { ...secret, metadata: { ...secret.metadata, managedFields: writes.get(secret) } };
      return mayQuoteFormerValue({ container, previous }, secretKey(use), whole, found.secrets.renders);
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
