import { readFile } from 'node:fs/promises';
import { messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import type { Environment } from '../../host/subprocess.ts';
import type { Connection } from '../connection.ts';
import { type Credentials, RenewedCredentials } from './credentials.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { type Entry, pathFrom, pemOf, readKubeconfigs } from './files.ts';
import { impersonationOf } from './impersonation.ts';
import { proxyFor } from './proxy.ts';

export interface KubeconfigChoice {
  /** Merged in order, as kubectl merges `KUBECONFIG`. */
  files: readonly string[];
  context?: string;
  /** For the proxy variables, and for credential plugins. */
  env: Environment;
}

const TOKEN_FILE_MAX_AGE_MS = 1000;

/** The operator's own kubeconfig, which may name files and credential plugins. It means what it means to kubectl. */
export async function connectionFromKubeconfig({ files, context: chosen, env }: KubeconfigChoice): Promise<Connection> {
  const { currentContext, find } = await readKubeconfigs(files);
  const name = chosen || currentContext;
  const context = find('context', name)?.fields;
  const cluster = find('cluster', textAt(context, 'cluster'));
  if (cluster === undefined) {
    throw new Error(`the kubeconfig has no cluster for the context "${name}". Choose one with --context`);
  }
  const user = find('user', textAt(context, 'user')) ?? { ...cluster, name: '', fields: {} };
  const server = serverOf(cluster);
  const route = {
    server: `${server.origin}${server.pathname.replace(/\/$/, '')}`,
    proxyUrl: textAt(cluster.fields, 'proxy-url') || proxyFor(server, env),
    context: name,
    namespace: textAt(context, 'namespace') || undefined,
    impersonation: impersonationOf(user.fields),
  };
  // Credentials are never sent unencrypted.
  if (server.protocol === 'http:') return { ...route, tls: {}, headers: async () => ({}) };

  const tls = await tlsOf(cluster, user);
  const credentials = new RenewedCredentials(() =>
    credentialsOf(user, cluster, env, tls.cert !== undefined).catch((error: unknown) => {
      throw new Error(`cannot get the credentials of the kubeconfig's user "${user.name}": ${messageOf(error).trim()}`);
    }),
  );
  await credentials.get();
  return {
    ...route,
    get tls() {
      return { ...tls, ...credentials.current.certificate };
    },
    async headers(): Promise<Record<string, string>> {
      const { authorization } = await credentials.get();
      return authorization ? { authorization } : {};
    },
    onUnauthorized: ({ authorization }) => credentials.expire(authorization),
  };
}

function serverOf({ name, fields }: Entry): URL {
  const given = textAt(fields, 'server') ?? '';
  const server = URL.parse(given.includes('://') ? given : `http://${given}`);
  if (server?.protocol === 'https:' || server?.protocol === 'http:') return server;
  throw new Error(`the kubeconfig's cluster "${name}" has no server, or one that is no URL`);
}

async function tlsOf(cluster: Entry, user: Entry): Promise<Connection['tls']> {
  const tls = {
    ca: await pemOf(cluster, 'certificate-authority'),
    cert: await pemOf(user, 'client-certificate'),
    key: await pemOf(user, 'client-key'),
    servername: textAt(cluster.fields, 'tls-server-name'),
    rejectUnauthorized: cluster.fields['insecure-skip-tls-verify'] !== true,
  };
  if (tls.ca && !tls.rejectUnauthorized) {
    throw new Error(`the kubeconfig's cluster "${cluster.name}" has both a CA and insecure-skip-tls-verify`);
  }
  if (tls.cert && !tls.key) throw new Error(`the kubeconfig's user "${user.name}" has a certificate but no client-key`);
  return tls;
}

/** A plugin runs only for a user who has no other credentials. */
async function credentialsOf(user: Entry, cluster: Entry, env: Environment, hasCert: boolean): Promise<Credentials> {
  const [token, file, username, password = ''] = ['token', 'tokenFile', 'username', 'password'].map((field) =>
    textAt(user.fields, field),
  );
  if (username && (token || file)) throw new Error('it has both a token and a username');
  if (file) {
    const stored = await readFile(pathFrom(user, file), 'utf8').catch((error: Error) => token || Promise.reject(error));
    return { authorization: `Bearer ${stored.trim()}`, expires: Date.now() + TOKEN_FILE_MAX_AGE_MS };
  }
  if (token) return { authorization: `Bearer ${token.trim()}`, expires: Infinity };
  if (username) {
    return { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`, expires: Infinity };
  }
  const provider = textAt(user.fields, 'auth-provider', 'name');
  if (provider === 'oidc') return (await import('./oidc.ts')).oidcCredentials(user, env);
  if (provider) throw new Error(`its auth-provider "${provider}" is not supported. Sign in through an exec plugin`);
  return user.fields['exec'] && !hasCert ? runExecPlugin(user, cluster, env) : { expires: Infinity };
}
