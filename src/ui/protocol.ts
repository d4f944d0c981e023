// What the server sends to the page.
import type { CatalogueEntry, Detail } from '../api/view.ts';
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
  gaps: string[];
}

export interface CatalogueUpdate {
  entries: CatalogueEntry[];
  gaps: string[];
}

/** What a feed sends. */
export interface FeedUpdate<T> {
  cluster: string;
  data?: T;
  error?: string;
}

/** One server-sent event. A stream ends with `end` or `error`. */
export type Message<T> = { update: T } | { end: true } | { error: string };
