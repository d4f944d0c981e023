import { appKey, type App } from '../api/app.ts';
import type { Failure } from '../api/failure.ts';
import type { Key } from '../api/key.ts';
import { ownerKey } from '../api/marks.ts';
import { parseAppSpec, type AppSpec } from '../api/spec/app.ts';
import { Inventory } from '../apply/inventory.ts';
import { Tracker } from '../apply/live/tracker.ts';
import type { AppWriter } from './app-writer.ts';
import type { SourceVersion } from './decide/facts.ts';
import type { RetireAttempt } from './helm-releases.ts';
import type { RenderInputs } from './observe/inputs.ts';
import type { NextRelease } from './observe/next-release.ts';
import type { RenderedRelease } from './observe/render-release.ts';
import type { Redaction } from './redaction.ts';
import type { TargetCluster } from './services/clusters.ts';
import type { Services } from './services/services.ts';
import { StateStore } from './state.ts';
import { StatusWriter } from './status/writer.ts';
import type { Packed } from './storage/secret-storage.ts';
import type { StoredRender } from './storage/stored-render.ts';

/** The release of the current deploy. */
export interface CurrentRelease {
  release: RenderedRelease;
  version: SourceVersion;
  /** The render has yet to be stored in its Secrets. */
  needsSaving?: boolean;
  /** The compressed render, until it is stored. */
  packed?: Packed;
}

/** The last render of the newest revision, or its terminal failure. */
export interface NewestRender {
  inputs: RenderInputs;
  /** From `versionsDigestOf`. */
  versions: string;
  redaction: Redaction;
  result: NextRelease | Failure;
  /** Identifies the deploy that this render would follow. */
  previousDeployKey: string;
  /** The App's generators may give another answer although its files are the same. */
  hasGenerators: boolean;
}

/** What is cached of an App for as long as it deploys to one cluster. */
export interface ClusterCache {
  cluster: TargetCluster;
  store: StateStore;
  inventory: Inventory;
  tracker: Tracker;
  current?: CurrentRelease;
  /** In place of `current`: its stored render, if that has sealed values which no key and no live object gave. */
  unopened?: StoredRender;
  newest?: NewestRender;
  /** The digest of the record's `pendingRender`, once its Secrets are known to exist. */
  savedPending?: string;
  /** Masks the secrets of earlier releases, until their objects are pruned. */
  earlierSecrets?: Redaction;
  retireAttempt?: RetireAttempt;
  /** See `Facts.wasInterrupted`. */
  wasInterrupted: boolean;
}

export function isNewestDeployed({ newest, current }: ClusterCache): boolean {
  return newest !== undefined && 'release' in newest.result && newest.result.release === current?.release;
}

/** What the agent keeps in memory of one App between runs. All of it can be found again after a restart. */
export class AppCache {
  /** Seals the App's renders, and keys its digests. */
  readonly appKey: Key;
  readonly uid: string | undefined;
  readonly status: StatusWriter;
  target: ClusterCache | undefined;
  /** The last sync request that the sources were polled for. */
  polledFor: string | undefined;
  /** The id of the cloud identity that the sources are polled as. */
  polledAs: string | undefined;
  private parsed: { generation: number | undefined; spec: AppSpec } | undefined;

  constructor(
    readonly services: Services,
    app: App,
    /** The name under which sources and referenced objects are subscribed to. */
    readonly key = appKey(app.metadata),
  ) {
    this.appKey = services.key.forApp(app.metadata);
    this.uid = app.metadata.uid;
    this.status = new StatusWriter(services, app);
  }

  specOf({ metadata: { generation }, spec }: App): AppSpec {
    if (this.parsed === undefined || this.parsed.generation !== generation) {
      this.parsed = { generation, spec: parseAppSpec(spec) };
    }
    return this.parsed.spec;
  }

  /** Throws a Failure if the App's record cannot be read, or lists objects in another cluster. */
  enterCluster(cluster: TargetCluster, app: App, writer: AppWriter): ClusterCache {
    const { services, key } = this;
    if (this.target?.cluster !== cluster || this.target.store.isOutdatedBy(app)) {
      services.clusters.acquire(cluster);
      this.leaveCluster();
      let store: StateStore;
      try {
        store = new StateStore(app, cluster.name, writer);
      } catch (error) {
        services.clusters.release(cluster);
        throw error;
      }
      const owner = ownerKey({ ...app.metadata, remote: cluster !== services.clusters.local });
      const tracker = new Tracker(owner, cluster.watches, (delayMs) => services.wake(key, delayMs));
      this.target = { cluster, store, inventory: new Inventory(store), tracker, wasInterrupted: true };
    }
    this.target.store.open(app, writer);
    return this.target;
  }

  leaveCluster(): void {
    if (this.target === undefined) return;
    this.target.tracker.close();
    this.services.clusters.release(this.target.cluster);
    this.target = undefined;
  }

  close(): void {
    this.leaveCluster();
    this.status.close();
    this.services.sources.unsubscribe(this.key);
    this.services.referenced.forget(this.key);
    this.services.remoteApps.forget(this.key);
  }
}
