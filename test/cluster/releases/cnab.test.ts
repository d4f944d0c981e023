import { expect } from 'vitest';
import { textAt, type JsonMap } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { bundleJson, parameters } from '../../support/bundles.ts';
import { Family } from '../../support/family.ts';
import { auditedRequests } from '../../support/cluster.ts';
import { configMap, job, secret } from '../../support/manifests.ts';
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

/** The actions whose Jobs have been created, in order. */
async function actionsOf({ namespace }: Tenant): Promise<string> {
  const created = (await auditedRequests(namespace)).filter(
    ({ objectRef, responseStatus, requestURI }) =>
      objectRef?.resource === 'jobs' && responseStatus?.code === 201 && !requestURI.includes('dryRun'),
  );
  return created.map(({ objectRef }) => objectRef?.name?.replace(/^app-cnab-(run-)?/, '')).join(' ');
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
    expect(
      textAt(await tenant.get(job('app-cnab-upgrade')), 'spec', 'template', 'spec', 'containers', '0', 'image'),
    ).toMatch(/:1$/);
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
  expect(await actionsOf(tenant)).toBe('install uninstall');
});
