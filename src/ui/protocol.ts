// What the server sends to the page.
import type { LogLine, LogNote, ObjectDetail } from '../api/object-view.ts';
import type { CatalogueEntry, Detail } from '../api/view.ts';
import type { Offers } from './actions/protocol.ts';
import type { FleetRow, Relatives } from './fleet/protocol.ts';

export interface ListUpdate {
  /** The rows that changed. The first update of a connection has all rows. */
  changed: FleetRow[];
  gone: string[];
  isFirst: boolean;
  gaps: string[];
}

export interface DetailUpdate {
  /** Absent while there is no such App or instance. */
  detail?: Detail;
  relatives?: Relatives;
  offers?: Offers;
  gaps: string[];
}

export interface ObjectUpdate {
  /** Absent while the App has no such object. */
  object?: ObjectDetail;
  gaps: string[];
}

export interface LogUpdate {
  /** The first update of a connection replaces all that the page has. */
  isFirst: boolean;
  lines: (LogLine & { label: string })[];
  /** All notes that hold now. */
  notes: (LogNote & { label: string })[];
}

export interface CatalogueUpdate {
  entries: CatalogueEntry[];
  gaps: string[];
}

/** What a feed sends. */
export interface FeedUpdate<T> {
  cluster: string;
  data?: T;
  /** Why the data, or the last that was sent, may be out of date. */
  error?: string;
  /** When the data was last known to be current, in milliseconds since the epoch. */
  since?: number;
  /** Why the statuses in the cluster may be out of date. */
  warnings?: string[];
}

/** One server-sent event. A stream ends with `end` or `error`. */
export type Message<T> = { update: T } | { end: true } | { error: string };
