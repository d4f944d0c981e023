import { type JsonMap, isMap, textAt, valueAt } from '../../api/json.ts';
import { attempt } from '../../host/attempt.ts';
import type { Login, SourceSecret } from '../net/access.ts';
import { registryHost } from './reference.ts';

export const DOCKER_CONFIG = '.dockerconfigjson';
const SECRET_FIELDS = ['auth', 'password', 'identitytoken'];
const HINT = 'Make it with kubectl create secret docker-registry.';

/** The login for a repository, from a docker config or else from the Secret's usual keys. */
export function registryLogin(secret: SourceSecret, repository: URL): Login | undefined {
  const config = secret.text(DOCKER_CONFIG);
  if (config === undefined) return secret.login();
  const auths = authsIn(config);
  if (!auths) throw secret.error(`has a ${DOCKER_CONFIG} that is no JSON with "auths"`, HINT);

  const login = loginAmong(auths, repository);
  if (login) return login;
  throw secret.error(`has no password for ${repository.host} in its ${DOCKER_CONFIG}`, HINT);
}

/** `auths` is that field of a docker config. The entry with the longest matching path wins. */
export function loginAmong(auths: JsonMap, repository: URL): Login | undefined {
  const wanted = `${repository.host}${repository.pathname}/`;
  const [closest] = Object.keys(auths)
    .filter((server) => wanted.startsWith(scopeOf(server)))
    .sort((a, b) => scopeOf(b).length - scopeOf(a).length);
  return closest === undefined ? undefined : loginOf(auths[closest]);
}

/** Every password and token in a docker config. */
export function secretsInDockerConfig(config: string): string[] {
  return Object.values(authsIn(config) ?? {}).flatMap((entry) =>
    [loginOf(entry)?.password, ...SECRET_FIELDS.map((field) => textAt(entry, field))].flatMap((text) => text ?? []),
  );
}

/** Hides the parser's error, which would quote the config. */
function authsIn(config: string): JsonMap | undefined {
  const auths = attempt(() => valueAt(JSON.parse(config), 'auths'));
  return isMap(auths) ? auths : undefined;
}

/** An entry is for a host or for a path on it, and may be written as a URL of the registry's API. */
function scopeOf(server: string): string {
  const address = server.replace(/^https?:\/\//, '');
  const [host = '', ...path] = address.split('/').filter(Boolean);
  if (/^v[12]$/.test(path[0] ?? '')) path.shift();
  return [registryHost(host).replace(/:443$/, ''), ...path, ''].join('/');
}

function loginOf(entry: unknown): Login | undefined {
  const token = textAt(entry, 'registrytoken');
  if (token) return { username: undefined, password: token };
  const decoded = Buffer.from(textAt(entry, 'auth') ?? '', 'base64').toString();
  const [, username = textAt(entry, 'username'), password = textAt(entry, 'password')] =
    /^(.*?):(.*)$/m.exec(decoded) ?? [];
  return username && password ? { username, password } : undefined;
}
