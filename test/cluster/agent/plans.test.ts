import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { packagePath } from '../../../src/host/package.ts';
import { cluster } from '../../support/cluster.ts';
import { towlineOutput } from '../../support/commands.ts';
import { annotated, configMap, job } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';

const step = (object: KubeObject, plan: string, wave = 0): KubeObject =>
  annotated(object, { 'towline.dev/plan': plan, 'towline.dev/wave': `${wave}` });

function towline(...args: string[]): Promise<string> {
  return towlineOutput(args, { env: { KUBECONFIG: cluster.kubeconfig } });
}

function run(tenant: Tenant, plan: string, ...flags: string[]): Promise<string> {
  return towline('run', 'app', plan, '-n', tenant.namespace, ...flags);
}

test.concurrent(
  'the examples of docs/hooks.md deploy, and its plan runs each time that it is asked for',
  async ({ tenant }) => {
    const page = (await readFile(packagePath('docs/hooks.md'), 'utf8')).replaceAll('team-a', tenant.namespace);
    const blocks = (language: string): string[] =>
      [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, text = '']) => text);
    const app = await tenant.deployed(
      { 'main.json': JSON.stringify(configMap('main')), 'jobs.yaml': blocks('yaml').join('---\n') },
      { name: 'shop' },
    );
    expect(await tenant.present(job('migrate'), job('dump'))).toEqual(['migrate']);

    const words = blocks('sh').join('').trim().split(' ').slice(1);
    expect(await towline(...words)).toBe('plan backup succeeded\n');
    const uid = await tenant.uid(job('dump'));
    await app.barrier();
    expect(await tenant.uid(job('dump'))).toBe(uid);
    expect(JSON.parse(await towline(...words, '-o', 'json'))).toMatchObject({
      state: 'Succeeded',
      steps: [{ name: 'dump', state: 'Succeeded' }],
    });
    expect(await tenant.uid(job('dump'))).not.toBe(uid);
    await app.remove();
    expect(await tenant.present(job('migrate'), job('dump'))).toEqual([]);
  },
);

test.concurrent('a stock chart gets a plan from a second source', async ({ tenant }) => {
  const [chart, dump] = [await tenant.repository('chart'), step(job('dump'), 'backup')];
  await chart.commit({
    'Chart.yaml': 'apiVersion: v2\nname: stock\nversion: 1.0.0',
    'templates/main.yaml': JSON.stringify(configMap('{{ .Chart.Name }}')),
  });
  const fetch = [{ git: { url: chart.url } }, { inline: { paths: { 'backup.json': JSON.stringify(dump) } } }];
  const app = tenant.handle('app', chart, { fetch });
  await tenant.create(app.manifest);
  await app.ready();
  expect(await tenant.present(configMap('stock'), dump)).toEqual(['stock']);
  await run(tenant, 'backup');
  expect(await tenant.present(dump)).toEqual(['dump']);
});

test.concurrent('a failed step ends the plan, and leaves the App Ready', async ({ tenant }) => {
  const app = await tenant.deployed([
    configMap('main'),
    step(job('dump', 'crash'), 'backup'),
    step(job('upload'), 'backup', 1),
  ]);
  await expect(run(tenant, 'backup')).rejects.toThrow(/plan backup failed: BackoffLimitExceeded/);
  expect((await app.ready()).plan?.steps.map(({ state }) => state)).toEqual(['Failed', 'Pending']);
  await app.event(/^PlanFailed: .*dump/);
});

test.concurrent('a plan that does not exist fails, and does not start when a commit adds it', async ({ tenant }) => {
  const objects = [configMap('main'), step(job('dump'), 'backup')];
  const app = await tenant.deployed(objects);
  await expect(run(tenant, 'restore')).rejects.toThrow('the App has no plan restore. It has backup.');
  await app.deploy([...objects, step(job('load'), 'restore')]);
  await app.barrier();
  expect(await tenant.present(job('load'))).toEqual([]);
  await expect(towline('run', 'nobody', 'backup', '-n', tenant.namespace)).rejects.toThrow('there is no App nobody');
});
