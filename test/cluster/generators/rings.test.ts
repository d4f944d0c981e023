import { expect } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { cluster, kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { copyExample } from '../../support/examples.ts';
import { appOf, deployment, namespace, secret, withMetadata } from '../../support/manifests.ts';
import { ask } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

const ADD_ON = 'examples/rings/add-on/prober.yaml';

test('examples/rings rolls out ring by ring, and a bad commit stops at the first', async ({ tenant }) => {
  const repository = await tenant.repository('towline');
  const { read } = await copyExample('examples/rings', repository);
  const release = (tag: string): Promise<string> =>
    repository.commit({ [ADD_ON]: read(ADD_ON).replace('v0.25.0', tag) });
  /** A namespace of the shared control plane stands for the cluster. */
  const addCluster = async (name: string, labels: { ring?: string }): Promise<TestApp> => {
    await tenant.create(namespace(`${tenant.namespace}-${name}`));
    const value = kubeconfigOf(cluster.access).replace('namespace: default', `namespace: ${tenant.namespace}-${name}`);
    await tenant.create(withMetadata(secret(name, { value }), { labels: { 'towline.dev/cluster': '', ...labels } }));
    return tenant.handle(`prober-${name}`, repository);
  };
  const follows = (app: TestApp, ...names: string[]): Promise<unknown> =>
    eventually(async () =>
      expect((await app.get()).spec.promotion?.from).toEqual(names.map((name) => ({ name: `prober-${name}` }))),
    );
  const runs = (app: TestApp, revision: string): Promise<unknown> =>
    app.until(({ verified }) => expect(verified?.revision).toBe(revision));

  const [a, b, last] = await Promise.all([
    addCluster('a', { ring: 'canary' }),
    addCluster('b', { ring: 'canary' }),
    addCluster('last', {}),
  ]);
  const input = read('examples/rings/app.yaml').replace(/(name|namespace): rings/g, `$1: ${tenant.namespace}`);
  await kubectl(['apply', '-f', '-'], { input: input.replace('soak: 10m', 'soak: 1s') });
  await follows(last, 'a', 'b');
  const early = await addCluster('early', { ring: 'early' });
  await Promise.all([follows(early, 'a', 'b'), follows(last, 'early')]);
  await Promise.all([a, b, early, last].map((app) => app.ready()));

  const bad = await release('missing');
  for (const app of [a, b, early, last]) await ask(tenant, app, 'sync', 'bad');
  await Promise.all([a, b].map((app) => app.describes(/ImagePull/)));
  const good = await release('v0.26.0');
  for (const app of [a, b]) await ask(tenant, app, 'sync', 'good');
  await runs(last, good);
  const live = await tenant.live(withMetadata(deployment('prober'), { namespace: `${tenant.namespace}-last` }));
  expect(JSON.stringify(live.spec)).toContain('blackbox-exporter:v0.26.0');

  const when = (name: string, holds: (status: App['status']) => boolean): number =>
    tenant.seen.findIndex(({ metadata, status }) => metadata.name === `prober-${name}` && holds(status));
  const began = (name: string, revision: string): number =>
    when(name, (status) => status?.attemptedRevision === revision);
  const verified = (name: string): number => when(name, (status) => status?.verified?.revision === good);
  expect(['a', 'b', 'early', 'last'].filter((name) => began(name, bad) >= 0)).toEqual(['a', 'b']);
  expect(Math.min(verified('a'), verified('b'))).toBeGreaterThan(0);
  expect(began('early', good)).toBeGreaterThan(Math.max(verified('a'), verified('b')));
  expect(began('last', good)).toBeGreaterThan(verified('early'));

  await tenant.delete(appOf('root', {}));
  await Promise.all([appOf('root', {}), live].map((object) => tenant.gone(object)));
});
