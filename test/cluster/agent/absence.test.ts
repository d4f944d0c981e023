import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { chartOf, helmHook } from '../../support/charts.ts';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { annotated, configMap } from '../../support/manifests.ts';
import { pendingOn } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { writesOf } from '../../support/writes.ts';
import { folderOf } from '../preview/rig.ts';

const [a, b, c] = [configMap('a'), configMap('b'), configMap('c')];
const FILES = { 'a.yaml': toYaml(a), 'b.yaml': toYaml(b) };
const NOT_FOUND = '404: Not Found';
const BROKEN = /b\.yaml: this file held objects, and now holds something that is no object/;
const OVERLAY: JsonMap = { overlays: [{ target: { name: 'a' }, patch: toYaml(configMap('a', { more: '1' })) }] };

test.concurrent('a manifest that becomes something else fails by name, until it is emptied', async ({ tenant }) => {
  const app = await tenant.deployed({ ...FILES, 'c.yaml': toYaml(c), 'package.json': '{"name": "shop"}' });
  for (const text of [NOT_FOUND, '<html><body>Bad Gateway</body></html>', `// b\n${JSON.stringify(b)}`]) {
    expect(await (await app.push({ 'b.yaml': text })).failed('InvalidManifest')).toMatch(BROKEN);
  }
  await app.push({ 'a.yaml': toYaml(configMap('a', { key: 'newer' })) });
  expect(await app.failed('InvalidManifest')).toMatch(BROKEN);
  const env = { KUBECONFIG: cluster.kubeconfig };
  const dir = folderOf({ ...FILES, 'b.yaml': NOT_FOUND });
  const { code, stderr } = await towline(['diff', 'app', dir, '-n', tenant.namespace], { env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(BROKEN)]);
  expect((await writesOf(tenant)).sort()).toEqual(['+a', '+b', '+c']);

  const { skippedFiles } = await app.deploy({ 'b.yaml': '# gone\n---\n', 'c.yaml': null, 'ci.yaml': 'on: push' });
  expect([skippedFiles, await tenant.present(a, b, c)]).toEqual([['b.yaml', 'ci.yaml', 'package.json'], ['a']]);
  await app.deploy({ 'b.yaml': 'now: settings' });
});

test.concurrent("an App's only manifest is named too, and is no empty render", async ({ tenant }) => {
  const app = await tenant.deployed({ 'b.yaml': toYaml(b) });
  expect(await (await app.push({ 'b.yaml': NOT_FOUND })).failed('InvalidManifest')).toMatch(BROKEN);
});

test.concurrent('a file counts as a manifest after a rename, and behind an overlay', async ({ tenant }) => {
  const app = await tenant.deployed({ 'a.yaml': toYaml(a), 'old.yaml': toYaml(b), 'c.yaml': toYaml(c) }, OVERLAY);
  expect((await app.deploy({ 'old.yaml': null, 'b.yaml': toYaml(b) })).history).toHaveLength(1);
  expect(await (await app.push({ 'b.yaml': NOT_FOUND })).failed('InvalidManifest')).toMatch(BROKEN);
  await app.deploy({ 'b.yaml': toYaml(b), 'c.yaml': null, 'package.json': '{}' });
  expect(await tenant.present(a, b, c)).toEqual(['a', 'b']);
});

test.concurrent('a file counts as a manifest while its release waits', async ({ tenant }) => {
  const app = await tenant.deployed([a, b]);
  await app.change({ approval: 'manual' });
  await pendingOn(await app.push({ ...FILES, 'app.yaml': toYaml(c) }), 'AwaitingApproval');
  expect(await (await app.push({ 'b.yaml': NOT_FOUND })).failed('InvalidManifest')).toMatch(BROKEN);
});

test.concurrent('a misspelt hook event fails, where it would end a deployed object', async ({ tenant }) => {
  const neverDeployed = annotated(c, { 'argocd.argoproj.io/hook': 'Whenever' });
  const app = await tenant.deployed([a, b, neverDeployed]);
  await app.push([a, annotated(b, { 'argocd.argoproj.io/hook': 'Presync' }), neverDeployed]);
  expect(await app.failed('InvalidHook')).toMatch(/ConfigMap \S+\/b .*"Presync" is no event of argocd/);
  await app.deploy([b, neverDeployed]);
  expect(await tenant.present(a, b, c)).toEqual(['b']);
});

test.concurrent('an object that helm drops for an unknown hook is not pruned', async ({ tenant }) => {
  const neverDeployed = helmHook(c, 'crd-install');
  const app = await tenant.deployed(chartOf([a, b, neverDeployed]));
  await app.push(chartOf([a, helmHook(b, 'post-instal'), neverDeployed]));
  expect(await app.failed('InvalidManifest')).toMatch(/unknown hook "post-instal".*may have held ConfigMap \S+\/b/);
  await app.deploy(chartOf(['', b, neverDeployed]));
  expect(await writesOf(tenant)).not.toContain('-b');
  expect(await tenant.present(a, b, c)).toEqual(['b']);
});
