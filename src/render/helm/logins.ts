import { Failure } from '../../api/failure.ts';
import type { HelmChartSpec, SourceSpec } from '../../api/spec/sources.ts';

export type ChartRepository = HelmChartSpec['repository'];

const LOGIN_HINT =
  'If it is private, add its url and a secretRef to the repositories of the helmTemplate or kustomize step.';
/** By the reason of a failed download. Some hosts answer 404 for what is private. */
const HINTS: Readonly<Record<string, string>> = {
  AuthenticationFailed: LOGIN_HINT,
  AccessDenied: LOGIN_HINT,
  SourceNotFound: `Check the URL. ${LOGIN_HINT}`,
  CertificateRejected:
    'If a private CA signed it, add its url and a secretRef with ca.crt to the repositories of the helmTemplate or kustomize step.',
};

/** A dependency's repository, with the login of the closest of the step's `repositories`, or else of a source. */
export function repositoryFor(
  url: string,
  listed: readonly ChartRepository[],
  sources: readonly SourceSpec[],
): ChartRepository {
  const wanted = placeOf(url);
  const isOnHost = (other: ChartRepository): boolean => wanted.host !== '' && placeOf(other.url).host === wanted.host;
  const [closest] = listed
    .filter((other) => isOnHost(other) && wanted.path.startsWith(placeOf(other.url).path))
    .sort((a, b) => placeOf(b.url).path.length - placeOf(a.url).path.length);
  const own = sources.flatMap(({ helmChart }) => helmChart?.repository ?? []).filter(hasLogin);
  return { ...(closest ?? own.find(isOnHost)), url };
}

/** The hints of a source name its secretRef, which a dependency lacks. */
export function withLoginHint(error: unknown, repository: ChartRepository): unknown {
  const hint = error instanceof Failure && !hasLogin(repository) && HINTS[error.details.reason];
  return hint ? new Failure({ ...error.details, hint }) : error;
}

function hasLogin({ secretRef, provider }: ChartRepository): boolean {
  return (secretRef ?? provider) !== undefined;
}

/** `host` includes the scheme and the port, and `path` ends in a slash. */
function placeOf(text: string): { host: string; path: string } {
  const url = URL.parse(text);
  if (!url?.host) return { host: '', path: '' };
  return { host: `${url.protocol}//${url.host.toLowerCase()}`, path: url.pathname.replace(/\/?$/, '/') };
}
