import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { AppName } from '../../api/app.ts';
import { digestOf, textAt } from '../../api/json.ts';
import type { Key } from '../../api/key.ts';
import { ANNOTATION, annotationOf, fitLabel, LABEL } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';
import { outbox, type Outbox } from './state.ts';

const TYPE = 'towline.dev/outbox';
const KEY = 'outbox.json.gz';
/** Under the 1 MiB that a Secret holds. */
const MAX_BYTES = 1_000_000;

/** The metadata of the outboxes in a namespace or in all, or of one App's. */
export function listOutboxes(client: KubeClient, { namespace, name }: Partial<AppName>): Promise<KubeObject[]> {
  const labelSelector = LABEL.outbox + (name === undefined ? '' : `,${LABEL.storedFor}=${fitLabel(name)}`);
  return client.list(SECRETS, { namespace, labelSelector, metadataOnly: true });
}

/** The App that a listed Secret is the outbox of. */
export function ownerOf(secret: KubeObject): AppName | undefined {
  const { namespace = '', name } = secret.metadata;
  const app = annotationOf(secret, ANNOTATION.outboxOf);
  return app !== undefined && name.startsWith(prefixOf(app)) ? { namespace, name: app } : undefined;
}

/**
 * Keeps an outbox in a Secret beside its App, which it may outlive. The agent may create and delete Secrets but not
 * change them, so each version is a new Secret, and the one with the highest number counts.
 */
export class OutboxStorage {
  /** The numbers of the Secrets that may exist, the highest last. */
  private numbers: number[] = [];

  constructor(
    private readonly client: KubeClient,
    private readonly app: AppName,
    private readonly key: Key,
    private readonly shard: string | undefined,
  ) {}

  /** Takes the result of `listOutboxes`. Gives the newest version that is valid, and removes all others. */
  async load(listed: readonly KubeObject[]): Promise<Outbox | undefined> {
    const own = listed.filter((secret) => ownerOf(secret)?.name === this.app.name);
    const numbers = own.map(({ metadata }) => Number(metadata.name.slice(prefixOf(this.app.name).length)));
    this.numbers = numbers.filter(Number.isSafeInteger).sort((a, b) => a - b);
    let found: Outbox | undefined;
    for (const number of this.numbers.toReversed()) {
      if (found === undefined && (found = await this.read(number))) continue;
      await this.remove([number]).catch(() => undefined);
    }
    return found;
  }

  /**
   * An outbox without receivers is removed. So is the former version of one that cannot be stored, or a restart would
   * repeat what was sent since.
   */
  async save(state: Outbox): Promise<void> {
    const former = [...this.numbers];
    if (state.channels.length === 0) return this.remove(former);
    const zipped = await promisify(gzip)(JSON.stringify(state));
    if (zipped.length > MAX_BYTES) {
      await this.remove(former);
      throw new Error('it is larger than a Secret can hold');
    }
    try {
      await this.create(zipped);
    } catch (error) {
      if (!hasCode(error, 400, 403, 413, 422) || former.length === 0) throw error;
      // Under a full quota, this also makes room.
      await this.remove(former);
      return this.create(zipped);
    }
    await this.remove(former);
  }

  /**
   * Undefined for a Secret that is damaged, comes from a newer Towline or is not signed. Whoever may only create
   * Secrets must not choose what the agent sends with a receiver's token.
   */
  private async read(number: number): Promise<Outbox | undefined> {
    const secret = await this.client.get(SECRETS, this.addressOf(number));
    // The agent of the App's former shard may still have been writing.
    if (secret === undefined) throw new Error('its Secret was replaced meanwhile');
    const zipped = Buffer.from(textAt(secret, 'data', KEY) ?? '', 'base64');
    if (textAt(secret, 'data', 'signature') !== this.signatureOf(zipped)) return undefined;
    return outbox.safeParse(JSON.parse((await promisify(gunzip)(zipped)).toString())).data;
  }

  private async create(zipped: Buffer): Promise<void> {
    // The clock keeps the order even if the former Secrets could not be listed.
    const number = Math.max(Date.now(), (this.numbers.at(-1) ?? 0) + 1);
    const labels = { [LABEL.outbox]: 'true', [LABEL.storedFor]: fitLabel(this.app.name), [LABEL.shard]: this.shard };
    const annotations = { [ANNOTATION.outboxOf]: this.app.name };
    const metadata = { ...this.addressOf(number), labels: labels as Record<string, string>, annotations };
    const data = { [KEY]: zipped.toString('base64'), signature: this.signatureOf(zipped) };
    // If the response is lost, the Secret may exist.
    this.numbers.push(number);
    try {
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata, type: TYPE, immutable: true, data };
      await this.client.create(SECRETS, secret);
    } catch (error) {
      if (hasCode(error, 400, 403, 404, 413, 422)) this.numbers.pop();
      throw error;
    }
  }

  private async remove(numbers: readonly number[]): Promise<void> {
    for (const number of numbers) {
      await this.client.delete(SECRETS, this.addressOf(number));
      this.numbers = this.numbers.filter((other) => other !== number);
    }
  }

  private signatureOf(zipped: Buffer): string {
    return btoa(this.key.keyed(`outbox ${createHash('sha256').update(zipped).digest('hex')}`));
  }

  private addressOf(number: number): AppName {
    return { namespace: this.app.namespace, name: prefixOf(this.app.name) + number };
  }
}

function prefixOf(app: string): string {
  return `towline-outbox-${digestOf(app).slice(0, 12)}-`;
}
