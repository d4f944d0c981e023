import { expect } from 'vitest';
import { annotated, configMap, widget, widgetCrd } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test('a failure from before a deploy holds it up, and a new one fails it', async ({ tenant }) => {
  const objects = [widgetCrd(tenant.group), widget(tenant.group, 'w')] as const;
  const report = (phase: string, message: string): Promise<unknown> =>
    tenant.patch(objects[1], { status: { phase, message } }, 'operator');
  const app = await tenant.deployed([...objects]);
  await report('Failed', 'the old settings are wrong');
  await app.describes(
    /unhealthy: Widget \S+w: phase: Failed: the old settings are wrong \(judged by the generic rule\)/,
  );

  await app.push([...objects, configMap('settings')]);
  await app.describes(/^Reconciling.*Widget \S+w: phase: Failed/);
  await report('Failed', 'so are the new');
  expect(await app.failed('Unhealthy')).toContain('so are the new');
  await report('Running', '');
  await app.ready();
});

test('an object that waits for another holds up the deploy, but no later wave or post hook', async ({ tenant }) => {
  const custom = widget(tenant.group, 'w');
  const report = (status: object): Promise<unknown> => tenant.patch(custom, { status }, 'operator');
  const later = annotated(configMap('later'), { 'towline.dev/wave': '1' });
  const hook = annotated(configMap('hook'), { 'helm.sh/hook': 'post-upgrade' });
  const app = await tenant.deployed([widgetCrd(tenant.group), custom]);
  await report({ phase: 'Pending', message: 'it warms up' });
  await app.describes(/unhealthy.*it warms up/);
  await app.push([widgetCrd(tenant.group), custom, later, hook]);
  await app.describes(/^Reconciling.*it warms up/);
  expect(await tenant.get(later)).toBeUndefined();

  await report({ message: 'its settings were not found' });
  await Promise.all([tenant.live(later), tenant.live(hook)]);
  await app.describes(/^Reconciling.*were not found/);
  await report({ phase: 'Running' });
  await app.ready();
});
