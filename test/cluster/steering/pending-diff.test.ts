import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { changesOf } from '../../../src/client/changes.ts';
import { comparePending } from '../../../src/client/pending-diff.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, secret, withMetadata } from '../../support/manifests.ts';
import { ask, pendingOn, storedRenders, towlineIn, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

async function waitingId(app: TestApp): Promise<string> {
  return (await pendingOn(app, 'AwaitingApproval')).pending?.id ?? '';
}

/** The notes and the lines that differ. */
async function diffOf({ client }: Tenant, app: TestApp, id: string): Promise<string> {
  const { notes, objects } = changesOf(await comparePending(client, await app.get(), id));
  return [...notes, ...objects.flatMap(({ lines }) => lines.filter((line) => /^[+-]/.test(line)))].join('\n');
}

test.concurrent('the render of the release that waits is stored while it waits, and no longer', async ({ tenant }) => {
  const app = await tenant.app([version('one')], { approval: 'manual' });
  const first = await waitingId(app);
  expect(await diffOf(tenant, app, first)).toMatch(/^This is the first deploy\.\n.*\+  key: one/s);
  await ask(tenant, app, 'approve', first);
  await app.ready();
  expect(await storedRenders(tenant)).toHaveLength(1);

  const second = await waitingId(await app.push([version('two')]));
  const third = await waitingId(await app.push([version('three')]));
  const diff = 'Compared with deploy 1.\n-  key: one\n+  key: three';
  expect(await diffOf(tenant, app, third)).toBe(diff);
  await expect(diffOf(tenant, app, second)).rejects.toThrow('no render is stored for the change that waits');
  const printed = await towlineIn(tenant, 'approve', 'app', '--dry-run');
  expect(printed).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(`towline approve app -n ${tenant.namespace} ${third}`),
  });
  expect(printed.stdout).toMatch(/^Waiting for approval: .*: 1 to change\n.*\n-  key: one\n\+  key: three\n/s);
  const stored = await storedRenders(tenant);
  expect(stored).toHaveLength(2);

  // Neither a pause nor a sync stores it again.
  await (await app.change({ paused: true })).describes(/Paused/);
  await ask(tenant, await app.change({ paused: null }), 'sync', 'a');
  expect([await waitingId(app), await storedRenders(tenant)]).toEqual([third, stored]);

  for (const render of stored) await tenant.delete(render);
  expect(await towlineIn(tenant, 'approve', 'app', '--dry-run')).toMatchObject({
    stdout: expect.stringContaining('Change ConfigMap/map: data.key'),
    stderr: expect.stringMatching(/^The diff cannot be shown: the Secret \S+ of the change that waits is gone/),
  });
  await waitingId(await app.push([version('four')]));
  await app.deploy([version('one')]);
  expect(await storedRenders(tenant)).toEqual([]);
  await waitingId(await app.push([version('four')]));
  await app.remove();
  await eventually(async () => expect(await storedRenders(tenant)).toEqual([]));
});

test.concurrent('its diff shows which secret values change, and none of them', async ({ tenant, newTenant }) => {
  const { namespace } = await newTenant();
  const objects = (password: string): KubeObject[] => [
    secret('near', { same: 'kept-password', other: `near-${password}` }),
    withMetadata(secret('far', { same: 'kept-far-password', other: `far-${password}` }), { namespace }),
    configMap('map', { url: `postgres://app:near-${password}@db` }),
  ];
  const app = await tenant.deployed(objects('old-password'));
  await (await app.change({ approval: 'manual' })).ready();
  const diff = await diffOf(tenant, app, await waitingId(await app.push(objects('new-password'))));
  expect(
    diff
      .match(/^[+-] +\w+/gm)
      ?.map((line) => line.replace(/ +/, ''))
      .join(' '),
  ).toBe('-other +other -other +other -url +url');
  expect(diff).not.toMatch(/password|c3N3b3Jk|YXNzd29y|cGFzc3dv/);
});

test.concurrent('its diff names a setting that moves the same manifests elsewhere', async ({ tenant }) => {
  const app = await tenant.deployed([version('one')]);
  await (await app.change({ approval: 'manual' })).ready();
  const id = await waitingId(await app.change({ deploy: [{ apply: { intoNs: 'elsewhere' } }] }));
  expect(await diffOf(tenant, app, id)).toMatch(
    /^Compared with deploy 1\.\nThe setting intoNs changes from null to "elsewhere", .*\nThe manifests are the same\.$/,
  );
});

test.concurrent('it goes with an App that never deployed', async ({ tenant }) => {
  const app = await tenant.app([version('one')], { approval: 'manual' });
  await waitingId(app);
  expect(await storedRenders(tenant)).toHaveLength(1);
  await app.remove();
  await eventually(async () => expect(await storedRenders(tenant)).toEqual([]));
});
