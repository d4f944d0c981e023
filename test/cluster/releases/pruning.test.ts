import { describe, expect } from 'vitest';
import { chartOf, helmHook, onlyIf, RANDOM, unlessFound } from '../../support/charts.ts';
import { configMap, secret, withMetadata } from '../../support/manifests.ts';
import { ask, heldAt, liveVersion, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { writesOf } from '../../support/writes.ts';

describe.concurrent('what a release prunes', () => {
  test('an object that a lookup found by name outlasts commits and a rollback, and goes at teardown', async ({
    tenant,
  }) => {
    const secrets = [
      secret('plain', { password: RANDOM }),
      helmHook(secret('hook', { password: RANDOM }), 'pre-install,pre-upgrade'),
    ];
    const chart = (key: string): Record<string, string> => chartOf([version(key), ...secrets.map(unlessFound)]);
    const passwords = (): Promise<unknown[]> => Promise.all(secrets.map(async (one) => (await tenant.get(one))?.data));
    const app = await tenant.deployed(chart('1'));
    const first = await passwords();
    expect(first).not.toContain(undefined);

    const { appliedRevision: second } = await app.deploy(chart('2'));
    expect(await passwords()).toEqual(first);
    await app.deploy(chart('3'));
    await ask(tenant, app, 'rollback', '2/a');
    await heldAt(app, second);
    expect([await liveVersion(tenant), await passwords()]).toEqual(['2', first]);

    await app.remove();
    expect(await tenant.present(...secrets)).toEqual([]);
  });

  test('an object is pruned once the chart no longer looks it up', async ({ tenant }) => {
    const guarded = unlessFound(secret('login'));
    const app = await tenant.deployed(chartOf([version('1'), guarded]));
    await app.deploy(chartOf([version('2'), guarded]));
    expect(await tenant.present(secret('login'))).toEqual(['login']);
    await app.deploy(chartOf([version('3')]));
    expect(await tenant.present(secret('login'))).toEqual([]);
  });

  test('a lookup that lists protects nothing', async ({ tenant }) => {
    const listing = onlyIf('(lookup "v1" "ConfigMap" .Release.Namespace "").items', configMap('listed'));
    await tenant.create(configMap('foreign'));
    const app = await tenant.deployed(chartOf([listing, configMap('old')]));
    await app.deploy(chartOf([listing]));
    expect(await tenant.present(configMap('listed'), configMap('old'))).toEqual(['listed']);
  });

  test("a Helm hook's object stays when a later render omits it, and goes at teardown", async ({ tenant }) => {
    const hook = helmHook(secret('certificate'), 'pre-install');
    const app = await tenant.deployed(chartOf([version('1'), hook]));
    await app.deploy(chartOf([version('2')]));
    expect(await tenant.present(hook)).toEqual(['certificate']);
    await app.remove();
    expect(await tenant.present(hook)).toEqual([]);
  });

  test('a commit with too many namespaces to record is refused before any write, and a fix deploys', async ({
    tenant,
  }) => {
    const app = await tenant.deployed([version('1')]);
    const items = Array.from({ length: 4000 }, (_, index) =>
      withMetadata(configMap('one'), { namespace: `${tenant.namespace}-${index}-`.padEnd(63, 'x') }),
    );
    await app.push({
      'many.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [version('1', 'new'), ...items] }),
    });
    const { conditions } = await app.condition({ type: 'ReconcileFailed' }, 'attempted');
    expect(conditions).toContainEqual(expect.objectContaining({ type: 'ReconcileFailed', reason: 'TooLarge' }));
    expect(await writesOf(tenant)).toEqual(['+map']);

    await app.deploy({ 'many.json': JSON.stringify(version('1', 'fixed')) });
    expect(await writesOf(tenant)).toEqual(['+map', '+fixed']);
  });
});
