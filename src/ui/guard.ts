import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

/** Other host names are refused to prevent DNS rebinding. Any port is allowed, because a tunnel may change it. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With these two, the browser refuses to turn any string into markup or code.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

export const SECURITY_HEADERS: Readonly<Record<string, string>> = {
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

/**
 * `root` is `/TOKEN/`, with which each path must start. A cookie would not do: a browser sends it to every port of
 * 127.0.0.1, and so to any other user's server.
 */
export function refusalOf(
  { headers, method, url = '' }: IncomingMessage,
  root: string,
): { code: number; text: string } | undefined {
  const { host = '', origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = headers;
  if (!LOOPBACK_HOST.test(host)) return { code: 403, text: 'This page answers only as 127.0.0.1 or localhost.' };
  if (!timingSafeEqual(hash('sha256', url.slice(0, root.length), 'buffer'), hash('sha256', root, 'buffer'))) {
    return { code: 403, text: 'Open the whole address that the command printed. It is new at each start.' };
  }
  // Another site may link to the page, and do nothing more.
  const isLink = url === root && destination === 'document';
  const isOwn = ['same-origin', 'none'].includes(String(site)) || isLink;
  if (!isOwn || (origin !== undefined && origin !== `http://${host}`)) {
    return { code: 403, text: 'This page answers no other site.' };
  }
  // A browser names the origin of every POST, so one without it did not come from the page.
  return method === 'POST' && origin === undefined ? { code: 403, text: 'A POST must name its origin.' } : undefined;
}
