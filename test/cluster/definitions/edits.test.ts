import { expect } from 'vitest';
import type { Instance } from '../../../src/api/definition.ts';
import { textAt } from '../../../src/api/json.ts';
import { ANNOTATION } from '../../../src/api/marks.ts';
import {
  appBehind,
  conditionOn,
  failing,
  READY,
  schemaOf,
  SHOWS_VALUES,
  TestDefinition,
} from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test('a staged edit halts at the first failure, and the others keep the old template until it is fixed', async ({
  tenant,
}) => {
  const files = {
    'map.yaml.njk': `${SHOWS_VALUES['map.yaml.njk']}{% if values.size == 13 %}{{ values.absent }}{% endif %}`,
  };
  const definition = await TestDefinition.served(tenant, files, {
    defaults: { size: 1 },
    rollout: { maxConcurrent: 1 },
  });
  const names = ['a', 'b', 'c'];
  const [a, b] = await Promise.all(names.map((name) => definition.ready(name, { host: name })));
  const broken = await tenant.create(definition.site('0', {}));
  await conditionOn(tenant, broken, failing('Invalid'));
  const sizes = (): Promise<unknown[]> =>
    Promise.all(names.map(async (name) => textAt(await tenant.live(configMap(name)), 'data', 'size')));

  const halted = await definition.edit(
    { defaults: { size: 13 } },
    failing('RolloutHalted', /1\/4 instances.*\/a failed.*absent/),
  );
  expect(halted.status).toMatchObject({ instancesUpdated: '1/4' });
  await tenant.patch(a as Instance, { spec: { host: 'no cure' } });
  await conditionOn(tenant, a as Instance, failing('Invalid'));
  expect((await tenant.live(appBehind(a as Instance))).metadata.annotations).toHaveProperty([ANNOTATION.rollout]);
  await tenant.patch(b as Instance, { spec: { host: 'changed' } });
  await conditionOn(tenant, b as Instance, READY);
  expect((await tenant.live(configMap('b'))).data).toEqual({ host: 'changed', size: '1' });

  const from = tenant.seen.length;
  const { status } = await definition.edit({ defaults: { size: 2 } });
  expect(status).toMatchObject({ instancesUpdated: '4/4', revisions: [{}] });
  expect(await sizes()).toEqual(['2', '2', '2']);
  const steps = tenant.seen.slice(from).flatMap(({ spec, metadata, status: seen }) => {
    const done =
      seen?.observedGeneration === metadata.generation && seen?.friendlyDescription === 'Reconcile succeeded';
    return spec.values?.size === 2 ? `${spec.releaseName ?? ''}${done ? ' done' : ''}` : [];
  });
  expect([...new Set(steps)]).toEqual(['a', 'a done', 'b', 'b done', 'c', 'c done', '0']);

  // A failure after the rollout has ended does not halt it.
  await definition.repository.commit({ 'map.yaml.njk': 'a: [' });
  await eventually(async () => expect((await definition.is(READY)).status).toMatchObject({ instancesReady: '0/4' }));
});

test('a schema that stored instances do not fit is refused, unless that is overridden', async ({ tenant }) => {
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES, {
    schema: schemaOf({ unused: { type: 'string' } }),
  });
  const site = await definition.ready('a', { host: 'a', size: 5 });
  await definition.edit({ schema: { properties: { unused: null } }, crd: { version: 'v2' } });

  const smaller = { schema: { properties: { size: { maximum: 3 } } }, defaults: { size: 1 } };
  await definition.edit(
    smaller,
    failing('BreakingChange', new RegExp(`spec.size must be <= 3 \\(${tenant.namespace}/a\\)`)),
  );
  await definition.ready('b', { host: 'b' });
  expect((await tenant.live(configMap('b'))).data).toMatchObject({ size: '0' });
  await tenant.patch(site, { spec: { size: 3 } });
  await definition.is(READY);

  await definition.edit(
    { schema: { properties: { size: null } } },
    failing('BreakingChange', /spec.size is not in the schema/),
  );
  await definition.edit({ allowBreakingChanges: true });
  await eventually(async () => expect((await tenant.live(configMap('a'))).data).toMatchObject({ size: '1' }));
});
