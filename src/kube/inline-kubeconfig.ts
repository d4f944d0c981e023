import { isMap, listAt, textAt, valueAt, type JsonMap } from '../api/json.ts';
import { parseYamlDocuments } from '../api/yaml.ts';
import { attempt } from '../host/attempt.ts';
import type { Connection } from './connection.ts';

/** With these fields, a tenant could make the agent run a program or read one of its own files. */
const REFUSED_FIELDS = [
  'exec',
  'auth-provider',
  'tokenFile',
  'client-certificate',
  'client-key',
  'certificate-authority',
];

/** Parses a tenant's kubeconfig. Errors never quote its content. */
export function connectionFromInlineKubeconfig(text: string): Connection {
  const documents = attempt(() => parseYamlDocuments(text, 'kubeconfig'));
  if (documents === undefined) throw new Error('it is not valid YAML');
  const config = documents[0]?.value;
  const contexts = listAt(config, 'contexts');
  const contextName = textAt(config, 'current-context') || (contexts.length === 1 ? textAt(contexts[0], 'name') : '');
  const context = entryOf(config, 'context', contextName);
  const cluster = entryOf(config, 'cluster', textAt(context, 'cluster'));
  const user = entryOf(config, 'user', textAt(context, 'user'));
  const refused = REFUSED_FIELDS.find((field) => user[field] ?? cluster[field]);
  if (refused !== undefined) throw new Error(`it uses ${refused}, but only inline credentials are allowed`);
  // Ignoring impersonation would give more rights than the kubeconfig asks for.
  if (['as-uid', 'as-groups', 'as-user-extra', 'as'].some((field) => user[field])) {
    throw new Error('it impersonates another user, which is not supported');
  }

  const server = URL.parse(textAt(cluster, 'server') ?? '');
  if (server?.protocol !== 'https:') throw new Error('its server is not an https:// URL');
  const proxyUrl = textAt(cluster, 'proxy-url') || undefined;
  if (proxyUrl !== undefined && !/^(https?|socks5):$/.test(URL.parse(proxyUrl)?.protocol ?? '')) {
    throw new Error('its proxy-url is not an http://, https:// or socks5:// URL');
  }
  const pem = (entry: JsonMap, field: string): Buffer | undefined => {
    const encoded = textAt(entry, `${field}-data`);
    return encoded ? Buffer.from(encoded, 'base64') : undefined;
  };
  const tls = {
    ca: pem(cluster, 'certificate-authority'),
    cert: pem(user, 'client-certificate'),
    key: pem(user, 'client-key'),
    servername: textAt(cluster, 'tls-server-name'),
    rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
  };
  const token = textAt(user, 'token')?.trim();
  if (!token && tls.cert === undefined) throw new Error('its user has neither a token nor a client certificate');
  return {
    server: `${server.origin}${server.pathname.replace(/\/$/, '')}`,
    tls,
    proxyUrl,
    namespace: textAt(context, 'namespace') || undefined,
    headers: async (): Promise<Record<string, string>> => (token ? { authorization: `Bearer ${token}` } : {}),
  };
}

function entryOf(config: unknown, kind: 'context' | 'cluster' | 'user', name: string | undefined): JsonMap {
  const named = listAt(config, `${kind}s`).find((item) => textAt(item, 'name') === name);
  const entry = valueAt(named, kind);
  if (!isMap(entry)) throw new Error(`it has no current ${kind}`);
  return entry;
}
