import type { ServerResponse } from 'node:http';
import { expect, test } from 'vitest';
import type { Generated } from '../../../src/api/generated.ts';
import type { GeneratorSpec } from '../../../src/api/spec/generators.ts';
import { fitsImageTag } from '../../../src/fetch/generators/image-tag.ts';
import type { LoginIssuer } from '../../../src/fetch/net/access.ts';
import type { RegistryLogins } from '../../../src/fetch/source.ts';
import { Artifacts } from '../../support/servers/registry-double.ts';
import { REGISTRY_LOGIN, startRegistry } from '../../support/servers/registry.ts';
import { answerWith, failureOf, HOUR, LOGIN, referencesTo, startRig, type Ask, type Rig } from './rig.ts';

type Entry = Omit<GeneratorSpec<'imageTag'>, 'targetPath'>;

const ISSUER: LoginIssuer = { id: 'role', hint: '', get: async () => REGISTRY_LOGIN, forget: () => undefined };
const CLOUD: RegistryLogins = { id: 'account', registry: () => ISSUER };

async function answerTo(rig: Rig, entry: Entry, { subscriber, secret = {} }: Ask = {}): Promise<Generated | undefined> {
  const generators = [{ kind: 'imageTag', field: 'imageTag', spec: { ...entry, targetPath: 'image' } }] as const;
  const inputs = { repository: undefined, clusterSecrets: [], signal: new AbortController().signal };
  const request = { ...inputs, generators, cloud: CLOUD, references: referencesTo(secret, JSON.stringify(secret)) };
  return (await rig.fetcher.generate(request, subscriber ? { subscriber, periodMs: 100 * HOUR } : undefined))[0];
}

test("Apps share one poll of a real registry, which gives an index's digest and notices a moved tag", async () => {
  const [registry, rig] = await Promise.all([startRegistry({ auth: 'token' }), startRig()]);
  const url = `${registry.host}/shop`;
  const [older, newer] = await Promise.all([
    registry.push('shop:1.9.0', { a: 'older' }),
    registry.push('shop:build-10', { a: 'newer' }),
  ]);
  await registry.crane('index', 'append', '-t', `${url}:1.10.0`, '-m', `${url}@${older}`, '-m', `${url}@${newer}`);
  const index = await registry.crane('digest', `${url}:1.10.0`);
  const entries = {
    range: { semver: '1.x' },
    object: { semver: { constraints: '1.x' } },
    build: { pattern: '^build' },
  };
  const answers = (): Promise<(Generated | undefined)[]> =>
    Promise.all(
      Object.entries(entries).map(([subscriber, entry]) =>
        answerTo(rig, { url, secretRef: LOGIN, ...entry }, { subscriber, secret: REGISTRY_LOGIN }),
      ),
    );

  const [range, object, build] = await answers();
  const revision = `1.10.0@${index}`;
  expect(range).toMatchObject({ query: `${url} 1.x`, items: [revision], image: { repository: url, revision } });
  expect([range, object, build].map((answer) => answer?.value)).toEqual([
    { tag: '1.10.0', digest: index },
    { tag: '1.10.0', digest: index },
    { tag: 'build-10', digest: newer },
  ]);
  expect([older, newer]).not.toContain(index);
  expect((await answers())[0]).toBe(range);
  expect(rig.requests).toEqual(['poll']);

  await registry.crane('tag', `${url}@${older}`, 'build-10');
  await rig.fetcher.pollNow(Object.keys(entries));
  expect(rig.changes).toEqual(['build']);
  expect((await answers())[2]?.value).toEqual({ tag: 'build-10', digest: older });
  expect(registry.requests().filter((request) => !/^(HEAD \S+\/manifests\/|GET \S+\/tags\/)/.test(request))).toEqual(
    [],
  );
  expect(await failureOf(answerTo(rig, { url, semver: '1.x' }))).toMatchObject({ where: 'imageTag' });
  expect((await answerTo(rig, { url, semver: '1.x', provider: 'aws' }))?.value).toEqual(range?.value);
});

test.for<[string, (response: ServerResponse) => unknown]>([
  ['an error', (response) => response.writeHead(500).end()],
  ['a refusal', (response) => response.writeHead(400).end()],
  ['half of a list', (response) => response.end('{"tags": ["2.0.0", "2.')],
  ['nothing', (response) => response.end()],
  ["a proxy's JSON", (response) => response.end('{"message": "upstream timed out"}')],
])('a second page of tags with %s is an error, and not the older image of the first page', async ([, answer]) => {
  const artifacts = new Artifacts();
  artifacts.addFile('older', '1.0.0');
  const link = '</v2/shop/tags/list?last=1.0.0>; rel="next"';
  const host = await answerWith((request, response) => {
    if (request.url?.includes('last=')) answer(response);
    else if (request.url?.includes('tags/list')) response.writeHead(200, { link }).end('{"tags": ["1.0.0"]}');
    else artifacts.serve(request, response);
  });
  const failure = await failureOf(answerTo(await startRig(), { url: `${host}/shop`, semver: '*' }));
  expect(failure.reason).not.toBe('UnexpectedError');
});

test("a mistake in one App's entry is named, and does not fail another App's poll", async () => {
  const artifacts = new Artifacts();
  artifacts.addFile('only', '1.0.0');
  const host = await answerWith((request, response) =>
    request.url?.includes('tags/list') ? response.end('{"tags": ["1.0.0"]}') : artifacts.serve(request, response),
  );
  const [rig, url] = [await startRig(), `${host}/shop`];
  const mistakes = [{ pattern: '(' }, { semver: 'newest' }, { url: `${url}:1`, semver: '*' }, { pattern: '^v' }];
  const [answer, ...failures] = await Promise.all([
    answerTo(rig, { url, pattern: '^1' }),
    ...mistakes.map((entry) => failureOf(answerTo(rig, { url, ...entry }))),
  ]);
  expect(answer?.value).toMatchObject({ tag: '1.0.0' });
  expect(failures).toMatchObject([
    { reason: 'InvalidPattern', where: 'imageTag: pattern', terminal: true },
    { reason: 'InvalidConstraint', where: 'imageTag: semver' },
    { reason: 'InvalidUrl', where: 'imageTag: url' },
    { reason: 'VersionNotFound', hint: 'Some that it has: 1.0.0.' },
  ]);
});

test.for<[Partial<Entry>, tag: string, fits: boolean]>([
  [{ semver: '1.x' }, '1.2.0', true],
  [{ semver: '1.x' }, '2.0.0', false],
  [{ semver: {} }, '1.0.0-rc.1', false],
  [{ semver: 'newest' }, '1.0.0', false],
  [{ pattern: '^main-' }, 'main-1a2b3c4', true],
  [{ pattern: '^main-' }, 'pr-5', false],
  [{ pattern: '(' }, '1', false],
])('whether %j takes the tag %s', async ([entry, tag, fits]) => {
  expect(await fitsImageTag({ url: 'example.com/shop', targetPath: 'image', ...entry }, tag)).toBe(fits);
});
