import type { ServerResponse } from 'node:http';
import type { ClusterAccess } from '../../src/sandbox/control-plane/access.ts';
import { startApiProxy } from './api-proxy.ts';
import { kubeconfigFile } from './user.ts';

/** The HTTP status for a request's URL, or 'hold' to never answer it, or undefined to relay it. */
export type Fault = (url: string) => number | 'hold' | undefined;

export interface FailingApi {
  kubeconfig: string;
  /** The URL of each request so far. */
  requests: string[];
  /** Also applies to the open watches: those that get a status are cut, and those that are held stay silent for ever. */
  fail(fault: Fault): void;
  mend(): void;
}

/** A real API server behind a proxy that fails on demand. */
export async function startFailingApi(upstream: ClusterAccess): Promise<FailingApi> {
  const proxy = await startApiProxy(upstream);
  const open = new Map<ServerResponse, { url: string; silence: () => void }>();
  const requests: string[] = [];
  let current: Fault = () => undefined;
  proxy.handle = async ({ request: { url = '' }, response, relay }) => {
    requests.push(url);
    const fault = current(url);
    if (typeof fault === 'number') return response.writeHead(fault).end();
    if (fault === 'hold') return undefined;
    const answer = await relay();
    open.set(response, { url, silence: () => answer.unpipe(response) });
    return response.on('close', () => open.delete(response));
  };
  const fail = (fault: Fault): void => {
    current = fault;
    for (const [response, { url, silence }] of open) {
      if (fault(url) === 'hold') silence();
      else if (fault(url) !== undefined) response.destroy();
    }
  };
  return { kubeconfig: kubeconfigFile(proxy.access), requests, fail, mend: () => fail(() => undefined) };
}

/** How an API server answers before it has loaded its CRDs or, with 403, its roles. */
export function starting(code: 403 | 404): Fault {
  return (url) => {
    if (code === 403) return 403;
    return url.startsWith('/readyz') ? 500 : url.startsWith('/apis/towline.dev') ? 404 : undefined;
  };
}
