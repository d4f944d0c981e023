import { LABEL, provenOwnerOf } from '../../api/marks.ts';
import { idOf, objectKey } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode, UnreachableError } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import type { Resource } from '../../kube/resources.ts';

const FAILURES_BEFORE_POLLING = 3;

export interface Subscriber {
  readonly owner: string;
  /** Called when an object that the subscriber owns, or owned until now, changes or is deleted. */
  noticed(key: string, version: string, deleted: boolean): void;
  /** Called when changes may have been missed. */
  resync(): void;
}

export interface WatchSettings {
  client: KubeClient;
  timeoutMs?: number;
  /** Whether this is the agent's own cluster. Its outages are not counted, since no status could be written anyway. */
  isLocal: boolean;
}

interface ObjectVersion {
  key: string;
  owner: string | undefined;
  version: string;
}

/** The owners and versions of the deployed objects of one kind. Only metadata is read. */
export class KindWatch {
  readonly subscribers = new Map<string, Subscriber>();
  /** Resolves once the first list has succeeded or failed. */
  readonly started: Promise<void>;
  state: 'starting' | 'live' | 'forbidden' | 'failing' = 'starting';
  /** The number of lists so far. Changes may be missed whenever it increases. */
  epoch = 0;

  private readonly objects = new Map<string, ObjectVersion>();
  private readonly keysByOwner = new Map<string, Set<string>>();
  private readonly reflector: Reflector<ObjectVersion>;
  private failures = 0;
  private start = (): void => undefined;

  constructor(
    private readonly settings: WatchSettings,
    resource: Resource,
    namespace: string | undefined,
  ) {
    this.started = new Promise((resolve) => (this.start = resolve));
    const options = { namespace, labelSelector: LABEL.app, metadataOnly: true, timeoutMs: settings.timeoutMs };
    this.reflector = new Reflector<ObjectVersion>(settings.client, resource, options, {
      transform: (object) => ({
        key: objectKey(idOf(object)),
        owner: provenOwnerOf(object),
        version: object.metadata.resourceVersion ?? '',
      }),
      listed: (objects) => this.listed(objects),
      changed: (object, deleted) => this.changed(object, deleted),
      failed: (error) => this.failed(error),
    });
  }

  versionOf(key: string): string | undefined {
    return this.objects.get(key)?.version;
  }

  keysOf(owner: string): Iterable<string> {
    return this.keysByOwner.get(owner) ?? [];
  }

  stop(): void {
    this.reflector.stop();
    this.start();
  }

  private listed(objects: readonly ObjectVersion[]): void {
    this.objects.clear();
    this.keysByOwner.clear();
    for (const object of objects) this.add(object);
    this.epoch++;
    this.failures = 0;
    this.enter('live');
  }

  private changed(object: ObjectVersion, deleted: boolean): void {
    const formerOwner = this.remove(object.key);
    if (!deleted) this.add(object);
    for (const owner of new Set([formerOwner, object.owner])) {
      if (owner !== undefined) this.subscribers.get(owner)?.noticed(object.key, object.version, deleted);
    }
  }

  private failed(error: unknown): void {
    if (!(this.settings.isLocal && error instanceof UnreachableError)) this.failures++;
    const shouldPoll = this.state === 'live' && (this.failures >= FAILURES_BEFORE_POLLING || hasCode(error, 403, 405));
    if (shouldPoll || this.state === 'starting') this.enter(hasCode(error, 403) ? 'forbidden' : 'failing');
  }

  private enter(state: KindWatch['state']): void {
    const awaited = this.state === 'starting';
    this.state = state;
    if (awaited) this.start();
    else for (const subscriber of this.subscribers.values()) subscriber.resync();
  }

  private add(object: ObjectVersion): void {
    if (object.owner === undefined) return;
    this.objects.set(object.key, object);
    this.keysByOwner.set(object.owner, (this.keysByOwner.get(object.owner) ?? new Set<string>()).add(object.key));
  }

  private remove(key: string): string | undefined {
    const owner = this.objects.get(key)?.owner;
    if (owner === undefined) return undefined;
    this.objects.delete(key);
    const keys = this.keysByOwner.get(owner);
    if (keys?.delete(key) && keys.size === 0) this.keysByOwner.delete(owner);
    return owner;
  }
}
