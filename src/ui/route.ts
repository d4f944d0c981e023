import type { ClusterReader } from '../client/reader.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { Outcomes } from './actions/outcomes.ts';

export interface NamespaceScope {
  namespace: string;
  /** List across all namespaces if the user may, and otherwise fall back to `namespace`. */
  allNamespaces: boolean;
}

export interface UiOptions {
  scope: NamespaceScope;
  /** Every POST is refused. */
  readOnly?: boolean;
  /** The name of the kubeconfig's context. */
  context?: string;
}

/** One request of the page, with what all routes share. */
export interface PageRequest extends UiOptions {
  /** Has the user's credentials. Its reads end with `signal`. */
  client: KubeClient;
  discovery: Discovery;
  outcomes: Outcomes;
  query: URLSearchParams;
  /** The parsed JSON of a POST. */
  body: unknown;
  /** Aborts when the page no longer waits for the answer. */
  signal: AbortSignal;
  /** A reader for one answer. It lists once and watches nothing. */
  reader(): Promise<ClusterReader>;
}

/** Reads the next update for one connection. It runs again whenever a list that it used changes. */
export type Feed = (reader: ClusterReader, readAgain: () => void) => Promise<unknown>;

/** The server removes credentials in URLs from whatever a route returns, yields or throws. */
export type Route =
  | { json(request: PageRequest): Promise<unknown> }
  | { stream(request: PageRequest): AsyncIterable<unknown> }
  | { feed(request: PageRequest): Feed };

/** Gives the answer its HTTP status. Any other error is answered with 502. */
export class HttpError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}
