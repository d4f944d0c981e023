import { isMap } from '../api/json.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';

export const MASK = '[redacted]';
/** Shorter text turns up by chance, and masking it would garble messages and reveal the value besides. */
const MIN_SECRET_LENGTH = 4;
const KEYWORDS = new Set(['true', 'false', 'null']);
const MIN_EMBEDDED_LENGTH = 8;
/** A password may hold a slash that nobody escaped, but digits before a slash are a port. */
const URL_CREDENTIALS = /\b([a-z][a-z0-9+.-]{0,15}:\/\/)(?:[^\s/]{1,2048}|[^\s/:[]{0,256}:(?!\d+\/)\S{1,2048}?)@/gi;

const QUERY_CREDENTIALS =
  /([?&](?:[\w-]{0,32}[_-])?(?:token|sig|signature|credential|secret|password|apikey|api[_-]key)=)[^\s&#"']+/gi;

export type Redact = (text: string) => string;

/** Masks each secret, in the spellings that messages use, and the credentials of any URL. */
export function redactor(secrets: Iterable<string>): Redact {
  const byStart = spellingsByStart(secrets);
  return (text) => {
    let masked = '';
    // Secrets that overlap are masked as one, which leaves no part of either.
    let hiddenUntil = 0;
    for (let at = 0; at < text.length; at++) {
      const wasHidden = at < hiddenUntil;
      for (const spelling of byStart.get(text.slice(at, at + MIN_SECRET_LENGTH)) ?? []) {
        if (text.startsWith(spelling, at)) hiddenUntil = Math.max(hiddenUntil, at + spelling.length);
      }
      if (!wasHidden) masked += at < hiddenUntil ? MASK : text.charAt(at);
    }
    return masked.replace(URL_CREDENTIALS, `$1${MASK}@`).replace(QUERY_CREDENTIALS, `$1${MASK}`);
  };
}

/** The spellings of the secrets that show anywhere in `data`: all that it takes to mask it. */
export function secretsShownIn(data: unknown, secrets: Iterable<string>): string[] {
  const byStart = spellingsByStart(secrets);
  const shown = new Set<string>();
  const search = (value: unknown): void => {
    if (isMap(value) || Array.isArray(value)) return Object.entries(value).flat().forEach(search);
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
    for (let at = 0; at < text.length; at++) {
      for (const spelling of byStart.get(text.slice(at, at + MIN_SECRET_LENGTH)) ?? []) {
        if (text.startsWith(spelling, at)) shown.add(spelling);
      }
    }
  };
  if (byStart.size > 0) search(data);
  return [...shown];
}

/** Looked up by how they start, so that the cost of a text does not grow with the number of secrets. */
function spellingsByStart(secrets: Iterable<string>): Map<string, string[]> {
  const byStart = new Map<string, string[]>();
  for (const spelling of new Set([...new Set(secrets)].flatMap(partsOf).flatMap(spellingsOf))) {
    const start = spelling.slice(0, MIN_SECRET_LENGTH);
    const alike = byStart.get(start) ?? [];
    byStart.set(start, alike);
    alike.push(spelling);
  }
  return byStart;
}

function partsOf(secret: string): string[] {
  const parts = new Set([secret, ...secret.split('\n').map((line) => line.trim())]);
  return [...parts].filter((part) => part.length >= MIN_SECRET_LENGTH && !KEYWORDS.has(part));
}

function spellingsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const base64 = bytes.toString('base64');
  const json = JSON.stringify(text).slice(1, -1);
  const goJson = json.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  return [
    text,
    base64,
    base64.replace(/==?$/, ''),
    json,
    goJson,
    encodeURIComponent(bytes.toString()),
    ...embeddedBase64(bytes),
  ];
}

/** What shows of the bytes inside the base64 of a longer text, such as `user:password`, at each alignment. */
function embeddedBase64(bytes: Buffer): string[] {
  return [0, 1, 2]
    .map((skip) => bytes.subarray(skip))
    .map((rest) => rest.subarray(0, rest.length - (rest.length % 3)).toString('base64'))
    .filter((text) => text.length >= MIN_EMBEDDED_LENGTH);
}

/** The values in a rendered Secret, however malformed it is. */
export function secretValuesOf(object: KubeObject): string[] {
  if (kindKeyOf(object) !== 'Secret') return [];
  const encoded = leavesOf(object.data);
  return [...leavesOf(object.stringData), ...encoded, ...encoded.map((text) => Buffer.from(text, 'base64').toString())];
}

function leavesOf(value: unknown): string[] {
  if (isMap(value) || Array.isArray(value)) return Object.values(value).flatMap(leavesOf);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}
