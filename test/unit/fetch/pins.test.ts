import { expect, test } from 'vitest';
import type { Pin } from '../../../src/api/promotion.ts';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { pinnableSourcesOf } from '../../../src/app/promotion/sources.ts';
import type { FetchedRevision } from '../../../src/fetch/source.ts';
import { fieldOf } from '../../../src/fetch/sources.ts';
import { ChartRepository } from '../../support/servers/charts.ts';
import { sshSigner } from '../../support/servers/signers.ts';
import { SshServer } from '../../support/servers/sshd.ts';
import { answerWith, failureOf, HOUR, LOGIN, referencesTo, serveFiles, startRig, textOf, type Rig } from './rig.ts';

/** Fetches as a subscriber, at the pin if there is one. */
async function fetchAt(rig: Rig, source: SourceSpec, pin?: Omit<Pin, 'field'>, secret = {}): Promise<FetchedRevision> {
  const request = { namespace: 'team', references: referencesTo(secret), signal: new AbortController().signal };
  const pins = pin && [{ ...pin, field: fieldOf(source, 0) }];
  const subscribe = { subscriber: 'app', periodMs: HOUR };
  const [fetched] = await rig.fetcher.fetch({ ...request, sources: [source], pins }, subscribe);
  return fetched as FetchedRevision;
}

test('a revision keeps the time at which it was first seen, until another comes between', async () => {
  const { repository, url, commit } = await serveFiles();
  const rig = await startRig();
  const poll = async (): Promise<FetchedRevision> => {
    await rig.fetcher.pollNow(['app']);
    return fetchAt(rig, { git: { url } });
  };
  const first = await poll();
  expect(first).toMatchObject({ revision: commit, refs: ['refs/heads/main', 'HEAD'] });
  expect((await poll()).seen).toBe(first.seen);
  await repository.commit({ 'a.yaml': 'two' });
  const second = await poll();
  await repository.git('update-ref', 'refs/heads/main', commit);
  const third = await poll();
  expect(third.revision).toBe(commit);
  expect(second.seen).toBeGreaterThan(first.seen ?? Infinity);
  expect(third.seen).toBeGreaterThan(second.seen ?? Infinity);
});

test('a later stage takes a commit of its own branch or tag, however each stage spells that', async () => {
  const { repository, url, commit } = await serveFiles();
  await repository.git('tag', '-m', 'one', 'v1', commit);
  const rig = await startRig();
  const groups = [[undefined, 'HEAD', 'main', 'origin/main', 'refs/heads/main'], ['v1', 'refs/tags/v1'], [commit]];
  for (const group of groups) {
    for (const earlier of group) {
      const verified = await fetchAt(rig, { git: { url, ref: earlier } });
      for (const ref of groups.flat()) {
        const [later] = pinnableSourcesOf({ fetch: [{ git: { url, ref } }] });
        expect(await later?.accepts(verified), `${earlier} to ${ref}`).toBe(group.includes(ref) || ref === commit);
      }
    }
  }
  // An App that leaves a commit id for a branch must take what is verified there, however long ago.
  expect((await fetchAt(rig, { git: { url, ref: commit } })).seen).toBe(0);
});

test('a generator is not polled while the sources fail, since its entry or its Secret may have changed', async () => {
  const url = await answerWith((_request, response) => response.writeHead(404).end());
  const rig = await startRig();
  const spec = { url: `${new URL(url).host}/shop`, semver: '1.x', targetPath: 'image' };
  const inputs = { repository: undefined, clusterSecrets: [], signal: new AbortController().signal };
  const generators = [{ kind: 'imageTag', field: 'imageTag', spec }] as const;
  const request = { ...inputs, generators, references: referencesTo({}) };
  await failureOf(rig.fetcher.generate(request, { subscriber: 'app', periodMs: HOUR }));
  await failureOf(fetchAt(rig, { git: { url, ref: 'no such ref' } }));
  await rig.fetcher.pollNow(['app']);
  expect(rig.requests).toEqual(['failed poll']);
});

test('a pinned commit is fetched with no poll, though the branch has moved on', async () => {
  const { repository, url, commit } = await serveFiles();
  await repository.commit({ 'a.yaml': 'two' });
  const rig = await startRig();
  const fetched = await fetchAt(rig, { git: { url } }, { revision: commit, refs: ['refs/heads/main', 'HEAD'] });
  expect([await textOf(fetched.tree, 'a.yaml'), fetched.defaultBranch]).toEqual(['one', 'main']);
  await rig.fetcher.pollNow(['app']);
  expect(rig.requests).toEqual(['download']);
});

test.each([2, 0] as const)('a host with protocol version %i serves a pinned commit over SSH', async (version) => {
  const server = await SshServer.start(version);
  const repository = await server.createRepository('shop');
  const commit = await repository.commit({ 'a.yaml': 'one' });
  await repository.commit({ 'a.yaml': 'two' });
  const rig = await startRig();
  const fetch = (revision: string): Promise<FetchedRevision> =>
    fetchAt(
      rig,
      { git: { url: repository.url, secretRef: LOGIN } },
      { revision, refs: ['refs/heads/main'] },
      server.secret,
    );
  expect(await textOf((await fetch(commit)).tree, 'a.yaml')).toBe('one');
  expect((await failureOf(fetch('a'.repeat(40)))).reason).toBe('RefNotFound');
});

test('a pinned commit needs a signature of its own, or on the tag that led to it', async () => {
  const { repository, url, commit } = await serveFiles();
  const signer = await sshSigner();
  await signer.tag(repository, 'v1.0.0', commit);
  const unsigned = await repository.commit({ 'a.yaml': 'two' });
  await repository.git('tag', 'v1.1.0', unsigned);
  const rig = await startRig();
  const git = { url, refSelection: { semver: {} }, verification: { publicKeysSecretRef: LOGIN } };
  const fetch = (revision: string, tag: string): Promise<FetchedRevision> =>
    fetchAt(rig, { git }, { revision, refs: [`refs/tags/${tag}`] }, { key: signer.publicKey });
  expect((await fetch(commit, 'v1.0.0')).revision).toBe(commit);
  const { length } = rig.requests;
  await rig.fetcher.pollNow(['app']);
  await fetch(commit, 'v1.0.0');
  expect(rig.requests).toHaveLength(length);
  for (const tag of ['v1.1.0', 'v1.0.0', 'v9.0.0']) {
    expect((await failureOf(fetch(unsigned, tag))).reason).toBe('VerificationFailed');
  }
});

test('a pinned chart is refused if its version was published again', async () => {
  const charts = await ChartRepository.start();
  const revision = await charts.publish('shop', '1.0.0');
  const source = { helmChart: { name: 'shop', repository: { url: charts.url } } };
  const rig = await startRig();
  expect((await fetchAt(rig, source, { revision })).revision).toBe(revision);
  const failure = await failureOf(fetchAt(rig, source, { revision: `1.0.0@sha256:${'0'.repeat(64)}` }));
  expect(failure.message).toContain(`shop 1.0.0 was published again after it was verified, and is now ${revision}`);
});
