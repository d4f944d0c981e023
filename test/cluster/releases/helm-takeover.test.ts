import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { chartOf, expectRelease, helmHook, kept, RANDOM, releaseInfo } from '../../support/charts.ts';
import { auditedRequests, cluster, sharedAgentLog } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ADOPT, expectRecord, generatedState, GENERATING_CHART } from '../../support/helm-takeover.ts';
import { helmProgram, retiredIn, revisionsIn } from '../../support/helm-takeover.ts';
import { helm } from '../../support/helm.ts';
import { annotated, configMap, deployment, role, secret, withMetadata } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { ask, CLOSED, towlineIn } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { shellBlocksOf, shellWithTowline } from '../../support/towline.ts';

const [HAND_OVER = '', WAY_BACK = '', BY_HAND = ''] = shellBlocksOf('docs/helm-takeover.md');
const PLAIN = chartOf([configMap('map')]);

async function helmOk(tenant: Tenant, args: string, files = {}, major = 4): Promise<string> {
  const { code, stdout, stderr } = await helm(tenant.namespace, args.split(' '), files, undefined, helmProgram(major));
  expect(code, stderr).toBe(0);
  return stdout;
}

async function follow(tenant: Tenant, script: string, cwd = temporaryFolder()): Promise<string> {
  const local = script.replaceAll('team-a', tenant.namespace);
  return (await shellWithTowline(local, { cwd, kubeconfig: cluster.kubeconfig })).stdout;
}

async function textsOf(tenant: Tenant, name: string): Promise<Record<string, string>> {
  const data = Object.entries((await tenant.live(secret(name))).data as Record<string, string>);
  return Object.fromEntries(data.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

function revision(number: number, prefix = ''): KubeObject {
  return secret(`${prefix}sh.helm.release.v1.shop.v${number}`);
}

describe.concurrent('taking over a Helm release', () => {
  test.for([3, 4])('with helm %i, the documented hand-over and way back lose nothing', async (major, { tenant }) => {
    await helmOk(tenant, 'install shop . --set host=main', GENERATING_CHART, major);
    const [before, record] = [await generatedState(tenant), await revisionsIn(tenant)];
    const passwords = [(await textsOf(tenant, 'login')).password, (await textsOf(tenant, 'found')).password];
    const repository = await tenant.repository('shop');
    const spec = { fetch: [{ git: { url: repository.url } }], deploy: [{ apply: ADOPT.apply }] };
    const app = await tenant.handle('shop', repository, { ...spec, values: { host: 'main' } }).push(GENERATING_CHART);
    const cwd = temporaryFolder();
    await writeFile(join(cwd, 'app.yaml'), toYaml(app.manifest));

    const output = await follow(tenant, HAND_OVER, cwd);
    const changedLines = output.split('\n').filter((line) => /^\s*[+-] /.test(line));
    expect(changedLines.length, output).toBeGreaterThan(0);
    expect(changedLines.filter((line) => !/helm|annotations:|labels:/i.test(line))).toEqual([]);
    expect([await revisionsIn(tenant), await retiredIn(tenant)]).toEqual([{}, record]);
    const uninstall = await helm(tenant.namespace, ['uninstall', 'shop'], {}, undefined, helmProgram(major));
    expect(uninstall.stderr).toContain('release: not found');
    await app.event(/^HelmRecordRetired: /);
    expect((await app.barrier()).history).toHaveLength(1);
    expect((await towlineIn(tenant, 'diff', 'shop')).code).toBe(0);
    expect(await generatedState(tenant)).toEqual(before);
    const shown = output + JSON.stringify([tenant.seen, await app.events()]) + sharedAgentLog();
    expect(passwords.filter((password = '') => shown.includes(password))).toEqual([]);

    await follow(tenant, WAY_BACK);
    expect([await revisionsIn(tenant), await retiredIn(tenant)]).toEqual([record, {}]);
    expect(await generatedState(tenant)).toEqual(before);
    const upgrade = major === 4 ? 'upgrade shop . --force-conflicts' : 'upgrade shop .';
    expect(await helmOk(tenant, upgrade, GENERATING_CHART, major)).toContain('REVISION: 2');
    await helmOk(tenant, 'uninstall shop', {}, major);
    expect(await tenant.present(secret('login'), deployment('web'))).toEqual([]);
  });

  test("the App's values win, and only what is made from them is renewed", async ({ tenant }) => {
    await helmOk(tenant, 'install shop . --set host=old-host', GENERATING_CHART);
    const annotations = async (): Promise<unknown> =>
      valueAt(await tenant.live(deployment('web')), 'spec', 'template', 'metadata', 'annotations', 'checksum/login');
    const [before, checksum] = [await textsOf(tenant, 'login'), await annotations()];
    await tenant.deployed(GENERATING_CHART, { ...ADOPT, values: { admin: 'second-admin-password' } });
    expect(await textsOf(tenant, 'login')).toEqual({
      ...before,
      url: `postgres://shop:${before.password}@db/shop`,
      admin: expect.not.stringContaining(before.admin ?? ''),
    });
    expect(await annotations()).not.toBe(checksum);
  });

  test('the release that mends a failed first deploy keeps the passwords too', async ({ tenant }) => {
    const login = secret('login', { password: RANDOM });
    await helmOk(tenant, 'install shop .', chartOf([login]));
    const before = await textsOf(tenant, 'login');
    const misplaced = withMetadata(configMap('lost'), { namespace: `${tenant.namespace}-missing` });
    const app = await tenant.app(chartOf([login, misplaced]), ADOPT);
    await app.failed('NotFound');
    await expectRecord(app, 'Active', /has not succeeded/);
    expect(Object.keys(await revisionsIn(tenant))).toEqual(['1']);

    await app.deploy(chartOf([login]));
    await expectRecord(app, 'Retired');
    expect(await textsOf(tenant, 'login')).toEqual(before);
    await app.deploy(chartOf([login, configMap('more')]));
    expect(await textsOf(tenant, 'login')).not.toEqual(before);
  });

  test('the release that mends a failed first deploy renews what that made from wrong values', async ({ tenant }) => {
    const chart = (admin: string, ...more: KubeObject[]): Record<string, string> => ({
      ...GENERATING_CHART,
      'values.yaml': `host: db\nadmin: ${admin}\n`,
      'templates/more.yaml': more.map((object) => JSON.stringify(object)).join('\n---\n'),
    });
    await helmOk(tenant, 'install shop . --set admin=right-password', chart('default-password'));
    const before = await textsOf(tenant, 'login');
    const misplaced = withMetadata(deployment('lost'), { namespace: `${tenant.namespace}-missing` });
    const app = await tenant.app(chart('default-password', misplaced), ADOPT);
    await app.failed('NotFound');
    const wrong = await textsOf(tenant, 'login');
    expect(wrong.admin).not.toBe(before.admin);

    await app.deploy(chart('right-password'));
    expect(await textsOf(tenant, 'login')).toEqual({
      ...before,
      admin: expect.not.stringContaining(wrong.admin ?? ''),
    });
  });

  test('a later release that adds the objects of a Helm release keeps their passwords', async ({ tenant }) => {
    const login = secret('login', { password: RANDOM });
    await helmOk(tenant, 'install shop .', chartOf([login]));
    const before = await textsOf(tenant, 'login');
    const app = await tenant.deployed(PLAIN, ADOPT);
    await app.deploy(chartOf([configMap('map'), login]));
    await expectRecord(app, 'Retired');
    expect(await textsOf(tenant, 'login')).toEqual(before);
  });

  test.for(['first', 'later'])(
    'adopt, set once a %s release was refused, keeps the passwords',
    async (which, { tenant }) => {
      await helmOk(tenant, 'install shop .', GENERATING_CHART);
      const before = await generatedState(tenant);
      const app = await tenant.app(which === 'first' ? GENERATING_CHART : PLAIN, { name: 'shop' });
      if (which === 'later') {
        await app.succeeded();
        await app.push(GENERATING_CHART);
      }
      await app.failed('OwnedByOtherDeployer');
      await app.change({ deploy: [{ apply: ADOPT.apply }] });
      await expectRecord(app, 'Retired');
      expect(await generatedState(tenant)).toEqual(before);
    },
  );

  test('a refused deploy does not adopt with new passwords while the release with adopt waits', async ({ tenant }) => {
    const chart = chartOf([secret('login', { password: RANDOM })]);
    await helmOk(tenant, 'install shop .', chart);
    const before = await textsOf(tenant, 'login');
    const app = await tenant.app(chart, { name: 'shop' });
    await app.failed('OwnedByOtherDeployer');
    await app.change({ deploy: [{ apply: ADOPT.apply }], windows: CLOSED });
    await app.until(({ pending }) => expect(pending).toBeDefined());
    await app.change({ windows: [] });
    await expectRecord(app, 'Retired');
    expect(await textsOf(tenant, 'login')).toEqual(before);
  });

  test('rights that are granted after the App was created keep the passwords', async ({ newTenant }) => {
    const rules = (resource: string): Record<string, string[]>[] => [
      { apiGroups: [''], resources: [resource], verbs: ['*'] },
    ];
    const tenant = await newTenant({ rules: rules('configmaps') });
    const chart = chartOf([secret('login', { password: RANDOM })]);
    await helmOk(tenant, 'install shop .', chart);
    const before = await textsOf(tenant, 'login');
    const app = await tenant.app(chart, ADOPT);
    await app.failed('Forbidden');
    await tenant.patch(role('deployer', []), { rules: rules('secrets') });
    await expectRecord(app, 'Retired');
    expect(await textsOf(tenant, 'login')).toEqual(before);
  });

  test("an App that grants its account's rights itself is not held up by them", async ({ newTenant }) => {
    const rbac = { apiGroups: ['rbac.authorization.k8s.io'], resources: ['*'], verbs: ['*'] };
    const tenant = await newTenant({ rules: [rbac] });
    const rights = role('secrets', [{ apiGroups: [''], resources: ['secrets'], verbs: ['*'] }]);
    const binding = {
      apiVersion: rights.apiVersion,
      kind: 'RoleBinding',
      metadata: rights.metadata,
      roleRef: { apiGroup: rbac.apiGroups[0], kind: 'Role', name: 'secrets' },
      subjects: [{ kind: 'ServiceAccount', name: 'deployer', namespace: tenant.namespace }],
    };
    const login = annotated(secret('login', { password: RANDOM }), { 'towline.dev/wave': '1' });
    await tenant.app(chartOf([rights, binding, login]), ADOPT);
    await eventually(() => tenant.live(login));
  });

  test('an account needs no right on ConfigMaps for a record in Secrets', async ({ newTenant }) => {
    const tenant = await newTenant({ rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['*'] }] });
    const chart = chartOf([secret('login')]);
    await helmOk(tenant, 'install shop .', chart);
    await expectRecord(await tenant.deployed(chart, ADOPT), 'Retired');
  });

  test('the record stays while Helm is at work, or could delete what the App lacks', async ({ tenant }) => {
    const spared = [kept(configMap('kept')), helmHook(configMap('hook'), 'post-install')];
    await helmOk(tenant, 'install shop .', chartOf([releaseInfo(), configMap('old'), ...spared]));
    const invalid = configMap('invalid', { 'no key': '' });
    const failing = chartOf([releaseInfo(), configMap('new'), invalid]);
    expect((await helm(tenant.namespace, ['upgrade', 'shop', '.'], failing)).code).toBe(1);
    await tenant.patch(revision(2), { metadata: { labels: { status: 'pending-upgrade' } } });
    const app = await tenant.deployed(chartOf([releaseInfo()]), ADOPT);
    await expectRelease(tenant, 'upgrade', 3);
    await expectRecord(app, 'Active', /revision 2 is pending-upgrade/);
    expect((await towlineIn(tenant, 'status', 'shop')).stdout).toContain('Do not uninstall the Helm release shop yet');

    await tenant.patch(revision(2), { metadata: { labels: { status: 'failed' } } });
    const record = await revisionsIn(tenant);
    for (const name of ['new', 'old']) {
      await ask(tenant, app, 'sync', name);
      await app.event(new RegExp(`^HelmRecordActive: .* does not own ConfigMap \\S+/${name}\\.`));
      expect([await revisionsIn(tenant), await retiredIn(tenant)]).toEqual([record, {}]);
      await tenant.delete(configMap(name));
    }
    await expectRecord(app, 'Retired');
    await app.remove();
    expect([await retiredIn(tenant), await tenant.present(...spared)]).toEqual([record, ['kept', 'hook']]);
  });

  test('a missing right or an earlier record keeps the record active, and fails no deploy', async ({ newTenant }) => {
    const rules = (...verbs: string[]): Record<string, string[]>[] => [
      { apiGroups: [''], resources: ['configmaps'], verbs: ['*'] },
      { apiGroups: [''], resources: ['secrets'], verbs },
      { apiGroups: ['helm.toolkit.fluxcd.io'], resources: ['helmreleases'], verbs: ['get', 'list'] },
    ];
    const tenant = await newTenant({ rules: rules('get', 'list', 'create', 'update') });
    await helmOk(tenant, 'install shop .', PLAIN);
    const earlier = await tenant.create(revision(1, 'towline-retired-'));
    const app = await tenant.deployed(PLAIN, ADOPT);
    await expectRecord(app, 'Active', /towline-retired-\S+ holds an earlier record/);
    expect(await tenant.live(earlier)).toEqual(earlier);
    await tenant.delete(earlier);
    await expectRecord(app, 'Active', /cannot delete resource "secrets".*Grant/);

    // The copy of revision 1 is out of date once Helm has superseded that.
    await helmOk(tenant, 'upgrade shop .', PLAIN);
    const record = await revisionsIn(tenant);
    await tenant.patch(role('deployer', []), { rules: rules('get', 'list', 'create', 'update', 'delete') });
    await expectRecord(app, 'Retired');
    expect([await revisionsIn(tenant), await retiredIn(tenant)]).toEqual([{}, record]);
  });

  test('a record of the ConfigMap driver is retired to Secrets that Helm can have back', async ({ tenant }) => {
    const cwd = temporaryFolder();
    await writeFile(join(cwd, 'Chart.yaml'), PLAIN['Chart.yaml'] ?? '');
    const template = `mkdir templates; echo '${JSON.stringify(configMap('map'))}' > templates/all.yaml`;
    await follow(tenant, `${template}; HELM_DRIVER=configmap helm install shop . -n team-a`, cwd);
    await expectRecord(await tenant.deployed(PLAIN, ADOPT), 'Retired');
    expect(await tenant.list(configMap(''), 'owner=helm')).toEqual([]);
    await follow(tenant, WAY_BACK);
    expect(await helmOk(tenant, 'upgrade shop .', PLAIN)).toContain('REVISION: 2');

    // The objects still have the marks of the App, which is now created again.
    const repository = await tenant.repository('again');
    const again = await tenant.handle('shop', repository, { fetch: [{ git: { url: repository.url } }] }).push(PLAIN);
    await tenant.create(again.manifest);
    await expectRecord(again, 'Retired');
  });

  test('a record that is retired by hand has the same form', async ({ tenant }) => {
    await helmOk(tenant, 'install shop .', PLAIN);
    const record = await revisionsIn(tenant);
    await follow(tenant, BY_HAND);
    expect([await revisionsIn(tenant), await retiredIn(tenant)]).toEqual([{}, record]);
    expect((await tenant.live(revision(1, 'towline-retired-'))).type).toBe('towline-retired-helm.sh/release.v1');
    await expectRecord(await tenant.deployed(PLAIN, ADOPT), 'Retired');
  });

  test("an object that the App creates with Helm's marks is of no release", async ({ tenant }) => {
    const marks = { 'meta.helm.sh/release-name': 'other', 'meta.helm.sh/release-namespace': 'kube-system' };
    const app = await tenant.deployed(chartOf([withMetadata(deployment('web'), { annotations: marks })]));
    expect((await app.barrier()).helmReleases).toBeUndefined();
  });

  test('an App that has adopted nothing of Helm asks for no record', async ({ tenant }) => {
    await tenant.create(configMap('map'));
    const app = await tenant.deployed(chartOf([configMap('map'), secret('login', { password: RANDOM })]), ADOPT);
    expect((await app.barrier()).helmReleases).toBeUndefined();
    const uris = (await auditedRequests(tenant.namespace)).map(({ requestURI }) => requestURI);
    expect(uris.filter((uri) => /owner%3D|helmreleases/.test(uri))).toEqual([]);
  });
});
