import { type RepositoryAddress, parseRepositoryUrl } from '../../api/repository-url.ts';
import { type Access, accessAs, loginIn, parseHttpUrl } from '../net/access.ts';
import type { Login, SourceSecret } from '../net/secret.ts';
import type { HttpClient } from '../net/client.ts';
import { invalid } from '../problem.ts';
import { TOKEN_KEYS, gitHubAppIn, hostedApiOf, isForApp } from './github-app.ts';
import { GITHUB_HEADERS, type Permission, accessAsApp } from './github-token.ts';
import { PRIVATE_KEY_KEYS, parseSshUrl } from './ssh/access.ts';

/** A repository in its forge's REST API. The URL of `access` is the repository's there, with no slash at the end. */
export interface RepositoryApi {
  access: Access;
  headers: Record<string, string>;
}

/** GitLab is looked for at the root of its host, and under a sub-path of up to this many parts. */
const MAX_SUB_PATH_DEPTH = 2;

/** A Secret with one of these and no token is enough to read a public repository. Any other is taken for a mistake. */
const OTHER_KEYS = ['address', 'ca.crt', 'caFile', 'tls.crt', ...PRIVATE_KEY_KEYS];

/** The URLs that a repository may have in the API. `api` is the root of the API, if that is given. */
const FORGES = {
  github: (repository, api) => [
    `${api ?? hostedApiOf(repository.hostname) ?? `${webRootOf(repository, 0)}/api/v3`}/repos/${ownerAndName(repository)}`,
  ],
  gitea: (repository, api) => [`${api ?? `${webRootOf(repository, -2)}/api/v1`}/repos/${ownerAndName(repository)}`],
  // In `https://host/a/b/shop`, `a` is a group or GitLab's sub-path. An SSH URL never holds the sub-path.
  gitlab(repository, api) {
    const { scheme, hostname, path } = repository;
    const hasSubPath = scheme !== 'ssh' && hostname !== 'gitlab.com';
    const depths = [0, ...(hasSubPath ? path.slice(0, -2).map((_, index) => index + 1) : [])];
    const urlAt = (depth: number): string =>
      `${api ?? `${webRootOf(repository, depth)}/api/v4`}/projects/${encodeURIComponent(path.slice(depth).join('/'))}`;
    if (api === undefined) return depths.slice(0, 1 + MAX_SUB_PATH_DEPTH).map(urlAt);
    return [urlAt(depths.findLast((depth) => api.endsWith(`${pathOf(path.slice(0, depth))}/api/v4`)) ?? 0)];
  },
} satisfies Record<string, (repository: RepositoryAddress, api: string | undefined) => string[]>;

export type Forge = keyof typeof FORGES;

export function isForge(name: string): name is Forge {
  return Object.hasOwn(FORGES, name);
}

/**
 * Where the repository at a git URL may be in its forge's API, the likeliest first, with the Secret's `token` or GitHub
 * App. The Secret's `address` is the root of the API. `permission` is what a GitHub App's token is asked for.
 */
export function repositoryApis(
  forge: Forge,
  url: string,
  secret: SourceSecret | undefined,
  { http, permission }: { http: HttpClient; permission: Permission },
): RepositoryApi[] {
  const inUrl = parseSshUrl(url) ? undefined : loginIn(parseHttpUrl(url));
  const repository = parseRepositoryUrl(url);
  if (repository.path.length === 0) {
    throw invalid('InvalidUrl', 'the URL names no repository', 'Write it like https://example.com/team/shop.', 'url');
  }
  const address = secret?.text('address')?.trim() || undefined;
  const isApp = forge === 'github' && secret !== undefined && isForApp(secret);
  const app = isApp ? gitHubAppIn(secret, repository.hostname, address) : undefined;
  const accessTo = (api: URL): Access => {
    if (app) return accessAsApp(api, app, permission, http);
    const found = (secret && loginFor(permission, secret)) ?? inUrl;
    // Only Gitea's API takes a user's password. In its place it also takes a token.
    const login = found?.password ? { ...found, ...(forge !== 'gitea' && { username: undefined }) } : undefined;
    return { ...accessAs(api, login, secret?.ca()), clientCertificate: secret?.clientCertificate() };
  };
  const headers = forge === 'github' ? GITHUB_HEADERS : {};
  return FORGES[forge](repository, app?.api ?? address?.replace(/(?<!\/)\/+$/, '')).map((api) => ({
    access: accessTo(parseHttpUrl(api)),
    headers,
  }));
}

function loginFor(permission: Permission, secret: SourceSecret): Login | undefined {
  const key = secret.firstKey(TOKEN_KEYS);
  const password = secret.text(key)?.trim();
  if (password) return { username: key === 'password' ? secret.text('username') : undefined, password };
  if (permission !== 'statuses' && OTHER_KEYS.some((other) => secret.text(other))) return undefined;
  throw secret.error('has no key token', 'Add it.');
}

/** The forge's web address, if its sub-path is the repository's path up to the index `end`. */
function webRootOf({ scheme, hostname, port, path }: RepositoryAddress, end: number): string {
  if (scheme === 'ssh') return `https://${hostname}`;
  return `${scheme}://${hostname}${port && `:${port}`}${pathOf(path.slice(0, end))}`;
}

function ownerAndName({ path }: RepositoryAddress): string {
  return pathOf(path.slice(-2)).slice(1);
}

function pathOf(parts: readonly string[]): string {
  return parts.map((part) => `/${encodeURIComponent(part)}`).join('');
}
