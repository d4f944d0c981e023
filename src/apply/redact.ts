import { isMap } from '../api/json.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';

export const MASK = '[redacted]';
/** Shorter text occurs by chance. Masking it would garble messages, and reveal the value too. */
const MIN_SECRET_LENGTH = 4;
const KEYWORDS = new Set(['true', 'false', 'null']);
const MIN_EMBEDDED_LENGTH = 8;
/** A password may contain an unescaped slash, but digits before a slash are a port. */
const URL_CREDENTIALS = /\b([a-z][a-z0-9+.-]{0,15}:\/\/)(?:[^\s/]{1,2048}|[^\s/:[]{0,256}:(?!\d+\/)\S{1,2048}?)@/gi;

const QUERY_CREDENTIALS =
  /([?&](?:[\w-]{0,32}[_-])?(?:token|sig|signature|credential|secret|password|apikey|api[_-]key)=)[^\s&#"']+/gi;

export type Redact = (text: string) => string;

/** Masks each secret in its common encodings, and the credentials in any URL. */
export function redactor(secrets: Iterable<string>): Redact {
  const byStart = encodingsByStart(secrets);
  return (text) => {
    let masked = '';
    // Overlapping secrets get one mask, so that no part of either is left.
    let hiddenUntil = 0;
    for (let at = 0; at < text.length; at++) {
      const wasHidden = at < hiddenUntil;
      for (const encoding of byStart.get(text.slice(at, at + MIN_SECRET_LENGTH)) ?? []) {
        if (text.startsWith(encoding, at)) hiddenUntil = Math.max(hiddenUntil, at + encoding.length);
      }
      if (!wasHidden) masked += at < hiddenUntil ? MASK : text.charAt(at);
    }
    return masked.replace(URL_CREDENTIALS, `$1${MASK}@`).replace(QUERY_CREDENTIALS, `$1${MASK}`);
  };
}

/** The encodings of the secrets that occur in `data`, which are enough to mask it later. */
export function secretsShownIn(data: unknown, secrets: Iterable<string>): string[] {
  const byStart = encodingsByStart(secrets);
  const shown = new Set<string>();
  const search = (value: unknown): void => {
    if (isMap(value) || Array.isArray(value)) return Object.entries(value).flat().forEach(search);
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
    for (let at = 0; at < text.length; at++) {
      for (const encoding of byStart.get(text.slice(at, at + MIN_SECRET_LENGTH)) ?? []) {
        if (text.startsWith(encoding, at)) shown.add(encoding);
      }
    }
  };
  if (byStart.size > 0) search(data);
  return [...shown];
}

/** Indexes encodings by their first characters, so that masking does not slow down with more secrets. */
function encodingsByStart(secrets: Iterable<string>): Map<string, string[]> {
  const byStart = new Map<string, string[]>();
  for (const encoding of new Set([...new Set(secrets)].flatMap(partsOf).flatMap(encodingsOf))) {
    const start = encoding.slice(0, MIN_SECRET_LENGTH);
    const bucket = byStart.get(start) ?? [];
    byStart.set(start, bucket);
    bucket.push(encoding);
  }
  return byStart;
}

function partsOf(secret: string): string[] {
  const parts = new Set([secret, ...secret.split('\n').map((line) => line.trim())]);
  return [...parts].filter((part) => part.length >= MIN_SECRET_LENGTH && !KEYWORDS.has(part));
}

function encodingsOf(text: string): string[] {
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

/** The base64 that the bytes produce inside a longer text, such as `user:password`, at each of three alignments. */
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
