import type { LookupFunction } from 'node:net';
import type { ConnectionOptions } from 'node:tls';

/** How to reach one API server as one user. */
export interface Connection {
  server: string;
  tls: Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
  proxyUrl?: string;
  /** Resolves the name of the server, or else of its proxy, and may refuse it. */
  lookup?: LookupFunction;
  /** The namespace of the kubeconfig's context, or of the pod. */
  namespace?: string;
  /** Asked for each request, so that credentials can rotate. */
  headers(): Promise<Record<string, string>>;
}
