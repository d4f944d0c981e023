import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
// The package's index loads every generated API, which would cost each command a second and 70 MB.
import {
  newClusters,
  newContexts,
  newUsers,
  type Cluster,
  type Context,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { messageOf } from '../api/failure.ts';
import { listAt, textAt, valueAt } from '../api/json.ts';
import { parseYamlDocuments } from '../api/yaml.ts';
import type { Connection } from './connection.ts';

export interface KubeconfigChoice {
  /** Merged in order, as kubectl merges `KUBECONFIG`. */
  files: readonly string[];
  context?: string;
}

interface Kubeconfig {
  current: string | undefined;
  contexts: Context[];
  clusters: Cluster[];
  users: User[];
}

/** The operator's own kubeconfig, which may name files and credential plugins. */
export async function connectionFromKubeconfig({ files, context: chosen }: KubeconfigChoice): Promise<Connection> {
  const configs = await Promise.all(files.map(readConfig));
  const first = <T extends { name: string }>(entriesOf: (config: Kubeconfig) => T[], name?: string): T | undefined =>
    configs.flatMap(entriesOf).find((entry) => entry.name === name);
  const name = chosen ?? configs.find(({ current }) => current)?.current ?? '';
  const context = first(({ contexts }) => contexts, name);
  const cluster = first(({ clusters }) => clusters, context?.cluster);
  if (cluster === undefined) {
    throw new Error(`the kubeconfig has no cluster for the context "${name}". Choose one with --context`);
  }
  const user = first(({ users }) => users, context?.user);
  const authenticate = await authenticatorOf(user);
  const fromPlugin = (await authenticate()) as Connection['tls'];
  return {
    server: cluster.server,
    tls: {
      ca: await pemOf(cluster.caFile, cluster.caData),
      cert: fromPlugin.cert ?? (await pemOf(user?.certFile, user?.certData)),
      key: fromPlugin.key ?? (await pemOf(user?.keyFile, user?.keyData)),
      servername: cluster.tlsServerName,
      rejectUnauthorized: !cluster.skipTLSVerify,
    },
    proxyUrl: cluster.proxyUrl,
    namespace: context?.namespace,
    headers: async () => headersOf(user, await authenticate()),
  };
}

async function readConfig(file: string): Promise<Kubeconfig> {
  const resolvePath = (path?: string): string | undefined => (path ? resolve(dirname(file), path) : undefined);
  try {
    const config = parseYamlDocuments(await readFile(file, 'utf8'), file)[0]?.value;
    const users = newUsers(valueAt(config, 'users')).map((user, index): User => {
      // The library reads a token file only from `authProvider.config.tokenFile`.
      const tokenFile = resolvePath(textAt(listAt(config, 'users')[index], 'user', 'tokenFile'));
      const authProvider: unknown = tokenFile ? { config: { tokenFile } } : user.authProvider;
      return { ...user, authProvider, certFile: resolvePath(user.certFile), keyFile: resolvePath(user.keyFile) };
    });
    return {
      current: textAt(config, 'current-context'),
      contexts: newContexts(valueAt(config, 'contexts')),
      clusters: newClusters(valueAt(config, 'clusters')).map((item) => ({ ...item, caFile: resolvePath(item.caFile) })),
      users,
    };
  } catch (error) {
    throw new Error(`cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  }
}

async function authenticatorOf(user: User | undefined): Promise<() => Promise<RequestOptions>> {
  const provider = textAt(user, 'authProvider', 'name');
  if (provider !== undefined && provider !== 'oidc') {
    throw new Error(`the kubeconfig's auth-provider "${provider}" is not supported. Sign in through an exec plugin`);
  }
  const kinds = provider
    ? [new (await import('@kubernetes/client-node/dist/oidc_auth.js')).OpenIDConnectAuth()]
    : [new ExecAuth(), new FileAuth()];
  const kind = user && kinds.find((item) => item.isAuthProvider(user));
  return async () => {
    const options: RequestOptions = { headers: {} };
    try {
      if (user !== undefined) await kind?.applyAuthentication(user, options);
    } catch (error) {
      throw new Error(
        `cannot get the credentials of the kubeconfig's user "${user?.name}": ${messageOf(error).trim()}`,
      );
    }
    return options;
  };
}

function headersOf(user: User | undefined, fromPlugin: RequestOptions): Record<string, string> {
  const { token, username, password, impersonateUser } = user ?? {};
  const basic = username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const authorization = (token ? `Bearer ${token}` : (textAt(fromPlugin, 'headers', 'Authorization') ?? basic))?.trim();
  return { ...(authorization && { authorization }), ...(impersonateUser && { 'impersonate-user': impersonateUser }) };
}

async function pemOf(file: string | undefined, base64: string | undefined): Promise<Buffer | undefined> {
  if (base64) return Buffer.from(base64, 'base64');
  return file === undefined ? undefined : readFile(file);
}
