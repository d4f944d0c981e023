import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { get, type IncomingMessage } from 'node:http';
import { packagePath } from '../host/package.ts';
import type { Scratch } from '../host/scratch.ts';
import type { Environment, Subprocess } from '../host/subprocess.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf, SERVICE_ACCOUNTS, type Address } from '../kube/resources.ts';
import { withClient, type ClusterAccess } from './control-plane/access.ts';

const TOKEN_SECONDS = 365 * 24 * 3600;

/** The account that `deploy/` gives the agent. */
export const AGENT_ACCOUNT = { namespace: 'towline-system', name: 'towline' };

export interface AgentProcessOptions {
  /** An admin's access, used only to issue the agent's token. */
  access: ClusterAccess;
  /** More flags for `towline agent`. */
  args?: readonly string[];
  /** Default: AGENT_ACCOUNT. */
  account?: typeof AGENT_ACCOUNT;
  /** Added to KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, which it may override. */
  env?: Environment;
  /** Aborts the startup. */
  signal?: AbortSignal;
}

export async function issueToken(admin: KubeClient, account: Address): Promise<string> {
  const { status } = await admin.request<{ status: { token: string } }>({
    method: 'POST',
    path: `${pathOf(SERVICE_ACCOUNTS, account)}/token`,
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: { expirationSeconds: TOKEN_SECONDS } },
  });
  return status.token;
}

/**
 * Runs the built agent as a pod would: with a mounted token, and no kubeconfig. `address` is the `host:port` of
 * /healthz, /readyz and /metrics.
 */
export async function startAgentIn(
  scratch: Scratch,
  options: AgentProcessOptions,
): Promise<{ agent: Subprocess; address: string }> {
  const { access, account = AGENT_ACCOUNT, signal } = options;
  const token = await withClient(access, (admin) => issueToken(admin, account));
  const cacheDir = scratch.path('cache');
  const serviceAccountDir = scratch.path('serviceaccount');
  await Promise.all([cacheDir, serviceAccountDir].map((dir) => mkdir(dir, { recursive: true })));
  for (const [name, text] of Object.entries({ token, 'ca.crt': access.ca, namespace: account.namespace })) {
    await writeFile(scratch.path('serviceaccount', name), text);
  }
  const { hostname, port } = new URL(access.server);
  const flags = ['--listen', '127.0.0.1:0', '--cache-dir', cacheDir, '--service-account-dir', serviceAccountDir];
  const agent = scratch.start('agent', {
    command: process.execPath,
    args: [packagePath('dist/cli/main.js'), 'agent', ...flags, ...(options.args ?? [])],
    env: { HOME: scratch.dir, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, ...options.env },
  });
  const address = await agent.until('listen', () => addressOf(agent), signal);
  await agent.until('become ready', () => isReady(address), signal);
  return { agent, address };
}

function addressOf(agent: Subprocess): string | undefined {
  const line = /^.*"msg":"listening".*$/m.exec(agent.log())?.[0];
  return line && (JSON.parse(line) as { address: string }).address;
}

async function isReady(address: string): Promise<boolean> {
  const request = get(`http://${address}/readyz`, { agent: false, signal: AbortSignal.timeout(5000) });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  return response.resume().statusCode === 200;
}
