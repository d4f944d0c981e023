import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { bundleJson } from '../../support/bundles.ts';
import { helmHook } from '../../support/charts.ts';
import { kubectl } from '../../support/cluster.ts';
import { annotated, configMap, job } from '../../support/manifests.ts';
import { towlineIn, version } from '../../support/steering.ts';
import { writesOf } from '../../support/writes.ts';
import { agent, editRecord, test } from './rig.ts';

test.concurrent(
  'a hook is not run again after a restart, whether it was running or already deleted',
  async ({ own: tenant }) => {
    const hooks = [
      helmHook(job('first'), 'pre-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
      helmHook(job('slow', 'hang'), 'post-install'),
    ];
    const app = await tenant.app([...hooks, version('1')]);
    await app.describes(/Job \S+slow: the hook has not finished/);
    await agent.restart();
    await tenant.finishJob('slow');
    await app.ready();
    expect(await writesOf(tenant)).toEqual(['+first', '-first', '+map', '+slow']);
  },
);

test.concurrent(
  'of Jobs that go while the agent is down, only one that succeeded counts as done',
  async ({ own: tenant }) => {
    const later = annotated(configMap('later'), { 'towline.dev/wave': '1' });
    const [good, lost] = ['good', 'lost'].map((name) => job(name, 'hang', { ttlSecondsAfterFinished: 0 })) as [
      KubeObject,
      KubeObject,
    ];
    const [finishing, vanishing] = [
      await tenant.app([good], { name: 'good' }),
      await tenant.app([lost, later], { name: 'lost' }),
    ];
    for (const app of [finishing, vanishing]) await app.describes(/has not finished/);
    await agent.restart(async () => {
      await tenant.finishJob('good');
      await tenant.delete(lost);
      await Promise.all([tenant.gone(good), tenant.gone(lost)]);
    });
    await finishing.ready();
    expect(await vanishing.failed('Unhealthy')).toContain('was not seen to succeed');
    expect(await tenant.present(good, lost, later)).toEqual([]);
  },
);

test.concurrent(
  'a plan goes wave by wave, resumes after a restart, and runs no step twice',
  async ({ own: tenant }) => {
    const step = (object: KubeObject, wave: number): KubeObject =>
      annotated(object, { 'towline.dev/plan': 'backup', 'towline.dev/wave': `${wave}` });
    const steps = [
      step(job('lock'), 0),
      step(job('dump', 'hang', { ttlSecondsAfterFinished: 0 }), 1),
      step(job('unlock'), 2),
    ];
    const app = await tenant.deployed([configMap('main'), ...steps]);
    await kubectl(['annotate', 'app/app', '-n', tenant.namespace, 'towline.dev/run=backup/1']);
    await app.until(({ plan }) =>
      expect(plan?.steps.map(({ state }) => state)).toEqual(['Succeeded', 'Running', 'Pending']),
    );
    expect(await towlineIn(tenant, 'run', 'app', 'backup')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('still running') as string,
    });
    const uid = await tenant.uid(job('dump'));
    await agent.restart(async () => {
      await tenant.delete(job('lock'));
    });
    await tenant.finishJob('dump');
    await app.until(({ plan }) => expect(plan?.state).toBe('Succeeded'));
    expect([await tenant.present(...steps), await tenant.uid(job('dump'))]).toEqual([['dump', 'unlock'], uid]);

    // This time the agent is away for so long that the Job's TTL strikes.
    await kubectl(['annotate', '--overwrite', 'app/app', '-n', tenant.namespace, 'towline.dev/run=backup/2']);
    await app.until(({ plan }) =>
      expect(plan).toMatchObject({ id: 'backup/2', steps: [{}, { state: 'Running' }, {}] }),
    );
    await agent.restart(async () => {
      await tenant.delete(job('dump'));
      await editRecord(tenant, app, /"since":\d+/, '"since":0');
    });
    await app.until(({ plan }) => expect(plan?.message).toContain('was not seen to succeed'));
    expect(await tenant.present(job('dump'))).toEqual([]);
  },
);

test.concurrent("a bundle's install that ends while the agent is down is not run again", async ({ own: tenant }) => {
  const bundle = (version: string, tag: string): Record<string, string> => ({
    'bundle.json': bundleJson({ version, invocationImages: [{ image: `example.com/installer:${tag}` }] }),
  });
  const [idle, changing] = [
    await tenant.deployed(bundle('1.0.0', 'ok'), { name: 'idle' }),
    await tenant.app(bundle('1.0.0', 'hang'), { name: 'changing' }),
  ];
  await changing.describes(/the hook has not finished/);
  await agent.restart(async () => {
    await tenant.finishJob('changing-cnab-install');
    await changing.push(bundle('2.0.0', 'ok'));
  });
  await Promise.all([idle.barrier(), changing.succeeded()]);
  expect((await writesOf(tenant)).filter((write) => /install|upgrade/.test(write))).toEqual([
    '+idle-cnab-install',
    '+changing-cnab-install',
    '+changing-cnab-upgrade',
  ]);
});
