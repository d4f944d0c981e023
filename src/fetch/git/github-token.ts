import { type KeyObject, sign } from 'node:crypto';
import { text as readText } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Failure } from '../../api/failure.ts';
import { digestOf, numberAt, textAt } from '../../api/json.ts';
import { attempt } from '../../host/attempt.ts';
import { type Expiring, TokenCache } from '../../host/token-cache.ts';
import { type Access, type LoginIssuer, accessAs, quoteRemote } from '../net/access.ts';
import type { Login } from '../net/secret.ts';
import type { HttpClient } from '../net/client.ts';
import { statusFailure } from '../net/failures.ts';
import { accessIssuedBy } from '../net/issuer.ts';
import { problem } from '../problem.ts';

/** One installation of a GitHub App, as a Secret describes it. */
export interface GitHubApp {
  /** The root of the API that issues its tokens, with no slash at the end. */
  api: string;
  id: string;
  installation: { id: string } | { owner: string };
  privateKey: KeyObject;
  ca: string | undefined;
  clientCertificate: Access['clientCertificate'];
}

/** A token gets only the permission that its use needs. Git takes it as a password, and the API as a bearer token. */
const PERMISSIONS = {
  contents: { level: 'read', title: 'Contents: read', username: 'x-access-token' },
  pull_requests: { level: 'read', title: 'Pull requests: read', username: undefined },
  statuses: { level: 'write', title: 'Commit statuses: write', username: undefined },
};
export type Permission = keyof typeof PERMISSIONS;

export const GITHUB_HEADERS = { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' };

const REQUEST_LIMITS = { maxBytes: 1024 * 1024, deadlineMs: 30_000 };
const MAX_TOKENS = 1000;
const MAX_LIFETIME_MS = 3_600_000;

/** Each client has its own tokens, so that a token is obtained under the host policy and proxy of its user. */
const TOKENS = new WeakMap<HttpClient, LRUCache<string, TokenCache<Login>>>();

/** Access to `url` with the installation's tokens. The caller must have checked that `url` is on the App's GitHub. */
export function accessAsApp(url: URL, app: GitHubApp, permission: Permission, http: HttpClient): Access {
  // The private key is part of the id, since the App's and the installation's IDs are no secret.
  const id = digestOf([{ ...app, privateKey: app.privateKey.export({ format: 'jwk' }) }, permission]);
  const tokens = TOKENS.get(http) ?? new LRUCache({ max: MAX_TOKENS });
  TOKENS.set(http, tokens);
  const issuer: LoginIssuer = {
    id,
    hint: `Check that the GitHub App's installation includes this repository, and has the permission "${PERMISSIONS[permission].title}".`,
    get(signal) {
      const cache = tokens.get(id) ?? new TokenCache(() => issueToken(app, permission, http));
      tokens.set(id, cache);
      return cache.get(signal);
    },
    forget: (refused) => tokens.get(id)?.forget(refused),
  };
  return { ...accessIssuedBy(url, issuer, app.ca), clientCertificate: app.clientCertificate };
}

/** GitHub's answer to a request of the App itself. */
interface Answer {
  status: number;
  json: unknown;
  /** The time by GitHub's clock. */
  date: number;
}

async function issueToken(app: GitHubApp, permission: Permission, http: HttpClient): Promise<Expiring<Login>> {
  const { level, username } = PERMISSIONS[permission];
  const login = { username: undefined, password: await jwtOf(app) };
  const access = { ...accessAs(new URL(app.api), login, app.ca), clientCertificate: app.clientCertificate };
  const ask = (path: string, body?: string): Promise<Answer> => askAsApp(http, access, new URL(app.api + path), body);
  const refusal = (answer: Answer): Failure => refusalOf(answer, app, permission, access);
  const find = async (owner: string): Promise<number> => {
    const ofOrganization = await ask(`/orgs/${owner}/installation`);
    const answer = ofOrganization.status === 404 ? await ask(`/users/${owner}/installation`) : ofOrganization;
    const found = numberAt(answer.json, 'id');
    if (answer.status !== 200 || found === undefined) throw refusal(answer);
    return found;
  };
  const installation = 'id' in app.installation ? app.installation.id : await find(app.installation.owner);
  const body = JSON.stringify({ permissions: { [permission]: level } });
  const answer = await ask(`/app/installations/${installation}/access_tokens`, body);
  const password = textAt(answer.json, 'token') ?? '';
  const lifetimeMs = Date.parse(textAt(answer.json, 'expires_at') ?? '') - answer.date;
  if (answer.status !== 201 || !/^[!-~]+$/.test(password) || !(lifetimeMs > 0)) throw refusal(answer);
  return { value: { username, password }, lifetimeMs: Math.min(lifetimeMs, MAX_LIFETIME_MS) };
}

/** GitHub refuses a JWT from the future, or one that lasts over ten minutes. This one allows for a clock that is a minute ahead. */
async function jwtOf({ id, privateKey }: GitHubApp): Promise<string> {
  const iat = Math.floor(Date.now() / 1000) - 60;
  const parts = [
    { alg: 'RS256', typ: 'JWT' },
    { iat, exp: iat + 600, iss: id },
  ];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${signed}.${(await promisify(sign)('sha256', Buffer.from(signed), privateKey)).toString('base64url')}`;
}

function askAsApp(http: HttpClient, access: Access, url: URL, body: string | undefined): Promise<Answer> {
  const headers = { ...GITHUB_HEADERS, ...(body && { 'content-type': 'application/json' }) };
  const { signal } = new AbortController();
  const request = { url, access, headers, body, accept: [201, 401, 403, 404, 422], ...REQUEST_LIMITS, signal };
  return http.request(request, async ({ status, header, body: content }) => {
    if (status === 403 && (header('retry-after') ?? header('x-ratelimit-remaining') === '0')) {
      throw statusFailure(status, header('retry-after') ?? '60', url, access);
    }
    const text = await readText(content);
    return {
      status,
      json: attempt((): unknown => JSON.parse(text)),
      date: Date.parse(header('date') ?? '') || Date.now(),
    };
  });
}

function refusalOf({ status, json }: Answer, app: GitHubApp, permission: Permission, access: Access): Failure {
  const installation = 'id' in app.installation ? 'githubAppInstallationID' : 'githubAppInstallationOwner';
  const refusals: Record<number, [reason: string, hint: string]> = {
    401: [
      'AuthenticationFailed',
      "Check that githubAppPrivateKey is a current key of the App in githubAppID, and that the agent's clock is right.",
    ],
    403: [
      'AccessDenied',
      "Check that the installation is not suspended, and that any IP allow list has the agent's address.",
    ],
    404: ['AuthenticationFailed', `Check githubAppID, and that ${installation} names an installation of that App.`],
    422: [
      'AccessDenied',
      `Give the GitHub App the permission "${PERMISSIONS[permission].title}", and accept it for the installation.`,
    ],
  };
  const [reason, hint] = refusals[status] ?? [
    'RemoteError',
    "Check that githubAppBaseURL is the root of GitHub's API.",
  ];
  const message = quoteRemote(textAt(json, 'message') ?? '', access);
  return problem(reason, `${app.api} gave the GitHub App no token: HTTP ${status}${message && ` (${message})`}`, hint);
}
