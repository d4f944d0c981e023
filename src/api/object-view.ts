// The data that `towline logs`, and the page of one of an App's objects, show.
// The browser imports these types, so nothing here may need Node.
import type { TreeNode } from './view.ts';

/** Masked text with no control character but tabs. */
export interface LogLine {
  /** RFC 3339 in UTC with nine decimals, so that times compare as text. Empty if the node gave none. */
  time: string;
  text: string;
  /** Towline wrote this line, as at a restart of the container. */
  isRemark?: boolean;
}

/** What a reader should know about a log, such as that its container has not started. */
export interface LogNote {
  text: string;
  /** `unread`: the log exists, and could not be read. `withheld`: it may quote a secret that cannot be masked. */
  problem?: 'unread' | 'withheld';
}

/** One line of the wanted manifest beside one of the live object. */
export interface ManifestRow {
  wanted?: string;
  live?: string;
  /** `added` is what the cluster has put into the object: defaults, other controllers' fields and the status. */
  mark?: 'differs' | 'added';
}

export interface Manifests {
  rows: ManifestRow[];
  /** Why there is no wanted manifest, or no live one. */
  noWanted?: string;
  noLive?: string;
  /** The live object may hold a secret that cannot be masked. */
  isWithheld: boolean;
  /** The deploy whose render is the wanted one. */
  deploy?: number;
}

/** One object of an App, or all its pods. */
export interface ObjectDetail {
  /** Absent for the logs of the whole App. */
  node?: TreeNode;
  /** The names of the containers of its pods. Undefined if it is of a kind that has no pods. */
  containers?: string[];
  manifests?: Manifests;
}
