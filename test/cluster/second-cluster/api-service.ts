import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { loopbackCertificate } from '../../support/certificate.ts';
import { manifest } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { sandbox } from './rig.ts';

// An APIService without a server holds up the deletion of every namespace, so this does not run on the shared cluster.
test("an APIService's injected CA stays through a commit", async ({ newTenant }) => {
  const tenant = await newTenant({ client: sandbox.client });
  const service = { namespace: tenant.namespace, name: 'absent' };
  const api = (versionPriority: number): KubeObject =>
    manifest('apiregistration.k8s.io/v1', 'APIService', `v1.${tenant.group}`, {
      spec: { group: tenant.group, version: 'v1', groupPriorityMinimum: 1, versionPriority, service, caBundle: '' },
    });
  const caBundle = btoa((await loopbackCertificate()).cert);
  const app = await tenant.deployed([api(1)], { apply: { wait: false } });
  await tenant.patch(api(1), { spec: { caBundle } }, 'an-operator');
  await app.deploy([api(2)]);
  expect((await tenant.live(api(2))).spec).toMatchObject({ caBundle, versionPriority: 2 });
  await app.remove();
});
