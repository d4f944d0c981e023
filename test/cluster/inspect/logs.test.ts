import { expect } from 'vitest';
import { textAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { inspect } from '../../../src/client/inspection.ts';
import { readManifests } from '../../../src/client/manifest/manifests.ts';
import { ClusterReader } from '../../../src/client/reader.ts';
import { Discovery } from '../../../src/kube/discovery.ts';
import { plainLister } from '../../../src/kube/lists.ts';
import { issueToken } from '../../../src/sandbox/agent-process.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { BEHAVIOUR_ANNOTATION } from '../../../src/sandbox/pod-status.ts';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { startFailingApi } from '../../support/failing-api.ts';
import {
  annotated,
  configMap,
  manifest,
  podSpec,
  secret,
  widget,
  widgetCrd,
  withMetadata,
} from '../../support/manifests.ts';
import { PodLogs } from '../../support/pod-logs.ts';
import { start, type Running, type RunResult } from '../../support/run.ts';
import { encrypted, newAgeKey } from '../../support/sops.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { MAIN, shellBlocksOf, shellWithTowline } from '../../support/towline.ts';
import { readerOf, userOf } from '../../support/user.ts';

const POD = manifest('v1', 'Pod', '');
const USES_DB = mainWith({ envFrom: [{ secretRef: { name: 'db' } }] });

function mainWith(fields: JsonMap): JsonMap {
  return { containers: [{ name: 'main', image: 'example.com/app:1', ...fields }] };
}

/** Pod names lose their random part. */
function plain(text: string): string[] {
  return text
    .replace(/(?<=\b(?:web|migrate|api|missing))(-[a-z\d]+)+/g, '')
    .split('\n')
    .slice(0, -1);
}

async function logsOf(
  tenant: Tenant,
  line: string,
  kubeconfig = cluster.kubeconfig,
): Promise<RunResult & Record<'lines' | 'notes', string[]>> {
  const result = await towline(['logs', ...line.split(' '), '-n', tenant.namespace, '--kubeconfig', kubeconfig]);
  return { ...result, lines: plain(result.stdout).sort(), notes: plain(result.stderr).sort() };
}

function follow({ namespace }: Tenant, ...flags: string[]): Running {
  const running = start(process.execPath, [
    MAIN,
    'logs',
    'app',
    '-f',
    '-n',
    namespace,
    '--kubeconfig',
    cluster.kubeconfig,
    ...flags,
  ]);
  onTestFinished(async () => {
    running.child.kill();
    await running.done;
  });
  return running;
}

/** Times in objects are cut to the second, so a change is only known to be later than these pods after this. */
async function secondAfterPods(tenant: Tenant): Promise<void> {
  const created = (await tenant.list(POD)).map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? ''));
  await eventually(() => Date.now() > Math.max(...created) + 1000);
}

function ownedBy({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject, object: KubeObject): KubeObject {
  return withMetadata(object, { ownerReferences: [{ apiVersion, kind, name, uid }] });
}

test('logs prints what the pods of an App have written, masked, and says what it cannot print', async ({
  tenant,
  newTenant,
}) => {
  const [logs, away] = await Promise.all([PodLogs.start(tenant), newTenant(), tenant.create(widgetCrd(tenant.group))]);
  const setup = { ...USES_DB, initContainers: [{ name: 'setup', image: 'example.com/setup:1' }] };
  const hook = annotated(logs.job('migrate'), { 'towline.dev/hook': 'pre-install' });
  const removed = annotated(logs.job('seed'), {
    'helm.sh/hook': 'pre-install',
    'helm.sh/hook-delete-policy': 'hook-succeeded',
  });
  const api = withMetadata(logs.deployment('api', 'crash'), { namespace: away.namespace });
  const objects = [logs.deployment('web', '1', setup), api, logs.deployment('missing', 'missing'), hook, removed];
  const unplaced = manifest('v1', 'Pod', 'unplaced', { spec: podSpec() });
  const key = { key: 'not-for-show', pem: 'first-line-of-a-key\nsecond-line-of-it' };
  await tenant.deployed([...objects, unplaced, secret('db', key), widget(tenant.group, 'db')], {
    name: 'shop',
    apply: { wait: false },
  });
  const pod = (name: string): KubeObject =>
    manifest('v1', 'Pod', name, { spec: { ...podSpec(), nodeName: tenant.namespace } });
  const set = await tenant.create(ownedBy(await tenant.live(widget(tenant.group, 'db')), widget(tenant.group, 'set')));
  await tenant.create(ownedBy(set, pod('operated')));
  const { labels, annotations } = (await tenant.live(logs.deployment('web'))).metadata;
  await tenant.create(withMetadata(pod('copy'), { labels, annotations }));
  logs.write('web/main', 'old', new Date(Date.now() - 3_600_000));
  logs.write('web/main', `\x1b[31mnot-for\x1b[0m-show\x1b]0;title\x07\x00\u202e\n${key.pem}`);
  logs.write('api/main', 'panic');
  logs.restart('api/main');
  for (const name of ['web/setup', 'migrate/main', 'operated/main', 'copy/main', 'api/main']) logs.write(name, 'hello');

  await eventually(async () => {
    const { lines, notes, code } = await logsOf(tenant, 'shop --since 10m');
    expect([lines, notes, code]).toEqual([
      [
        '[migrate] hello',
        '[operated] hello',
        `[${away.namespace}/api] hello`,
        '[web/main] [redacted]',
        '[web/main] [redacted]',
        '[web/main] [redacted]  ',
        '[web/setup] hello',
      ],
      [
        'Job/seed: It succeeded in pre-install, and its pod is gone. Only the output of a failure is kept.',
        'missing: The container has not started (ImagePullBackOff).',
        `${away.namespace}/api: The container waits (CrashLoopBackOff). This is the log of its last run (Error, exit code 1).`,
        'unplaced: The pod is on no node, so it has no log.',
      ],
      0,
    ]);
  });
  const previous = await logsOf(tenant, 'shop --previous');
  expect(previous.lines).toEqual([`[${away.namespace}/api] panic`]);
  expect(previous.notes).toContain('web/main: The container has not restarted, so it has no previous log.');
  expect((await logsOf(tenant, 'shop deployment/web -c main --tail 1 --timestamps')).stdout).toMatch(
    /^\S+ 20\S+Z \[redacted\]\n$/,
  );
  expect(await logsOf(tenant, 'shop pod/copy')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('not an object of shop'),
  });
  expect((await logsOf(tenant, 'shop -c mian')).stderr).toMatch(/no container mian\. The pods have .*setup/);

  const status = await towline(['status', 'shop', '-n', tenant.namespace, '--kubeconfig', cluster.kubeconfig]);
  for (const name of ['api', 'missing']) {
    expect(status.stdout).toMatch(new RegExp(`ReplicaSet/${name}-.* Failed .*\n.*Pod/${name}-.* Failed `));
  }
  expect(status.stdout).toMatch(/Widget\/db .*\n +└─ Pod\/operated/);

  const viewer = await readerOf(tenant, 'apps', 'deployments', 'replicasets', 'jobs', 'pods', 'pods/log');
  const limited = await logsOf(tenant, 'shop', viewer);
  expect([limited.lines, limited.code]).toEqual([['[migrate] hello'], 1]);
  expect(limited.stderr).toContain(`may quote the Secret ${tenant.namespace}/db, which you may not read. To print it`);
  expect((await logsOf(tenant, 'shop --allow-unmasked', viewer)).stdout).toContain('not-for-show');
  await tenant.patch(manifest('rbac.authorization.k8s.io/v1', 'Role', 'reader'), [
    { op: 'remove', path: '/rules/0/resources/5' },
  ]);
  await eventually(async () =>
    expect((await logsOf(tenant, 'shop', viewer)).stderr).toContain('You may not read this log.'),
  );

  const [example = ''] = shellBlocksOf('docs/logs.md');
  const script = example.replaceAll('team-a', tenant.namespace).replace(/^.* -f .*$/m, '');
  expect((await shellWithTowline(script, { kubeconfig: cluster.kubeconfig })).stdout).toContain('panic');
});

test('logs -f loses and repeats no line through a cut, a restart and a new pod, and ends with its pipe', async ({
  tenant,
}) => {
  const logs = await PodLogs.start(tenant);
  const app = await tenant.deployed([logs.deployment('web', '1', USES_DB), secret('db')]);
  const now = new Date();
  logs.write('web/main', 'before the tail', new Date(now.getTime() - 1));
  logs.write('web/main', 'same\nsame', now);
  const { output, child, done } = follow(tenant, '--tail', '2');
  const expected = ['[web] same', '[web] same'];
  const prints = (...lines: string[]): Promise<void> => {
    expected.push(...lines);
    return eventually(() => expect(plain(output.stdout), output.stderr).toEqual(expected));
  };
  await prints();
  logs.cut('web/main', `${now.toISOString()} half a line: not-for`);
  logs.write('web/main', 'same\nhalf a line: not-for-show', now);
  await prints('[web] same', '[web] half a line: [redacted]');

  logs.cut('web/main');
  logs.write('web/main', 'last words');
  logs.restart('web/main');
  logs.write('web/main', 'next run', new Date(Date.now() + 1));
  await prints('[web] last words', '[web] next run');

  logs.write('api/main', 'one\ntwo\nthree');
  await app.deploy([
    logs.deployment('web', '1', USES_DB),
    logs.deployment('api'),
    secret('db', { key: 'the-next-value' }),
  ]);
  await prints('[api] one', '[api] two', '[api] three');
  logs.write('web/main', 'not-for-show, the-next-value');
  await prints('[web] [redacted], [redacted]');

  child.stdout?.destroy();
  logs.write('web/main', 'unread');
  const { code, stderr } = await done;
  // The command may or may not see the new pod before its container has started.
  const notes = plain(stderr).filter((note) => !note.startsWith('api: The container has not started'));
  expect([code, notes]).toEqual([0, []]);
});

test('a log is withheld if its pod may have a value that the Secret no longer has', async ({ tenant }) => {
  const [logs] = await Promise.all([PodLogs.start(tenant), tenant.create(secret('db'))]);
  const optional = mainWith({ envFrom: [{ secretRef: { name: 'none', optional: true } }] });
  await tenant.deployed([logs.deployment('web', '1', USES_DB), logs.deployment('api', '1', optional)]);
  logs.write('web/main', 'not-for-show');
  logs.write('api/main', 'hello');
  await secondAfterPods(tenant);
  await tenant.patch(secret('db'), { metadata: { labels: { team: 'a' } } }, 'kubectl-label');
  expect((await logsOf(tenant, 'app')).lines).toEqual(['[api] hello', '[web] [redacted]']);
  await tenant.patch(secret('db'), { stringData: { key: 'the-next-value' } });
  const { lines, stderr } = await logsOf(tenant, 'app');
  expect([lines, stderr]).toEqual([['[api] hello'], expect.stringContaining('may quote a former value of the Secret')]);
  const { output } = follow(tenant);
  await eventually(() => expect([plain(output.stdout), output.stderr]).toEqual([lines, stderr]));

  logs.restart('web/main');
  logs.write('web/main', 'read the-next-value');
  // The stand-in kubelet then reports restarts, and a last run that began at `startTime`.
  const status = { startTime: new Date(Date.now() + 60_000).toISOString() };
  for (const pod of await tenant.list(POD, 'app=web')) {
    await tenant.patch(
      pod,
      { metadata: { annotations: { [BEHAVIOUR_ANNOTATION]: 'crash' } }, status },
      'test',
      'status',
    );
  }
  await eventually(() => expect(plain(output.stdout)).toEqual([...lines, '[web] read [redacted]']));
});

test('logs -f repeats no log after its pods could not be listed', async ({ tenant }) => {
  const [logs, api] = await Promise.all([PodLogs.start(tenant), startFailingApi(cluster.access)]);
  const app = await tenant.deployed([logs.deployment('web')]);
  logs.write('web/main', 'before');
  const { output } = follow(tenant, '--kubeconfig', api.kubeconfig);
  await eventually(() => expect(plain(output.stdout)).toEqual(['[web] before']));
  api.fail((url) => (url.includes('/pods?') ? 403 : undefined));
  await eventually(() => expect(output.stderr).toContain('You may not list pods'));
  logs.write('api/main', 'new pod');
  await app.deploy([logs.deployment('web'), logs.deployment('api')]);
  api.mend();
  await eventually(() => expect(output.stdout).toContain('new pod'));
  logs.write('web/main', 'after');
  await eventually(() => expect(plain(output.stdout)).toEqual(['[web] before', '[api] new pod', '[web] after']));
});

test('an App with secret values in another namespace keeps its logs and manifests through upgrades', async ({
  tenant,
  newTenant,
}) => {
  const away = await newTenant();
  const [logs] = await Promise.all([PodLogs.start(away), tenant.create(secret('values', { v: 'user: postgres' }))]);
  const release = (key: string, version: string, tag = '1'): KubeObject[] => {
    const env = [{ name: 'KEY', value: key }];
    const container = mainWith({ image: `example.com/app:${tag}`, env });
    const db = withMetadata(secret('db', { key }), { labels: { version } });
    return [
      db,
      configMap('for-postgres'),
      logs.deployment('web', '1', USES_DB),
      logs.deployment('api', '1', container),
    ];
  };
  const spec = {
    apply: { intoNs: away.namespace, wait: false },
    valuesFrom: [{ secretRef: { name: 'values' } }],
    template: [{ nunjucks: {} }],
  };
  const app = await tenant.deployed(release('not-for-show', 'a'), spec);
  logs.write('web/main', 'not-for-show');
  logs.write('api/main', 'not-for-show');
  const [api, web] = ['api', 'web'].map((name) => `[${away.namespace}/${name}] [redacted]`);
  await eventually(async () => expect((await logsOf(tenant, 'app')).lines).toEqual([api, web]));
  await secondAfterPods(away);
  await app.deploy(release('not-for-show', 'b'));
  expect((await logsOf(tenant, 'app')).lines).toEqual([api, web]);

  await app.deploy(release('the-next-value', 'b', 'missing'));
  const { lines, stderr } = await logsOf(tenant, 'app');
  expect([lines, stderr]).toEqual([[api], expect.stringContaining('may quote a former value')]);
  const { client } = tenant;
  const reader = new ClusterReader(client, plainLister(client), await new Discovery(client).apis());
  const found = await inspect(reader, await app.get());
  expect(found.nodes.flatMap(({ kind, name }) => (kind === 'ConfigMap' ? name : []))).toEqual(['for-postgres']);
  const manifests = await Promise.all(found.nodes.map((node) => readManifests(reader, found, node, false)));
  expect(JSON.stringify(manifests)).not.toMatch(/not-for-show|the-next-value|"differs"|no longer has it/);
});

test('logs finds the pods of an instance, and a failed plan, and tells how to read another cluster', async ({
  tenant,
}) => {
  const logs = await PodLogs.start(tenant);
  const backup = annotated(logs.job('migrate', 'crash'), { 'towline.dev/plan': 'backup' });
  const token = await issueToken(tenant.client, tenant.deployer);
  await tenant.create(secret('kubeconfig', { value: kubeconfigOf({ ...cluster.access, token }) }));
  const remote = { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: tenant.namespace };
  const [definition] = await Promise.all([
    TestDefinition.served(tenant, { 'app.yaml': [logs.deployment('web'), backup].map(toYaml).join('---\n') }),
    tenant.deployed([logs.deployment('api')], { name: 'remote', serviceAccountName: undefined, cluster: remote }),
  ]);
  await definition.ready('blog', {});
  logs.write('web/main', 'hello');
  logs.write('migrate/main', 'disk full');
  const [site, ...flags] = [`site.${tenant.group}/blog`, '-n', tenant.namespace, '--kubeconfig', cluster.kubeconfig];
  await towline(['run', site, 'backup', ...flags]);
  expect((await logsOf(tenant, site)).lines).toEqual(['[migrate] disk full', '[web] hello']);
  expect((await towline(['status', site, ...flags])).stdout).toMatch(
    /For its logs: towline logs site\S*\/blog -n \S+ job\/migrate /,
  );
  await tenant.delete(backup);
  await eventually(async () => {
    expect((await logsOf(tenant, `${site} job/migrate`)).stderr).toMatch(
      /failed in plan backup, and its pod is gone.*\n  disk full\n$/,
    );
  });
  const { stdout, stderr, code } = await logsOf(tenant, 'remote -f');
  expect([stdout, code]).toEqual(['', 1]);
  expect(stderr).toContain(
    `another cluster. Read their logs with your own context for it: kubectl logs deployment/api -n ${tenant.namespace}`,
  );
});

test('logs masks the values of a SOPS file that went into no Secret, in any namespace', async ({
  tenant,
  newTenant,
}) => {
  const [logs, key, away] = await Promise.all([PodLogs.start(tenant), newAgeKey(), newTenant()]);
  const near = configMap('near', { key: 'beside-the-app' });
  const far = withMetadata(configMap('far', { key: 'somewhere-else' }), { namespace: away.namespace });
  const flags = ['--encrypted-regex', '^data$'];
  const files = {
    'web.yaml': toYaml(logs.deployment('web')),
    'maps.sops.yaml': await encrypted('maps.sops.yaml', [near, far].map(toYaml).join('---\n'), [key], flags),
  };
  await tenant.create(secret('age', { key: key.file }));
  await tenant.deployed(files, {
    template: [{ sops: { age: { privateKeysSecretRef: { name: 'age' } } } }],
  });
  logs.write('web/main', 'read beside-the-app and somewhere-else');
  expect((await logsOf(tenant, 'app')).lines).toEqual(['[web] read [redacted] and [redacted]']);
  const viewer = await userOf(tenant, [
    { apiGroups: ['*'], resources: ['apps', 'deployments', 'replicasets', 'pods', 'pods/log'], verbs: ['*'] },
    { apiGroups: [''], resources: ['secrets'], resourceNames: ['age'], verbs: ['get'] },
  ]);
  const { output } = follow(tenant, '--kubeconfig', viewer);
  await eventually(() =>
    expect(output).toEqual({ stdout: '', stderr: expect.stringContaining('may quote a SOPS file') }),
  );
  await tenant.patch(manifest('rbac.authorization.k8s.io/v1', 'Role', 'reader'), [
    { op: 'remove', path: '/rules/1/resourceNames' },
  ]);
  await eventually(async () => {
    const { stdout, stderr } = await logsOf(tenant, 'app', viewer);
    expect([stdout, stderr]).toEqual(['', expect.stringContaining('in a ConfigMap that could not be listed')]);
  });
});

test('logs -f follows 50 containers at once, and names the one that waits', async ({ tenant }) => {
  const logs = await PodLogs.start(tenant);
  const containers = Array.from({ length: 51 }, (_, at) => ({ name: `c${at}`, image: 'example.com/app:1' }));
  await tenant.deployed([logs.deployment('web', '1', { containers })], { apply: { wait: false } });
  await eventually(async () => (await tenant.list(POD)).some((pod) => textAt(pod, 'status', 'phase') === 'Running'));
  for (const { name } of containers) logs.write(`web/${name}`, 'hello');
  const { output } = follow(tenant);
  await eventually(() => expect(plain(output.stdout)).toHaveLength(50));
  expect(plain(output.stderr)).toEqual(['web/c0: The log waits, since too many are followed at once.']);
  logs.cut('web/c1');
  await eventually(() => expect(plain(output.stdout).slice(50)).toEqual(['[web/c0] hello']));
});
