import { expect } from 'vitest';
import { LookupLog } from '../../../src/app/observe/lookup-log.ts';
import { openLookupServer, MAX_LOOKUPS } from '../../../src/app/observe/lookup-server.ts';
import { secret } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

test('the endpoint only gets and lists, only for who has its address, and only while it is open', async ({
  tenant,
}) => {
  await tenant.create(secret('db', { password: 'listed-secret' }));
  const lookups = new LookupLog('team/app');
  const endpoint = await openLookupServer(tenant.client, lookups);
  const here = `/api/v1/namespaces/${tenant.namespace}`;
  const codeOf = async (path: string, method = 'GET', base = endpoint.url): Promise<number> => {
    const response = await fetch(base + path, { method });
    await response.text();
    return response.status;
  };

  expect(await codeOf(`${here}/secrets?watch=true`)).toBe(200);
  expect(lookups.secretTexts).toContain('listed-secret');
  expect(await codeOf(`${here}/secrets/db`, 'DELETE')).toBe(405);
  expect(await codeOf(`${here}/secrets/db`, 'GET', new URL(endpoint.url).origin)).toBe(401);
  for (const path of [`${here}/pods/a/log`, `${here}/pods/a%2Flog`, '/metrics']) expect(await codeOf(path)).toBe(403);
  for (let count = 1; count < MAX_LOOKUPS; count++) expect(await codeOf(`${here}/secrets/s${count}`)).toBe(404);
  expect(await codeOf(`${here}/secrets/db`)).toBe(403);

  await endpoint.close();
  await expect(codeOf('/version')).rejects.toThrow('fetch failed');
});
