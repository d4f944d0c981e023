import { expect } from 'vitest';
import { installManifests } from '../../../src/host/manifests.ts';
import { Discovery } from '../../../src/kube/discovery.ts';
import { kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, manifest, namespace, secret, widget, widgetCrd, withMetadata } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

test('the API server, an aggregated API and a conversion webhook each go away, and the agent deploys itself', async ({
  newTenant,
}) => {
  const tenant = await newTenant({ client: sandbox.client });
  const refused = (args: string[], why: RegExp): Promise<void> =>
    eventually(() => expect(kubectl(args, { on: sandbox })).rejects.toThrow(why));
  const idle = await tenant.deployed([configMap('watched')], { name: 'idle', syncPeriod: '1h' });
  const made = namespace('made');
  const app = await tenant.deployed([configMap('a'), secret('b'), made]);

  const { length: logged } = sandbox.agent.log();
  await sandbox.stopApiServer();
  await app.push([configMap('a'), configMap('c'), made]);
  await eventually(() => expect(sandbox.agent.log().slice(logged)).toContain('cannot watch Apps'));
  await sandbox.startApiServer();
  await app.ready();
  expect(await tenant.present(configMap('c'), secret('b'))).toEqual(['c']);
  await tenant.delete(configMap('watched'));
  await idle.event(/^DriftCorrected/);
  expect((await idle.ready()).history).toHaveLength(1);

  // A group whose server is down stops only the Apps that use it, and its kinds are not taken to be gone.
  const group = tenant.group;
  await tenant.create(widgetCrd(group));
  const user = await tenant.deployed([configMap('user'), widget(group, 'w')], { name: 'user' });
  const backend = { namespace: 'default', name: 'absent', port: 443 };
  const spec = {
    group: 'metrics.example.com',
    version: 'v1',
    groupPriorityMinimum: 1,
    versionPriority: 1,
    service: backend,
  };
  const metrics = await tenant.create(
    manifest('apiregistration.k8s.io/v1', 'APIService', `v1.${spec.group}`, { spec }),
  );
  await eventually(async () => (await new Discovery(sandbox.client).apis()).unavailableGroups.has(spec.group));
  const scopes = [`Gauge.${spec.group}/${tenant.namespace}`, ...((await user.scopes()) ?? [])];
  const record = JSON.stringify({ version: 1, target: 'local', scopes });
  await tenant.patch(user.manifest, { metadata: { annotations: { 'towline.dev/record': record } } });
  expect(await (await user.push([configMap('user')])).failed('ApiUnavailable')).toContain('Gauge');
  expect(await tenant.present(widget(group, 'w'))).toEqual(['w']);
  expect((await app.deploy([configMap('a')])).kept).toMatchObject([
    { name: 'made', message: expect.stringContaining('cannot be checked') },
  ]);
  expect(await tenant.present(configMap('c'), made)).toEqual(['made']);
  await tenant.delete(metrics);
  await user.ready();
  expect(await tenant.present(widget(group, 'w'))).toEqual([]);

  // Objects stored as v1 cannot be listed while the webhook that makes v2 of them is down.
  await user.deploy([configMap('user'), widget(group, 'w')]);
  const { versions } = widgetCrd(group).spec as { versions: [object] };
  const conversion = {
    strategy: 'Webhook',
    webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: backend } },
  };
  const converting = [
    { ...versions[0], storage: false, served: false },
    { ...versions[0], name: 'v2' },
  ];
  await tenant.patch(widgetCrd(group), { spec: { versions: converting, conversion } });
  await refused(['get', '--raw', `/apis/${group}/v2/widgets?limit=9`], /conversion|initializing/);
  await (await user.push([configMap('user')])).condition({ type: 'ReconcileFailed' }, 'attempted');
  await app.deploy([configMap('d')]);
  await tenant.patch(widgetCrd(group), { spec: { conversion: { strategy: 'None', webhook: null } } });
  await user.ready();
  expect(await tenant.present({ ...widget(group, 'w'), apiVersion: `${group}/v2` })).toEqual([]);

  const own = installManifests().filter(({ kind }) => kind !== 'Service');
  const extra = withMetadata(configMap('extra'), { namespace: 'towline-system' });
  await (await tenant.deployed([...own, extra], { name: 'towline' })).remove();
  expect(await tenant.present(...own, extra)).toEqual(own.map(({ metadata }) => metadata.name));
  await app.deploy([configMap('e')]);
}, 400_000);
