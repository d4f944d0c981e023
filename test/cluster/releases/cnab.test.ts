import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { textAt, type JsonMap } from '../../../src/api/json.ts';
import { parseYamlDocuments, toYaml } from '../../../src/api/yaml.ts';
import { packagePath } from '../../../src/host/package.ts';
import { EVENTS } from '../../../src/kube/resources.ts';
import { bundleJson, parameters } from '../../support/bundles.ts';
import { actionsOf } from '../../support/installation.ts';
import { Family } from '../../support/family.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, job, namespace, secret } from '../../support/manifests.ts';
import { ask, heldAt, towlineIn } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { diff, folderOf } from '../preview/rig.ts';

const FIELDS = {
  ...parameters({
    size: { schema: { default: 'small' } },
    password: { schema: { writeOnly: true } },
    backup: { required: true, applyTo: ['restore'] },
  }),
  actions: { 'io.cnab.status': {}, migrate: { modifies: true }, restore: {} },
};
const STATE = configMap('app-cnab-state');
const WITH_MANIFESTS = { template: [{ nunjucks: { paths: ['other.yaml'] } }, { cnab: {} }] };

/** The image's tag tells the stand-in for the kubelet what its pods do. */
const bundle = (tag: string, more: JsonMap = {}): Record<string, string> => ({
  'bundle.json': bundleJson({ ...FIELDS, invocationImages: [{ image: `example.com/installer:${tag}` }], ...more }),
});
const other = (text: string): Record<string, string> => ({ 'other.yaml': toYaml(configMap('other', { text })) });

/** The spec of an App that takes the bundle over from the App `app`. */
function heirIn(tenant: Tenant): JsonMap {
  const annotations = { 'towline.dev/take-from': `${tenant.namespace}/app` };
  const patch = toYaml({ apiVersion: 'v1', kind: 'Any', metadata: { name: 'any', annotations } });
  const overlays = [{ target: { labelSelector: 'towline.dev/installation' }, patch }];
  return { name: 'heir', releaseName: 'app', overlays };
}

const revisionOf = async (tenant: Tenant): Promise<string | undefined> =>
  textAt(await tenant.get(STATE), 'data', 'revision');

test.concurrent('a bundle is installed once, upgraded for each change, and uninstalled', async ({ tenant, git }) => {
  const app = await tenant.deployed(other('1'));
  await app.deploy({ ...bundle('1') });
  await (await app.change({ ...WITH_MANIFESTS, values: { password: 'first-password' } })).succeeded();
  const revisions = [await revisionOf(tenant)];
  await app.deploy(other('2'));
  await ask(tenant, app, 'sync', '1');
  await (await app.change({ values: { size: 'small' } })).succeeded();
  expect([await actionsOf(tenant), await revisionOf(tenant)]).toEqual(['install', revisions[0]]);

  const { objects } = await diff(tenant, ['app', folderOf({ ...bundle('2'), ...other('2') })], 1);
  expect(objects.filter(({ kind, pending }) => kind === 'Job' && pending).map(({ name }) => name)).toEqual([
    'app-cnab-upgrade',
  ]);
  await app.deploy(bundle('2'));
  revisions.push(await revisionOf(tenant));
  await (await app.change({ values: { password: 'second-password' } })).succeeded();
  revisions.push(await revisionOf(tenant));
  expect(await towlineIn(tenant, 'run', 'app', 'io.cnab.status')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Succeeded'),
  });
  expect(await revisionOf(tenant)).toBe(revisions.at(-1));
  expect(await towlineIn(tenant, 'run', 'app', 'migrate')).toMatchObject({ code: 0 });
  expect(new Set([...revisions, await revisionOf(tenant)]).size).toBe(4);
  expect((await towlineIn(tenant, 'run', 'app', 'restore')).stderr).toContain('requires the parameter "backup"');
  await app.deploy(other('3'));
  expect(await actionsOf(tenant)).toBe('install upgrade upgrade io-cnab-status migrate');

  await git.stop();
  await app.remove();
  expect(await actionsOf(tenant)).toMatch(/ migrate uninstall$/);
  const left = await Promise.all(
    [STATE, secret(''), job('')].map((kind) => tenant.list(kind, 'towline.dev/installation')),
  );
  expect(left.flat()).toEqual([]);
});

test.concurrent(
  'a failed install is installed again, and a rollback upgrades to what it returns to',
  async ({ tenant }) => {
    const app = await tenant.app(bundle('missing'));
    await app.describes(/ImagePullBackOff/);
    await app.push(bundle('crash'));
    expect(await app.failed('HookFailed')).toContain('app-cnab-install');
    await app.push({ 'NOTES.txt': '' });
    await app.failed('HookFailed');
    await app.deploy(bundle('1'));
    const good = app.revision;
    expect(await actionsOf(tenant)).toBe('install install install');

    await (await app.change({ deploy: [{ apply: { rollbackOnFailure: true } }] })).succeeded();
    await app.push(bundle('crash'));
    await heldAt(app, good);
    await eventually(async () =>
      expect(JSON.stringify(await tenant.get(job('app-cnab-upgrade')))).toContain('installer:1'),
    );
    await app.deploy(bundle('1'));
    expect(await actionsOf(tenant)).toBe('install install install upgrade upgrade');

    await app.push(other('1'));
    expect(await app.failed('InvalidManifest')).toContain('bundle.json');
  },
);

test.concurrent('actions take turns, and uninstall has the last parameters', async ({ tenant }) => {
  const app = await tenant.app(bundle('hang'), { values: { password: 'the-password' } });
  await tenant.live(job('app-cnab-install'));
  await app.push(bundle('hang', { version: '2.0.0' }));
  await app.condition({ type: 'Reconciling', reason: 'HookRunning' });
  await tenant.finishJob('app-cnab-install');
  await tenant.live(job('app-cnab-upgrade'));

  await tenant.delete(app.manifest);
  await app.describes(/app-cnab-uninstall starts once Job .*app-cnab-upgrade has ended/);
  expect(await actionsOf(tenant)).toBe('install upgrade');
  await tenant.finishJob('app-cnab-upgrade');
  await tenant.live(job('app-cnab-uninstall'));
  expect(textAt(await tenant.get(configMap('app-cnab-uninstall')), 'data', 'bundle.json')).toContain('2.0.0');
  expect((await tenant.get(secret('app-cnab-uninstall')))?.data).toEqual({
    'parameter.password': btoa('the-password'),
  });
  await tenant.finishJob('app-cnab-uninstall');
  await tenant.gone(app.manifest);
  expect(await actionsOf(tenant)).toBe('install upgrade uninstall');
});

test.concurrent('an installation outlasts its step and its App, and no other App uninstalls it', async ({ tenant }) => {
  const first = await tenant.deployed({ ...bundle('1'), ...other('1') }, { ...WITH_MANIFESTS, noopDelete: true });
  await (await first.change({ template: WITH_MANIFESTS.template.slice(0, 1) })).succeeded();
  await tenant.gone(configMap('app-cnab'));
  await (await first.change(WITH_MANIFESTS)).succeeded();

  const rival = await tenant.app(
    { ...bundle('2'), 'other.yaml': toYaml(configMap('rival')) },
    { ...WITH_MANIFESTS, name: 'rival', releaseName: 'app' },
  );
  await rival.failed('OwnedByOtherApp');
  await rival.remove();
  await rival.event(/app-cnab-uninstall is not run, because the installation belongs to the App/);

  await first.remove();
  await tenant.create(first.manifest);
  await first.succeeded();
  expect(await actionsOf(tenant)).toBe('install');
  await first.deploy(bundle('2'));
  expect(await actionsOf(tenant)).toBe('install upgrade');
});

test.concurrent('a renamed child that keeps its releaseName runs no action', async ({ tenant }) => {
  const family = await Family.of(tenant);
  const before = family.app('before', 'bundle', { releaseName: 'app' });
  const after = family.app('after', 'bundle', { releaseName: 'app' });
  await family.install({ root: [before.manifest], bundle: bundle('1') });
  await before.succeeded();
  await family.push({ root: [after.manifest] });
  await after.succeeded();
  await tenant.gone(before.manifest);
  expect(await actionsOf(tenant)).toBe('install');
  await family.push({ root: [configMap('placeholder')] });
  await tenant.gone(after.manifest);
  expect([await actionsOf(tenant), await tenant.get(STATE)]).toEqual(['install uninstall', undefined]);
});

test.concurrent('an installation whose state is lost is still upgraded and uninstalled', async ({ tenant }) => {
  const app = await tenant.app(bundle('hang'));
  await tenant.live(job('app-cnab-install'));
  await tenant.delete(STATE);
  await tenant.finishJob('app-cnab-install');
  await app.succeeded();
  await tenant.delete(STATE);
  await app.deploy(bundle('2'));
  expect(await actionsOf(tenant)).toBe('install upgrade');
  await app.event(/StateRestored: the ConfigMap \S+app-cnab-state was gone/);

  await tenant.patch(STATE, { data: { installed: null } });
  await app.deploy(bundle('3'));
  await tenant.delete(STATE);
  await app.remove();
  expect([await actionsOf(tenant), await tenant.get(STATE)]).toEqual(['install upgrade install uninstall', undefined]);
});

test.concurrent('a new name or namespace makes no second installation unasked', async ({ tenant, newTenant }) => {
  const elsewhere = await newTenant();
  const app = await tenant.deployed(bundle('1'));
  await app.change({ defaultNamespace: elsewhere.namespace });
  expect(await app.failed('InstallationExists')).toContain(`has installed ${tenant.namespace}/app-cnab`);
  await (await app.change({ defaultNamespace: null })).succeeded();
  await app.change({ releaseName: 'second' });
  expect(await app.failed('InstallationExists')).toContain('second-cnab');
  expect([await actionsOf(tenant), await actionsOf(elsewhere)]).toEqual(['install', '']);
  expect(await tenant.present(configMap('app-cnab'), configMap('second-cnab'))).toEqual(['app-cnab']);
  const { objects } = await diff(tenant, ['app', folderOf(bundle('1'))], 2);
  expect(objects.find(({ name }) => name === 'second-cnab-install')?.note).toContain('would be a second installation');

  await tenant.delete(STATE);
  await ask(tenant, app, 'sync', '1');
  await app.succeeded();
  expect(await actionsOf(tenant)).toBe('install second-cnab-install');
});

test.concurrent('an install that never began is not uninstalled', async ({ tenant }) => {
  const app = await tenant.app(bundle('missing'));
  await app.describes(/ImagePullBackOff/);
  await app.remove();
  expect([await actionsOf(tenant), await tenant.get(STATE)]).toEqual(['install', undefined]);
});

test.concurrent('an App that goes without its uninstall says what it leaves', async ({ tenant }) => {
  const app = await tenant.deployed({ ...bundle('1'), ...other('1') }, WITH_MANIFESTS);
  await (await app.change({ template: WITH_MANIFESTS.template.slice(0, 1) })).succeeded();
  await app.remove();
  const fieldSelector = `involvedObject.name=${tenant.namespace},reason=LeftBehind`;
  await eventually(async () =>
    expect(await tenant.client.list(EVENTS, { fieldSelector })).toMatchObject([
      { message: expect.stringContaining(`has not uninstalled ${tenant.namespace}/app-cnab`) },
    ]),
  );
});

test.concurrent('an App that loses its manifests does not run the bundle beside them', async ({ tenant }) => {
  const app = await tenant.deployed({ ...bundle('1'), ...other('1') });
  await app.push({ 'other.yaml': null });
  expect(await app.failed('EmptyRender')).toContain('template: [{cnab: {}}]');
  expect([await actionsOf(tenant), await tenant.present(configMap('other'))]).toEqual(['', ['other']]);
  await (await app.change({ template: [{ cnab: {} }] })).succeeded();
  await (await app.change({ template: null })).succeeded();
  expect(await actionsOf(tenant)).toBe('install');
});

test.concurrent('the pods pass baseline, and restricted with the overlay of docs/cnab.md', async ({ tenant }) => {
  const enforce = (level: string): Promise<unknown> =>
    tenant.patch(namespace(tenant.namespace), {
      metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } },
    });
  const [, overlays = ''] =
    /^```yaml\n( +overlays:.*?)^```$/ms.exec(readFileSync(packagePath('docs/cnab.md'), 'utf8')) ?? [];
  const withCopies = {
    ...parameters({ config: { destination: { path: '/config' } } }),
    requiredExtensions: ['sh.porter.file-parameters'],
  };
  await enforce('baseline');
  const app = await tenant.deployed(bundle('1', withCopies));
  await enforce('restricted');
  await (await app.change(parseYamlDocuments(overlays, 'docs')[0]?.value as JsonMap)).succeeded();
  await app.deploy(bundle('2', withCopies));
  await app.remove();
  expect(await actionsOf(tenant)).toBe('install upgrade uninstall');
});

test.concurrent('an App of another name goes on with an installation that noopDelete left', async ({ tenant }) => {
  await (await tenant.deployed(bundle('1'), { noopDelete: true })).remove();
  const heir = await tenant.deployed(bundle('2'), heirIn(tenant));
  await heir.remove();
  expect(await actionsOf(tenant)).toBe('install upgrade uninstall');
});

test.concurrent(
  'an App leaves its installation to the App that took it over, and knows of the uninstall',
  async ({ tenant }) => {
    const first = await tenant.deployed(bundle('1'));
    const heir = await tenant.deployed(bundle('2'), heirIn(tenant));
    const revision = await revisionOf(tenant);
    await first.deploy(bundle('3'));
    expect(await revisionOf(tenant)).toBe(revision);
    await heir.remove();
    await first.deploy(bundle('4'));
    await first.remove();
    expect(await actionsOf(tenant)).toBe('install upgrade uninstall install uninstall');
    expect(await tenant.get(STATE)).toBeUndefined();
  },
);

test.concurrent('an App installs again what another has uninstalled since it dropped the step', async ({ tenant }) => {
  const first = await tenant.deployed({ ...bundle('1'), ...other('1') }, WITH_MANIFESTS);
  await (await first.change({ template: WITH_MANIFESTS.template.slice(0, 1) })).succeeded();
  await (await tenant.deployed(bundle('1'), { name: 'heir', releaseName: 'app' })).remove();
  await (await first.change(WITH_MANIFESTS)).succeeded();
  expect(await actionsOf(tenant)).toBe('install uninstall install');
});
