// Credentials that are recognised by their form, with no need to know them.
import { isMap } from '../../api/json.ts';
import { attempt } from '../../host/attempt.ts';

export const MASK = '[redacted]';

/** Annotations that hold an older copy of the object, as JSON. */
export const COPIES = ['kubectl.kubernetes.io/last-applied-configuration', 'kapp.k14s.io/original'];

/** A password may contain an unescaped slash, but digits before a slash are a port. An SSH user is no secret. */
const URL_CREDENTIALS =
  /\b(?!ssh:\/\/[\w.-]{1,64}@[^\s/@]{1,256}(?![^\s/]))([a-z][a-z0-9+.-]{0,15}:\/\/)([^\s/]{1,2048}|[^\s/:[]{0,256}:(?!\d+\/)\S{1,2048}?)@/gi;
const QUERY_CREDENTIALS =
  /((?:[?&]|\\u0026)(?:[\w-]{0,32}[_-])?(?:token|sig|signature|credential|secret|password|apikey|api[_-]key)=)[^\s&#"']+/gi;
/** Such as the token of a service account, which a pod has without any Secret. */
const JSON_WEB_TOKEN = /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/g;
/** A setting in a line of a configuration file, or in a connection string. */
const NAMED_CREDENTIAL =
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|auth|(?:api|access|account|secret|private)[_-]?key|key-data)["']? {0,8}[:=] {0,8}(?:"([^"]+)|'([^']+)|([^\t-\r "',;&]+))/gi;

/** What a source's URL may have before its host, even if it lacks a scheme or is malformed. */
const SOURCE_LOGIN = /(?<=^ *(?:https?|oci):\/\/)[^/]+(?=@)|^[^/:]+:[^/]+(?=@(?!sha\d+:))/i;
const SOURCE_QUERY = /(?<=\?).+/s;

export function withoutCredentials(text: string): string {
  return text
    .replace(URL_CREDENTIALS, `$1${MASK}@`)
    .replace(QUERY_CREDENTIALS, `$1${MASK}`)
    .replace(JSON_WEB_TOKEN, MASK);
}

/** The whole query of a source's URL is masked, since a host may take a token under any name. */
export function maskedSourceUrl(url: string): string {
  return withoutCredentials(url).replace(SOURCE_LOGIN, MASK).replace(SOURCE_QUERY, MASK);
}

/** Whether a field of an App, or of a definition's template, is the URL of a source or of a chart's dependencies. */
export function isSourceUrl(path: readonly string[]): boolean {
  return (
    path.at(-1) === 'url' &&
    (path.includes('fetch') ||
      (['helmTemplate', 'kustomize'].some((step) => path.includes(step)) && path.includes('repositories')))
  );
}

/** A copy of JSON data with the credentials in its text masked. */
export function dataWithoutCredentials<T>(data: T, path: readonly string[] = []): T {
  const inner = (value: unknown, key: string | number): unknown => dataWithoutCredentials(value, [...path, `${key}`]);
  if (Array.isArray(data)) return data.map(inner) as T;
  if (isMap(data)) return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, inner(item, key)])) as T;
  if (typeof data !== 'string') return data;
  const copy = COPIES.includes(path.at(-1) ?? '') ? attempt((): unknown => JSON.parse(data)) : undefined;
  if (copy === undefined) return (isSourceUrl(path) ? maskedSourceUrl(data) : withoutCredentials(data)) as T;
  const masked = JSON.stringify(dataWithoutCredentials(copy));
  return (masked === JSON.stringify(copy) ? data : masked) as T;
}

/** The passwords and tokens inside a longer text. A program that was given the text may print one of them alone. */
export function* credentialsIn(text: string): Generator<string> {
  if (text.includes('://')) {
    for (const [, , login = ''] of text.matchAll(URL_CREDENTIALS)) {
      const password = login.slice(login.indexOf(':') + 1);
      yield* new Set([password, attempt(() => decodeURIComponent(password)) ?? password]);
    }
  }
  for (const [, double, single, bare] of text.matchAll(NAMED_CREDENTIAL)) yield double ?? single ?? bare ?? '';
}
