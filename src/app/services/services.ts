import type { Logger } from 'pino';
import type { Key } from '../../api/key.ts';
import type { Fetcher } from '../../fetch/fetcher.ts';
import type { Metrics } from '../../host/metrics.ts';
import type { Renderer } from '../../render/renderer.ts';
import type { FamilySurveys } from '../siblings/surveys.ts';
import type { AppStore } from './app-store.ts';
import type { Clouds } from './clouds.ts';
import type { Clusters } from './clusters.ts';
import type { EventRecorder } from './events.ts';
import type { HealthRuleStore } from './health-rules.ts';
import type { ReferenceCache } from './referenced.ts';
import type { RemoteApps } from './remote-apps.ts';

/** The services that the runs of all Apps share. */
export interface Services {
  apps: AppStore;
  remoteApps: RemoteApps;
  clusters: Clusters;
  clouds: Clouds;
  referenced: ReferenceCache;
  healthRules: HealthRuleStore;
  sources: Fetcher;
  renderer: Renderer;
  events: EventRecorder;
  families: FamilySurveys;
  /** The agent's key. Each App uses one that derives from it. */
  key: Key;
  /** By App, the digests of the stored renders that gave way to a quota, until its record forgets them. */
  evictedRenders: Map<string, Set<string>>;
  /** The Apps that are being fetched or applied. */
  starting: Set<string>;
  metrics: Metrics;
  log: Logger;
  /** Resolves once the notifications for the App's status are stored. Undefined if there is nothing to wait for. */
  untilNotificationsStored(key: string): Promise<unknown> | undefined;
  /** Queues another run of an App. */
  wake(key: string, delayMs: number): void;
}
