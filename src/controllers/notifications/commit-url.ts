import { parseRepositoryUrl, repositoryOf } from '../../api/repository-url.ts';
import { parseSshUrl } from '../../fetch/git/ssh/access.ts';
import { parseHttpUrl } from '../../fetch/net/access.ts';
import { attempt } from '../../host/attempt.ts';

/** Rewrites `HOST/PATH` of a repository to where its commits' pages are. The first that matches counts. */
const COMMIT_PAGES: readonly [RegExp, string][] = [
  [/^bitbucket\.org\/.*/, '$&/commits'],
  // Bitbucket Data Center has these paths over HTTPS, and the port 7999 for SSH.
  [/^(?:(.+)\/scm|(.+):7999)\/~([^/]+)\/([^/]+)$/, '$1$2/users/$3/repos/$4/commits'],
  [/^(?:(?!git(?:hub|lab)\.)(.+)\/scm|(.+):7999)\/([^/]+)\/([^/]+)$/, '$1$2/projects/$3/repos/$4/commits'],
  [/^gitlab\..*/, '$&/-/commit'],
  // GitHub, Gitea and Azure DevOps. GitLab takes this form too.
  [/.*/, '$&/commit'],
];

/** A git source's URL without its user and password. Undefined for a malformed URL, any part of which may be secret. */
export function withoutLogin(url: string): string | undefined {
  const parsed = attempt(() => parseSshUrl(url)?.url ?? parseHttpUrl(url));
  return parsed && `${parsed.protocol}//${parsed.host}${parsed.pathname}`;
}

/** The page of a commit. `repository` comes from `withoutLogin`. */
export function commitUrlOf(repository: string, commit: string): string {
  const { scheme, hostname, port, path } = parseRepositoryUrl(repository);
  const isAzure = /(^|\.)(dev\.azure|visualstudio)\.com$/.test(hostname);
  const host = port === '' || (scheme === 'ssh' && port !== '7999') ? hostname : `${hostname}:${port}`;
  const [root, ...parts] = isAzure ? repositoryOf(repository).split('/') : [host, ...path];
  const location = [root, ...parts.map(encodeURIComponent)].join('/');
  const [pattern = /$/, page = ''] = COMMIT_PAGES.find(([candidate]) => candidate.test(location)) ?? [];
  return `${scheme === 'http' ? 'http' : 'https'}://${location.replace(pattern, page)}/${commit}`;
}
