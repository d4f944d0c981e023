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

  test("a list protects nothing, a lookup by name only while it lasts, and a hook's object until teardown", async ({
    tenant,
  }) => {
    const listing = onlyIf('(lookup "v1" "ConfigMap" .Release.Namespace "").items', configMap('listed'));
    const [login, hook] = [secret('login'), helmHook(secret('certificate'), 'pre-install')];
    const all = [configMap('listed'), configMap('old'), login, hook];
    await tenant.create(configMap('foreign'));
    const app = await tenant.deployed(chartOf([listing, configMap('old'), unlessFound(login), hook]));
    await app.deploy(chartOf([listing, unlessFound(login)]));
    expect(await tenant.present(...all)).toEqual(['listed', 'login', 'certificate']);
    await app.deploy(chartOf([listing]));
    expect(await tenant.present(...all)).toEqual(['listed', 'certificate']);
    await app.remove();
    expect(await tenant.present(...all)).toEqual([]);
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
