import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { textAt } from '../../api/json.ts';
import { parseInSlices } from '../../host/json-slices.ts';

interface Sender {
  /** The header that names the event, and its values for a push. Without it, every delivery is a push. */
  event?: { header: string; pushes: readonly string[] };
  authenticates(secret: string, headers: IncomingHttpHeaders, body: Buffer): boolean;
  /** Where the payload names the repository. */
  urls: readonly (readonly string[])[];
}

const SIGNING_TOKEN_PREFIX = 'whsec_';
const REPOSITORY_URLS = ['clone_url', 'ssh_url', 'html_url'].map((key) => ['repository', key]);

/** Forgejo also sends Gitea's headers, and both send GitHub's event header, so the order matters. */
const FORGES: readonly Required<Sender>[] = [
  {
    event: { header: 'x-gitea-event', pushes: ['push'] },
    authenticates: (secret, headers, body) => isSame(textAt(headers, 'x-gitea-signature'), hmacOf(secret, body)),
    urls: REPOSITORY_URLS,
  },
  {
    event: { header: 'x-github-event', pushes: ['push'] },
    authenticates: (secret, headers, body) =>
      isSame(textAt(headers, 'x-hub-signature-256'), `sha256=${hmacOf(secret, body)}`),
    urls: REPOSITORY_URLS,
  },
  {
    event: { header: 'x-gitlab-event', pushes: ['Push Hook', 'Tag Push Hook'] },
    authenticates: (secret, headers, body) =>
      isSame(textAt(headers, 'x-gitlab-token'), secret) || isSigned(secret, headers, body),
    urls: ['git_http_url', 'git_ssh_url', 'web_url'].map((key) => ['project', key]),
  },
];

const GENERIC: Sender = {
  authenticates: (secret, headers) => isSame(headers.authorization, `Bearer ${secret}`),
  urls: [['repository']],
};

export function senderOf(headers: IncomingHttpHeaders): Sender {
  return FORGES.find(({ event }) => event.header in headers) ?? GENERIC;
}

export function isPush({ event }: Sender, headers: IncomingHttpHeaders): boolean {
  return event?.pushes.includes(textAt(headers, event.header) ?? '') ?? true;
}

/** The repository URLs in a payload. Empty if the body is not in this sender's format. */
export async function repositoriesIn(sender: Sender, body: Buffer): Promise<string[]> {
  const text = new TextDecoder().decode(body);
  // The content type is ignored, since curl labels JSON as a form by default.
  const json = text.startsWith('payload=') ? (new URLSearchParams(text).get('payload') ?? '') : text;
  try {
    const payload = await parseInSlices(Buffer.from(json));
    return [...new Set(sender.urls.flatMap((path) => textAt(payload, ...path) || []))];
  } catch {
    return [];
  }
}

/** Checks a Standard Webhooks signature, as GitLab sends. Its age is ignored: a replay only causes a poll. */
function isSigned(secret: string, headers: IncomingHttpHeaders, body: Buffer): boolean {
  const key = Buffer.from(secret.slice(SIGNING_TOKEN_PREFIX.length), 'base64');
  // A secret without the prefix might decode to a key that is short enough to guess.
  if (!secret.startsWith(SIGNING_TOKEN_PREFIX) || key.length === 0) return false;
  const signed = `${textAt(headers, 'webhook-id') ?? ''}.${textAt(headers, 'webhook-timestamp') ?? ''}.`;
  const expected = `v1,${createHmac('sha256', key).update(signed).update(body).digest('base64')}`;
  return (textAt(headers, 'webhook-signature') ?? '').split(' ').some((given) => isSame(given, expected));
}

function isSame(header: string | undefined, expected: string): boolean {
  // Node reads a header's bytes as Latin-1. Hashing gives both sides the same length.
  const given = Buffer.from(header ?? '', 'latin1');
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'));
}

function hmacOf(secret: string, body: Buffer): string {
  return createHmac('sha256', secret).update(body).digest('hex');
}
