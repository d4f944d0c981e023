import { describe } from 'vitest';
import { kubectl } from '../support/cluster.ts';
import { deploymentOf, jobOf, SERVE, shell, startNodeRegistry, test } from '../support/node/fixtures.ts';
import { assembleImage } from '../support/node/images.ts';

describe.concurrent('the agent in a pod', () => {
  test('deploys from git, and the pods run', async ({ tenant, expect }) => {
    const app = await tenant.app([deploymentOf('web', shell(`echo serving; ${SERVE}`))]);
    await app.ready();
    expect(await kubectl(['-n', tenant.namespace, 'logs', 'deployment/web'])).toBe('serving\n');
  });

  test('deploys from a registry, from which the kubelet pulls too', async ({ tenant, expect }) => {
    const { registry, host } = await startNodeRegistry();
    const task = { files: { '/task': '#!/bin/sh\necho pulled' }, config: { Cmd: ['/task'] } };
    await registry.crane('push', await assembleImage('task:1', task), `${registry.host}/task:1`);
    const job = jobOf('task', { name: 'main', image: `${host}/task:1` });
    await registry.push('config:1', { 'job.yaml': JSON.stringify(job) });
    const app = await tenant.app({}, { fetch: [{ image: { url: `http://${host}/config:1` } }] });
    app.revision = undefined;
    await app.ready();
    expect(await kubectl(['-n', tenant.namespace, 'logs', 'job/task'])).toBe('pulled\n');
  });
});
