import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { UnreachableError } from '../../src/kube/errors.ts';
import { CONFIG_MAPS, PODS } from '../../src/kube/resources.ts';
import { admin, auditedRequests, startOwnCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';

test('a second control plane stands apart, keeps its data over a restart, and leaves nothing', async () => {
  const own = await startOwnCluster();
  const metadata = { namespace: 'default', name: 'before-the-restart' };
  await own.client.create(CONFIG_MAPS, { apiVersion: 'v1', kind: 'ConfigMap', metadata });
  expect(await admin.get(CONFIG_MAPS, metadata)).toBeUndefined();
  await eventually(async () => {
    const requests = (await auditedRequests(metadata.name, own)).filter(
      ({ objectRef }) => objectRef?.name === metadata.name,
    );
    expect(requests).toMatchObject([{ verb: 'create', user: { username: 'admin' } }]);
  });

  await own.stopApiServer();
  await expect(own.client.get(CONFIG_MAPS, metadata)).rejects.toThrow(UnreachableError);
  await own.startApiServer();
  expect(await own.client.get(CONFIG_MAPS, metadata)).toBeDefined();

  const spec = { containers: [{ name: 'main', image: 'web:1' }] };
  await own.client.create(PODS, { apiVersion: 'v1', kind: 'Pod', metadata, spec });
  await eventually(async () =>
    expect((await own.client.get(PODS, metadata))?.status).toMatchObject({ phase: 'Running' }),
  );

  await own.stop();
  expect(existsSync(dirname(own.kubeconfig))).toBe(false);
}, 120_000);
