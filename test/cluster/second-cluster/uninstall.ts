import { expect } from 'vitest';
import { installWithoutDeployment } from '../../../src/sandbox/dev-sandbox.ts';
import { configMap, manifest } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

test("deleting the App CRD leaves the Apps' objects, which new Apps take up", async ({ newTenant }) => {
  const tenant = await newTenant({ client: sandbox.client });
  const app = await tenant.deployed([configMap('kept'), configMap('dropped')]);
  const before = await tenant.live(configMap('kept'));
  const crd = manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'apps.towline.dev');
  await tenant.delete(crd);
  await tenant.gone(crd);
  await installWithoutDeployment(sandbox.client);
  expect(await tenant.present(configMap('kept'), configMap('dropped'))).toEqual(['kept', 'dropped']);

  await app.push([configMap('kept')]);
  await tenant.create(app.manifest);
  await app.ready();
  expect([await tenant.get(configMap('kept')), await tenant.get(configMap('dropped'))]).toEqual([before, undefined]);
});
