import { toYaml } from '../../api/yaml.ts';
import { KubeClient } from '../../kube/client.ts';
import type { Connection } from '../../kube/connection.ts';
import { Transport } from '../../kube/transport.ts';

/** The name of a sandbox's context and cluster. */
export const SANDBOX_NAME = 'towline-sandbox';

/** One user's access to a sandbox cluster. Plain data, so that it can be passed to another process. */
export interface ClusterAccess {
  server: string;
  ca: string;
  token: string;
}

export function connectionOf({ server, ca, token }: ClusterAccess): Connection {
  const headers = { authorization: `Bearer ${token}` };
  return { server, tls: { ca }, namespace: 'default', headers: () => Promise.resolve(headers) };
}

/** Runs `work` with a client that is closed afterwards. */
export async function withClient<T>(access: ClusterAccess, work: (client: KubeClient) => Promise<T>): Promise<T> {
  const transport = new Transport(connectionOf(access));
  try {
    return await work(new KubeClient(transport));
  } finally {
    await transport.close();
  }
}

export function kubeconfigOf({ server, ca, token }: ClusterAccess): string {
  const name = SANDBOX_NAME;
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: 'default' } }],
    'current-context': name,
  });
}

export function isApiServerReady(access: ClusterAccess): Promise<boolean> {
  return withClient(access, async ({ transport }) => {
    // The response is not JSON, so it is read as lines and only its status counts.
    for await (const _line of transport.lines({ method: 'GET', path: '/readyz' }, 5000));
    return true;
  }).catch(() => false);
}

/** Controllers make the default account and fill the `edit` role. Pods and tenants need both. */
export function areControllersReady(access: ClusterAccess): Promise<boolean> {
  return withClient(access, async (client) => {
    await client.request({ method: 'GET', path: '/api/v1/namespaces/default/serviceaccounts/default' });
    const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/admin';
    type Role = { rules: { resources?: string[]; verbs: string[] }[] | null };
    const { rules } = await client.request<Role>({ method: 'GET', path });
    // `view` aggregates into `edit`, and `edit` into `admin`, so this rule is the last to arrive.
    return (rules ?? []).some(({ resources, verbs }) => resources?.includes('configmaps') && verbs.includes('get'));
  }).catch(() => false);
}
