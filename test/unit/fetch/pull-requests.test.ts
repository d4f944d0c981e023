import type { ServerResponse } from 'node:http';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import type { Listed } from '../../../src/fetch/generators/pull-requests/forges.ts';
import { listAll } from '../../../src/fetch/generators/pull-requests/listing.ts';
import type { Page } from '../../../src/fetch/generators/pull-requests/page.ts';
import { quotaIn, restMs } from '../../../src/fetch/generators/pull-requests/rate-limit.ts';
import { Forge, commitOf } from '../../support/servers/forge.ts';
import { APP_SECRET, GitHub } from '../../support/servers/github.ts';
import { startNamedHosts } from '../../support/servers/named-hosts.ts';
import { type Query, numbersOf, pullRequestsOf, upTo } from './pull-requests-rig.ts';
import { HOUR, type Rig, SOON, answerWith, failureOf, startRig } from './rig.ts';

const A = { subscriber: 'a' };

async function start(provider: Forge['provider'], count: number, maxPageSize = 100): Promise<[Rig, Forge]> {
  const forge = await new Forge(provider).start();
  Object.assign(forge, { maxPageSize, open: upTo(count).map((number) => ({ number })) });
  return [await startRig({ limits: { refsBytes: 4 * 2 ** 20 } }), forge];
}

async function afterPoll(rig: Rig, forge: Forge): Promise<number[]> {
  await rig.fetcher.pollNow(['a']);
  return numbersOf(rig, forge, A);
}

describe.each(['github', 'gitlab'] as const)('%s', (provider) => {
  test('gives the fields of each pull request, and forks only if they are allowed', async () => {
    const [rig, forge] = await start(provider, 0);
    expect(await pullRequestsOf(rig, forge)).toMatchObject({ value: [], items: [] });
    const title = 'a: b\n---\n{{ 1 }} \u001b[2J\u202e';
    forge.open = [
      { number: 10, labels: ['web', 'preview'], title, branch: '$(x)/é' },
      { number: 2, author: null, labels: ['web'] },
      { number: 3, fork: 'live', labels: ['preview', 'web'] },
      { number: 4, fork: 'deleted' },
    ];
    const { value, items, query } = await pullRequestsOf(rig, forge);
    expect(value).toEqual([
      { number: 2, branch: 'topic/2', commit: commitOf(2), title: 'Change 2', author: '', labels: ['web'] },
      { number: 10, branch: '$(x)/é', commit: commitOf(10), title, author: 'ann', labels: ['preview', 'web'] },
    ]);
    expect(items).toEqual(['#2 topic/2: Change 2', '#10 $(x)/é: a: b --- {{ 1 }} [2J ']);
    expect(query).toBe(`${new URL(forge.url).host}/team/shop`);
    const { url } = forge;
    expect(await numbersOf(rig, { provider, url, allowForks: true })).toEqual([2, 3, 4, 10]);
    expect(await numbersOf(rig, { provider, url, labels: ['web', 'preview'] })).toEqual([10]);
  });

  test('is polled once for all Apps, page by page with ETags, and wakes only those whose list changes', async () => {
    const [rig, forge] = await start(provider, 250);
    // Each page then has 2 MB, as GitHub's do.
    forge.open = forge.open.map(({ number }) => ({ number, body: 'word "[" '.repeat(2000), labels: [`l${number}`] }));
    const labelled = { provider, url: forge.url, labels: ['l7'], allowForks: true };
    const [all, one] = await Promise.all([numbersOf(rig, forge, A), numbersOf(rig, labelled, { subscriber: 'b' })]);
    expect([all, one]).toEqual([upTo(250), [7]]);
    expect(forge.answers.splice(0)).toEqual(['200 1', '200 2', '200 3', '304 1', '304 2', '304 3']);

    const before = await pullRequestsOf(rig, forge, A);
    forge.open[120] = { number: 121, labels: ['l121'], body: 'Only the description is new.' };
    await rig.fetcher.pollNow(['a', 'b']);
    expect(await pullRequestsOf(rig, forge, A)).toBe(before);
    expect([forge.answers, rig.changes]).toEqual([['304 1', '200 2', '304 3'], []]);

    forge.open[120] = { number: 121, labels: ['l121'], commit: commitOf(0) };
    await rig.fetcher.pollNow(['b']);
    expect(rig.changes).toEqual(['a']);
  });

  test('finds a page that appears behind an unchanged full one, and sees it go', async () => {
    const [rig, forge] = await start(provider, 100);
    expect(await numbersOf(rig, forge, A)).toEqual(upTo(100));
    forge.open.push({ number: 101 });
    expect(await afterPoll(rig, forge)).toEqual(upTo(101));
    forge.open.pop();
    expect(await afterPoll(rig, forge)).toEqual(upTo(100));
  });

  test('loses nothing if one pull request closes and another opens between two pages', async () => {
    const [rig, forge] = await start(provider, 5, 2);
    await numbersOf(rig, forge, A);
    forge.intercept = (page) => {
      if (page === 2) forge.open = [2, 3, 4, 5, 6].map((number) => ({ number }));
    };
    expect(await afterPoll(rig, forge)).toEqual([2, 3, 4, 5, 6]);
  });

  type Fault = (response: ServerResponse, body: string) => unknown;
  const cut: Fault = (response, body) =>
    response.writeHead(200, { 'content-length': body.length }).write(body.slice(0, 50), () => response.destroy());
  test.each<[string, Fault, reason: string]>([
    ['a 500', (response) => response.writeHead(500).end('[]'), 'RemoteError'],
    ['a 404', (response) => response.writeHead(404).end('[]'), 'SourceNotFound'],
    ['a 403', (response) => response.writeHead(403).end('[]'), 'AccessDenied'],
    ['a 204', (response) => response.writeHead(204).end(), 'RemoteError'],
    ['a cut connection', cut, 'ConnectionFailed'],
    ['half a list', (response, body) => response.end(body.slice(0, -1)), 'InvalidListing'],
    ['two lists', (response, body) => response.end(`[],${body}`), 'InvalidListing'],
    ['no body', (response) => response.end(), 'InvalidListing'],
    ['HTML', (response) => response.end('<h1>Sign in</h1>'), 'InvalidListing'],
    ['a map', (response) => response.end('{"message":"Sorry"}'), 'InvalidListing'],
    ['a null entry', (response) => response.end('[null]'), 'InvalidListing'],
    ['no commit', (response, body) => response.end(body.replaceAll('"sha"', '"id"')), 'InvalidListing'],
    ['a branch as commit', (response, body) => response.end(body.replace(commitOf(3), 'main')), 'InvalidListing'],
    ['too much', (response) => response.end(`[${' '.repeat(5 * 2 ** 20)}]`), 'LimitExceeded'],
  ])('fails for %s as the second page, and recovers', async (_, fault, reason) => {
    const [rig, forge] = await start(provider, 5, 2);
    await numbersOf(rig, forge, A);
    forge.intercept = (page, response, body) => page === 2 && (fault(response, body), true);
    expect(await failureOf(afterPoll(rig, forge))).toMatchObject({ reason, where: 'spec.valuesFrom[0].pullRequests' });
    forge.intercept = undefined;
    expect(await afterPoll(rig, forge)).toEqual(upTo(5));
  });

  test('fails for an empty page that was announced, for silence, and for a redirect to another host', async () => {
    const [rig, forge] = await start(provider, 5, 2);
    forge.intercept = (page, response) => page === 2 && Boolean(response.end('[]'));
    expect((await failureOf(numbersOf(rig, forge))).cause).toContain('did not add up');
    forge.intercept = () => true;
    const impatient = await startRig({ limits: { pollMs: 100 } });
    expect((await failureOf(numbersOf(impatient, forge))).reason).toBe('Timeout');
    const location = await answerWith((_, response) => response.end('[]'));
    forge.intercept = (_, response) => Boolean(response.writeHead(302, { location }).end());
    expect((await failureOf(numbersOf(rig, forge))).cause).toContain('redirects to 127.0.0.1');
  });

  test("takes a git source's Secret, keeps logins apart, and says what a private repository needs", async () => {
    const [rig, forge] = await start(provider, 1);
    forge.token = 'T0KEN';
    const secrets: Record<string, string>[] = [
      { token: 'T0KEN\n' },
      { username: 'git', password: 'T0KEN' },
      { bearerToken: 'T0KEN' },
    ];
    for (const secret of secrets) expect(await numbersOf(rig, forge, { secret, ...A })).toEqual([1]);
    const inUrl = await pullRequestsOf(rig, { provider, url: forge.url.replace('//', '//git:T0KEN@') });
    expect([inUrl.items.length, inUrl.query.includes('T0KEN')]).toEqual([1, false]);
    const asks = [{}, { secret: { identity: 'a key' } }, { secret: { token: 'old' } }, { secret: { tokne: 'T0KEN' } }];
    const needsToken = { reason: 'SourceNotFound', hint: expect.stringContaining('needs a token in secretRef') };
    expect(await Promise.all(asks.map((ask) => failureOf(numbersOf(rig, forge, ask as object))))).toMatchObject([
      needsToken,
      needsToken,
      { reason: 'AuthenticationFailed' },
      { reason: 'InvalidSecret' },
    ]);
  });

  test.each([0, 1])('sends nothing until the reset once %i requests remain', async (remaining) => {
    const [rig, forge] = await start(provider, 3, 2);
    forge.quota = { remaining, resetInSeconds: 1800 };
    const limited = { reason: 'RateLimited', hint: expect.stringContaining('A token in secretRef') };
    expect(await failureOf(numbersOf(rig, forge, A))).toMatchObject(limited);
    expect(await failureOf(afterPoll(rig, forge))).toMatchObject(limited);
    expect(forge.answers).toHaveLength(1);
  });
});

test.each([
  [403, { 'retry-after': '60' }, ''],
  [403, {}, '{"message":"You have exceeded a secondary rate limit."}'],
  [429, {}, 'Retry later'],
])('pauses after a %i with %j and %j', async (status, headers, body) => {
  const [rig, forge] = await start('github', 1);
  forge.intercept = (_, response) => Boolean(response.writeHead(status, headers).end(body));
  await failureOf(numbersOf(rig, forge, A));
  expect([(await failureOf(afterPoll(rig, forge))).reason, forge.answers.length]).toEqual(['RateLimited', 1]);
});

const FROM = { ref: 'topic', sha: commitOf(1) };
const MERGE_REQUEST = { iid: 1, source_branch: FROM.ref, sha: FROM.sha };

test.for<[Query['provider'], entry: object, filter: Partial<Query>, listed: number[] | string]>([
  ['github', { head: { ...FROM, repo: { full_name: 'Team/Shop', fork: true } } }, {}, [1]],
  ['github', { head: { ...FROM, repo: { full_name: 'ann/shop', fork: false } } }, {}, []],
  ['github', { head: { ...FROM, repo: { full_name: 'a/new' } }, base: { repo: { full_name: 'a/new' } } }, {}, [1]],
  ['github', { head: { ...FROM, repo: { fork: false } } }, {}, [1]],
  ['github', { head: { ...FROM, repo: null } }, {}, []],
  ['github', { head: FROM }, {}, 'whether #1 comes from a fork'],
  ['github', { head: FROM }, { allowForks: true }, [1]],
  ['github', { head: FROM, labels: null }, { labels: ['a'] }, []],
  ['github', { head: FROM }, { allowForks: true, labels: ['a'] }, 'which labels #1 has'],
  ['gitea', { head: { ...FROM, repo: { id: 7 } }, base: { repo_id: 7 } }, {}, [1]],
  ['gitea', { head: { ...FROM, repo_id: -1, repo: null }, base: { repo_id: 7 } }, {}, []],
  ['gitea', { head: { ...FROM, ref: 'refs/pull/1/head', repo: { full_name: 'team/shop' } } }, {}, []],
  ['gitlab', { ...MERGE_REQUEST, source_project_id: 7, project_id: 7, labels: null }, {}, [1]],
  ['gitlab', { ...MERGE_REQUEST, source_project_id: 8, project_id: 7 }, {}, []],
  ['gitlab', MERGE_REQUEST, {}, 'whether #1 comes from a fork'],
])('%s may answer with only %j, for the filter %j: %j', async ([provider, entry, filter, listed]) => {
  const url = `${await answerWith((_, response) => response.end(JSON.stringify([{ number: 1, ...entry }])))}/team/shop`;
  const numbers = numbersOf(await startRig(), { provider, url, ...filter });
  if (typeof listed === 'string') expect((await failureOf(numbers)).cause).toContain(listed);
  else expect(await numbers).toEqual(listed);
});

test('follows a relative link, and takes a whole list that is longer than a page', async () => {
  const [rig, forge] = await start('github', 3, 2);
  forge.intercept = (page, response, body) =>
    Boolean(response.writeHead(200, page === 1 ? { link: '<?page=2>; rel="next"' } : {}).end(body));
  expect(await numbersOf(rig, forge)).toEqual(upTo(3));
  const all = upTo(120).map((number) => ({ number, head: FROM }));
  const url = `${await answerWith((_, response) => response.end(JSON.stringify(all)))}/team/shop`;
  expect(await numbersOf(rig, { provider: 'gitea', url, allowForks: true })).toEqual(upTo(120));
});

test('goes on by itself after the reset', async () => {
  const [rig, forge] = await start('github', 1);
  forge.quota = { remaining: 0, resetInSeconds: 0 };
  await failureOf(numbersOf(rig, forge, { ...A, periodMs: 50 }));
  forge.quota = undefined;
  await vi.waitFor(() => expect(rig.changes).toEqual(['a']), SOON);
});

test('with 60 requests an hour, polls keep the last list and leave the requests to webhooks', async () => {
  const [rig, forge] = await start('github', 1);
  forge.quota = { remaining: 60, resetInSeconds: 3600 };
  await numbersOf(rig, forge, A);
  forge.open.push({ number: 2 });
  // Without a subscriber, each call is a poll.
  for (const _ of upTo(70)) expect(await numbersOf(rig, forge)).toEqual([1]);
  expect(await afterPoll(rig, forge)).toEqual([1, 2]);
  expect(forge.quota.remaining).toBe(58);
});

test.each([
  [1, 1, 150],
  [1, 3, 420],
  [2, 1, 180],
  [5, 1, 1800],
])('%i repositories of %i pages never use up 60 requests an hour, nor rest over %i s', (count, pages, longest) => {
  const due = upTo(count).map(() => 0);
  let remaining = 60;
  for (let now = 0; now < HOUR; now += 30_000) {
    for (const index of due.keys()) {
      if (now < (due[index] ?? 0)) continue;
      remaining -= pages;
      const rest = restMs({ remaining, resetMs: HOUR - now }, pages);
      expect(rest).toBeLessThanOrEqual(longest * 1000);
      due[index] = now + rest;
    }
  }
  expect(remaining).toBeGreaterThanOrEqual(0);
});

test.each<[Record<string, string>, resetMs: number | undefined]>([
  [{ 'x-ratelimit-remaining': '3', 'x-ratelimit-reset': '1800000090' }, 90_000],
  [{ 'ratelimit-remaining': '3', 'ratelimit-reset': '1700000020', date: new Date(1.7e12).toUTCString() }, 20_000],
  [{ 'ratelimit-remaining': '3', 'ratelimit-reset': '30' }, 30_000],
  [{ 'ratelimit-remaining': '3', 'ratelimit-reset': '9999999999999' }, HOUR],
  [{ 'ratelimit-remaining': '3' }, undefined],
])('the headers %j give a reset in %s ms', (headers, resetMs) => {
  expect(quotaIn((name) => headers[name], 1.8e12)?.resetMs).toBe(resetMs);
});

test('a merge request for which GitLab names no commit keeps its last, or waits for its first', async () => {
  const [rig, forge] = await start('gitlab', 1);
  const before = await pullRequestsOf(rig, forge, A);
  forge.open = [1, 2].map((number) => ({ number, commit: null }));
  await rig.fetcher.pollNow(['a']);
  expect(await pullRequestsOf(rig, forge, A)).toBe(before);
});

test('GitLab is found under a sub-path', async () => {
  const [rig, forge] = await start('gitlab', 1);
  const url = `${await answerWith(forge.listener('/gitlab/api/v4'))}/gitlab/team/shop.git`;
  expect([await numbersOf(rig, { provider: 'gitlab', url }), forge.answers]).toEqual([[1], ['404 1', '200 1']]);
});

test('a list that never ends is refused', async () => {
  const [rig, forge] = await start('github', 101, 1);
  expect((await failureOf(numbersOf(rig, forge))).cause).toContain('more than 100 pages or 8 MiB');
  forge.open = upTo(9).map((number) => ({ number, title: 'a'.repeat(2 ** 20) }));
  expect((await failureOf(numbersOf(rig, forge))).reason).toBe('LimitExceeded');
});

test.each(['https://127.0.0.1:1/', 'team/shop', 'https://me:pass/word@127.0.0.1:1/team/shop'])(
  '%s is no repository',
  async (url) => {
    const { message, terminal } = await failureOf(numbersOf(await startRig(), { provider: 'github', url }));
    expect([terminal, message.includes('word@')]).toEqual([true, false]);
  },
);

test('a GitHub App lists github.com with a token that may do nothing else', async () => {
  const [github, forge] = [new GitHub(), new Forge('github')];
  github.granted = { contents: 'write', pull_requests: 'read' };
  forge.open = [{ number: 1 }];
  const { proxy, ca } = await startNamedHosts({
    'api.github.com'(request, response) {
      forge.token = [...github.tokens.keys()][0] ?? 'none yet';
      const isList = request.url?.startsWith('/repos/');
      (isList ? forge.listener('') : github.hostsFor('github.com')['api.github.com'])?.(request, response);
    },
  });
  const rig = await startRig({ proxy: { httpsProxy: proxy, httpProxy: proxy } });
  const secret = { ...APP_SECRET, 'ca.crt': ca };
  expect(await numbersOf(rig, { provider: 'github', url: 'git@github.com:team/shop.git' }, { secret })).toEqual([1]);
  expect([...github.tokens.values()]).toEqual([expect.objectContaining({ permissions: { pull_requests: 'read' } })]);
});

test('however the list changes between pages, a listing holds each pull request that stays open', async () => {
  const changes = fc.array(fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 2 }), { maxLength: 10 });
  const property = fc.asyncProperty(fc.subarray(upTo(12)), changes, fc.boolean(), async (first, toggles, hasLast) => {
    const [open, changed] = [new Set(first), new Set<number>()];
    let pending: number[][] = [];
    const read = async (url: URL): Promise<Page> => {
      // Each pull request opens or closes at most once.
      for (const number of new Set(pending.shift())) {
        if (!changed.has(number) && !open.delete(number)) open.add(number);
        changed.add(number);
      }
      const end = 3 * Number(url.searchParams.get('page') ?? 1);
      const numbers = [...open].sort((a, b) => a - b).slice(end - 3, end);
      const [items, hasNext] = [numbers.map((number) => ({ number }) as Listed), end < open.size];
      return { items, hasNext, hadNext: hasNext, bytes: 0, etag: undefined, link: undefined, total: undefined };
    };
    const pages = { first: new URL('http://127.0.0.1/pulls?state=open'), pageSize: 3, read };
    const last = hasLast ? await listAll(pages, undefined) : undefined;
    pending = [...toggles];
    const listing = await listAll(pages, last).catch(() => undefined);
    fc.pre(listing !== undefined);
    expect([...listing.open.keys()]).toEqual(expect.arrayContaining(first.filter((number) => !changed.has(number))));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
