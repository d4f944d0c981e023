import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { auditedRequests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, deployment, secret } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test.concurrent(
  'an App waits for one in another namespace, learns only that it is not Ready, and is woken',
  async ({ newTenant }) => {
    const [tenant, platform] = [await newTenant(), await newTenant()];
    const dependsOn = [{ name: 'db', namespace: platform.namespace }];
    const app = await tenant.app([configMap('a')], { dependsOn, syncPeriod: '1h' });
    const absent = await app.condition({ type: 'Reconciling', reason: 'DependencyNotReady' });
    const db = await platform.app([deployment('db', 'missing')], { name: 'db' });
    await db.describes(/ImagePullBackOff/);
    expect((await app.get()).status).toEqual(absent);
    expect(await tenant.present(configMap('a'))).toEqual([]);
    await db.push([deployment('db')]);
    await app.ready();
  },
);

test.concurrent("in one commit, an App waits for its dependency's new revision", async ({ tenant }) => {
  const repository = await tenant.repository('both');
  const commit = (tag: string): Promise<string> =>
    repository.commit({
      'db/db.yaml': toYaml(deployment('db', tag)),
      'web/web.yaml': toYaml(configMap('web', { tag })),
    });
  const from = (subPath: string): JsonMap => ({ fetch: [{ git: { url: repository.url, subPath } }] });
  await commit('1');
  const db = tenant.handle('db', repository, from('db'));
  const web = tenant.handle('web', repository, { ...from('web'), dependsOn: [{ name: 'db' }] });
  for (const app of [web, db]) await tenant.create(app.manifest);
  await web.ready();

  web.revision = await commit('missing');
  await db.describes(/ImagePullBackOff/);
  await web.condition({ type: 'Reconciling', reason: 'DependencyNotReady' }, 'attempted');
  expect((await tenant.live(configMap('web'))).data).toEqual({ tag: '1' });
  web.revision = await commit('2');
  await web.ready();
});

test.concurrent('a cycle is named, and broken by removing one entry', async ({ tenant }) => {
  const a = await tenant.app([configMap('a')], { name: 'a', dependsOn: [{ name: 'b' }] });
  const b = await tenant.app([configMap('b')], { name: 'b', dependsOn: [{ name: 'a' }] });
  expect(await a.failed('DependencyCycle')).toMatch(/\/a -> \S+\/b -> \S+\/a/);
  await b.change({ dependsOn: null });
  await a.ready();
});

test.concurrent('a chain of healthy Apps idles without a request', async ({ tenant, git }) => {
  const apps = [];
  for (const [name, dependsOn] of [
    ['a', []],
    ['b', [{ name: 'a' }]],
    ['c', [{ name: 'b' }]],
  ] as const) {
    apps.push(await tenant.deployed([deployment(name), secret(name)], { name, dependsOn }));
  }
  for (const app of apps) await app.event(/^Deployed/);
  const polls = async (count: number): Promise<string[]> => {
    const goal = git.requests.length + count;
    await eventually(() => git.requests.length >= goal);
    return (await auditedRequests(tenant.namespace))
      .filter(({ objectRef, user }) => objectRef?.namespace === tenant.namespace && user.username.endsWith(':towline'))
      .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
  };
  const settled = await polls(6);
  expect(await polls(12)).toEqual(settled);
  expect(settled.length).toBeGreaterThan(0);
});

test.concurrent(
  'an App deploys Apps, follows their health, and tears them down with their objects',
  async ({ tenant }) => {
    const child = async (name: string): Promise<ReturnType<typeof tenant.handle>> => {
      const repository = await tenant.repository(name);
      return tenant.handle(name, repository, { fetch: [{ git: { url: repository.url } }] }).push([configMap(name)]);
    };
    const [one, two] = [await child('one'), await child('two')];
    const parent = await tenant.deployed([one.manifest, two.manifest]);
    expect(await tenant.present(configMap('one'), configMap('two'))).toEqual(['one', 'two']);
    await one.push({ 'app.yaml': 'kind: [' });
    await parent.describes(/unhealthy: App \S+one: InvalidYaml/);

    await parent.deploy([two.manifest]);
    expect(await tenant.present(configMap('one'), configMap('two'))).toEqual(['two']);
    expect((await parent.events()).filter((event) => event.startsWith('Drift'))).toEqual([]);
    await parent.remove();
    expect(await tenant.present(two.manifest, configMap('two'))).toEqual([]);
  },
);
