// The data that `towline get`, `status` and the web page show.
// The browser imports these types, so nothing here may need Node.
import type { Descriptor } from './spec/descriptor.ts';
import type { AppStatus, Component, GeneratedStatus, HistoryEntry, Notice } from './status.ts';

export type State = 'Failed' | 'Unhealthy' | 'Progressing' | 'Waiting' | 'Pending' | 'Deleting' | 'Ready';
/** Shown after the state. An App can have several. */
export type Mark =
  | 'Paused'
  | 'Canceled'
  | 'Held'
  | 'AwaitingApproval'
  | 'OutsideWindow'
  | 'AwaitingPromotion'
  | 'Soaking'
  | 'AwaitingPlan'
  | 'Unverified'
  | 'Drifted';

export interface ObjectName {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** A revision, with what is known of its commit and its images. */
export interface NamedRevision {
  revision: string;
  subject?: string;
  author?: string;
  images?: string[];
}

/** One row of a list of Apps, instances or definitions. */
export interface Summary extends ObjectName {
  state: State;
  marks: Mark[];
  description: string;
  /** How many objects are healthy, such as 3/4. */
  ready?: string;
  /** A change waits for an approval, a window, a soak, an earlier stage or the end of a hold. The App may be Ready. */
  waiting: boolean;
  /** The applied revision, with its commit and its images. */
  revision?: string;
  subject?: string;
  author?: string;
  images?: string[];
  /** The revisions that have failed, are being deployed or wait. */
  undeployed: NamedRevision[];
  /** The source URLs, without credentials. */
  sources: string[];
  /** Search terms from the labels and the descriptor. */
  keywords: string[];
  /** The App of an instance, as `namespace/name`. */
  app?: string;
  created?: string;
  /** When the last deploy that succeeded ended. */
  deployed?: string;
}

export interface TreeNode extends Component {
  /** `hook` also covers the steps of plans. `app` is a child App or instance, which has its own page. */
  role?: 'hook' | 'app';
  /** Such as `2/3 ready`. */
  info?: string;
  created?: string;
  children: TreeNode[];
}

export interface EventLine {
  time: string;
  type: 'Normal' | 'Warning';
  reason: string;
  object: ObjectName;
  message: string;
  count: number;
}

/** A failure, pause, hold or wait, shown at the top of an App's status. */
export interface Alert {
  tone: 'failure' | 'notice';
  title: string;
  lines: string[];
  /** The hook, step or workload whose logs explain a failure. */
  logsOf?: ObjectName;
  /** The command that resolves the alert. */
  command?: string;
}

/** A labelled value in the details of an App or a definition. */
export interface Fact {
  label: string;
  value: string;
}

/** A dependency or a dependent. `state` is absent if that App does not exist or may not be read. */
export interface RelatedApp extends ObjectName {
  state?: State;
  description: string;
}

/** The full status of one App or instance. */
export interface Detail extends Pick<AppStatus, 'verified' | 'verification' | 'promotion' | 'pending'> {
  summary: Summary;
  /** A failure comes first. */
  alerts: Alert[];
  facts: Fact[];
  descriptor?: Descriptor;
  dependsOn: RelatedApp[];
  generated: GeneratedStatus[];
  /** Unhealthy objects come first. */
  objects: TreeNode[];
  drifted: Notice[];
  deferred: Notice[];
  kept: Notice[];
  history: PastDeploy[];
  /** The newest Event comes first. */
  events: EventLine[];
  /** Sentences that say what is not shown, and why. */
  gaps: string[];
  /** True if some could not be read, so that an empty list does not mean that there are none. */
  unread: { objects: boolean; events: boolean };
}

export interface CatalogueValue {
  /** Such as `image.tag`. */
  path: string;
  type: string;
  /** Such as `at least 1`. */
  constraints: string[];
  /** For a field of an object or of a list's items: wherever that object is given. */
  required: boolean;
  /** The default value, as JSON. */
  default?: string;
  description?: string;
}

/** A definition and its instances. If the user may not read the definition, only its kind is known. */
export interface CatalogueEntry {
  name: string;
  /** The API version and kind of the instances. */
  apiVersion: string;
  kind: string;
  definition?: Summary;
  descriptor?: Descriptor;
  facts: Fact[];
  values: CatalogueValue[];
  instances: Summary[];
}

export interface ChangedObject extends ObjectName {
  change: 'added' | 'changed' | 'removed';
  /** The lines of a unified diff, with Secrets masked. */
  lines: string[];
}

/** What one deploy changed. */
export interface Changes {
  objects: ChangedObject[];
  /** Sentences that say which deploy it was compared with, and what is not shown. */
  notes: string[];
}

/** One line of an App's history. No two have the same number, and a line without one is no deploy. */
export interface PastDeploy extends Omit<HistoryEntry, 'result' | 'generation'> {
  /** Unfinished means that the deploy is in progress, or was superseded before it ended. */
  result: HistoryEntry['result'] | 'Unfinished';
  /** For a deploy that succeeded when it was retried: why it had failed. */
  failedFirst?: string;
  /** For a later result of a deploy's objects, such as a commit that ends a failure and changes none: that deploy. */
  objectsOf?: number;
  /** True if the deploy's render is still stored. */
  stored: boolean;
}
