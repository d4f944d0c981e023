import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { listAt, textAt } from '../../api/json.ts';
import { parseInSlices } from '../../host/json-slices.ts';

interface Sender {
  sent(headers: IncomingHttpHeaders): boolean;
  authenticates(secret: string, headers: IncomingHttpHeaders, body: Buffer): boolean;
  mayMatter(headers: IncomingHttpHeaders): boolean;
  /** The URLs that the payload gives for the repository. Undefined if the payload names an event that changes no branch, tag or pull request. */
  urls(payload: unknown): (string | undefined)[] | undefined;
}

const SIGNING_TOKEN_PREFIX = 'whsec_';
const FORM_PREFIX = 'payload=';
/** Gitea's form must be decoded before its sender is known, and so gets less of the main thread than other bodies. */
const MAX_GITEA_FORM_BYTES = 1024 * 1024;
const MAX_URL_LENGTH = 8192;
const MAX_URLS = 8;

const GITHUB: Sender = {
  ...eventIn('x-github-event', 'push', 'pull_request'),
  authenticates: (secret, headers, body) =>
    isSame(textAt(headers, 'x-hub-signature-256'), `sha256=${hmacOf(secret, body)}`),
  urls: (payload) => ['clone_url', 'ssh_url', 'html_url'].map((key) => textAt(payload, 'repository', key)),
};

const GITEA: Sender = {
  ...GITHUB,
  // A new commit or label of a pull request has the same name in this header.
  ...eventIn('x-gitea-event', 'push', 'pull_request'),
  // Where GitHub signs a whole form, Gitea signs the JSON in it.
  authenticates: (secret, headers, body) =>
    isSame(
      textAt(headers, 'x-gitea-signature'),
      hmacOf(secret, body.length > MAX_GITEA_FORM_BYTES ? body : jsonIn(body)),
    ),
};

const GITLAB: Sender = {
  ...eventIn('x-gitlab-event', 'Push Hook', 'Tag Push Hook', 'Merge Request Hook', 'System Hook'),
  authenticates: (secret, headers, body) =>
    isSame(textAt(headers, 'x-gitlab-token'), secret) || isSigned(secret, headers, body),
  // A system hook covers a whole GitLab server, and names its event only in the payload.
  urls: (payload) =>
    /^(push|tag_push|repository_update|merge_request)$/.test(
      textAt(payload, 'event_name') ?? textAt(payload, 'object_kind') ?? 'push',
    )
      ? ['git_http_url', 'git_ssh_url', 'web_url'].map((key) => textAt(payload, 'project', key))
      : undefined,
};

/** Bitbucket Cloud sends `repo:push` and a web link. Data Center sends the other events, and clone links. */
const BITBUCKET: Sender = {
  ...eventIn('x-event-key', 'repo:push', 'repo:refs_changed', 'mirror:repo_synchronized'),
  authenticates(secret, headers, body) {
    const signature = textAt(headers, 'x-hub-signature');
    // Data Center's test of the connection may come unsigned. It is no push, so it causes nothing.
    if (signature === undefined) return headers['x-event-key'] === 'diagnostics:ping';
    return isSame(signature, `sha256=${hmacOf(secret, body)}`);
  },
  urls: (payload) => [
    textAt(payload, 'repository', 'links', 'html', 'href'),
    ...listAt(payload, 'repository', 'links', 'clone')
      .slice(0, MAX_URLS)
      .map((link) => textAt(link, 'href')),
  ],
};

/** A service hook signs nothing. It has a user name, which is ignored, and a password. */
const AZURE_DEVOPS: Sender = {
  sent: ({ authorization }) => authorization?.startsWith('Basic ') ?? false,
  authenticates(secret, { authorization = '' }) {
    const login = Buffer.from(authorization.slice('Basic '.length), 'base64').toString('latin1');
    return isSame(login.slice(login.indexOf(':') + 1), secret);
  },
  mayMatter: () => true,
  urls: (payload) =>
    (textAt(payload, 'eventType') ?? 'git.push') === 'git.push'
      ? [textAt(payload, 'resource', 'repository', 'remoteUrl')]
      : undefined,
};

const GENERIC: Sender = {
  sent: () => true,
  authenticates: (secret, headers) => isSame(headers.authorization, `Bearer ${secret}`),
  mayMatter: () => true,
  urls: (payload) => [textAt(payload, 'repository')],
};

/** Forgejo also sends Gitea's headers, and both send GitHub's event header, so the order matters. */
export function senderOf(headers: IncomingHttpHeaders): Sender {
  return [GITEA, GITHUB, GITLAB, BITBUCKET, AZURE_DEVOPS].find((sender) => sender.sent(headers)) ?? GENERIC;
}

/** The repository's URLs. Undefined for an event that changes no branch, tag or pull request, and empty if the body is not in this sender's format. */
export async function pushedRepositories(
  sender: Sender,
  headers: IncomingHttpHeaders,
  body: Buffer,
): Promise<string[] | undefined> {
  if (!sender.mayMatter(headers)) return undefined;
  const json = Buffer.from(new TextDecoder().decode(jsonIn(body)));
  const urls = sender.urls(await parseInSlices(json).catch(() => undefined));
  return urls && [...new Set(urls.flatMap((url) => (url && url.length <= MAX_URL_LENGTH ? url : [])))];
}

/** For a sender that names each event in a header. */
function eventIn(header: string, ...events: string[]): Pick<Sender, 'sent' | 'mayMatter'> {
  return {
    sent: (headers) => header in headers,
    mayMatter: (headers) => events.includes(textAt(headers, header) ?? ''),
  };
}

/** The content type is ignored, since curl labels JSON as a form by default. */
function jsonIn(body: Buffer): Buffer {
  if (body.toString('latin1', 0, FORM_PREFIX.length) !== FORM_PREFIX) return body;
  return Buffer.from(new URLSearchParams(body.toString()).get('payload') ?? '');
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
