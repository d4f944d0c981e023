import { expect } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { configMap, widget, widgetCrd } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test('a failure from before a deploy holds it up, and a new one fails it', async ({ tenant }) => {
  const objects = [widgetCrd(tenant.group), widget(tenant.group, 'w')] as const;
  const report = (phase: string, message: string): Promise<unknown> =>
    tenant.patch(objects[1], { status: { phase, message } }, 'operator');
  const app = await tenant.deployed([...objects]);
  await report('Failed', 'the old settings are wrong');
  // managedFields has times in whole seconds.
  const nextSecond = Math.ceil(Date.now() / 1000) * 1000;
  await app.describes(
    /unhealthy: Widget \S+w: phase: Failed: the old settings are wrong \(judged by the generic rule\)/,
  );
  await eventually(() => Date.now() > nextSecond);

  await app.push([...objects, configMap('settings')]);
  await app.describes(/^Reconciling.*Widget \S+w: phase: Failed/);
  await report('Failed', 'so are the new');
  expect(await app.failed('Unhealthy')).toContain('so are the new');
  await report('Running', '');
  await app.ready();
});
