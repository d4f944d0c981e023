import { Failure, messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { problem } from '../problem.ts';
import { type Access, quoteRemote, mayCarryCredentials } from './access.ts';
import { ForbiddenHost } from './policy.ts';

const DEFAULT_RETRY_AFTER_MS = 5000;
const MAX_RETRY_AFTER_MS = 600_000;
const REACH_HINT = 'Check the URL, that the host is up, and any proxy or network policy on the way.';

/** The host is rate limiting, and has said when to try again. */
export class Throttled extends Failure {
  constructor(
    cause: string,
    readonly retryAfterMs: number,
    hint = 'Towline waits as long as the host asks. If it lasts, raise syncPeriod.',
  ) {
    super({ stage: 'fetch', reason: 'RateLimited', cause, hint });
  }
}

export function retryAfterMs(retryAfter: string | undefined, now: number): number {
  const asked = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? '') - now;
  return Number.isNaN(asked) ? DEFAULT_RETRY_AFTER_MS : Math.min(Math.max(asked, 1000), MAX_RETRY_AFTER_MS);
}

export function statusFailure(status: number, retryAfter: string | undefined, url: URL, access: Access): Failure {
  const moved = !mayCarryCredentials(access.url, url);
  const who = moved ? `${access.url.href} redirects to ${quoteRemote(url.host, access)}, which` : access.url.href;
  const answered = `${who} answered HTTP ${status}`;
  if (status === 429 || (retryAfter !== undefined && (status === 403 || status === 503))) {
    return new Throttled(`${answered}: too many requests`, retryAfterMs(retryAfter, Date.now()));
  }
  let hint = 'If it is private, set secretRef to a Secret with username and password, or token.';
  // A CA comes from a Secret, so secretRef is set.
  if (access.ca) hint = 'If it is private, add username and password, token or .dockerconfigjson to the Secret.';
  if (access.authorization) hint = 'Check that the credentials are right, have not expired, and may read it.';
  if (access.issuer) hint = access.issuer.hint;
  if (moved) hint = "Credentials never follow a redirect to another host: use the source's final URL.";
  if (status === 401) {
    const detail =
      (access.authorization ?? access.issuer) && !moved ? 'the credentials were refused' : 'credentials are required';
    return problem('AuthenticationFailed', `${answered}: ${detail}`, hint);
  }
  if (status === 403) return problem('AccessDenied', `${answered}: access is denied`, hint);
  if (status === 404 || status === 410) {
    return problem('SourceNotFound', `${answered}: not found`, `Check the URL. ${hint}`);
  }
  if (status >= 500) return problem('RemoteError', answered, 'The fault lies with the host or a proxy.');
  const isPlain = status === 400 && url.protocol === 'http:';
  return problem('RemoteError', answered, `Check the URL${isPlain ? ', and whether this port expects https' : ''}.`);
}

export function timedOut(cause: string): Failure {
  return problem('Timeout', cause, REACH_HINT);
}

export function networkFailure(error: unknown, url: URL, access: Access, silenceMs: number): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof ForbiddenHost) {
    return problem('AddressForbidden', quoteRemote(error.message, access), 'Use another host.');
  }
  const code = textAt(error, 'code') ?? '';
  const host = url.host === access.url.host ? url.host : quoteRemote(url.host, access);
  const detail = quoteRemote(messageOf(error) || code, access);
  if (/TIMEOUT|ETIMEDOUT/.test(code)) return timedOut(`${host} said nothing for ${silenceMs / 1000}s`);
  const byProxy = /^Proxy (?:response|Authentication Required) \((\d+)\)/.exec(messageOf(error))?.[1];
  if (byProxy !== undefined) {
    const hint = "Check the agent's proxy setting and its credentials, or add the host to NO_PROXY.";
    return problem('ProxyRefused', `the proxy answered HTTP ${byProxy} for ${host}`, hint);
  }
  if (/^(ENOTFOUND|EAI_)/.test(code)) {
    const name = quoteRemote(textAt(error, 'hostname') ?? url.hostname, access);
    return problem('HostNotFound', `the name ${name} cannot be resolved`, 'Check its spelling, and DNS.');
  }
  if (code === 'ECONNREFUSED') {
    return problem('ConnectionFailed', `the connection for ${host} was refused (${detail})`, REACH_HINT);
  }
  if (/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    const hint = 'Put one that it trusts in the keys tls.crt and tls.key of the Secret in secretRef.';
    return problem('AuthenticationFailed', `${host} wants a valid client certificate (${code})`, hint);
  }
  if (/CERT|SIGNATURE|PRX_TLS/.test(code)) {
    const hint = /ALTNAME|EXPIRED|NOT_YET|PRX_TLS/.test(code)
      ? 'Use a name that the certificate covers, or have the certificate renewed.'
      : "If a private CA signed it, put the CA's certificate in the key ca.crt of the Secret in secretRef.";
    return problem('CertificateRejected', `the certificate of ${host} is not trusted (${detail})`, hint);
  }
  if (/SSL|TLS|EPROTO/.test(code)) {
    return problem('ConnectionFailed', `TLS with ${host} failed (${code})`, 'Check that this port speaks https.');
  }
  return problem('ConnectionFailed', `the connection to ${host} failed (${detail})`, REACH_HINT);
}

/** `work` gets a signal that also aborts at the deadline, with a Failure that names `what`. */
export async function withDeadline<T>(
  what: string,
  deadlineMs: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const control = new AbortController();
  const abort = (): void => control.abort(signal.reason);
  const late = (): void => control.abort(timedOut(`${what} took longer than the limit of ${deadlineMs / 1000}s`));
  const timer = setTimeout(late, deadlineMs);
  signal.addEventListener('abort', abort);
  try {
    return await work(control.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
