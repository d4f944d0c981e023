import { describe, expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { eventually } from '../../support/eventually.ts';
import { startLogNode } from '../../support/kubelet.ts';
import { annotated, configMap, job, manifest, secret } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';

const DB = secret('db', { key: 'not-for-show', other: 'stays-as-it-is' });
const WHOLE = { envFrom: [{ secretRef: { name: 'db' } }] };
const ONE_KEY = { env: [{ name: 'KEY', valueFrom: { secretKeyRef: { name: 'db', key: 'key' } } }] };
const OPTIONAL = { envFrom: [{ secretRef: { name: 'db', optional: true } }] };
const MASKED = /with \[redacted\]/;
const WITHHELD = /\[redacted\], since the pod uses a Secret that/;

const removeKey = (tenant: Tenant): Promise<unknown> => tenant.patch(DB, { data: { key: null } });

describe.concurrent('the log of a hook that started with a Secret', () => {
  test.for<[string, JsonMap, (tenant: Tenant) => Promise<unknown>, RegExp]>([
    ['is masked if the Secret is as it was', WHOLE, (tenant) => tenant.get(DB), MASKED],
    ['is left out if the Secret has lost a key', WHOLE, removeKey, WITHHELD],
    ['is left out if the Secret has lost the key that the pod names', ONE_KEY, removeKey, WITHHELD],
    ['is left out if the Secret was optional, and is deleted', OPTIONAL, (tenant) => tenant.delete(DB), WITHHELD],
  ])('%s', async ([, fields, change, expected], { tenant, onTestFinished }) => {
    onTestFinished(await startLogNode(tenant, 'connecting with not-for-show\n'));
    await tenant.create(DB);
    const containers = [{ name: 'main', image: 'example.com/app:hang', ...fields }];
    const template = { spec: { containers, restartPolicy: 'Never', nodeName: tenant.namespace } };
    const app = await tenant.app([
      annotated(job('migrate', '', { template }), { 'towline.dev/hook': 'pre-install' }),
      configMap('map'),
    ]);
    const pod = await eventually(async () => (await tenant.list(manifest('v1', 'Pod', '')))[0] ?? expect.unreachable());
    await change(tenant);
    await tenant.patch(pod, { metadata: { annotations: { 'towline.dev/stand-in': 'crash' } } });
    expect(await app.failed('HookFailed')).toMatch(expected);
    expect(JSON.stringify([tenant.seen, await app.events()])).not.toContain('not-for-show');
  });
});
