import type { App } from '../api/app.ts';
import type { HealthRule } from '../api/health-rule.ts';
import type { Owner } from '../api/marks.ts';
import type { ObjectId } from '../api/object.ts';
import type { DeployRecord } from '../api/record.ts';
import type { ApplyOptions } from '../api/spec/deploy.ts';
import type { Notice } from '../api/status.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { Inventory } from './inventory.ts';
import type { Tracker } from './live/tracker.ts';
import type { Watches } from './live/watches.ts';
import type { Subject } from './rights.ts';
import type { Siblings } from './siblings.ts';

/** How many of one App's objects are read or written at once. */
export const PARALLEL_OBJECTS = 8;

export interface Cluster {
  /** Has the agent's rights in the agent's own cluster, and the kubeconfig's in any other. */
  client: KubeClient;
  discovery: Discovery;
  watches: Watches;
  /** The user that `client` acts as. */
  subject(): Promise<Subject>;
}

export interface Reporter {
  event(type: 'Normal' | 'Warning', reason: string, message: string): void;
  drift(action: 'corrected' | 'reported'): void;
  kept(notice: Notice): void;
  /** Masks secrets in text that is stored or shortened before it is reported. */
  redact(text: string): string;
  timed<T>(stage: 'apply' | 'prune' | 'health', work: () => Promise<T>, isOk?: (result: T) => boolean): Promise<T>;
}

/** The App's record. Changes stay in memory until `flush`. */
export interface RecordStore {
  readonly record: DeployRecord;
  /** The scopes that the record in the cluster is known to list. */
  readonly savedScopes: ReadonlySet<string>;
  update(change: Partial<DeployRecord>): void;
  flush(): Promise<void>;
}

/** All that is needed to read and write an App's objects during one run. */
export interface ApplyContext {
  app: App;
  owner: Owner;
  cluster: Cluster;
  /** Acts as the App's account. */
  client: KubeClient;
  options: ApplyOptions;
  healthRules: readonly HealthRule[];
  syncPeriodMs: number;
  store: RecordStore;
  inventory: Inventory;
  tracker: Tracker;
  siblings: Siblings;
  report: Reporter;
  signal: AbortSignal;
  /** Throws if the App has changed in the API server since the run began. It is called before any delete. */
  assertAppUnchanged(): Promise<void>;
  /** Runs `create`. If a quota refuses the object, stored renders give way to it. */
  withRoom?<T>(id: ObjectId, create: () => Promise<T>): Promise<T>;
  /** Tells a rule's author that it cannot judge one of the App's objects. */
  reportBrokenRule?(rule: HealthRule, kind: string): void;
  /** Whether an App that reads this object would take a new resourceVersion of it for a change. */
  isVersionNeeded?(id: ObjectId): boolean;
}
