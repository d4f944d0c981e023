import { expect } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { childNamesOf, inlineChild, waitingPrune } from '../../support/fleet.ts';
import { appOf, configMap, withMetadata } from '../../support/manifests.ts';
import { Forge } from '../../support/servers/forge.ts';
import { agent, test } from './rig.ts';

test.concurrent('objects move, and a child is renamed, while the agent is down', async ({ own: tenant }) => {
  const family = await Family.of(tenant);
  const [one, two, db, database] = [
    family.app('one'),
    family.app('two'),
    family.app('db'),
    family.app('database', 'db'),
  ];
  const [a, b, moving, data] = [configMap('a'), configMap('b'), configMap('moving'), configMap('data')];
  await family.install({
    root: [one, two, db].map(({ manifest }) => manifest),
    one: [a, moving],
    two: [b],
    db: [data],
  });
  const uids = [await tenant.uid(moving), await tenant.uid(data)];
  await agent.restart(() =>
    family.push({ root: [one, two, database].map(({ manifest }) => manifest), one: [a], two: [b, moving] }),
  );
  for (const app of [family.parent, one, two, database]) await app.ready();
  expect([await tenant.uid(moving), await tenant.uid(data)]).toEqual(uids);
});

test.concurrent(
  'an App that is deleted with --cascade=orphan while the agent is down leaves its objects',
  async ({ own: tenant }) => {
    const app = await tenant.deployed([configMap('a')]);
    const { apiVersion, kind, metadata } = await app.get();
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '' }];
    const dependent = await tenant.create(withMetadata(configMap('dependent'), { ownerReferences }));
    await agent.restart(async () => {
      await kubectl(['delete', 'apps.towline.dev', 'app', '-n', tenant.namespace, '--cascade=orphan', '--wait=false']);
      // The garbage collector orphans the dependents, and then tries to remove its finalizer.
      await eventually(async () => (await tenant.live(dependent)).metadata.ownerReferences === undefined);
      const removal = tenant.patch(app.manifest, { metadata: { finalizers: ['towline.dev/teardown'] } });
      await expect(removal).rejects.toThrow('the finalizer orphan stays');
    });
    await tenant.gone(app.manifest);
    expect(await tenant.present(configMap('a'))).toEqual(['a']);
  },
);

test.concurrent(
  'a prune waits through a restart, and an approval and a closed pull request meanwhile count',
  async ({ own: tenant }) => {
    const forge = await new Forge('github').start();
    forge.open = [1, 2, 3, 4].map((number) => ({ number }));
    const child = toYaml(inlineChild('pr-NUMBER')).replaceAll('NUMBER', '{{ pr.number }}');
    const from = (first: number): Record<string, string> => ({
      'app.yaml.njk': `{% for pr in values.pulls %}{% if pr.number >= ${first} %}\n---\n${child}{% endif %}{% endfor %}`,
    });
    const valuesFrom = [{ pullRequests: { provider: 'github', url: forge.url, targetPath: 'pulls' } }];
    const parent = await tenant.deployed(from(1), { valuesFrom, apply: { pruneLimit: 0 } });
    await parent.push(from(2));
    const { id } = await waitingPrune(parent, /^1 of 4/);
    await agent.restart(async () => {
      forge.open.pop();
      await parent.push(from(3));
      await tenant.patch(parent.manifest, { metadata: { annotations: { 'towline.dev/approve': id } } });
    });
    for (const name of ['pr-1', 'pr-4']) await tenant.gone(appOf(name, {}));
    expect((await waitingPrune(parent, /^1 of 4/)).changes).toMatchObject([{ name: 'pr-2' }]);
    expect(await childNamesOf(tenant, parent)).toEqual(['pr-2', 'pr-3']);
  },
);
