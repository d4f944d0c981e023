import { invalid, problem } from '../problem.ts';
import type { ClientCertificate, Login, SourceSecret } from './secret.ts';

/** A source's URL, credentials and CA. Apps with equal Access share polls and downloads. */
export interface Access {
  /** Holds no credentials and no query, so it may be shown. */
  url: URL;
  authorization: string | undefined;
  ca: string | undefined;
  /** Like `authorization`, it goes only to the origin of `url`. */
  clientCertificate?: ClientCertificate | undefined;
  /** The other entries of a pull Secret that match, to try if this login is refused. */
  fallbacks?: readonly Access[];
  /** Texts to redact if the host echoes them. */
  secrets: readonly string[];
  /** The login is only a user name from the URL, which may be a token, or a mere leftover of a clone button. */
  lacksPassword?: true;
  /** Supplies `authorization` for each request. Its `secrets` are those of the login that it last gave. */
  issuer?: LoginIssuer & { secrets: readonly string[] };
}

/** Gives logins that expire, such as a GitHub App's or a cloud's. */
export interface LoginIssuer {
  /** Equal only for issuers that may read the same things, since their Apps share downloads. */
  id: string;
  /** What to check if a host refuses the login. */
  hint: string;
  /** `url` is where the login will go, which for a registry's token service is not the source's URL. */
  get: (signal: AbortSignal, url: URL) => Promise<Login>;
  forget: (refused: Login) => void;
}

const MAX_URL_LENGTH = 8192;
const URL_HINT = 'Write it like https://example.com/team/shop, with any credentials in a Secret.';

/** With `tokenUser`, a lone `token` is the password of the URL's user, or else of `tokenUser`. Without, it is a bearer token. */
export function accessTo(given: URL, secret: SourceSecret | undefined, tokenUser?: string): Access {
  const ca = secret?.ca();
  const inUrl = loginIn(given);
  const urlUser = inUrl?.username || undefined;
  const login = secret?.login({ password: urlUser, token: tokenUser && (urlUser ?? tokenUser) }) ?? inUrl;
  return { ...accessAs(given, login, ca), clientCertificate: secret?.clientCertificate() };
}

export function accessAs(given: URL, login: Login | undefined, ca: string | undefined): Access {
  const url = withoutSecrets(given);
  if (!login) return { url, authorization: undefined, ca, secrets: [] };
  const { username, password } = login;
  if (username === undefined) return { url, authorization: `Bearer ${password}`, ca, secrets: [password] };
  const encoded = Buffer.from(`${username}:${password}`).toString('base64');
  // Some hosts take a token as the user name. A short, real user name is not redacted, as that would garble messages.
  const secrets = [encoded, password, password === '' || username.length >= 16 ? username : ''].filter(Boolean);
  return { url, authorization: `Basic ${encoded}`, ca, secrets, ...(password === '' && { lacksPassword: true }) };
}

/** For a URL that the source itself names, such as that of a chart or a submodule. */
export function accessForLink(from: Access, url: URL): Access {
  if (mayCarryCredentials(from.url, url)) return { ...from, url: withoutSecrets(url) };
  return accessAs(url, loginIn(url), from.ca);
}

export function identityOf({ url, authorization, ca, clientCertificate, fallbacks = [], issuer }: Access): unknown[] {
  const others = fallbacks.map((other) => other.authorization);
  return [url.href.replace(/\/+$/, ''), authorization, ca, clientCertificate, issuer?.id, ...others];
}

/** Prepares text from a host for a status: short, on one line, with credentials redacted. */
export function quoteRemote(text: string, { secrets, issuer }: Pick<Access, 'secrets' | 'issuer'>): string {
  const hidden = [...secrets, ...(issuer?.secrets ?? [])].reduce(
    (quoted, secret) => quoted.replaceAll(secret, '***'),
    text,
  );
  return hidden
    .replace(/\p{C}+/gu, ' ')
    .trim()
    .slice(0, 200);
}

/** A chart, a kustomization or `.gitmodules` could name a URL so long that matching patterns against it takes minutes. */
export function trimmedUrl(given: string): string {
  if (given.length <= MAX_URL_LENGTH) return given.trim();
  throw invalid('InvalidUrl', `the URL is longer than ${MAX_URL_LENGTH} characters`, 'Use a shorter one.', 'url');
}

/** Errors never quote the URL, because any part of a malformed one could be a password. */
export function parseHttpUrl(given: string, { query = false } = {}): URL {
  const text = trimmedUrl(given);
  if (!/^https?:\/\//i.test(text)) {
    throw invalid('UnsupportedUrl', 'the URL starts with neither https:// nor http://', URL_HINT, 'url');
  }
  const url = URL.parse(text);
  // An unescaped slash in a password ends the host early, and leaves the rest of the password in the path.
  if (!url || (/^[^/]*\/\/[^/]*:/.test(text) && /[^/]@/.test(url.pathname))) {
    throw invalid('InvalidUrl', 'the URL is malformed', URL_HINT, 'url');
  }
  if (!query && /[?#]/.test(text)) throw invalid('InvalidUrl', 'the URL has a query or a fragment', URL_HINT, 'url');
  return url;
}

function withoutSecrets({ origin, pathname }: URL): URL {
  return new URL(origin + pathname);
}

export function loginIn({ username, password }: URL): Login | undefined {
  if (username === '' && password === '') return undefined;
  try {
    return { username: decodeURIComponent(username), password: decodeURIComponent(password) };
  } catch {
    throw invalid('InvalidUrl', 'the credentials in the URL hold a stray %', URL_HINT, 'url');
  }
}

/** Resolves and checks the target of a redirect, or of a link in a response. */
export function redirectTarget(from: URL, location: string): URL {
  const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  const hint = "Use the source's final URL.";
  if (to?.protocol !== 'https:' && to?.protocol !== 'http:') {
    throw problem('RedirectRefused', `${from.host} redirects to something that is no HTTP URL`, hint);
  }
  if (from.protocol === 'https:' && to.protocol === 'http:') {
    throw problem('RedirectRefused', `${from.host} redirects from https to http`, hint);
  }
  return to;
}

/** Credentials go to the origin that they were given for, and to its upgrade from http to https. */
export function mayCarryCredentials(givenFor: URL, to: URL): boolean {
  return (
    to.origin === givenFor.origin || (to.protocol === 'https:' && givenFor.port === '' && to.host === givenFor.host)
  );
}
