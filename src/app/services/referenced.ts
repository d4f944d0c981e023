import { Failure } from '../../api/failure.ts';
import type { KubeObject, ObjectMeta } from '../../api/object.ts';
import { dataOf, type ReferencedData } from '../../api/references.ts';
import { accountOf, type Account } from '../../cloud/service-account.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { Slots } from '../../host/slots.ts';
import type { KubeClient } from '../../kube/client.ts';
import { UnreachableError } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import { CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS } from '../../kube/resources.ts';
import { listClusterSecrets, outdates, type ClusterSecrets } from './cluster-secrets.ts';

const RESOURCES = { Secret: SECRETS, ConfigMap: CONFIG_MAPS, ServiceAccount: SERVICE_ACCOUNTS };
const PARALLEL_READS = 8;

export interface ObjectReference {
  kind: keyof typeof RESOURCES;
  name: string;
}

/** Stands for the list of a namespace's Secrets that have the label `towline.dev/cluster`. No object has this name. */
export const CLUSTER_SECRETS: ObjectReference = { kind: 'Secret', name: '*' };

/** A ServiceAccount has `account`, and no data. */
type Referenced = ReferencedData & { account?: Account };

export interface LoadedReferences {
  find(kind: ObjectReference['kind'], name: string): Referenced | undefined;
  /** Undefined unless `CLUSTER_SECRETS` was among the wanted objects. */
  clusterSecrets?: ClusterSecrets;
  /** Some of the objects are not watched, so they must be loaded again each sync period. */
  polled: boolean;
}

export interface ReferencedOptions {
  client: KubeClient;
  confined: boolean;
  watchTimeoutMs: number;
  onChange(user: string): void;
}

interface Entry {
  users: Set<string>;
  watch: Watch;
  read?: { data: Promise<Content>; at: number; version?: string };
}

interface Content {
  object?: Referenced;
  clusterSecrets?: ClusterSecrets;
}

interface Watch {
  live: boolean;
  started: Promise<void>;
  reflector?: Reflector<KubeObject>;
}

/** Caches the Secrets, ConfigMaps and ServiceAccounts that Apps refer to, until a metadata watch sees a change. */
export class ReferenceCache {
  private readonly entries = new Map<string, Entry>();
  private readonly keysByUser = new Map<string, readonly string[]>();
  private readonly watches = new Map<string, Watch>();
  private readonly slots = new Slots(PARALLEL_READS);

  constructor(private readonly options: ReferencedOptions) {}

  /** Until its next call, `onChange(user)` is called whenever one of these objects changes. */
  async load(
    user: string,
    namespace: string,
    wanted: readonly ObjectReference[],
    periodMs: number,
    signal: AbortSignal,
  ): Promise<LoadedReferences> {
    const named = new Map(wanted.map((item) => [keyOf(item.kind, namespace, item.name), item]));
    const entries = [...named].map(([key, item]) => {
      const entry = this.entries.get(key) ?? { users: new Set<string>(), watch: this.watchFor(item.kind, namespace) };
      this.entries.set(key, entry);
      entry.users.add(user);
      return { key, item, entry };
    });
    this.retain(user, [...named.keys()]);
    const reads = entries.map(
      async ({ key, item, entry }) => [key, await this.read(entry, item, namespace, periodMs)] as const,
    );
    const found = new Map(await untilAborted(Promise.all(reads), signal));
    return {
      find: (kind, name) => found.get(keyOf(kind, namespace, name))?.object,
      clusterSecrets: found.get(keyOf('Secret', namespace, CLUSTER_SECRETS.name))?.clusterSecrets,
      polled: entries.some(({ entry }) => !entry.watch.live),
    };
  }

  forget(user: string): void {
    this.retain(user, []);
    this.keysByUser.delete(user);
  }

  stop(): void {
    for (const { reflector } of this.watches.values()) reflector?.stop();
  }

  private retain(user: string, keys: readonly string[]): void {
    for (const key of this.keysByUser.get(user) ?? []) {
      const users = keys.includes(key) ? undefined : this.entries.get(key)?.users;
      if (users?.delete(user) && users.size === 0) this.entries.delete(key);
    }
    this.keysByUser.set(user, keys);
  }

  private async read(entry: Entry, item: ObjectReference, namespace: string, periodMs: number): Promise<Content> {
    await entry.watch.started;
    if (entry.read !== undefined && (entry.watch.live || Date.now() - entry.read.at < periodMs)) return entry.read.data;
    const { client } = this.options;
    const fetch = async (): Promise<Content> => {
      if (item === CLUSTER_SECRETS) return { clusterSecrets: await listClusterSecrets(client, namespace) };
      const { kind, name } = item;
      const object = await client.get(RESOURCES[kind], { namespace, name });
      read.version = object?.metadata.resourceVersion;
      return {
        object: object && { ...dataOf(object), ...(kind === 'ServiceAccount' && { account: accountOf(object) }) },
      };
    };
    const read: NonNullable<Entry['read']> = { data: this.slots.run(namespace, 'deploy', fetch), at: Date.now() };
    entry.read = read;
    const forget = (): void => {
      if (entry.read === read) entry.read = undefined;
    };
    read.data.then(({ clusterSecrets }) => clusterSecrets instanceof Failure && forget(), forget);
    return read.data;
  }

  private watchFor(kind: ObjectReference['kind'], inNamespace: string): Watch {
    const { client, confined, watchTimeoutMs: timeoutMs } = this.options;
    const namespace = confined ? inNamespace : undefined;
    const known = this.watches.get(keyOf(kind, namespace, ''));
    if (known !== undefined) return known;
    let start = (): void => undefined;
    const watch: Watch = { live: false, started: new Promise((resolve) => (start = resolve)) };
    const setLive = (live: boolean): void => {
      const changed = live || watch.live;
      watch.live = live;
      if (changed) for (const entry of this.entries.values()) if (entry.watch === watch) this.invalidate(entry);
      start();
    };
    watch.reflector = new Reflector(
      client,
      RESOURCES[kind],
      { namespace, timeoutMs, metadataOnly: true, changesOnly: true },
      {
        transform: (object) => object,
        listed: () => setLive(true),
        failed: (error) => (error instanceof UnreachableError ? start() : setLive(false)),
        changed: ({ metadata }, deleted) => {
          const entry = this.entries.get(keyOf(kind, metadata.namespace, metadata.name));
          if (entry !== undefined && (deleted || entry.read?.version !== metadata.resourceVersion))
            this.invalidate(entry);
          if (kind === 'Secret') void this.checkClusterSecrets(metadata, deleted);
        },
      },
    );
    this.watches.set(keyOf(kind, namespace, ''), watch);
    return watch;
  }

  /** Waits for a list that is under way, which may or may not have this change. */
  private async checkClusterSecrets(secret: ObjectMeta, deleted: boolean): Promise<void> {
    const entry = this.entries.get(keyOf('Secret', secret.namespace, CLUSTER_SECRETS.name));
    const read = entry?.read;
    const listed = (await read?.data.catch(() => undefined))?.clusterSecrets;
    if (listed && entry && entry.read === read && outdates(secret, deleted, listed)) this.invalidate(entry);
  }

  private invalidate(entry: Entry): void {
    if (entry.read === undefined) return;
    entry.read = undefined;
    for (const user of entry.users) this.options.onChange(user);
  }
}

function keyOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace ?? ''}/${name}`;
}
