import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip, gzipSync } from 'node:zlib';
import type { AppName } from '../../api/app.ts';
import { digestOf, textAt } from '../../api/json.ts';
import { fitLabel, LABEL } from '../../api/marks.ts';
import type { DeployRecord } from '../../api/record.ts';
import { parseInSlices, stringifyInSlices } from '../../host/json-slices.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';

/** Under the 1 MiB that a Secret holds. */
const PART_BYTES = 1_000_000;
const MAX_UNPACKED_BYTES = 128 * 2 ** 20;
/** Up to this size, compressing costs less than handing the work to the thread pool. */
const SMALL_BYTES = 16 * 1024;
const KEY = 'objects.json.gz';
const TYPES = { hooks: 'towline.dev/delete-hooks', render: 'towline.dev/render' };

/** How the App's record names stored content. */
export interface StoredRef {
  digest: string;
  /** How many Secrets hold it. Default: 1. */
  parts?: number;
}

export interface Packed {
  digest: string;
  parts: Buffer[];
}

export function refOf({ digest, parts }: Packed): StoredRef {
  return { digest, parts: parts.length > 1 ? parts.length : undefined };
}

export async function pack(content: object): Promise<Packed> {
  const bytes = await stringifyInSlices(content);
  const zipped = bytes.length <= SMALL_BYTES ? gzipSync(bytes) : await promisify(gzip)(bytes);
  const parts = Array.from({ length: Math.ceil(zipped.length / PART_BYTES) }, (_, index) =>
    zipped.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  );
  return { digest: digestOfBytes(bytes), parts };
}

/**
 * Stores data in immutable Secrets beside an App. They have no owner reference: after a restore it would name a UID
 * that is gone, and the garbage collector would delete them.
 */
export class SecretStorage {
  constructor(
    private readonly client: KubeClient,
    private readonly app: AppName,
    private readonly kind: keyof typeof TYPES,
  ) {}

  nameOf(digest: string, part = 0): string {
    return `${prefixOf(this.kind, this.app)}${digest.slice(0, 12)}${part > 0 ? `-${part}` : ''}`;
  }

  /** `around` runs the creation of each Secret. */
  async put({ digest, parts }: Packed, around = (create: () => Promise<unknown>) => create()): Promise<void> {
    const labels = { [LABEL.storedFor]: fitLabel(this.app.name) };
    for (const [part, bytes] of parts.entries()) {
      const metadata = { ...this.addressOf(digest, part), labels };
      const content = { type: TYPES[this.kind], immutable: true, data: { [KEY]: bytes.toString('base64') } };
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata, ...content };
      await around(() => ignoreCodes([409], this.client.create(SECRETS, secret)));
    }
  }

  async has(digest: string): Promise<boolean> {
    return (await this.client.get(SECRETS, this.addressOf(digest, 0))) !== undefined;
  }

  /** Undefined if a Secret is gone or was changed. The right to write Secrets must not give the right to deploy. */
  async get({ digest, parts = 1 }: StoredRef): Promise<unknown> {
    const zipped: Buffer[] = [];
    for (let part = 0; part < parts; part++) {
      const secret = await this.client.get(SECRETS, this.addressOf(digest, part));
      zipped.push(Buffer.from(textAt(secret, 'data', KEY) ?? '', 'base64'));
    }
    const options = { maxOutputLength: MAX_UNPACKED_BYTES };
    const bytes = await promisify(gunzip)(Buffer.concat(zipped), options).catch(() => undefined);
    return bytes && digestOfBytes(bytes) === digest ? parseInSlices(bytes) : undefined;
  }

  async remove({ digest, parts = 1 }: StoredRef): Promise<void> {
    for (let part = 0; part < parts; part++) await this.client.delete(SECRETS, this.addressOf(digest, part));
  }

  private addressOf(digest: string, part: number): AppName {
    return { namespace: this.app.namespace, name: this.nameOf(digest, part) };
  }
}

/** Deletes all that is stored for an App, whether or not its record still knows of it, but for what `kept` names. */
export async function deleteStoredSecrets(client: KubeClient, app: AppName, kept?: DeployRecord): Promise<void> {
  const renders = [kept?.pendingRender, ...(kept?.deploys ?? [])].map((one) => one?.render?.digest);
  const digests = [kept?.deleteHooks, ...renders];
  const isKept = (name: string): boolean => digests.some((digest) => digest && name.includes(digest.slice(0, 12)));
  const prefixes = Object.keys(TYPES).map((kind) => prefixOf(kind, app));
  const labelSelector = `${LABEL.storedFor}=${fitLabel(app.name)}`;
  const found = await client.list(SECRETS, { namespace: app.namespace, labelSelector, metadataOnly: true });
  for (const { metadata } of found) {
    const { name } = metadata;
    if (prefixes.some((prefix) => name.startsWith(prefix)) && !isKept(name)) await client.delete(SECRETS, metadata);
  }
}

function prefixOf(kind: string, { name }: AppName): string {
  return `towline-${kind}-${digestOf(name).slice(0, 12)}-`;
}

function digestOfBytes(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex').slice(0, 32);
}
