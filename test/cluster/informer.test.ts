import { expect, onTestFinished } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { Informer } from '../../src/kube/informer.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { admin } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { secret } from '../support/manifests.ts';
import { test } from '../support/tenant.ts';

test('an informer reports each version once, and never goes back to an older one', async ({ tenant }) => {
  await tenant.create(secret('db', {}));
  const address = { namespace: tenant.namespace, name: 'db' };
  const key = `${tenant.namespace}/db`;
  const changes: (string | undefined)[] = [];
  const informer = new Informer(admin, SECRETS, {
    namespace: tenant.namespace,
    fieldSelector: 'metadata.name=db',
    onChange: ({ after }) => changes.push(after?.metadata.resourceVersion),
  });
  onTestFinished(() => informer.stop());
  await informer.waitForSync();
  const listed = informer.get(key) as KubeObject;

  const patched = await admin.patch(SECRETS, address, { stringData: { password: 'new' } });
  informer.update(patched);
  informer.update(listed);
  expect(informer.get(key)?.data).toEqual(patched.data);
  expect(informer.get(key)?.metadata).not.toHaveProperty('managedFields');

  await admin.delete(SECRETS, address);
  await eventually(() => informer.get(key) === undefined);
  informer.update(patched);
  expect(changes).toEqual([listed.metadata.resourceVersion, patched.metadata.resourceVersion, undefined]);
});

test('waiting for an informer rejects if its first list fails', async () => {
  const informer = new Informer(admin, { ...SECRETS, plural: 'absent' }, { onChange: () => undefined });
  onTestFinished(() => informer.stop());
  await expect(informer.waitForSync()).rejects.toMatchObject({ code: 404 });
  expect(informer).toMatchObject({ hasSynced: false, failures: 1 });
});
