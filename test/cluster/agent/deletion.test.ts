import { expect } from 'vitest';
import { textAt } from '../../../src/api/json.ts';
import { EVENTS } from '../../../src/kube/resources.ts';
import { eventually } from '../../support/eventually.ts';
import {
  account,
  binding,
  configMap,
  deployment,
  namespace,
  role,
  secret,
  widget,
  widgetCrd,
  withMetadata,
} from '../../support/manifests.ts';
import { EVERYTHING, test } from '../../support/tenant.ts';

const HOLD = 'example.com/hold';
const LET_GO = { metadata: { finalizers: null } };

test.concurrent('an App tears down although its template is broken and its source is gone', async ({ tenant, git }) => {
  const app = await tenant.deployed([configMap('a'), secret('b')]);
  await (await app.push({ 'broken.yaml.njk': '{% if %}' })).condition({ type: 'Stalled' });
  await git.stop();
  await app.failed('ConnectionFailed', 'any');
  await app.remove();
  expect(await tenant.present(configMap('a'), secret('b'))).toEqual([]);
});

test.concurrent('an App whose account never existed goes at once', async ({ tenant }) => {
  const app = await tenant.app([configMap('a')], { serviceAccountName: 'nobody' });
  expect(await app.failed('AccountNotFound', 'any')).toContain('nobody');
  expect((await app.get()).metadata.finalizers).toBeUndefined();
  await app.remove();
});

test.concurrent('an App whose account may do nothing goes too', async ({ newTenant }) => {
  const app = await (await newTenant({ rules: [] })).app([configMap('a')]);
  await app.failed('Forbidden');
  await app.remove();
});

test.concurrent('an App that lost its account waits for it, and says so', async ({ tenant }) => {
  const app = await tenant.deployed([configMap('a')]);
  await tenant.delete(account('deployer'));
  await app.failed('AccountNotFound');
  await tenant.delete(app.manifest);
  await app.condition({ type: 'DeleteFailed', reason: 'AccountNotFound' });
  await tenant.create(account('deployer'));
  await tenant.gone(app.manifest);
  expect(await tenant.present(configMap('a'))).toEqual([]);
});

test.concurrent(
  'a deleted namespace finishes although the account went first, and leftovers are reported',
  async ({ newTenant }) => {
    const [tenant, other] = [await newTenant(), await newTenant()];
    const outside = withMetadata(configMap('outside'), { namespace: other.namespace });
    const app = await tenant.deployed([configMap('inside'), outside]);
    await tenant.delete(account('deployer'));
    await app.failed('AccountNotFound');
    await tenant.delete(namespace(tenant.namespace));
    await tenant.gone(namespace(tenant.namespace));
    await eventually(async () => {
      const fieldSelector = `involvedObject.name=${tenant.namespace},reason=LeftBehind`;
      const events = await tenant.client.list(EVENTS, { fieldSelector });
      expect(events.map((event) => textAt(event, 'message'))).toEqual([
        expect.stringMatching(/behind: ConfigMap \S+outside$/),
      ]);
    });
  },
);

test.concurrent(
  'a custom object goes before its operator; stuck, it is named and later commits apply',
  async ({ tenant }) => {
    const held = withMetadata(widget(tenant.group, 'held'), { finalizers: [HOLD] });
    const [crd, operator] = [widgetCrd(tenant.group), deployment('operator')];
    const app = await tenant.deployed([configMap('a'), crd, operator, held]);
    await (await app.push([configMap('a')])).describes(/Widget \S+held.*finalizer example\.com\/hold/);
    expect(await tenant.present(held, operator, crd)).toEqual(['operator', crd.metadata.name]);

    await app.deploy([configMap('a'), configMap('later')]);
    expect(await tenant.present(configMap('later'), operator)).toEqual(['later', 'operator']);
    await tenant.patch(held, LET_GO);
    await Promise.all([tenant.gone(operator), tenant.gone(crd)]);
    await app.ready();
  },
);

test.concurrent(
  'a stuck teardown names the finalizer, fails after the timeout, and ends when it is lifted',
  async ({ tenant }) => {
    const held = withMetadata(configMap('held'), { finalizers: [HOLD] });
    const app = await tenant.deployed([held], { apply: { timeout: '2s' } });
    await tenant.delete(app.manifest);
    expect((await app.condition({ type: 'DeleteFailed', reason: 'Timeout' })).usefulErrorMessage).toContain(HOLD);
    await tenant.patch(held, LET_GO);
    await tenant.gone(app.manifest);
  },
);

test.concurrent('noopDelete frees an App whose teardown is stuck', async ({ tenant }) => {
  const app = await tenant.deployed([withMetadata(configMap('held'), { finalizers: [HOLD] })]);
  await tenant.delete(app.manifest);
  await app.describes(/^Deleting.*example\.com\/hold/);
  await app.change({ noopDelete: true });
  await tenant.gone(app.manifest);
});

test.concurrent(
  'an App that deploys its own account, Role and RoleBinding removes them last',
  async ({ newTenant }) => {
    const tenant = await newTenant({ rules: EVERYTHING });
    const rights = [
      account('deployer'),
      role('deployer', EVERYTHING),
      binding('deployer', 'Role/deployer', tenant.deployer),
    ];
    const others = [configMap('a'), deployment('web'), account('other')];
    const app = await tenant.deployed([...rights, ...others]);
    await app.remove();
    await Promise.all([...rights, ...others].map((object) => tenant.gone(object)));
  },
);

test.concurrent('so does one with its own ClusterRole and ClusterRoleBinding', async ({ newTenant }) => {
  const tenant = await newTenant({ rules: [] });
  const name = tenant.namespace;
  const rights = [
    role(name, EVERYTHING, 'ClusterRole'),
    binding(name, `ClusterRole/${name}`, tenant.deployer, 'ClusterRoleBinding'),
  ];
  for (const object of rights) await tenant.create(object);
  const objects = [...rights, account('deployer'), namespace(`${name}-made`), configMap('a')];
  await (await tenant.deployed(objects)).remove();
  await Promise.all(objects.map((object) => tenant.gone(object)));
});

test.concurrent(
  'an App that deploys itself and its namespace becomes ready, and can be deleted',
  async ({ tenant }) => {
    const app = await tenant.deployed([configMap('a')]);
    await (await app.push([configMap('a'), app.manifest, namespace(tenant.namespace)])).ready();
    await app.remove();
    expect(await tenant.present(configMap('a'), namespace(tenant.namespace))).toEqual([tenant.namespace]);
  },
);
