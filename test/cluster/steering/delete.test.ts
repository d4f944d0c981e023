import { readFile } from 'node:fs/promises';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import { describeObject, idOf, type KubeObject } from '../../../src/api/object.ts';
import { shellWord } from '../../../src/host/suggest.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { startApiProxy, type Exchange } from '../../support/api-proxy.ts';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { appBehind, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import * as make from '../../support/manifests.ts';
import { annotated, appOf, claim, configMap, deployment, secret, withMetadata } from '../../support/manifests.ts';
import { run, start, type RunResult } from '../../support/run.ts';
import { towlineIn } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { MAIN, shellBlocksOf, shellWithTowline } from '../../support/towline.ts';
import { kubeconfigFile, userOf } from '../../support/user.ts';

const PAGE = 'docs/delete.md';
const [KEEP, PRUNE] = [{ 'towline.dev/prune': 'false' }, { 'towline.dev/prune': 'true' }];
const HELD = { finalizers: ['example.com/held'] };
/** No claim is bound on the shared cluster. */
const NO_WAIT = { apply: { wait: false } };
const env = { KUBECONFIG: cluster.kubeconfig };

/** In a process of its own, since a teardown would keep the shared one from other tests. */
function remove({ namespace }: Tenant, ...args: string[]): Promise<RunResult> {
  return run(process.execPath, [MAIN, 'delete', ...args, '-n', namespace], { env });
}

function child(name: string, objects: KubeObject[], spec: JsonMap = {}): KubeObject {
  const paths = Object.fromEntries(objects.map((object, index) => [`${index}.json`, JSON.stringify(object)]));
  return appOf(name, { fetch: [{ inline: { paths } }], ...spec });
}

function volumeOf({ namespace }: Tenant, claimName: string, claimNamespace = namespace): KubeObject {
  return make.manifest('v1', 'PersistentVolume', namespace, {
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      csi: { driver: 'none.example.com', volumeHandle: 'a' },
      claimRef: { namespace: claimNamespace, name: claimName },
      persistentVolumeReclaimPolicy: 'Delete',
    },
  });
}

function ownedBy({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject): Partial<KubeObject['metadata']> {
  return { ownerReferences: [{ apiVersion, kind, name, uid }] };
}

/** Runs `delete app` on a terminal. Each answer is typed after its `meanwhile` has run. */
async function answering(
  { namespace }: Tenant,
  ...answers: [text: string, meanwhile?: () => Promise<unknown>][]
): Promise<string> {
  const command = [process.execPath, MAIN, 'delete', 'app', '-n', namespace].map(shellWord).join(' ');
  const terminal = spawn('script', ['--quiet', '--command', command, '/dev/null'], { env: { ...process.env, ...env } });
  const closed = once(terminal, 'close');
  let output = '';
  terminal.stdout.on('data', (chunk: Buffer) => (output += chunk.toString()));
  for (const [index, [text, meanwhile]] of answers.entries()) {
    await eventually(() => expect(output.split('[y/N]'), output).toHaveLength(index + 2));
    await meanwhile?.();
    terminal.stdin.write(`${text}\n`);
  }
  await closed;
  return output;
}

function linesMarked(label: string, preview: string): string[] {
  const names = [...preview.matchAll(new RegExp(`^  ${label} +([^:\\n]+)`, 'gm'))].map(([, name = '']) => name);
  return [...new Set(names)].sort();
}

/** Deletes, and checks that the preview named exactly those of `objects` that then went, and those that stayed. */
async function expectAsPreviewed(
  tenant: Tenant,
  args: string[],
  went: KubeObject[],
  stayed: KubeObject[],
): Promise<string> {
  const namesOf = async (objects: KubeObject[]): Promise<string[]> =>
    (await Promise.all(objects.map((object) => tenant.live(object)))).map((live) => describeObject(idOf(live))).sort();
  const expected = [await namesOf(went), await namesOf(stayed)];
  const { code, stderr } = await remove(tenant, ...args, '--yes');
  expect(code, stderr).toBe(0);
  expect([linesMarked('goes', stderr), linesMarked('stays', stderr)]).toEqual(expected);
  expect(stderr).not.toMatch(/^ {2}(may go|unknown)/m);
  // A Widget cannot be asked for once its CRD has gone.
  const served = went.filter(({ kind }) => kind !== 'Widget');
  await eventually(async () => expect(await tenant.present(...served)).toEqual([]));
  expect(await tenant.present(...stayed)).toHaveLength(stayed.length);
  return stderr;
}

describe.concurrent('towline delete', () => {
  test(`does what ${PAGE} shows`, async ({ tenant }) => {
    const [plain = '', orphan = '', ...others] = shellBlocksOf(PAGE);
    expect(others).toEqual([]);
    const shell = (block: string): Promise<RunResult> =>
      shellWithTowline(block.replaceAll('team-a', tenant.namespace), { kubeconfig: cluster.kubeconfig });
    const objects = [configMap('settings'), deployment('web'), claim('data')];
    const app = await tenant.deployed(objects, { name: 'shop', ...NO_WAIT });
    await shell(orphan);
    expect(await tenant.present(app.manifest, ...objects)).toEqual(['settings', 'web', 'data']);
    await tenant.create(app.manifest);
    await app.succeeded();
    const shown = /```text\n(.*?)```/s.exec(await readFile(PAGE, 'utf8'))?.[1] ?? '';
    expect((await shell(plain)).stdout).toBe(
      `${shown}App team-a/shop deleted\n`.replaceAll('team-a', tenant.namespace),
    );
    expect(await tenant.present(...objects)).toEqual(['data']);
  });

  test('previews marks, users, volumes, hooks and its own rights', async ({ tenant }) => {
    const statefulSet = (name: string, whenDeleted: string): KubeObject => ({
      ...deployment(name, '1', {
        replicas: 1,
        persistentVolumeClaimRetentionPolicy: { whenDeleted },
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim('').spec }],
      }),
      kind: 'StatefulSet',
    });
    const volumes = [{ name: 'used', configMap: { name: 'used' } }];
    const pod = annotated(make.manifest('v1', 'Pod', 'kept', { spec: { ...make.podSpec(), volumes } }), KEEP);
    const rights = [make.role('own', []), make.binding('own', 'Role/own', tenant.deployer)];
    const going = [
      statefulSet('db', 'Retain'),
      statefulSet('cache', 'Delete'),
      annotated(claim('scratch', { volumeName: tenant.namespace }), PRUNE),
      secret('login'),
      ...rights,
    ];
    const staying = [pod, configMap('used'), annotated(secret('helm'), { 'helm.sh/resource-policy': 'keep' })];
    await tenant.create(volumeOf(tenant, 'scratch'));
    const hook = annotated(make.job('backup'), { 'towline.dev/hook': 'pre-delete' });
    const app = await tenant.deployed([...going, ...staying, hook], NO_WAIT);
    await eventually(async () =>
      expect((await tenant.live(claim('data-cache-0'))).metadata.ownerReferences).toHaveLength(1),
    );
    await app.change({ paused: true });
    await tenant.create(
      child('later', [configMap('later')], {
        dependsOn: [{ name: 'app' }],
        valuesFrom: [{ secretRef: { name: 'login' } }],
      }),
    );
    const preview = await expectAsPreviewed(
      tenant,
      ['app'],
      [...going, claim('data-cache-0')],
      [...staying, claim('data-db-0')],
    );
    expect(preview).toMatch(
      /data-cache-0: it goes with StatefulSet \S+; it has no volume.*scratch: the data of the volume \S+ IS LOST/s,
    );
    expect(preview).toMatch(/ConfigMap \S+used: a pod of Pod \S+kept still uses it/);
    expect(preview).toMatch(
      /It is paused.*delete hooks run.*: Job backup \(pre-delete\).*dependsOn.*later.*Other Apps need Secret \S+login/s,
    );
  });

  test('previews children, and the Namespaces and CRDs that they fill', async ({ tenant }) => {
    const space = (name: string): KubeObject => make.namespace(`${tenant.namespace}-${name}`);
    const within = (name: string, object: KubeObject): KubeObject =>
      withMetadata(object, { namespace: space(name).metadata.name });
    const [crd, widget] = [make.widgetCrd(tenant.group), make.widget(tenant.group, 'w')];
    const ofGrandchild = [within('emptied', make.service('web')), widget];
    const grandchild = child('grandchild', ofGrandchild);
    const [data, marked] = [
      within('stores', annotated(secret('data'), KEEP)),
      within('forced', annotated(configMap('marked'), KEEP)),
    ];
    const children = [
      child('child', [grandchild, data, marked]),
      child('noop', [configMap('left')], { noopDelete: true }),
    ];
    const kept = annotated(child('kept', [configMap('served')]), KEEP);
    const going = [space('emptied'), annotated(space('forced'), PRUNE), crd, ...children];
    await tenant.deployed([...going, space('stores'), space('shared'), kept]);
    const [foreign, lost] = [within('shared', configMap('foreign')), within('forced', configMap('lost'))];
    for (const object of [foreign, lost]) await tenant.create(object);
    const went = [...going, grandchild, ...ofGrandchild, marked, lost];
    await expectAsPreviewed(tenant, ['app'], went, [space('stores'), space('shared'), kept, data, configMap('left')]);
    expect(await tenant.present(foreign, configMap('served'))).toEqual(['foreign', 'served']);
  });

  test('says of nothing that it stays if Kubernetes takes it along', async ({ tenant }) => {
    const space = annotated(make.namespace(`${tenant.namespace}-forced`), PRUNE);
    const { name: namespace } = space.metadata;
    const [kept, left] = [annotated(configMap('kept'), KEEP), configMap('left')];
    const children = [child('child', [configMap('owner')]), child('noop', [left], { noopDelete: true })];
    await tenant.deployed([space, volumeOf(tenant, 'data', namespace), kept, ...children], NO_WAIT);
    await tenant.patch(kept, { metadata: ownedBy(await tenant.live(configMap('owner'))) });
    await tenant.patch(left, { metadata: ownedBy(await tenant.live(kept)) });
    const database = await tenant.create(withMetadata(configMap('database'), { namespace }));
    const data = withMetadata(claim('data', { volumeName: tenant.namespace }), { namespace, ...ownedBy(database) });
    await tenant.create(data);
    const { stderr } = await remove(tenant, 'app', '--yes');
    expect(await tenant.present(data)).toEqual([]);
    await Promise.all([tenant.gone(kept), tenant.gone(left)]);
    expect(linesMarked('stays', stderr)).toEqual([]);
    expect(stderr).toMatch(/goes +PersistentVolumeClaim \S+data: it goes with Namespace .* IS LOST/);
  });

  test('does not say that an App whose record was removed has no objects', async ({ tenant }) => {
    const app = await tenant.deployed([configMap('a')]);
    const unserved = { 'towline.dev/shard': 'unserved' };
    await tenant.patch(app.manifest, { metadata: { labels: unserved, annotations: { 'towline.dev/record': null } } });
    const { stdout } = await towlineIn(tenant, 'delete', 'app', '--dry-run');
    expect(stdout).toMatch(/unknown +its objects: .*record.*THIS IS NOT ALL/s);
  });

  test('takes an instance, and warns of what comes back or waits', async ({ tenant }) => {
    const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
    const [blog] = await Promise.all([
      definition.ready('blog', { host: 'a' }),
      definition.ready('docs', { host: 'a' }),
    ]);
    const previewOf = async (name: string): Promise<string> =>
      (await towlineIn(tenant, 'delete', name, '--dry-run')).stdout;
    expect(await previewOf(appBehind(blog).metadata.name)).toMatch(/deploys the instance Site.*IS CREATED AGAIN/);
    const [site, inner] = [definition.site('wiki', { host: 'a' }), child('inner', [configMap('inner')])];
    await tenant.deployed([site, inner]);
    expect(await previewOf('inner')).toMatch(/The App \S+\/app deploys it, so it IS CREATED AGAIN/);
    await expectAsPreviewed(tenant, ['app'], [site, configMap('wiki'), inner, configMap('inner')], []);
    await expectAsPreviewed(tenant, [`site.${tenant.group}/blog`], [configMap('blog')], []);
    await expectAsPreviewed(tenant, [`site.${tenant.group}/docs`, '--orphan'], [], [configMap('docs')]);
    expect(await tenant.list(appOf('', {}))).toEqual([]);
  });

  test('with --orphan, keeps the objects although a parent or a definition sets noopDelete to false', async ({
    tenant,
  }) => {
    const definition = await TestDefinition.served(tenant, SHOWS_VALUES, { app: { noopDelete: false } });
    const inner = child('inner', [configMap('inner')], { noopDelete: false });
    await Promise.all([definition.ready('blog', { host: 'a' }), tenant.deployed([inner])]);
    const uids = (): Promise<unknown> => Promise.all(['blog', 'inner'].map((name) => tenant.uid(configMap(name))));
    const before = await uids();
    await expectAsPreviewed(tenant, [`site.${tenant.group}/blog`, '--orphan'], [], [configMap('blog')]);
    await expectAsPreviewed(tenant, ['inner', '--orphan'], [], [configMap('inner')]);
    expect(await uids()).toEqual(before);
  });

  test('with --orphan, needs no agent until later', async ({ tenant }) => {
    const app = await tenant.deployed([configMap('a')]);
    const moveTo = (shard: string | null): Promise<unknown> =>
      tenant.patch(app.manifest, { metadata: { labels: { 'towline.dev/shard': shard } } });
    await moveTo('unserved');
    const { code, stderr } = await remove(tenant, 'app', '--orphan', '--yes', '--timeout', '0s');
    expect([code, stderr]).toEqual([3, expect.stringContaining('waiting for the agent')]);
    await moveTo(null);
    await tenant.gone(app.manifest);
    expect(await tenant.present(configMap('a'))).toEqual(['a']);
  });

  test('previews another cluster through its kubeconfig', async ({ tenant }) => {
    await tenant.create(secret('kubeconfig', { value: kubeconfigOf(cluster.access) }));
    const remote = { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: tenant.namespace };
    await tenant.deployed([configMap('a'), claim('data')], {
      serviceAccountName: undefined,
      cluster: remote,
      ...NO_WAIT,
    });
    const preview = await expectAsPreviewed(tenant, ['app'], [configMap('a')], [claim('data')]);
    expect(preview).toContain(`Its objects are in the cluster ${cluster.access.server}`);
  });

  test('says what the user may not read or do', async ({ tenant }) => {
    const app = await tenant.deployed([configMap('a'), secret('hidden')]);
    const KUBECONFIG = await userOf(tenant, [
      { apiGroups: ['*'], resources: ['apps', 'configmaps'], verbs: ['get', 'list', 'delete'] },
    ]);
    const { code, stderr } = await towline(['delete', 'app', '--orphan', '--yes'], { env: { KUBECONFIG } });
    expect([code, stderr]).toEqual([1, expect.stringContaining('sets noopDelete on the App, which you cannot patch')]);
    const { stdout } = await towline(['delete', 'app', '--dry-run'], { env: { KUBECONFIG } });
    expect(stdout).toMatch(
      /goes +ConfigMap.*unknown +objects of the kind Secret.*with your rights.*THIS IS NOT ALL.*other namespaces/s,
    );
    expect(await tenant.present(app.manifest)).toEqual(['app']);
  });

  test('says what would hold the teardown up, and what it cannot know', async ({ tenant, newTenant }) => {
    const definition = new TestDefinition(tenant, await tenant.repository('site'));
    await definition.repository.commit(SHOWS_VALUES);
    const agent = withMetadata(deployment('towline'), { labels: { 'app.kubernetes.io/name': 'towline' } });
    Object.assign(valueAt(agent, 'spec', 'template', 'spec') as JsonMap, { serviceAccountName: 'default' });
    const space = make.namespace(`${tenant.namespace}-raced`);
    await tenant.create(definition.manifest);
    const siblings = [
      child('a', [space]),
      child('b', [withMetadata(configMap('b'), { namespace: space.metadata.name })], { dependsOn: [{ name: 'a' }] }),
    ];
    await tenant.deployed([definition.manifest, agent, ...siblings]);
    await definition.ready('blog', { host: 'a' });
    const { stdout } = await towlineIn(tenant, 'delete', 'app', '--dry-run');
    expect(linesMarked('may go', stdout)).toEqual([
      `Deployment ${tenant.namespace}/towline`,
      `Namespace ${space.metadata.name}`,
    ]);
    expect(stdout).toMatch(
      /waits until the instances of AppDefinition \S+ are gone, and does not delete them: Site \S+blog/,
    );

    const verbs = ['get', 'list', 'watch', 'create', 'patch'];
    const limited = await newTenant({ rules: [{ apiGroups: [''], resources: ['configmaps'], verbs }] });
    await limited.deployed([configMap('a')]);
    const previewOf = async (): Promise<string> => (await towlineIn(limited, 'delete', 'app', '--dry-run')).stdout;
    expect(await previewOf()).toMatch(/will fail: its account may not delete or release ConfigMap/);
    await limited.delete(make.account('deployer'));
    expect(await previewOf()).toContain('Its account deployer does not exist');
  });

  test('deletes only what was confirmed', async ({ tenant }) => {
    const app = await tenant.deployed([configMap('a')], { noopDelete: true });
    const answer = (...step: Parameters<typeof answering>[1]): Promise<string> => answering(tenant, step);
    expect(await towlineIn(tenant, 'delete', 'app')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no terminal') as string,
    });
    expect(await answer('')).toMatch(/This is the cluster \S+ Go on.*you did not answer yes/s);
    const replace = async (): Promise<void> => {
      await app.remove();
      await tenant.create(app.manifest);
      await app.succeeded();
    };
    expect(await answer('y', replace)).toContain('was deleted and created again since the preview');
    expect(await answer('y', () => app.change({ noopDelete: false }))).toContain('has changed since the preview');
    expect(await tenant.present(app.manifest, configMap('a'))).toEqual(['app', 'a']);
    expect(await answer('y')).toContain('/app deleted');
    expect(await tenant.present(configMap('a'))).toEqual([]);
  });

  test('asks again if more would go than was shown', async ({ tenant }) => {
    const kept = annotated(secret('kept'), KEEP);
    const app = await tenant.deployed([kept]);
    const output = await answering(tenant, ['y', () => app.deploy([secret('kept'), configMap('new')])], ['no']);
    expect(output).toMatch(/has changed.*goes +ConfigMap \S+new.*goes +Secret \S+kept.*you did not answer yes/s);
    expect(await tenant.present(app.manifest, kept)).toEqual(['app', 'kept']);
  });

  test('says what is left behind when it fails or is interrupted halfway', async ({ tenant }) => {
    const app = await tenant.deployed([withMetadata(configMap('held'), HELD)]);
    const proxy = await startApiProxy(cluster.access);
    const KUBECONFIG = kubeconfigFile(proxy.access, tenant.namespace);
    const deleting = (...flags: string[]): ReturnType<typeof start> =>
      start(process.execPath, [MAIN, 'delete', 'app', '--yes', ...flags], { env: { KUBECONFIG } });
    const instead = (method: string, act: (exchange: Exchange) => unknown): void => {
      proxy.handle = async (exchange) => (exchange.request.method === method ? await act(exchange) : exchange.relay());
    };

    instead('DELETE', ({ response }) => response.writeHead(403).end());
    expect((await deleting('--orphan').done).code).toBe(1);
    expect((await app.get()).spec.noopDelete).toBeFalsy();

    const orphaning = deleting('--orphan');
    instead('DELETE', () => orphaning.child.kill('SIGINT'));
    expect((await orphaning.done).stderr).toMatch(/interrupted.*may have noopDelete/);

    await app.change({ noopDelete: null });
    instead('DELETE', async ({ send, response }) => {
      await send();
      response.writeHead(504).end();
    });
    expect((await deleting().done).stderr).toMatch(/may have begun/);

    let reads = 0;
    instead('GET', ({ request, response, relay }) =>
      request.url?.endsWith('/apps/app') && reads++ > 0 ? response.writeHead(403).end() : relay(),
    );
    expect((await deleting().done).stderr).toMatch(/The deletion goes on/);

    reads = 0;
    instead('GET', ({ relay }) => reads++ === 0 && relay());
    expect(await deleting('--timeout', '0s').done).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/does not answer.*The deletion goes on/s) as string,
    });
    await tenant.patch(configMap('held'), { metadata: { finalizers: null } });
  });

  test("says why a child's teardown is stuck, and that it goes on", async ({ tenant }) => {
    const held = withMetadata(configMap('held'), HELD);
    const stuck = child('stuck', [held]);
    await tenant.deployed([stuck, configMap('rest')]);
    const following = start(process.execPath, [MAIN, 'delete', 'app', '--yes', '-n', tenant.namespace], { env });
    await eventually(() => expect(following.output.stderr).toMatch(/App \S+stuck: Deleting: .*example.com\/held/));
    following.child.kill('SIGINT');
    expect(await following.done).toMatchObject({
      code: 130,
      stderr: expect.stringContaining('The deletion goes on') as string,
    });
    const late = await towlineIn(tenant, 'delete', 'app', '--timeout', '0s');
    expect([late.code, late.stderr]).toEqual([3, expect.stringMatching(/--timeout.*example.com\/held.*goes on/s)]);
    await tenant.patch(stuck, { spec: { deploy: [{ apply: { timeout: '1s' } }] } });
    const failed = await remove(tenant, 'app');
    expect([failed.code, failed.stderr]).toEqual([
      1,
      expect.stringMatching(/is stuck.*DeleteFailed.*example.com\/held/s),
    ]);
    expect((await remove(tenant, 'app', '--orphan', '--yes')).code).toBe(0);
    expect(await tenant.present(configMap('rest'))).toEqual(['rest']);
    await tenant.patch(held, { metadata: { finalizers: null } });
  });

  test('with --orphan, no version of the App is deleted without noopDelete', async ({ tenant }) => {
    const inner = child('inner', [configMap('inner')]);
    const hook = annotated(configMap('hook'), { 'towline.dev/hook': 'pre-delete' });
    await tenant.deployed([inner, configMap('a'), hook]);
    expect(await expectAsPreviewed(tenant, ['app', '--orphan'], [], [inner, configMap('a')])).toContain(
      'hooks do not run',
    );
    const isDeleted = ({ metadata }: App): boolean => metadata.deletionTimestamp !== undefined;
    await eventually(() => tenant.seen.some(isDeleted));
    const deleted = tenant.seen.filter(isDeleted);
    expect(new Set(deleted.map(({ metadata, spec }) => `${metadata.name} ${spec.noopDelete}`))).toEqual(
      new Set(['app true']),
    );
    expect(await tenant.present(configMap('inner'), hook)).toEqual(['inner']);
  });
});
