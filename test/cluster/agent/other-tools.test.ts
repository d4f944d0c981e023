import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { annotated, configMap, job, manifest, widgetCrd, withMetadata } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';
import { actionsOf, diff, folderOf } from '../preview/rig.ts';

const ARGO_HOOK = 'argocd.argoproj.io/hook';
const version = (text: string): KubeObject => configMap('main', { text });

test.concurrent('Skip and local-config leave an object out, and a deployed one alone', async ({ tenant }) => {
  const skip = (object: KubeObject): KubeObject => annotated(object, { [ARGO_HOOK]: 'Skip' });
  const local = (object: KubeObject): KubeObject => annotated(object, { 'config.kubernetes.io/local-config': 'true' });
  const never = [skip(job('job')), local(configMap('settings')), local(manifest('fn.example.com/v1', 'Setter', 'fn'))];
  const app = await tenant.deployed([version('1'), configMap('skipped'), configMap('local'), ...never]);
  expect(await tenant.present(job('job'), configMap('settings'))).toEqual([]);

  const marked = [skip(configMap('skipped', { key: 'new' })), local(configMap('local', { key: 'new' }))];
  const objects = [version('1'), ...marked, ...never];
  const predicted = actionsOf(await diff(tenant, ['app', folderOf(filesOf(objects))], 1));
  expect(predicted).toEqual({ skipped: 'keep', local: 'keep' });
  expect((await app.deploy(objects)).components?.map(({ name }) => name)).toEqual(['main']);
  await app.remove();
  expect(await tenant.present(version('1'), ...marked)).toEqual(['skipped', 'local']);
  for (const object of marked) expect((await tenant.live(object)).data).toEqual({ key: 'value' });
});

test.concurrent("other tools' marks recreate a Job that changes, and no other", async ({ tenant }) => {
  const jobs = (tag: string): KubeObject[] => [
    annotated(job('argo', tag), { 'argocd.argoproj.io/sync-options': 'Force=true,Replace=true' }),
    withMetadata(job('flux', tag), { labels: { 'kustomize.toolkit.fluxcd.io/force': 'enabled' } }),
    annotated(job('kapp', tag), { 'kapp.k14s.io/update-strategy': 'fallback-on-replace' }),
  ];
  const app = await tenant.deployed([version('1'), ...jobs('1')]);
  await app.deploy([version('2'), ...jobs('1')]);
  const deletes = async (): Promise<string[]> => (await writesOf(tenant)).filter((write) => write.startsWith('-'));
  expect(await deletes()).toEqual([]);
  await app.deploy([version('2'), ...jobs('2')]);
  expect((await deletes()).sort()).toEqual(['-argo', '-flux', '-kapp']);
  for (const one of jobs('2')) expect(JSON.stringify((await tenant.live(one)).spec)).toContain('app:2');
});

test.concurrent("Argo CD's hook mark wins over Helm's", async ({ tenant }) => {
  const both = annotated(job('init'), { 'helm.sh/hook': 'post-install', [ARGO_HOOK]: 'Sync' });
  const later = (text: string): KubeObject => annotated(version(text), { 'argocd.argoproj.io/sync-wave': '1' });
  const app = await tenant.deployed([both, later('1')]);
  await app.deploy([both, later('2')]);
  await app.barrier();
  expect((await writesOf(tenant)).join(' ')).toBe('+init +main -init +init ~main');
});

test.concurrent('hooks with one generateName all run', async ({ tenant }) => {
  const hook = (event: string): string =>
    toYaml({ ...job(''), metadata: { generateName: 'migrate-', annotations: { [ARGO_HOOK]: event } } });
  const hooks = ['PreSync', 'PreSync', 'Sync'].map(hook).join('---\n');
  await tenant.deployed({ 'hooks.yaml': hooks, 'main.yaml': toYaml(version('1')) });
  expect((await writesOf(tenant)).sort()).toEqual(['+main', '+migrate-hook', '+migrate-hook-2', '+migrate-hook-3']);
});

test.concurrent('identical objects are one, and objects that differ are refused', async ({ tenant }) => {
  const crd = widgetCrd(tenant.group);
  const dependencies = ['one', 'two'].map((alias) => ({ name: 'db', version: '1.0.0', alias }));
  const app = await tenant.deployed({
    'Chart.yaml': toYaml({ apiVersion: 'v2', name: 'shop', version: '1.0.0', dependencies }),
    'charts/db/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'db', version: '1.0.0' }),
    'charts/db/templates/crd.yaml': toYaml(crd),
    'templates/a.yaml': toYaml(version('1')),
    'templates/b.yaml': toYaml(withMetadata(version('1'), { namespace: tenant.namespace })),
  });
  expect((await app.succeeded()).components?.map(({ name }) => name)).toEqual([crd.metadata.name, 'main']);
  await app.push({ 'templates/b.yaml': toYaml(version('2')) });
  expect(await app.failed('DuplicateObject')).toMatch(/templates\/b\.yaml.* is also in templates\/a\.yaml/);
});
