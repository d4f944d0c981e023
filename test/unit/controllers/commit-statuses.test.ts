import type { RequestListener } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import { messageOf } from '../../../src/controllers/notifications/compose.ts';
import { send } from '../../../src/controllers/notifications/deliver.ts';
import { DEFAULT_LIMITS } from '../../../src/fetch/limits.ts';
import { type Forge, repositoryApis } from '../../../src/fetch/git/repository-api.ts';
import { SourceSecret } from '../../../src/fetch/net/secret.ts';
import { HttpClient } from '../../../src/fetch/net/client.ts';
import { HostPolicy } from '../../../src/fetch/net/policy.ts';
import { APP_SECRET, GitHub } from '../../support/servers/github.ts';
import { startNamedHosts } from '../../support/servers/named-hosts.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { referencesTo } from '../fetch/rig.ts';

const COMMIT = 'c'.repeat(40);

type Keys = Record<string, string>;
type Send = (type: Forge, url: string, keys: Keys) => ReturnType<typeof send>;

/** Sends the status of a failed deploy. */
async function senderTo(hosts: Record<string, RequestListener>): Promise<Send> {
  const { proxy, ca } = await startNamedHosts(hosts);
  const http = new HttpClient({ httpsProxy: proxy, httpProxy: proxy }, new HostPolicy(), DEFAULT_LIMITS);
  onTestFinished(() => http.close());
  return (type, url, keys) => {
    const spec = { fetch: [{ inline: {} }, { git: { url } }] };
    const app: App = { apiVersion: '', kind: 'App', metadata: { namespace: 'team', name: 'shop' }, spec };
    const result = { failed: true, revision: `inline,${COMMIT}`, digest: '', reason: 'Unhealthy', message: '' };
    const message = messageOf(
      app,
      'failure',
      { ...result, types: [], unchanged: false },
      { cluster: 'prod', time: new Date() },
    );
    const secret = new SourceSecret('forge', referencesTo({ ...keys, 'ca.crt': ca }));
    return send(type, message, { secret, http }, new AbortController().signal);
  };
}

test.for<[Forge, source: string, api: string, address?: string]>([
  ['github', 'https://github.com/team/shop.git', 'api.github.com/repos/team/shop'],
  ['github', 'http://www.github.com/team/shop', 'api.github.com/repos/team/shop'],
  ['github', 'git@github.com:37/shop', 'api.github.com/repos/37/shop'],
  ['github', 'ssh://git@ssh.github.com:443/team/shop.git', 'api.github.com/repos/team/shop'],
  ['github', 'octo@octo.ghe.com:team/shop.git', 'api.octo.ghe.com/repos/team/shop'],
  ['github', 'https://me:word@example.com:8443/team/shop/', 'example.com:8443/api/v3/repos/team/shop'],
  ['github', 'git@example.com:team/shop', 'api.example.com/repos/team/shop', 'https://api.example.com/'],
  ['gitlab', 'https://gitlab.com/a/b/shop.git', 'gitlab.com/api/v4/projects/a%2Fb%2Fshop'],
  ['gitlab', 'ssh://git@altssh.gitlab.com:443/a/shop.git', 'gitlab.com/api/v4/projects/a%2Fshop'],
  ['gitlab', 'ssh://git@example.com:2222/a/b/shop.git', 'example.com/api/v4/projects/a%2Fb%2Fshop'],
  ['gitlab', 'https://example.com/a/b/shop', 'example.com/api/v4/projects/a%2Fb%2Fshop', 'https://example.com/api/v4'],
  ['gitlab', 'https://example.com/a/b/shop', 'example.com/a/api/v4/projects/b%2Fshop', 'https://example.com/a/api/v4'],
  ['gitlab', 'git@example.com:a/b/shop', 'example.com/a/api/v4/projects/a%2Fb%2Fshop', 'https://example.com/a/api/v4'],
  ['gitea', 'https://example.com/gitea/team/shop.git', 'example.com/gitea/api/v1/repos/team/shop'],
  ['gitea', 'ssh://git@example.com:2222/team/shop.git', 'example.com/api/v1/repos/team/shop'],
])('in the API of %s, %s is %s', ([forge, source, api, address = '']) => {
  const secret = new SourceSecret('forge', referencesTo({ token: 'T', address }));
  const http = new HttpClient({}, new HostPolicy(), DEFAULT_LIMITS);
  const apis = repositoryApis(forge, source, secret, { http, permission: 'statuses' });
  expect(apis.map(({ access }) => [access.url.href, access.authorization])).toEqual([[`https://${api}`, 'Bearer T']]);
});

test.for([
  ['', 'a%2Fb%2Fc%2Fshop'],
  ['/a', 'b%2Fc%2Fshop'],
  ['/a/b', 'c%2Fshop'],
])('GitLab under the sub-path %j is found without an address', async ([subPath, project]) => {
  const statuses: unknown[] = [];
  const post = await senderTo({
    'example.com': (request, response) => {
      if (request.url !== `${subPath}/api/v4/projects/${project}/statuses/${COMMIT}`) response.writeHead(404).end();
      else if (request.headers.authorization !== 'Bearer T') response.writeHead(401).end();
      else void json(request).then((body) => response.writeHead(201).end(String(statuses.push(body))));
    },
  });
  const url = 'https://example.com/a/b/c/shop.git';
  expect(await post('gitlab', url, { token: 'T\n' })).toBeUndefined();
  expect(statuses).toEqual([{ state: 'failed', name: 'towline/team/shop', description: 'Failed on prod: Unhealthy' }]);
  const refused = { status: 401, final: true, hint: 'The token is wrong or has expired.' };
  expect(await post('gitlab', url, { token: 'other' })).toMatchObject(refused);
  const hint = expect.stringMatching(
    /^https:\/\/example.com\/api\/v4\/projects\/.* was not found.*HOST\/api\/v4.*scope api/,
  );
  expect(await post('gitlab', `${url}-2`, { token: 'T' })).toMatchObject({ status: 404, final: true, hint });
  expect(await post('gitlab', url, {})).toMatchObject({ cause: 'Secret forge has no key token', final: false });
});

test.for<[string, string, Keys]>([
  ['github.com', 'ssh://git@ssh.github.com:443/team/shop.git', {}],
  ['octo.ghe.com', 'https://octo.ghe.com/team/shop.git', {}],
  ['example.com', 'git@example.com:team/shop.git', { githubAppBaseURL: 'https://example.com/api/v3' }],
  ['example.com', 'https://example.com/team/shop.git', { address: 'https://example.com/api/v3' }],
])('a GitHub App sets statuses on %s for %s, with one token that may do nothing else', async ([host, url, keys]) => {
  const github = new GitHub();
  const post = await senderTo(github.hostsFor(host));
  const secret = { ...APP_SECRET, ...keys };
  expect([await post('github', url, secret), await post('github', url, secret)]).toEqual([undefined, undefined]);
  const body = { state: 'failure', context: 'towline/team/shop', description: 'Failed on prod: Unhealthy' };
  expect(github.statuses).toEqual(Array(2).fill([`/repos/team/shop/statuses/${COMMIT}`, body]));
  expect([...github.tokens.values()].map(({ permissions }) => permissions)).toEqual([{ statuses: 'write' }]);
});

test("a GitHub App's missing permission and revoked token are retried, and say what to check", async () => {
  const github = new GitHub();
  const post = await senderTo(github.hostsFor('github.com'));
  const attempt = (): ReturnType<Send> => post('github', 'https://github.com/team/shop', APP_SECRET);
  github.granted = { statuses: 'read' };
  expect(await attempt()).toMatchObject({ final: false, hint: expect.stringContaining('"Commit statuses: write"') });
  github.granted = { statuses: 'write' };
  expect(await attempt()).toBeUndefined();
  github.tokens.clear();
  expect([await attempt(), await attempt()]).toMatchObject([{ final: false }, undefined]);
  github.repositories = [];
  expect(await attempt()).toMatchObject({ final: true, hint: expect.stringContaining('includes this repository') });
});
