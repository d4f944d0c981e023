import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { withoutBookkeeping } from '../../../src/apply/diff/report.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { admin, auditedRequests, cluster, kubectl } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { compareObjects } from '../../support/compare.ts';
import * as make from '../../support/manifests.ts';
import { ask, heldAt, towlineIn } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';
import { git, shellBlocksOf } from '../../support/towline.ts';
import { actionsOf, changedLinesOf, diff, folderOf } from './rig.ts';

const { annotated, configMap, deployment, job, manifest, namespace, secret, widget, widgetCrd, withMetadata } = make;

function happened(before: KubeObject | undefined, after: KubeObject | undefined): string | undefined {
  if (before === undefined) return after && 'create';
  if (after === undefined || after.metadata.deletionTimestamp !== undefined) return 'prune';
  if (after.metadata.uid !== before.metadata.uid) return 'replace';
  if (after.metadata.labels?.['towline.dev/app'] === undefined) return 'keep';
  return compareObjects([before].map(withoutBookkeeping), [after].map(withoutBookkeeping)).length > 0
    ? 'change'
    : undefined;
}

test('what diff predicts is what the agent then does, and diff writes nothing', async ({ tenant }) => {
  const [oldSpace, newSpace, usedSpace] = [
    `old-${tenant.namespace}`,
    `new-${tenant.namespace}`,
    `used-${tenant.namespace}`,
  ];
  const [oldGroup, newGroup] = [`old.${tenant.group}`, `new.${tenant.group}`];
  const within = (space: string, object: KubeObject): KubeObject => withMetadata(object, { namespace: space });
  const frozen = (key: string): KubeObject =>
    annotated({ ...configMap('frozen', { key }), immutable: true }, { 'towline.dev/replace': 'true' });
  const scaled = (replicas: number): KubeObject => deployment('scaled', '1', { replicas });
  const constant = [
    configMap('same'),
    deployment('edited'),
    annotated(job('backup'), { 'towline.dev/plan': 'backup' }),
  ];
  const first = [
    ...constant,
    [configMap('gone'), annotated(configMap('precious'), { 'towline.dev/prune': 'false' }), frozen('1')],
    [namespace(oldSpace), within(oldSpace, configMap('inside')), namespace(usedSpace)],
    [widgetCrd(oldGroup), widget(oldGroup, 'old-widget'), scaled(1), deployment('recreating')],
    [secret('login', { user: 'same-user', password: 'old-password' }), configMap('dsn', { url: 'x:old-password' })],
  ].flat();
  const second = [
    ...constant,
    [make.service('new'), configMap('found', { key: 'value' }), frozen('2')],
    [namespace(newSpace), within(newSpace, configMap('newcomer')), widgetCrd(newGroup), widget(newGroup, 'new-widget')],
    [scaled(5), deployment('recreating', '1', { replicas: 1, strategy: { type: 'Recreate' } })],
    [secret('login', { user: 'same-user', password: 'new-password' }), configMap('dsn', { url: 'x:new-password' })],
    annotated(job('migrate'), { 'towline.dev/hook': 'pre-upgrade' }),
  ].flat();
  const app = await tenant.deployed(first, {
    apply: { ignoreFields: [{ name: 'scaled', paths: ['/spec/replicas'] }] },
  });
  await (await app.change({ paused: true })).describes(/^Paused/);
  await tenant.create(within(usedSpace, configMap('occupant')));
  const input = JSON.stringify(configMap('found', { key: 'value', extra: 'by hand' }));
  await kubectl(['apply', '-n', tenant.namespace, '-f', '-'], { input });
  const containers = [{ name: 'main', image: 'example.com/app:1', env: [{ name: 'DEBUG', value: '1' }] }];
  const edit = { spec: { revisionHistoryLimit: 3, template: { spec: { containers } } } };
  await tenant.patch(deployment('edited'), edit, 'kubectl-edit');
  await app.repository.commit(filesOf(second), { branch: 'next' });

  const all = [...first, ...second];
  // Each Widget kind is served only before or only after the deploy, and `tenant.get` would wait for it.
  const getWidget = ({ apiVersion, kind, metadata: { name } }: KubeObject): Promise<KubeObject | undefined> =>
    admin.get({ apiVersion, kind, plural: 'widgets', namespaced: true }, { namespace: tenant.namespace, name });
  const read = (): Promise<(KubeObject | undefined)[]> =>
    Promise.all(all.map((one) => (one.kind === 'Widget' ? getWidget(one) : tenant.get(one))));
  const before = await read();
  const report = await diff(tenant, ['app', '--ref', 'next'], 1);
  const asTheApp = (await auditedRequests(tenant.namespace)).filter(
    ({ user, impersonatedUser }) =>
      impersonatedUser?.username.includes(tenant.namespace) && !user.username.includes('towline-system'),
  );
  const writes = asTheApp.filter(({ verb }) => !['get', 'list'].includes(verb));
  expect(writes.length).toBeGreaterThan(5);
  expect(writes.filter(({ requestURI }) => !requestURI.includes('dryRun=All'))).toEqual([]);
  expect(JSON.stringify(report)).not.toMatch(/(old|new)-password|same-user|towline\.dev\/digest/);
  expect(JSON.stringify(report)).not.toContain(Buffer.from('old-password').toString('base64'));
  expect(changedLinesOf(report, 'login')).toEqual(['-password: "[redacted]"', '+password: "[redacted]"']);
  expect(report.notes).toEqual([expect.stringContaining('paused')]);
  const hooks = report.objects.filter(({ action }) => action === 'hook');
  expect(hooks).toMatchObject([
    { name: 'backup', pending: false },
    { name: 'migrate', pending: true, note: 'runs at pre-upgrade' },
  ]);

  app.revision = await app.repository.git('rev-parse', 'next');
  await (await app.change({ paused: false, fetch: [{ git: { url: app.repository.url, ref: 'next' } }] })).succeeded();
  const after = await read();
  const actual = all.map(({ metadata }, index) => [metadata.name, happened(before[index], after[index])]);
  expect({ ...actionsOf(report), backup: undefined, migrate: 'create' }).toEqual(Object.fromEntries(actual));
  expect(report.summary).toEqual({ create: 5, change: 5, replace: 1, prune: 5, keep: 2, hook: 2, unchanged: 2 });
  const [was = [], is = []] = [before, after].map((list) => list.flatMap((one) => one ?? []).map(withoutBookkeeping));
  const changes = compareObjects(was, is);
  for (const name of ['edited', 'found', 'login', 'dsn']) {
    // Its controller counts each new template.
    const lines = changedLinesOf(
      { ...report, objects: changes.map((one) => ({ ...one, action: 'change', pending: true })) },
      name,
    );
    const once = [...new Set(lines.filter((line) => !line.includes('deployment.kubernetes.io/revision')))];
    expect(changedLinesOf(report, name), name).toEqual(once);
  }
  expect(changedLinesOf(report, 'edited')).toContain('+revisionHistoryLimit: 10');
  expect(await diff(tenant, ['app'], 0)).toMatchObject({
    changed: false,
    objects: [{ name: 'backup' }, { name: 'migrate' }],
  });
});

test.concurrent('what would fail is an error, by the rights of the App', async ({ newTenant }) => {
  const rules = [
    { apiGroups: ['', 'apps'], resources: ['configmaps', 'deployments'], verbs: ['*'] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'create', 'patch'] },
  ];
  const tenant = await newTenant({ rules });
  await tenant.deployed([{ ...configMap('frozen'), immutable: true }, secret('undeletable')]);
  await tenant.create(withMetadata(configMap('theirs'), { labels: { 'kapp.k14s.io/app': '1' } }));
  const objects = [
    { ...configMap('frozen', { key: 'other' }), immutable: true },
    configMap('theirs'),
    configMap('fine'),
    make.service('forbidden'),
    deployment('invalid', '1', { replicas: -1 }),
    widget(tenant.group, 'unknown'),
    manifest('v1', 'Secret', 'malformed', { data: { pin: 12345678 } }),
  ];
  const report = await diff(tenant, ['app', folderOf(filesOf(objects))], 2);
  expect(Object.fromEntries(report.objects.map(({ name, action, note }) => [name, `${action} ${note}`]))).toEqual({
    frozen: expect.stringMatching(/^error .*immutable.*towline.dev\/replace/),
    theirs: expect.stringMatching(/^error .*managed by kapp/),
    fine: 'create undefined',
    forbidden: expect.stringMatching(/^error .*deployer" cannot get/),
    invalid: expect.stringMatching(/^error apply: app.yaml:\d+: .*spec.replicas/),
    unknown: expect.stringMatching(/^error .*serves no kind Widget/),
    malformed: expect.stringMatching(/^error (?!.*12345678)/),
    undeletable: expect.stringMatching(/^error .*may not delete/),
  });
});

test.concurrent(
  'a chart sees the cluster, from a file, in another cluster, and for an instance',
  async ({ tenant }) => {
    const template = `{{- $found := lookup "v1" "Secret" .Release.Namespace "found" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  served: "{{ .Capabilities.APIVersions.Has "towline.dev/v1alpha1" }}"
  found: {{ $found.data.key | b64dec }}
  size: "{{ .Values.size }}"
  token: {{ .Values.token }}`;
    const repository = await tenant.repository('chart');
    await repository.commit({ 'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0', 'templates/a.yaml': template });
    await tenant.create(secret('found', { key: 'looked-up-secret' }));
    await tenant.create(secret('values', { 'values.yaml': 'token: given-secret', value: '{}' }));
    await tenant.create(secret('remote', { value: kubeconfigOf(cluster.access) }));
    const spec = { fetch: [{ git: { url: repository.url } }], valuesFrom: [{ secretRef: { name: 'values' } }] };

    const target = { kubeconfigSecretRef: { name: 'remote' }, namespace: tenant.namespace };
    const remote = make.appOf('far', { ...spec, serviceAccountName: undefined, cluster: target });
    const fresh = await diff(tenant, ['-f', '-', '--set', 'size=1'], 1, { input: toYaml(remote) });
    expect(changedLinesOf(fresh, 'far').slice(-4).join(' ')).toBe(
      '+found: "[redacted]" +served: "true" +size: "1" +token: "[redacted]"',
    );

    const definition = manifest('towline.dev/v1alpha1', 'AppDefinition', tenant.namespace, {
      spec: { defaults: { size: 1 }, template: { spec: { ...spec, serviceAccountName: 'deployer' } } },
    });
    const instance = (values: object): KubeObject =>
      manifest('towline.dev/v1alpha1', 'PredefinedApp', 'blog', {
        spec: { definitionRef: { name: tenant.namespace }, values },
      });
    await tenant.create(definition);
    await tenant.create(instance({}));
    await tenant.live(configMap('blog'));
    const input = [instance({ size: 2 }), definition].map(toYaml).join('---\n');
    const reports = [
      diff(tenant, ['-f', '-'], 1, { input }),
      diff(tenant, ['predefinedapp/blog', '--set', 'size=2'], 1),
    ];
    for (const report of await Promise.all(reports)) {
      expect([actionsOf(report), changedLinesOf(report, 'blog')]).toEqual([
        { blog: 'change' },
        ['-size: "1"', '+size: "2"'],
      ]);
    }
    await tenant.delete(instance({}));
    await tenant.delete(definition);
  },
);

test.concurrent('a hold and drift that is left are noted, and an error shows no secret', async ({ tenant }) => {
  await tenant.create(secret('values', { 'values.yaml': 'password: hunter22' }));
  const template = (text: string): Record<string, string> => ({
    'a.yaml.njk': JSON.stringify(configMap('a', { key: `{{ values.password }} ${text}` })),
  });
  const spec = { valuesFrom: [{ secretRef: { name: 'values' } }], apply: { drift: 'report' } };
  const app = await tenant.deployed(template('1'), spec);
  const first = app.revision;
  await app.deploy(template('https://me:in-a-url@example.com/?token=in-a-query'));
  await ask(tenant, app, 'rollback', '1/a');
  await heldAt(app, first);
  await app.until(({ history }) => expect(history?.[0]?.result).toBe('Succeeded'));
  await tenant.delete(configMap('a'));
  await app.until(({ drifted }) => expect(drifted).toHaveLength(1));
  const report = await diff(tenant, ['app'], 1);
  expect(report.notes).toEqual([expect.stringContaining('rolled back'), expect.stringContaining('someone deleted')]);
  expect(changedLinesOf(report, 'a').join()).toContain('[redacted] https://[redacted]@example.com/?token=[redacted]');
  const broken = await towlineIn(tenant, 'diff', 'app', folderOf(template('{{ fail(values.password) }}')));
  expect(broken).toEqual({ code: 2, stdout: '', stderr: 'towline: render: a.yaml.njk:1: [redacted]\n' });
});

test('the commands of docs/diff.md work', async ({ tenant }) => {
  const repository = await tenant.repository('shop');
  const files = (key: string): Record<string, string> => ({ 'config/a.yaml': toYaml(configMap('settings', { key })) });
  const app = await tenant
    .handle('shop', repository, { fetch: [{ git: { url: repository.url, subPath: 'config' } }] })
    .push(files('old'));
  await tenant.create(app.manifest);
  await repository.commit(files('new'), { branch: 'next' });
  await app.succeeded();
  const cwd = folderOf({});
  await git(cwd, 'clone', '--quiet', repository.url, '.');
  await git(cwd, 'checkout', '--quiet', 'next');
  writeFileSync(join(cwd, 'app.yaml'), toYaml(withMetadata(app.manifest, { namespace: tenant.namespace })));

  const commands = shellBlocksOf('docs/diff.md').join('').replaceAll('team-a', tenant.namespace).trim().split('\n');
  const results = await Promise.all(
    commands.map((command) => {
      const env = { KUBECONFIG: command.includes('--from') ? join(cwd, 'none') : cluster.kubeconfig };
      return towline(command.split(' ').slice(1), { cwd, env });
    }),
  );
  const changing = (pattern: RegExp): object => ({ code: 1, stderr: '', stdout: expect.stringMatching(pattern) });
  expect(results).toEqual([
    changing(/^change ConfigMap \S+settings\n@@.*\n-  key: old\n\+  key: new\n.*shop with \.: 1 to change\n$/s),
    changing(/^### .*\*\*change\*\* `ConfigMap \S+`\n\n```diff\n.*\+  key: new\n```\n\n<\/details>\n$/s),
    { code: 0, stderr: '', stdout: expect.stringContaining('"changed": false') },
    changing(/\+  key: new\n\nconfig from main to next: 1 to change/),
    changing(/\+  key: new\n\nshop from main to next: 1 to change/),
  ]);
});
