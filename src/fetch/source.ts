import type { Provider } from '../api/cloud.ts';
import type { FetchedSource } from '../api/files.ts';
import type { Pin } from '../api/promotion.ts';
import type { References } from '../api/references.ts';
import type { SourceRevision } from '../api/verdict.ts';
import type { LoginIssuer } from './net/access.ts';
import type { RemotePool } from './shared/pool.ts';
import type { Polled } from './subscriptions.ts';

/** With what a later stage of a promotion needs to know of a git, image or chart source. */
export type FetchedRevision = FetchedSource & Partial<Pick<SourceRevision, 'seen' | 'refs'>>;
export type Snapshot = Omit<FetchedRevision, 'mount'>;

export interface Subscription {
  periodMs: number;
  /** Called when `fetch` would return a different result than it last did. */
  onChange(): void;
}

/** One entry of one App's `spec.fetch`, for as long as the entry and what it refers to stay the same. */
export interface Source extends Polled {
  /** Does no I/O while nothing has changed. */
  fetch(signal: AbortSignal): Promise<Snapshot>;
}

/** Signs in to the clouds' registries for one App. */
export interface RegistryLogins {
  /** Changes when the App becomes someone else in a cloud. */
  id: string;
  registry(provider: Provider, repository: URL): LoginIssuer;
}

export interface SourceContext {
  remotes: RemotePool;
  references: References;
  /** For sources that have a `provider`. */
  cloud?: RegistryLogins | undefined;
  subscription?: Subscription;
  /** The revision that a promotion has chosen. It is used in place of the newest, and nothing is polled. */
  pin?: Pin | undefined;
}

export type Protocol = 'git' | 'http' | 'helm' | 'oci';
export type RequestKind = 'poll' | 'download';
export type RequestObserver = (kind: RequestKind, ok: boolean, protocol: Protocol) => void;
