import { LABEL, provenOwnerOf } from '../../api/marks.ts';
import { idOf, objectKey } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode, UnreachableError } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import type { Resource } from '../../kube/resources.ts';

const FAILURES_BEFORE_POLLING = 3;

export interface Subscriber {
  readonly owner: string;
  /** An object that it owns, or did until now, has changed or gone. */
  noticed(key: string, version: string, deleted: boolean): void;
  /** Changes may have been missed. */
  resync(): void;
}

export interface WatchSettings {
  client: KubeClient;
  timeoutMs?: number;
  /** The agent's own cluster. While that is away, there is nowhere to report it to. */
  home: boolean;
}

interface Sighting {
  key: string;
  owner: string | undefined;
  version: string;
}

/** The owners and versions of the deployed objects of one kind. Only metadata is read. */
export class KindWatch {
  readonly subscribers = new Map<string, Subscriber>();
  /** Resolves once the first list has come or failed. */
  readonly started: Promise<void>;
  state: 'starting' | 'live' | 'forbidden' | 'failing' = 'starting';
  /** Counts the lists. Between two of them, changes go unnoticed. */
  epoch = 0;

  private readonly objects = new Map<string, Sighting>();
  private readonly keysByOwner = new Map<string, Set<string>>();
  private readonly reflector: Reflector<Sighting>;
  private failures = 0;
  private start = (): void => undefined;

  constructor(
    private readonly settings: WatchSettings,
    resource: Resource,
    namespace: string | undefined,
  ) {
    this.started = new Promise((resolve) => (this.start = resolve));
    const options = { namespace, labelSelector: LABEL.app, metadataOnly: true, timeoutMs: settings.timeoutMs };
    this.reflector = new Reflector<Sighting>(settings.client, resource, options, {
      slim: (object) => ({
        key: objectKey(idOf(object)),
        owner: provenOwnerOf(object),
        version: object.metadata.resourceVersion ?? '',
      }),
      listed: (sightings) => this.listed(sightings),
      changed: (sighting, deleted) => this.changed(sighting, deleted),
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

  private listed(sightings: readonly Sighting[]): void {
    this.objects.clear();
    this.keysByOwner.clear();
    for (const sighting of sightings) this.add(sighting);
    this.epoch++;
    this.failures = 0;
    this.enter('live');
  }

  private changed(sighting: Sighting, deleted: boolean): void {
    const formerOwner = this.remove(sighting.key);
    if (!deleted) this.add(sighting);
    for (const owner of new Set([formerOwner, sighting.owner])) {
      if (owner !== undefined) this.subscribers.get(owner)?.noticed(sighting.key, sighting.version, deleted);
    }
  }

  private failed(error: unknown): void {
    if (!(this.settings.home && error instanceof UnreachableError)) this.failures++;
    const givingUp = this.state === 'live' && (this.failures >= FAILURES_BEFORE_POLLING || hasCode(error, 403, 405));
    if (givingUp || this.state === 'starting') this.enter(hasCode(error, 403) ? 'forbidden' : 'failing');
  }

  private enter(state: KindWatch['state']): void {
    const awaited = this.state === 'starting';
    this.state = state;
    if (awaited) this.start();
    else for (const subscriber of this.subscribers.values()) subscriber.resync();
  }

  private add(sighting: Sighting): void {
    if (sighting.owner === undefined) return;
    this.objects.set(sighting.key, sighting);
    this.keysByOwner.set(sighting.owner, (this.keysByOwner.get(sighting.owner) ?? new Set<string>()).add(sighting.key));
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
