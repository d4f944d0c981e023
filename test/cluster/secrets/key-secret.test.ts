import { pino } from 'pino';
import { expect } from 'vitest';
import { loadKey } from '../../../src/agent/key-secret.ts';
import type { Key } from '../../../src/api/key.ts';
import { admin } from '../../support/cluster.ts';
import { secret } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

function load(namespace: string, namespaces: string[] = []): Promise<Key> {
  return loadKey({ client: admin, namespace, namespaces, log: pino({ enabled: false }) }, new AbortController().signal);
}

test('agents that start together get one key', async ({ tenant }) => {
  const keys = await Promise.all(Array.from({ length: 8 }, () => load(tenant.namespace)));
  expect(new Set(keys.map((key) => `${key.isStored} ${key.keyed('digest')}`))).toEqual(
    new Set([`true ${keys[0]?.keyed('digest')}`]),
  );
});

test('an agent stores no key where its tenant could read it, and uses none that is too short', async ({ tenant }) => {
  expect((await load(tenant.namespace, [tenant.namespace])).isStored).toBe(false);
  expect(await tenant.get(secret('towline-key'))).toBeUndefined();
  await tenant.create(secret('towline-key', { key: 'short' }));
  expect((await load(tenant.namespace)).isStored).toBe(false);
});
