import { expect } from 'vitest';
import { LABEL } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { chartOf, expectRelease, helmHook } from '../../support/charts.ts';
import { appBehind, conditionOn, READY, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { configMap, job, manifest, secret, withMetadata } from '../../support/manifests.ts';
import { ask, version } from '../../support/steering.ts';
import type { Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { deployUnrepeatableApps, installedChart, watchForChanges } from '../../support/unrepeatable.ts';
import { writesOf } from '../../support/writes.ts';
import { agent, test } from './rig.ts';

/** Replaces the App as a backup tool would restore it: with a new UID, at generation 1 and with no status. */
async function restore(tenant: Tenant, app: TestApp): Promise<void> {
  const { metadata, spec } = await app.get();
  const { name, labels, annotations, finalizers } = metadata;
  await tenant.patch(app.manifest, { metadata: { finalizers: null } });
  await app.remove();
  await tenant.create({ ...app.manifest, metadata: { name, labels, annotations, finalizers }, spec });
}

test.concurrent('a restart and a restore change no object and run no hook', async ({ own: tenant }) => {
  const apps = await deployUnrepeatableApps(tenant);
  const expectNoChangeAfter = await watchForChanges(tenant, apps);

  await agent.restart();
  await expectNoChangeAfter('a restart');

  await agent.restart(async () => {
    await Promise.all(apps.map((app) => restore(tenant, app)));
  });
  await expectNoChangeAfter('a restore');

  await tenant.delete(manifest('v1', 'ResourceQuota', 'none'));
  await apps[0].deploy(installedChart(version('2')));
  await expectRelease(tenant, 'upgrade', 2, 'installed-release');
});

test.concurrent('a restore or a lost record repeats no hook, failed or not', async ({ own: tenant }) => {
  const values = secret('values', { 'values.yaml': 'size: small' });
  await tenant.create(values);
  const undoing = { valuesFrom: [{ secretRef: { name: 'values' } }], apply: { rollbackOnFailure: true } };
  const hook = (name: string, tag: string): KubeObject => helmHook(job(name, tag), 'pre-install,pre-upgrade');
  const [replaced, failed, undone] = await Promise.all([
    tenant.deployed([version('1', 'replaced'), hook('replaced-hook', '1')], { name: 'replaced' }),
    tenant.deployed([version('1', 'failed')], { name: 'failed' }),
    tenant.deployed(chartOf([version('1', 'undone')]), { name: 'undone', ...undoing }),
  ]);
  await failed.change({ syncPeriod: '2s' });
  await failed.push([version('2', 'failed'), hook('failed-hook', 'crash')]);
  await undone.push(chartOf([version('2', 'undone'), hook('undone-hook', 'crash')]));
  await Promise.all([failed.failed('HookFailed'), undone.failed('RolledBack', 'any')]);
  await ask(tenant, undone, 'sync', 'before');

  const writes = await agent.restart(async () => {
    await tenant.patch(replaced.manifest, { metadata: { annotations: { 'towline.dev/record': null } } });
    await Promise.all([restore(tenant, failed), restore(tenant, undone)]);
    await tenant.delete(values);
    await tenant.create(values);
    return writesOf(tenant);
  });
  await Promise.all([replaced, failed, undone].map((app) => ask(tenant, app, 'sync', 'after')));
  await Promise.all([replaced.ready(), failed.failed('HookFailed'), undone.failed('RolledBack', 'any')]);
  expect((await writesOf(tenant)).slice(writes.length)).toEqual([]);
});

test.concurrent(
  'a restore in any order deletes nothing, and a deleted definition waits for its last instance',
  async ({ own: tenant }) => {
    const definition = new TestDefinition(tenant, await tenant.repository('site'), { rollout: { maxConcurrent: 1 } });
    await definition.repository.commit(SHOWS_VALUES);
    await tenant.create(withMetadata(definition.manifest, { labels: { [LABEL.shard]: agent.shard } }));
    await definition.is(READY);
    const [a, b] = [await definition.ready('a', { host: 'a' }), await definition.ready('b', { host: 'b' })];
    const deployed = (): Promise<unknown> => Promise.all(['a', 'b'].map((name) => tenant.live(configMap(name))));
    const before = await deployed();

    // The App of a comes back before its instance, and the instance b before its App, which never does.
    const backup: KubeObject[] = [];
    await agent.restart(async () => {
      for (const object of [appBehind(b), appBehind(a), b, definition.manifest, a]) {
        const { status: _status, metadata, ...content } = await tenant.live(object);
        const { name, namespace, labels, annotations, finalizers } = metadata;
        backup.push({ ...content, metadata: { name, namespace, labels, annotations, finalizers } });
        await tenant.patch(object, { metadata: { finalizers: null } });
        await tenant.delete(object);
      }
    });
    for (const object of backup.slice(1)) {
      await tenant.create(object);
      if (object.metadata.name !== 'b') await conditionOn(tenant, object, READY);
    }
    await conditionOn(tenant, b, READY);
    expect(await deployed()).toEqual(before);

    await tenant.delete(definition.manifest);
    await definition.is({ type: 'Deleting', message: expect.stringMatching(/^2 instances remain/) as string });
    await tenant.delete(a);
    await tenant.patch(b, { spec: { host: 'still served' } });
    await conditionOn(tenant, b, READY);
    await definition.is({ type: 'Deleting', message: `1 instance remains: ${tenant.namespace}/b` });
    await tenant.delete(b);
    await Promise.all(
      [definition.manifest, definition.crd, configMap('a'), configMap('b')].map((object) => tenant.gone(object)),
    );
  },
);
