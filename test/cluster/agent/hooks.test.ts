import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { kubectl } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startLogNode } from '../../support/kubelet.ts';
import { annotated, claim, configMap, job, namespace, podSpec, secret, withMetadata } from '../../support/manifests.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { writesOf } from '../../support/writes.ts';

const hook = (object: KubeObject, moments: string): KubeObject => annotated(object, { 'towline.dev/hook': moments });
const helm = (object: KubeObject, moments: string, more: Record<string, string> = {}): KubeObject =>
  annotated(object, { 'helm.sh/hook': moments, ...more });
const version = (text: string): KubeObject => configMap('main', { text });
const writeLogOf = async (tenant: Tenant): Promise<string> => (await writesOf(tenant)).join(' ');

test.concurrent('each hook runs at its own moment only, and once for each change', async ({ tenant, git }) => {
  const moments = ['install', 'upgrade', 'delete'].flatMap((event) => [`pre-${event}`, `post-${event}`]);
  const hooks = [...moments.map((moment) => hook(job(moment), moment)), helm(job('test'), 'test')];
  const app = await tenant.deployed([...hooks, version('1')]);
  expect((await app.barrier()).componentsReady).toBe('1/1');
  let expected = '+pre-install +main +post-install';
  expect(await writeLogOf(tenant)).toBe(expected);

  await app.deploy([...hooks, version('2')]);
  await app.deploy([...hooks, version('3')]);
  expected += ' +pre-upgrade ~main +post-upgrade -pre-upgrade +pre-upgrade ~main -post-upgrade +post-upgrade';
  expect(await writeLogOf(tenant)).toBe(expected);

  await git.stop();
  await app.remove();
  expect((await writeLogOf(tenant)).slice(expected.length)).toMatch(
    /^ \+pre-delete( -\S+){4} -main \+post-delete( -\S+-delete){2}$/,
  );
  expect([await tenant.present(...hooks), await tenant.list(secret('any'))]).toEqual([[], []]);
});

test.concurrent(
  "Helm's weights and delete policies hold, and a Namespace comes before its hook",
  async ({ tenant }) => {
    const made = `${tenant.namespace}-made`;
    const once = { 'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded' };
    const objects = [
      helm(job('a'), 'pre-install', { 'helm.sh/hook-weight': '5', ...once }),
      helm(withMetadata(job('c'), { namespace: made }), 'pre-install'),
      helm(job('b'), 'pre-install'),
      helm(secret('key'), 'pre-install', { 'helm.sh/hook-weight': '-1', ...once }),
      namespace(made),
      version('1'),
    ];
    await tenant.deployed(objects);
    expect(await writeLogOf(tenant)).toMatch(
      new RegExp(`^\\+${made} \\+key \\+b \\+c \\+a (-a -key|-key -a) \\+main$`),
    );
  },
);

test.concurrent("Argo CD's hooks run around and within a deploy, and on its failure", async ({ tenant }) => {
  const argo = (object: KubeObject, phase: string): KubeObject =>
    annotated(object, { 'argocd.argoproj.io/hook': phase });
  const generated = { ...job(''), metadata: { generateName: 'pre-' } } as unknown as KubeObject;
  const hooks = [
    argo(generated, 'PreSync'),
    argo(job('sync'), 'Sync'),
    argo(job('post'), 'PostSync'),
    argo(job('fail'), 'SyncFail'),
    argo(job('skip'), 'Skip'),
  ];
  const app = await tenant.deployed([...hooks, version('1')]);
  expect(await writeLogOf(tenant)).toBe('+pre-hook +main +sync +post');
  await (await app.push([...hooks, configMap('main', { 'no spaces': '' })])).failed('InvalidObject');
  await app.event(/^Ran: failure succeeded/);
  expect(await writeLogOf(tenant)).toBe('+pre-hook +main +sync +post -pre-hook +pre-hook -sync +sync +fail');
});

test.concurrent(
  'a failed pre-hook stops the deploy, shows its log without secrets, and runs again when deleted',
  async ({ tenant, onTestFinished }) => {
    onTestFinished(await startLogNode(tenant, 'connecting with not-for-show\nERROR: column "id" exists\n'));
    const app = await tenant.deployed([version('1'), secret('db'), configMap('old')]);
    const template = { spec: { ...podSpec('crash'), restartPolicy: 'Never', nodeName: tenant.namespace } };
    const migrate = hook(job('migrate', 'crash', { template }), 'pre-upgrade');
    const message = await (await app.push([version('2'), secret('db'), migrate])).failed('HookFailed');
    expect(message).toMatch(
      /pre-upgrade Job \S+migrate.*exit code 1.*connecting with \[redacted\]\nERROR: column "id" exists/s,
    );
    expect(JSON.stringify(await app.get())).not.toContain('not-for-show');
    expect([(await tenant.live(version(''))).data, await tenant.present(configMap('old'))]).toEqual([
      { text: '1' },
      ['old'],
    ]);

    await kubectl(['delete', 'job/migrate', '-n', tenant.namespace]);
    await tenant.live(migrate);
    await app.deploy([version('2'), secret('db'), hook(job('migrate'), 'pre-upgrade')]);
    await app.deploy([version('2'), secret('db')]);
    expect(await tenant.present(migrate, configMap('old'))).toEqual([]);
  },
);

test.concurrent(
  'a hook never deletes a claim, and an adopted release is upgraded, not installed',
  async ({ tenant }) => {
    await tenant.create(annotated(version('0'), { 'meta.helm.sh/release-name': 'shop' }));
    const late = { provisioner: 'example.com/disks', volumeBindingMode: 'WaitForFirstConsumer' };
    await tenant.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: tenant.namespace },
      ...late,
    });
    const scratch = helm(claim('scratch', { storageClassName: tenant.namespace }), 'pre-upgrade', {
      'helm.sh/hook-delete-policy': 'hook-succeeded',
    });
    const hooks = [helm(job('seed'), 'pre-install'), scratch];
    const app = await tenant.deployed([...hooks, version('1')], { apply: { adopt: true } });
    await app.deploy([...hooks, version('2')]);
    expect(await writeLogOf(tenant)).not.toMatch(/seed|-scratch/);
    expect(await tenant.present(scratch)).toEqual(['scratch']);
  },
);

test.concurrent('a suspended hook has not succeeded', async ({ tenant }) => {
  const app = await tenant.app([hook(job('queued', '1', { suspend: true }), 'pre-install'), version('1')]);
  await app.describes(/Job \S+queued.*suspended/);
  expect(await tenant.present(version('1'))).toEqual([]);
  await tenant.patch(job('queued'), { spec: { suspend: false } }, 'queue');
  await app.ready();
});

test.concurrent('a hook waits for the plan that runs the same Job, and each runs it once', async ({ tenant }) => {
  const shared = annotated(hook(job('shared', 'hang'), 'pre-upgrade'), { 'towline.dev/plan': 'migrate' });
  const app = await tenant.deployed([shared, version('1')]);
  await tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/run': 'migrate/1' } } });
  await app.until(({ plan }) => expect(plan?.state).toBe('Running'));
  await (await app.push([shared, version('2')])).describes(/plan migrate runs it first/);
  await tenant.finishJob('shared');
  await app.until(({ plan }) => expect(plan?.state).toBe('Succeeded'));
  await eventually(async () => {
    await tenant.finishJob('shared');
    expect((await app.get()).status?.appliedRevision).toBe(app.revision);
  });
  expect(await writeLogOf(tenant)).toBe('+main +shared -shared +shared ~main');
});

test.concurrent('a failed delete hook holds the teardown, and says how to go on without it', async ({ tenant }) => {
  const app = await tenant.deployed([version('1'), hook(job('drain', 'crash'), 'pre-delete')]);
  await tenant.delete(app.manifest);
  const { usefulErrorMessage = '' } = await app.condition({ type: 'DeleteFailed', reason: 'HookFailed' });
  expect(await tenant.present(version('1'))).toEqual(['main']);
  await tenant.delete(secret(/delete the Secret (\S+)\./.exec(usefulErrorMessage)?.[1] ?? ''));
  await tenant.gone(app.manifest);
  await app.event(/^HooksSkipped/);
  expect(await tenant.present(version('1'), job('drain'))).toEqual([]);
});
