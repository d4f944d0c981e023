// What `towline check` prints. `-o json` is a CheckReport as it is.
import type { ObjectName } from '../../../apply/diff/compare.ts';
import type { Action, ReportedObject } from '../../../apply/diff/report.ts';

/** A place in the checkout, from its top. What another source gave has none. */
export interface Location {
  file?: string;
  line?: number;
}

export interface Finding extends Location {
  /** Only a problem makes the command exit with 1. */
  level: 'problem' | 'notChecked';
  /** A CamelCase word: the agent's reason, where it has one. */
  reason: string;
  /** The App's `label`. A finding about a file or the whole checkout has none. */
  app?: string;
  /** For two owners, the `label` of the other. */
  otherApp?: string;
  object?: ObjectName;
  message: string;
}

export interface ReportedApp extends Location {
  /** The App's `label`. */
  app: string;
  parent?: string;
  outcome: 'rendered' | 'failed' | 'notChecked';
  /** How many objects it renders. */
  objects: number;
}

/**
 * `prune` is a deletion, and its note says if it waits for approval. `keep` leaves the source and stays in the cluster,
 * and its note says why. `hook` is a hook or a plan's step that comes, goes or changes. An object that moves is listed
 * once, at its new App, with a note. The location of an object that leaves is that in the base.
 */
export type ChangedObject = ReportedObject & Location;

export interface AppChange extends Location {
  /** The App's `label`. */
  app: string;
  parent?: string;
  /** What happens to the App itself. */
  action: 'add' | 'remove' | 'change';
  /** Deletions first. Unchanged objects are left out unless they have a note. */
  objects: ChangedObject[];
  /** Such as that it is paused, or that its objects are not known. */
  notes: string[];
}

export interface Changes {
  /** As `--base` gave it. */
  base: string;
  /** The commit that the working tree is compared with. */
  commit: string;
  /** The number of objects for each action, over all Apps. */
  summary: Partial<Record<Action, number>>;
  /** Only Apps that change, and first those that delete something. */
  apps: AppChange[];
}

/** Secrets are masked. Text is not escaped yet. */
export interface CheckReport {
  apps: ReportedApp[];
  /** Problems first. */
  findings: Finding[];
  /** Whether the objects were also tried on a control plane. */
  sandbox: boolean;
  /** Undefined without `--base`. */
  changes?: Changes;
}

/** Gives all that the command prints. */
export type Format = (report: CheckReport) => string;
