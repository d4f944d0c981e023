import { afterAll, beforeAll, expect } from 'vitest';
import { type JsonMap, textAt } from '../../src/api/json.ts';
import { test, WEBHOOK_SECRET } from '../cluster/ops/replica.ts';
import { eventually } from '../support/eventually.ts';
import { configMap, secret } from '../support/manifests.ts';
import { Gitea, type GiteaRepository } from '../support/servers/gitea.ts';
import { newSshKey } from '../support/servers/sshd.ts';
import { ask as steer, heldAt, pendingOn } from '../support/steering.ts';
import { numbersOf, pullRequestsOf, upTo } from '../unit/fetch/pull-requests-rig.ts';
import { failureOf, startRig, textsOf } from '../unit/fetch/rig.ts';

const gitea = new Gitea();
beforeAll(() => gitea.start());
afterAll(() => gitea.stop());

/** The Secret for a new key that may only read this repository. */
async function deployKeyFor({ api }: GiteaRepository): Promise<Record<string, string>> {
  const { privateKey, publicKey } = await newSshKey();
  await gitea.api('POST', `${api}/keys`, { title: 'towline', key: publicKey, read_only: true });
  return { 'ssh-privatekey': privateKey, 'ssh-knownhosts': gitea.knownHosts };
}

test('a token and a deploy key fetch what they may read, and are refused the rest', async () => {
  const shop = await gitea.createRepository('shop');
  const tagged = await shop.local.commit({ 'a.yaml': 'one' });
  await shop.local.git('tag', '-m', 'One', 'v1.0.0', tagged);
  await shop.local.commit({ 'a.yaml': 'two' });
  await shop.push('main', 'v1.0.0');
  const withToken = (token: string): Record<string, string> => ({ token, 'ca.crt': gitea.ca });
  const [token, key] = [withToken(await gitea.createToken('read:repository')), await deployKeyFor(shop)];

  for (const [url, login] of [
    [shop.httpsUrl, token],
    [shop.sshUrl, key],
  ] as const) {
    for (const [ref, text] of [
      [undefined, 'two'],
      ['v1.0.0', 'one'],
      [tagged, 'one'],
    ]) {
      const rig = await startRig();
      expect(await textsOf(await rig.git({ url, ref }, { secret: login }))).toEqual({ 'a.yaml': text });
    }
  }

  const rig = await startRig();
  const refusals = await Promise.all(
    (
      [
        [shop.httpsUrl, { 'ca.crt': gitea.ca }],
        [shop.httpsUrl, withToken('0'.repeat(40))],
        [shop.httpsUrl, withToken(await gitea.createToken('read:issue'))],
        [shop.sshUrl, { ...key, 'ssh-privatekey': (await newSshKey()).privateKey }],
      ] as const
    ).map(([url, login]) => failureOf(rig.git({ url }, { secret: login }))),
  );
  expect(refusals.map(({ reason }) => reason)).toEqual([
    'AuthenticationFailed',
    'AuthenticationFailed',
    'AccessDenied',
    'AuthenticationFailed',
  ]);
  const other = await gitea.createRepository('other');
  for (const [url, text] of [
    [other.sshUrl, 'not authorized'],
    [other.sshUrl.replace('other', 'absent'), 'Cannot find'],
  ] as const) {
    const failure = await failureOf(rig.git({ url }, { secret: key }));
    expect(failure).toMatchObject({ reason: 'SourceNotFound', cause: expect.stringContaining(text) });
  }
});

test("Gitea's webhook wakes the agent for a push and a force push, and each commit gets its status", async ({
  newTenant,
  startReplica,
}) => {
  const tenant = await newTenant({ shard: true });
  const agent = await startReplica(tenant.namespace);
  const repository = await gitea.createRepository('hooked');
  const { api, local, httpsUrl, sshUrl } = repository;
  const tokenFor = async (scope: string): Promise<Record<string, string>> => ({
    token: await gitea.createToken(scope),
    'ca.crt': gitea.ca,
  });
  await tenant.create(secret('https', { ...(await tokenFor('read:repository')), address: `${gitea.url}/api/v1` }));
  await tenant.create(secret('ssh', await deployKeyFor(repository)));
  await tenant.create(secret('statuses', await tokenFor('write:repository')));
  const apps = Object.entries({ https: httpsUrl, ssh: sshUrl }).map(([name, url]) =>
    tenant.handle(name, local, {
      fetch: [{ git: { url, subPath: name, secretRef: { name } } }],
      syncPeriod: '1h',
      // The App that fetches over SSH has a token that may not write.
      notifications: [{ type: 'gitea', secretRef: { name: name === 'https' ? 'statuses' : 'https' } }],
    }),
  );
  /** Commits a file for each App, and makes the Apps wait for that commit. */
  const commit = async (file: string, text?: string): Promise<string> => {
    const textFor = (name: string): string => text ?? JSON.stringify(configMap(`${name}-${file}`));
    const id = await local.commit({ [`https/${file}.yaml`]: textFor('https'), [`ssh/${file}.yaml`]: textFor('ssh') });
    for (const app of apps) app.revision = id;
    return id;
  };
  const statusesOf = (id: string): Promise<JsonMap[]> => gitea.api('GET', `${api}/statuses/${id}`);
  const context = `towline/${tenant.namespace}/https`;

  const first = await commit('a');
  await repository.push('main');
  for (const app of apps) await tenant.create(app.manifest);
  for (const app of apps) await app.succeeded();

  const hook = (type: string): JsonMap => ({
    type: 'gitea',
    active: true,
    events: ['push'],
    config: { url: `http://${agent.process.address}/webhook`, content_type: type, secret: WEBHOOK_SECRET },
  });
  const { id } = await gitea.api<{ id: number }>('POST', `${api}/hooks`, hook('json'));
  await commit('b');
  await repository.push('main');
  for (const app of apps) await app.succeeded();

  const broken = await commit('c', 'a: [');
  await repository.push('main');
  for (const app of apps) await app.failed('InvalidYaml');

  await gitea.api('DELETE', `${api}/hooks/${id}`);
  await gitea.api('POST', `${api}/hooks`, hook('form'));
  await local.git('update-ref', 'refs/heads/main', first);
  const rewritten = await commit('d');
  await repository.push('--force', 'main');
  for (const app of apps) await app.succeeded();
  for (const name of ['https', 'ssh']) {
    await tenant.live(configMap(`${name}-d`));
    await tenant.gone(configMap(`${name}-b`));
  }
  expect(await agent.metrics()).toMatchObject({ 'towline_webhooks_total{result="unauthorized"}': 0 });

  await eventually(async () => expect(await statusesOf(rewritten)).toMatchObject([{ status: 'success', context }]));
  expect(await statusesOf(broken)).toMatchObject([
    { status: 'failure', context, description: expect.stringMatching(/^Failed on .*: InvalidYaml$/) },
  ]);
  await apps[1]?.event(/^NotificationFailed: .*HTTP 403.*scope write:repository/);
});

test('a status waits for approval, links to the App, and ends as failed for a commit that is rolled back', async ({
  tenant,
}) => {
  const repository = await gitea.createRepository('gated');
  await tenant.create(secret('git', { token: await gitea.createToken('write:repository'), 'ca.crt': gitea.ca }));
  const [secretRef, dashboard] = [{ name: 'git' }, 'https://example.com/d/shop'];
  const app = tenant.handle('app', repository.local, {
    fetch: [{ git: { url: repository.httpsUrl, secretRef } }],
    approval: 'manual',
    deploy: [{ apply: { rollbackOnFailure: true } }],
    notifications: [{ type: 'gitea', secretRef }],
    descriptor: { links: [{ url: dashboard }] },
  });
  /** Reads the commit's combined status, which is what Gitea shows beside it. */
  const shows = (commit: string | undefined, state: string, description: RegExp): Promise<void> =>
    eventually(async () =>
      expect(await gitea.api('GET', `${repository.api}/commits/${commit}/status`)).toMatchObject({
        state,
        statuses: [{ description: expect.stringMatching(description), target_url: dashboard }],
      }),
    );
  const approved = async (data: Record<string, string>): Promise<string | undefined> => {
    const isFirst = (await tenant.get(app.manifest)) === undefined;
    await app.push([configMap('a', data)]);
    await repository.push('main');
    if (isFirst) await tenant.create(app.manifest);
    const { pending } = await pendingOn(app, 'AwaitingApproval');
    await shows(app.revision, 'pending', /^Waits for approval on /);
    await steer(tenant, app, 'approve', pending?.id ?? '');
    return app.revision;
  };

  const good = await approved({ key: '1' });
  await shows(good, 'success', /^Deployed on /);
  const regretted = await approved({ key: '2' });
  await shows(regretted, 'success', /^Deployed on /);
  await steer(tenant, app, 'rollback', '1/now');
  await shows(regretted, 'failure', /^Rolled back on /);
  const bad = await approved({ 'not a key': '' });
  await shows(bad, 'failure', /^Rolled back on /);
  await heldAt(app, good);
  await shows(good, 'success', /^Deployed on /);
  await shows(bad, 'failure', /^Rolled back on /);
  const overtaken = (await app.push([configMap('a', { key: '3' })])).revision;
  await repository.push('main');
  await shows(overtaken, 'pending', /^Waits for approval on /);
  await approved({ key: '4' });
  await eventually(async () =>
    expect(await gitea.api('GET', `${repository.api}/commits/${overtaken}/status`)).toMatchObject({
      state: expect.not.stringMatching(/pending|failure/),
      statuses: [{ status: 'skipped' }],
    }),
  );
});

/** Pushes a branch with a ConfigMap that says `text`. */
async function pushBranch({ local, push }: GiteaRepository, branch: string, text = branch): Promise<string> {
  const commit = await local.commit({ 'a.yaml': JSON.stringify(configMap('page', { text })) }, { branch });
  await push(branch);
  return commit;
}

test('pull requests are listed over several pages, by label, and without those of forks or of AGit', async () => {
  const repository = await gitea.createRepository('listed');
  const { api, httpsUrl, sshUrl, local } = repository;
  await pushBranch(repository, 'main');
  const branches = upTo(5).map((number) => `topic/é-${number}`);
  const commits = await Promise.all(branches.map((branch) => local.commit({ 'b.yaml': branch }, { branch })));
  await repository.push(...branches);
  const newLabel = async (name: string): Promise<number> =>
    (await gitea.api<{ id: number }>('POST', `${api}/labels`, { name, color: '#ffffff' })).id;
  const labels = [await newLabel('web'), await newLabel('preview')];
  for (const [index, head] of branches.entries()) {
    const pull = { base: 'main', head, title: `a: ${head}`, labels: index > 2 ? labels : [] };
    // Gitea answers 404 until its queue has handled the pushes.
    await eventually(() => gitea.api('POST', `${api}/pulls`, pull));
  }
  await gitea.api('POST', '/orgs', { username: 'strangers' });
  await gitea.api('POST', `${api}/forks`, { organization: 'strangers' });
  const file = { content: btoa('{}'), new_branch: 'forked' };
  const forked = await gitea.api<{ commit: { sha: string } }>('POST', '/repos/strangers/listed/contents/c.yaml', file);
  await gitea.api('POST', `${api}/pulls`, { base: 'main', head: 'strangers:forked', title: 'From a fork' });
  await local.commit({ 'd.yaml': '{}' }, { branch: 'agit' });
  await repository.push('agit:refs/for/main/agit');

  const rig = await startRig();
  const query = { provider: 'gitea', url: httpsUrl } as const;
  const secret = { token: await gitea.createToken('read:repository'), 'ca.crt': gitea.ca };
  const ask = { secret, subscriber: 'a' };
  const listed = await pullRequestsOf(rig, query, ask);
  expect(listed.value).toEqual(
    branches.map((branch, index) => ({
      number: index + 1,
      branch,
      commit: commits[index],
      title: `a: ${branch}`,
      author: gitea.user,
      labels: index > 2 ? ['preview', 'web'] : [],
    })),
  );
  expect(await numbersOf(rig, { ...query, labels: ['preview'] }, { secret })).toEqual([4, 5]);
  const { value: all } = await pullRequestsOf(rig, { ...query, allowForks: true }, { secret });
  expect(all.slice(5)).toMatchObject([{ number: 6, branch: 'forked', commit: forked.commit.sha }, { number: 7 }]);
  // A fork's commit is fetched from the repository that the pull request targets.
  expect(await textsOf(await rig.git({ url: httpsUrl, ref: forked.commit.sha }, { secret }))).toHaveProperty([
    'c.yaml',
  ]);

  const login = { username: gitea.user, 'ca.crt': gitea.ca, address: `${gitea.url}/api/v1` };
  for (const password of [gitea.password, secret.token]) {
    expect(await numbersOf(rig, { ...query, url: sshUrl }, { secret: { ...login, password } })).toEqual(upTo(5));
  }
  const anonymous = { secret: { 'ca.crt': gitea.ca } };
  expect((await failureOf(numbersOf(rig, query, anonymous))).reason).toBe('SourceNotFound');
  const narrow = { secret: { ...secret, token: await gitea.createToken('read:user') } };
  expect(await failureOf(numbersOf(rig, query, narrow))).toMatchObject({ reason: 'AccessDenied' });
  await gitea.api('PATCH', api, { private: false });
  expect(await numbersOf(rig, query, anonymous)).toEqual(upTo(5));

  await gitea.api('POST', `${api}/issues/1/comments`, { body: 'A comment' });
  await rig.fetcher.pollNow(['a']);
  expect(await pullRequestsOf(rig, query, ask)).toBe(listed);
  await gitea.api('PATCH', `${api}/pulls/2`, { state: 'closed' });
  await gitea.api('DELETE', '/repos/strangers/listed');
  // Gitea closes the pull requests of a fork that is deleted.
  expect(await gitea.api('GET', `${api}/pulls/6`)).toMatchObject({ state: 'closed' });
  await rig.fetcher.pollNow(['a']);
  expect(await numbersOf(rig, query, ask)).toEqual([1, 3, 4, 5]);
  expect(await numbersOf(rig, { ...query, allowForks: true }, { secret })).toEqual([1, 3, 4, 5, 7]);
});

test("Gitea's webhooks for a pull request wake parents that fetch something else, in any shard", async ({
  newTenant,
  startReplica,
}) => {
  const tenants = [await newTenant({ shard: true }), await newTenant()] as const;
  const agent = await startReplica(tenants[0].namespace);
  const repository = await gitea.createRepository('proposed');
  const { api, httpsUrl: url } = repository;
  await pushBranch(repository, 'main');
  const label = await gitea.api<{ id: number }>('POST', `${api}/labels`, { name: 'preview', color: '#ffffff' });
  await gitea.api('POST', `${api}/hooks`, {
    type: 'gitea',
    active: true,
    events: ['pull_request'],
    config: { url: `http://${agent.process.address}/webhook`, content_type: 'json', secret: WEBHOOK_SECRET },
  });
  const token = await gitea.createToken('read:repository');
  const template =
    '{apiVersion: v1, kind: ConfigMap, metadata: {name: list}, data: {json: {{ values.pulls | toJson }} } }';
  const pullRequests = { provider: 'gitea', url, secretRef: { name: 'git' }, labels: ['preview'], targetPath: 'pulls' };
  for (const tenant of tenants) {
    await tenant.create(secret('git', { token, 'ca.crt': gitea.ca }));
    const fetch = [{ inline: { paths: { 'list.yaml.njk': template } } }];
    const { manifest } = tenant.handle('parent', repository.local, {
      fetch,
      valuesFrom: [{ pullRequests }],
      syncPeriod: '1h',
    });
    await tenant.create(manifest);
  }
  const listed = async (expected: JsonMap[]): Promise<void> => {
    for (const tenant of tenants) {
      const json = async (): Promise<string> => textAt(await tenant.live(configMap('list')), 'data', 'json') ?? '';
      await eventually(async () => expect(JSON.parse(await json())).toMatchObject(expected));
    }
  };
  await listed([]);

  const commit = await pushBranch(repository, 'topic');
  await gitea.api('POST', `${api}/pulls`, { base: 'main', head: 'topic', title: 'First', labels: [label.id] });
  await listed([{ commit, title: 'First' }]);
  await listed([{ commit: await pushBranch(repository, 'topic', 'newer') }]);
  await gitea.api('PATCH', `${api}/pulls/1`, { title: 'Second' });
  await listed([{ title: 'Second' }]);
  await gitea.api('DELETE', `${api}/issues/1/labels/${label.id}`);
  await listed([]);
  await gitea.api('POST', `${api}/issues/1/labels`, { labels: [label.id] });
  await listed([{ number: 1 }]);
  await gitea.api('PATCH', `${api}/pulls/1`, { state: 'closed' });
  await listed([]);
  await gitea.api('PATCH', `${api}/pulls/1`, { state: 'open' });
  await listed([{ number: 1 }]);
});
