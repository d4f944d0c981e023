import { Failure } from '../../../../api/failure.ts';
import type { FetchedSource } from '../../../../api/files.ts';
import { digestOf } from '../../../../api/json.ts';
import { parseRepositoryUrl } from '../../../../api/repository-url.ts';
import type { SourceSpec } from '../../../../api/spec/sources.ts';
import { hasReason } from '../../../../fetch/problem.ts';
import type { Downloader } from '../../../local/sources.ts';

/** With these reasons, no other source on the same host would fare better. */
const OF_THE_HOST = ['HostNotFound', 'ConnectionFailed', 'Timeout', 'ProxyRefused', 'CertificateRejected'];
/** These fields of a source name Secrets or a cloud identity, which only the cluster has. */
const LOGIN_FIELDS = ['secretRef', 'provider', 'verification'];

export function hostOf({ git, http, image, helmChart }: SourceSpec): string | undefined {
  const url = (git ?? http ?? image ?? helmChart?.repository)?.url;
  const address = url === undefined ? undefined : parseRepositoryUrl(url);
  return address && [address.hostname, address.port].filter(Boolean).join(':');
}

/** Downloads without the App's logins. A host that fails its first download is not asked again. */
export function sparingDownloader(download: Downloader): Downloader {
  const firstTries = new Map<string, Promise<unknown>>();
  const downloads = new Map<string, Promise<FetchedSource>>();
  const fetch: Downloader = async (source, where) => {
    const host = hostOf(source);
    if (host === undefined) return download(source, where);
    const firstTry = firstTries.get(host);
    const error = firstTry && (await firstTry);
    if (hasReason(error, ...OF_THE_HOST)) throw error;
    const fetched = download(withoutLogins(source), where).catch((cause: unknown) => {
      if (!hasReason(cause, ...OF_THE_HOST)) throw cause;
      const { reason } = cause.details;
      // The message is the same whichever source was first, so that two runs write the same notes.
      throw new Failure({ stage: 'fetch', reason, cause: `${host} cannot be reached (${reason})` });
    });
    if (firstTry === undefined)
      firstTries.set(
        host,
        fetched.then(() => undefined).catch((cause: unknown) => cause),
      );
    return fetched;
  };
  return (source, where) => {
    const key = digestOf(source);
    const fetched = downloads.get(key) ?? fetch(source, where);
    downloads.set(key, fetched);
    return fetched;
  };
}

function withoutLogins(source: SourceSpec): SourceSpec {
  const json = JSON.stringify(source, (key, value: unknown) => (LOGIN_FIELDS.includes(key) ? undefined : value));
  return JSON.parse(json) as SourceSpec;
}
