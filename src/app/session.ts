import { appKey, type App } from '../api/app.ts';
import type { Failure } from '../api/failure.ts';
import { ownerKey } from '../api/marks.ts';
import { parseAppSpec, type AppSpec } from '../api/spec/app.ts';
import type { AppStatus, Commit } from '../api/status.ts';
import { Inventory } from '../apply/inventory.ts';
import { Tracker } from '../apply/live/tracker.ts';
import type { Release } from '../apply/release.ts';
import type { Basis } from './basis.ts';
import type { Redaction } from './secrets.ts';
import type { TargetCluster } from './services/clusters.ts';
import type { Services } from './services/services.ts';
import { StatusWriter } from './status/writer.ts';
import type { Packed } from './storage/secret-storage.ts';

export interface Build {
  release: Release;
  skippedFiles: readonly string[];
  redaction: Redaction;
  basis: Basis;
}

export interface Version {
  revision: string;
  commit?: Commit;
}

/** The release that is in the cluster, or on its way. */
export interface Current extends Omit<Build, 'basis'>, Version {
  /** Unknown for one that comes from a stored render. */
  basis?: Basis;
  recipe: string;
  /** Of its deploy, once that is in the record. */
  number?: number;
  /** Its render, until that is stored. */
  unstored?: Packed;
  /** It failed, and the render to return to cannot be used. */
  isIrreversible?: boolean;
}

/** What is known of an App's objects in one cluster. All of it can be found out again. */
export interface Presence {
  cluster: TargetCluster;
  tracker: Tracker;
  inventory: Inventory;
  /** The status that an earlier agent left. It counts until the first release starts. */
  inherited: AppStatus | undefined;
  current?: Current;
  /** The secrets behind earlier releases, until their objects are pruned. */
  superseded?: Redaction;
  /** The newest render, while it may not start or if it failed for good. */
  next?: { basis: Basis; redaction: Redaction; result: Build | Failure };
}

/** The agent's memory of one App between runs. */
export class AppCache {
  readonly key: string;
  readonly uid: string | undefined;
  readonly status: StatusWriter;
  presence: Presence | undefined;
  /** The last request to sync that the sources were polled for. */
  polledFor: string | undefined;
  private parsed: { generation: number | undefined; spec: AppSpec } | undefined;

  constructor(
    readonly services: Services,
    app: App,
  ) {
    this.key = appKey(app.metadata);
    this.uid = app.metadata.uid;
    this.status = new StatusWriter(services, app);
  }

  specOf({ metadata: { generation }, spec }: App): AppSpec {
    if (this.parsed === undefined || this.parsed.generation !== generation) {
      this.parsed = { generation, spec: parseAppSpec(spec) };
    }
    return this.parsed.spec;
  }

  presenceIn(cluster: TargetCluster, app: App): Presence {
    if (this.presence?.cluster === cluster) return this.presence;
    const { services, key } = this;
    services.clusters.acquire(cluster);
    this.leaveCluster();
    const owner = ownerKey({ ...app.metadata, remote: cluster !== services.clusters.local });
    const tracker = new Tracker(owner, cluster.watches, (urgent) => services.wake(key, urgent));
    this.presence = { cluster, tracker, inventory: new Inventory(), inherited: app.status };
    return this.presence;
  }

  leaveCluster(): void {
    if (this.presence === undefined) return;
    this.presence.tracker.close();
    this.services.clusters.release(this.presence.cluster);
    this.presence = undefined;
  }

  close(): void {
    this.leaveCluster();
    this.status.close();
    this.services.sources.unfollow(this.key);
    this.services.referenced.forget(this.key);
  }
}
