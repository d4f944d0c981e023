import type { App } from '../api/app.ts';
import type { Owner } from '../api/marks.ts';
import type { ApplyOptions } from '../api/spec/deploy.ts';
import type { Notice } from '../api/status.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { Inventory } from './inventory.ts';
import type { Tracker } from './live/tracker.ts';
import type { Watches } from './live/watches.ts';
import type { Subject } from './rights.ts';

/** How many of one App's objects are read or written at once. */
export const PARALLEL_OBJECTS = 8;

export interface Cluster {
  /** The agent's own rights at home, and the kubeconfig's elsewhere. */
  client: KubeClient;
  discovery: Discovery;
  watches: Watches;
  /** Whom `client` acts as. */
  subject(): Promise<Subject>;
}

export interface Reporter {
  event(type: 'Normal' | 'Warning', reason: string, message: string): void;
  drift(action: 'corrected' | 'reported'): void;
  kept(notice: Notice): void;
  /** For text that is stored or cut before it is reported. */
  redact(text: string): string;
  timed<T>(stage: 'apply' | 'prune' | 'health', work: () => Promise<T>, isOk?: (result: T) => boolean): Promise<T>;
}

/** All that one pass over an App's objects works with. */
export interface ApplyContext {
  app: App;
  owner: Owner;
  cluster: Cluster;
  /** Acts as the App. */
  client: KubeClient;
  options: ApplyOptions;
  syncPeriodMs: number;
  inventory: Inventory;
  tracker: Tracker;
  report: Reporter;
  signal: AbortSignal;
  /** Throws unless the API server still holds the App as this pass knows it. Asked before anything is deleted. */
  confirm(): Promise<void>;
}
