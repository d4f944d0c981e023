import { expect } from 'vitest';
import { faultOf, selects } from '../../../src/api/label-selector.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { recordOf } from '../../../src/api/record.ts';
import type { LabelSelector } from '../../../src/api/spec/generators.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { podSelectorOf } from '../../../src/apply/health/pods.ts';
import { accountUsername } from '../../../src/apply/rights.ts';
import { CLUSTER_SECRETS, ReferenceCache } from '../../../src/app/services/referenced.ts';
import { admin, kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { deployment, manifest, role, secret, withMetadata } from '../../support/manifests.ts';
import { ask, liveVersion } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

function clusterSecret(name: string, labels: Record<string, string> = {}): KubeObject {
  return withMetadata(secret(name), { labels: { 'towline.dev/cluster': '', ...labels } });
}

test.concurrent("a change to a cluster's Secret wakes the App, which sees none of its data", async ({ newTenant }) => {
  const [tenant, neighbour] = await Promise.all([newTenant(), newTenant()]);
  const east = withMetadata(clusterSecret('east', { env: 'prod' }), { annotations: { region: 'us' } });
  await kubectl(['apply', '-n', tenant.namespace, '-f', '-'], { input: toYaml(east) });
  await tenant.patch(east, {
    metadata: { annotations: { copy: 'a-short-token' } },
    stringData: { token: 'a-short-token' },
  });
  await neighbour.create(clusterSecret('elsewhere', { env: 'prod' }));
  await tenant.create(withMetadata(secret('no-cluster'), { labels: { env: 'prod' } }));
  const template = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: map}\ndata:\n  key: {{ values.clusters | dump }}';
  const valuesFrom = [{ clusters: { selector: { matchLabels: { env: 'prod' } }, targetPath: 'clusters' } }];
  const app = await tenant.deployed({ 'map.yaml.njk': template }, { valuesFrom, syncPeriod: '1h' });
  const shown = async (): Promise<{ name: string }[]> => JSON.parse((await liveVersion(tenant)) ?? '') as [];
  const lists = (...names: string[]): Promise<unknown> =>
    eventually(async () => expect((await shown()).map(({ name }) => name)).toEqual(names));
  expect(await shown()).toEqual([east.metadata]);

  const before = recordOf(await app.get())?.deploys;
  const stamps = { annotations: { 'towline.dev/digest': 'new' }, labels: { 'towline.dev/app': 'other' } };
  await tenant.patch(east, { metadata: stamps, stringData: { key: 'rotated' } });
  await ask(tenant, app, 'sync', 'stamped');
  expect(recordOf(await app.get())?.deploys).toEqual(before);

  const west = withMetadata(clusterSecret('west', { env: 'prod' }), { finalizers: ['example.com/wait'] });
  await tenant.create(west);
  await lists('east', 'west');
  await tenant.patch(east, { metadata: { labels: { 'towline.dev/cluster': null } } });
  await lists('west');
  await tenant.delete(west);
  await lists();
  await tenant.patch(west, { metadata: { finalizers: null } });
});

test.concurrent(
  'an agent that may not watch lists each period, and one that may not list has no list',
  async ({ newTenant }) => {
    const tenant = await newTenant({ rules: [] });
    await tenant.create(clusterSecret('east'));
    const client = admin.with({ user: accountUsername(tenant.deployer) });
    const cache = new ReferenceCache({ client, confined: true, watchTimeoutMs: 60_000, onChange: () => undefined });
    try {
      const load = (): ReturnType<ReferenceCache['load']> =>
        cache.load('app', tenant.namespace, [CLUSTER_SECRETS], 0, new AbortController().signal);
      expect((await load()).clusterSecrets).toMatchObject({ details: { reason: 'ClustersNotListed' } });
      await tenant.patch(role('deployer', []), {
        rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['list'] }],
      });
      await eventually(async () =>
        expect(await load()).toMatchObject({ clusterSecrets: [{ name: 'east' }], polled: true }),
      );
      await tenant.create(clusterSecret('west'));
      await eventually(async () => expect((await load()).clusterSecrets).toHaveLength(2));
    } finally {
      cache.stop();
    }
  },
);

test.concurrent('a selector is checked and applied as the API server does it', async ({ tenant }) => {
  const labelSets: Record<string, string>[] = [{}, { a: '' }, { a: 'x' }, { a: 'y', 'example.com/b': 'x' }];
  const secrets = await Promise.all(
    labelSets.map((labels, index) => tenant.create(clusterSecret(`s${index}`, labels))),
  );
  const keys = [
    'a',
    'example.com/b',
    'constructor',
    'A_b.c',
    '-a',
    'a/b/c',
    'Example.com/b',
    '/b',
    'a b',
    'a'.repeat(64),
  ];
  const lists = [undefined, [], ['x'], ['x', 'y'], ['x y'], ['x-']];
  const selectors: LabelSelector[] = [
    { matchLabels: { a: '' } },
    { matchLabels: { a: 'y', 'example.com/b': 'x' } },
    { matchLabels: { a: 'x'.repeat(64) } },
    ...keys.map((key) => ({ matchExpressions: [{ key, operator: 'DoesNotExist' as const }] })),
    ...(['In', 'NotIn', 'Exists'] as const).flatMap((operator) =>
      lists.map((values) => ({ matchExpressions: [{ key: 'a', operator, values }] })),
    ),
  ];
  const budgets = `/apis/policy/v1/namespaces/${tenant.namespace}/poddisruptionbudgets`;
  for (const selector of selectors) {
    const body = manifest('policy/v1', 'PodDisruptionBudget', 'check', { spec: { selector } });
    const check = admin.request({ method: 'POST', path: budgets, query: { dryRun: 'All' }, body });
    const isValid = await check.then(Boolean, () => false);
    expect(faultOf(selector) === undefined, JSON.stringify(selector)).toBe(isValid);
    if (!isValid) continue;
    const listed = await tenant.list(secret(''), podSelectorOf(deployment('any', '1', { selector })));
    expect(
      secrets.filter(({ metadata }) => selects(selector, metadata.labels ?? {})).map(({ metadata }) => metadata.name),
    ).toEqual(listed.map(({ metadata }) => metadata.name));
  }
});
