import type { LookupFunction } from 'node:net';

interface TlsOptions {
  ca?: string | Buffer;
  cert?: string | Buffer;
  key?: string | Buffer;
  servername?: string;
  rejectUnauthorized?: boolean;
}

/** How to reach one API server as one user. */
export interface Connection {
  server: string;
  /** Its client certificate may change when `headers` is called. */
  readonly tls: TlsOptions;
  proxyUrl?: string;
  /** Resolves the host name of the server, or of the proxy if there is one. It may refuse the address. */
  lookup?: LookupFunction;
  /** The name of the kubeconfig's context. */
  context?: string;
  /** The namespace of the kubeconfig's context, or of the pod. */
  namespace?: string;
  /** Called for each request, so that credentials can rotate. */
  headers(): Promise<Record<string, string>>;
  /** Called with the result of `headers` that the server has answered with 401. */
  onUnauthorized?(headers: Record<string, string>): void;
  /** Headers for each request that does not itself impersonate someone. */
  impersonation?: Record<string, string[]>;
}
