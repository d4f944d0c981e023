import { createHmac } from 'node:crypto';
import { request, type IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { startListener, type ListenerOptions } from '../../../src/agent/listener.ts';
import { MAX_BODY_BYTES } from '../../../src/agent/webhooks/receiver.ts';
import { Metrics } from '../../../src/host/metrics.ts';
import { basic } from '../../support/servers/web.ts';
import { onTestFinished } from '../../support/test-end.ts';

type Headers = Record<string, string>;

const SECRET = 'tow-secret';
const HTTPS = 'https://example.com/team/shop.git';
const SSH = 'git@example.com:team/shop.git';
const FORGE_PUSH = JSON.stringify({ repository: { clone_url: HTTPS, ssh_url: SSH, description: 'Läden + 100%' } });
const GITLAB_PUSH = JSON.stringify({ project: { git_http_url: HTTPS, git_ssh_url: SSH } });
const SYSTEM_PUSH = JSON.stringify({ event_name: 'repository_update', project: { git_http_url: HTTPS } });
const CLOUD_PUSH = JSON.stringify({ repository: { links: { html: { href: HTTPS } } } });
const DATA_CENTER_PUSH = JSON.stringify({ repository: { links: { clone: [{ href: SSH }, { href: HTTPS }] } } });
const AZURE_PUSH = JSON.stringify({ eventType: 'git.push', resource: { repository: { remoteUrl: HTTPS } } });
const FORM = new URLSearchParams({ payload: FORGE_PUSH }).toString();
const GENERIC_PUSH = JSON.stringify({ repository: HTTPS });
const BEARER = { authorization: `Bearer ${SECRET}` };

const sign = (secret: string, body: string): string => createHmac('sha256', secret).update(body).digest('hex');
const github = (secret: string, body: string, event = 'push'): Headers => ({
  'x-github-event': event,
  'x-hub-signature-256': `sha256=${sign(secret, body)}`,
});
const gitea = (secret: string, body: string, event = 'push'): Headers => ({
  'x-github-event': event,
  'x-gitea-event': event,
  'x-gitea-signature': sign(secret, body),
});
const gitlab = (secret: string, _body: string, event = 'Push Hook'): Headers => ({
  'x-gitlab-event': event,
  'x-gitlab-token': secret,
});
const bitbucket = (secret: string, body: string, event = 'repo:push'): Headers => ({
  'x-event-key': event,
  'x-hub-signature': `sha256=${sign(secret, body)}`,
});
const azure = (secret: string): Headers => ({ authorization: basic('anyone', secret) });
const generic = (secret: string): Headers => ({ authorization: `Bearer ${secret}` });

async function listen(options: Partial<ListenerOptions> = {}): Promise<string> {
  const defaults = { host: '127.0.0.1', port: 0, isReady: () => true, metrics: new Metrics() };
  const listener = await startListener({ ...defaults, ...options });
  onTestFinished(() => listener.close());
  return `http://${listener.address}`;
}

interface Endpoint {
  url: string;
  pushes: string[][];
  post: (headers: Headers, body: RequestInit['body']) => Promise<number>;
}

async function endpoint(secret = (): Promise<string> => Promise.resolve(SECRET)): Promise<Endpoint> {
  const pushes: string[][] = [];
  const url = await listen({ webhook: { secret, onPush: (urls) => pushes.push(urls) } });
  const post: Endpoint['post'] = async (headers, body) =>
    (await fetch(`${url}/webhook`, { method: 'POST', headers, body, duplex: 'half' })).status;
  return { url, pushes, post };
}

test('serves probes and metrics, and no webhook unless asked to', async () => {
  let ready = false;
  const url = await listen({ isReady: () => ready });
  const codeOf = async (path: string, method = 'GET'): Promise<number> => (await fetch(url + path, { method })).status;
  expect([await codeOf('/healthz'), await codeOf('/readyz')]).toEqual([200, 503]);
  ready = true;
  expect(await codeOf('/readyz?verbose')).toBe(200);
  expect([await codeOf('/webhook', 'POST'), await codeOf('/'), await codeOf('/metrics', 'PUT')]).toEqual([
    404, 404, 405,
  ]);
  const scrape = await fetch(`${url}/metrics`);
  expect(scrape.headers.get('content-type')).toContain('version=0.0.4');
  expect(await scrape.text()).toContain('towline_queue_depth 0');
});

test('fails to start on a port that is taken', async () => {
  await expect(listen({ port: Number(new URL(await listen()).port) })).rejects.toThrow('EADDRINUSE');
});

describe.each([
  { name: 'GitHub', headers: github, body: FORGE_PUSH, urls: [HTTPS, SSH] },
  { name: 'GitHub, as a form', headers: github, body: FORM, urls: [HTTPS, SSH] },
  { name: 'Gitea', headers: gitea, body: FORGE_PUSH, urls: [HTTPS, SSH] },
  { name: 'GitLab', headers: gitlab, body: GITLAB_PUSH, urls: [HTTPS, SSH] },
  {
    name: 'Gitea, as a form',
    headers: (secret: string, body: string) => gitea(secret, body === FORM ? FORGE_PUSH : body),
    body: FORM,
    urls: [HTTPS, SSH],
  },
  {
    name: "GitLab's system hook",
    headers: (secret: string) => gitlab(secret, '', 'System Hook'),
    body: SYSTEM_PUSH,
    urls: [HTTPS],
  },
  { name: 'Bitbucket Cloud', headers: bitbucket, body: CLOUD_PUSH, urls: [HTTPS] },
  {
    name: 'Bitbucket Data Center',
    headers: (secret: string, body: string) => bitbucket(secret, body, 'repo:refs_changed'),
    body: DATA_CENTER_PUSH,
    urls: [SSH, HTTPS],
  },
  { name: 'Azure DevOps', headers: azure, body: AZURE_PUSH, urls: [HTTPS] },
  { name: 'the generic sender', headers: generic, body: `\uFEFF${GENERIC_PUSH}\r\n`, urls: [HTTPS] },
])('a push from $name', ({ headers, body, urls }) => {
  test('names its repository', async () => {
    const { post, pushes } = await endpoint(() => Promise.resolve(`\uFEFF${SECRET}\r\n`));
    expect(await post(headers(SECRET, body), body)).toBe(202);
    expect(pushes).toEqual([urls]);
  });

  test('is refused with another secret, before it is parsed', async () => {
    const { post, pushes } = await endpoint();
    for (const secret of ['', 'tow', `${SECRET}x`]) expect(await post(headers(secret, body), body)).toBe(401);
    expect(await post(headers('other', '{'), '{')).toBe(401);
    expect(pushes).toEqual([]);
  });

  test('is refused while the secret is empty', async () => {
    const { post } = await endpoint(() => Promise.resolve('\n'));
    expect(await post(headers('', body), body)).toBe(401);
  });

  test.each(['{', 'null', '{"repository": {"clone_url": 1}}', ''])('is invalid as %j', async (bad) => {
    const { post } = await endpoint();
    expect(await post(headers(SECRET, bad), bad)).toBe(400);
  });
});

test.each([github, gitea, bitbucket])('a signature covers the body', async (headers) => {
  const { post } = await endpoint();
  expect(await post(headers(SECRET, FORGE_PUSH), `${FORGE_PUSH} `)).toBe(401);
});

test("agrees with GitHub's published signature", async () => {
  const { post } = await endpoint(() => Promise.resolve("It's a Secret to Everybody"));
  const signature = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
  expect(await post({ 'x-github-event': 'ping', 'x-hub-signature-256': signature }, 'Hello, World!')).toBe(200);
});

test("agrees with the published signature of Standard Webhooks, which GitLab's signing tokens follow", async () => {
  const { post } = await endpoint(() => Promise.resolve('whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw'));
  const body = '{"test": 2432232314}';
  const headers = {
    'x-gitlab-event': 'Note Hook',
    'webhook-id': 'msg_p5jXN8AQM9LWM0D4loKWxJek',
    'webhook-timestamp': '1614265330',
    'webhook-signature': 'v1,b3RoZXI= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  };
  expect(await post(headers, body)).toBe(200);
  expect(await post(headers, `${body} `)).toBe(401);
  expect(await post({ ...headers, 'webhook-timestamp': '1614265331' }, body)).toBe(401);
});

test("a push with GitLab's signing token names its repository", async () => {
  const { post, pushes } = await endpoint(() => Promise.resolve(`whsec_${btoa(SECRET)}`));
  const signedWith = (key: string): Headers => ({
    'x-gitlab-event': 'Push Hook',
    'webhook-id': '7',
    'webhook-timestamp': '1700000000',
    'webhook-signature': `v1,${createHmac('sha256', key).update(`7.1700000000.${GITLAB_PUSH}`).digest('base64')}`,
  });
  expect([await post(signedWith('other'), GITLAB_PUSH), await post(signedWith(SECRET), GITLAB_PUSH)]).toEqual([
    401, 202,
  ]);
  expect(pushes).toEqual([[HTTPS, SSH]]);
});

test.each(['whsec_', 'secret'])('the secret %j is no empty signing key', async (secret) => {
  const { post } = await endpoint(() => Promise.resolve(secret));
  const signature = createHmac('sha256', '').update(`..${GITLAB_PUSH}`).digest('base64');
  expect(await post({ 'x-gitlab-event': 'Push Hook', 'webhook-signature': `v1,${signature}` }, GITLAB_PUSH)).toBe(401);
});

test('other events cause no poll, but a tag does, and each is counted', async () => {
  const { url, post, pushes } = await endpoint();
  expect(await post(gitea(SECRET, FORGE_PUSH, 'issues'), FORGE_PUSH)).toBe(200);
  expect(await post(gitlab(SECRET, '', 'Note Hook'), GITLAB_PUSH)).toBe(200);
  expect(await post({ 'x-github-event': 'ping' }, FORGE_PUSH)).toBe(401);
  expect(pushes).toEqual([]);
  expect(await post(gitlab(SECRET, '', 'Tag Push Hook'), GITLAB_PUSH)).toBe(202);
  expect(await (await fetch(`${url}/metrics`)).text()).toContain('towline_webhooks_total{result="ignored"} 2');
});

test.each<[string, typeof github, event: string, payload: string]>([
  ['GitHub', github, 'pull_request', FORGE_PUSH],
  ['Gitea', gitea, 'pull_request', FORGE_PUSH],
  ['GitLab', gitlab, 'Merge Request Hook', GITLAB_PUSH],
  ["GitLab's system hook", gitlab, 'System Hook', GITLAB_PUSH],
])('a pull request on %s causes a poll of the repository that it targets', async (_, headersOf, event, payload) => {
  const { post, pushes } = await endpoint();
  const fork = 'https://example.com/stranger/shop.git';
  const body = JSON.stringify({
    ...JSON.parse(payload),
    object_kind: 'merge_request',
    object_attributes: { source: { git_http_url: fork } },
    pull_request: { head: { repo: { clone_url: fork } } },
  });
  expect(await post(headersOf('other', body, event), body)).toBe(401);
  expect(await post(headersOf(SECRET, body, event), body)).toBe(202);
  expect(pushes).toEqual([expect.arrayContaining([HTTPS, SSH])]);
  expect(pushes.flat()).not.toContain(fork);
});

test('an event that only the payload names is ignored unless it is a push', async () => {
  const { post, pushes } = await endpoint();
  const system = gitlab(SECRET, '', 'System Hook');
  expect(await post(system, SYSTEM_PUSH.replace('repository_update', 'user_create'))).toBe(200);
  expect(await post(azure(SECRET), AZURE_PUSH.replace('git.push', 'git.pullrequest.created'))).toBe(200);
  expect(pushes).toEqual([]);
});

test("Bitbucket's test of the connection needs no signature, and nothing else gets by without one", async () => {
  const { post, pushes } = await endpoint();
  expect(await post({ 'x-event-key': 'diagnostics:ping' }, CLOUD_PUSH)).toBe(200);
  expect(await post(bitbucket('other', CLOUD_PUSH, 'diagnostics:ping'), CLOUD_PUSH)).toBe(401);
  expect(await post({ 'x-event-key': 'repo:push' }, CLOUD_PUSH)).toBe(401);
  expect(pushes).toEqual([]);
});

test("Azure DevOps' password may hold a colon and letters beyond ASCII, and its user may be empty", async () => {
  const { post } = await endpoint(() => Promise.resolve('a:ö'));
  expect(await post({ authorization: basic('', 'a:ö') }, AZURE_PUSH)).toBe(202);
  expect(await post({ authorization: basic('a', 'ö') }, AZURE_PUSH)).toBe(401);
});

test('an unreadable secret accepts nothing', async () => {
  const { post } = await endpoint(() => Promise.reject(new Error('ENOENT')));
  expect(await post(BEARER, GENERIC_PUSH)).toBe(503);
});

test('the body is capped, whether or not its length is declared', async () => {
  const { post } = await endpoint();
  const largest = GENERIC_PUSH.padEnd(MAX_BODY_BYTES);
  expect(await post(BEARER, `${largest} `)).toBe(413);
  expect(await post(BEARER, Readable.from([Buffer.from(largest), Buffer.from(' ')]))).toBe(413);
  expect(await post(BEARER, largest)).toBe(202);
});

test('unfinished deliveries share one limit, and give it back', async () => {
  const { url, post } = await endpoint();
  const large = GENERIC_PUSH.padEnd(MAX_BODY_BYTES);
  const unfinished = [1, 2, 3, 4].map(() => request(`${url}/webhook`, { method: 'POST' }).on('error', () => undefined));
  const refusal = new Promise<IncomingMessage>((resolve) => {
    for (const delivery of unfinished) delivery.on('response', resolve).write(large);
  });
  expect((await refusal).statusCode).toBe(503);
  for (const delivery of unfinished) delivery.destroy();
  await expect.poll(() => post(BEARER, large), { timeout: 10_000 }).toBe(202);
});

test('each reason for refusing a webhook is reported once, however often it comes', async () => {
  const reasons: string[] = [];
  const onRefusal = (reason: string): void => void reasons.push(reason);
  const url = await listen({ webhook: { secret: async () => SECRET, onPush: () => undefined, onRefusal } });
  for (const [secret, body] of [
    [SECRET, GENERIC_PUSH],
    ['wrong', GENERIC_PUSH],
    ['wrong', '{}'],
    [SECRET, '{}'],
  ] as const) {
    await (await fetch(`${url}/webhook`, { method: 'POST', headers: generic(secret), body })).text();
  }
  expect(reasons).toEqual([
    'the signature or token is missing or wrong',
    'the body is not JSON that names a repository',
  ]);
});
