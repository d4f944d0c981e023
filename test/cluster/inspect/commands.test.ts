import { expect } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { schemaOf, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { account, annotated, configMap, deployment } from '../../support/manifests.ts';
import { start, type RunResult } from '../../support/run.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { MAIN, towlineOnTerminal } from '../../support/towline.ts';
import { readerOf } from '../../support/user.ts';

function asAdmin({ namespace }: Tenant, ...args: string[]): Promise<RunResult> {
  return towline([...args, '--kubeconfig', cluster.kubeconfig, '-n', namespace]);
}

test('create tells why a deploy fails and makes nothing for a taken name, while get -w follows', async ({ tenant }) => {
  const watch = start(process.execPath, [MAIN, 'get', '-w', '-n', tenant.namespace], {
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  onTestFinished(() => void watch.child.kill());
  const printed = (row: RegExp): Promise<void> => eventually(() => expect(watch.output.stdout).toMatch(row));
  const app = await tenant.handle('web', await tenant.repository('web')).push({ 'app.yaml': 'kind: [' });
  const create = ['create', 'web', app.repository.url, '--sync-period', '1s'];

  const failed = await asAdmin(tenant, ...create, '--service-account', 'deployer');
  expect(failed.code).toBe(1);
  expect(failed.stderr).toMatch(/towline: render: app\.yaml:1: invalid YAML.*\nThe App stays.*towline status web.*\n$/);
  await printed(/^web +Failed .*app\.yaml:1/m);

  expect((await asAdmin(tenant, ...create, '--create-account')).stderr).toContain('/web exists. Choose another name');
  expect(await tenant.get(account('web-deployer'))).toBeUndefined();

  await app.deploy([configMap('a')]);
  await printed(/^web +Ready +1\/1 /m);
  await app.remove();
  await printed(/^web +Deleted /m);
  expect(watch.output.stdout.match(/^NAME /gm)).toHaveLength(1);
});

test('status puts the cause first, then the tree, what drifted, what was kept and the Events', async ({ tenant }) => {
  const descriptor = { notes: 'Call\u001b[2J us\nEvents', links: [{ description: 'Runbook', url: 'https://a.test' }] };
  const kept = annotated(configMap('old'), { 'towline.dev/prune': 'false' });
  const app = await tenant.deployed([configMap('a'), kept], { descriptor, apply: { drift: 'report', timeout: '2s' } });
  await app.deploy([configMap('a')]);
  await tenant.patch(configMap('a'), { data: { key: 'by hand' } });
  await app.until(({ drifted }) => expect(drifted).toHaveLength(1));
  const calm = (await asAdmin(tenant, 'status', 'app')).stdout;
  expect(calm).toMatch(/: Ready, Drifted\n.*\nDrifted\n {2}ConfigMap\/a .*\nKept\n {2}ConfigMap\/old /s);
  expect(calm).toMatch(/Runbook: https:\/\/a\.test\n +Notes +Call\\x1b\[2J us\n +Events\n/);
  expect(calm).not.toContain('\u001b');
  expect(calm).toContain(`${app.revision?.slice(0, 7)} "Change files" by Towline sandbox`);
  const env = { KUBECONFIG: cluster.kubeconfig, NO_COLOR: undefined, TERM: 'xterm' };
  const coloured = await towlineOnTerminal(['status', 'app', '-n', tenant.namespace], { env });
  expect(coloured.stdout).toContain('\u001b[32mHealthy\u001b[0m');
  expect((await asAdmin(tenant, 'get', '--context', 'absent')).stderr).toContain('for the context "absent"');

  await app.push([configMap('a'), deployment('web', 'crash')]);
  await app.failed('Timeout');
  await eventually(async () => {
    const { stdout, code } = await asAdmin(tenant, 'status', 'app');
    expect(code).toBe(0);
    expect(stdout).toMatch(/^App \S+: Failed.*\n\nFailed: Timeout\n {2}health: Deployment \S+web: not healthy/);
    expect(stdout).toMatch(/\nObjects .*\n {2}Deployment\/web .*\n.*└─ ReplicaSet.*\n.*└─ Pod.*CrashLoopBackOff/);
    expect(stdout).toMatch(/\nEvents\n.*Normal +Deployed +App\/app.*SuccessfulCreate +ReplicaSet\/web/s);
  });
});

test('get and status take instances, also from a tenant who may not read their Apps', async ({
  tenant: platform,
  newTenant,
}) => {
  const tenant = await newTenant();
  const spec = { appNamespace: platform.namespace, schema: schemaOf({}) };
  const definition = await TestDefinition.served(platform, SHOWS_VALUES, spec);
  await definition.ready('blog', { host: 'a.test' }, tenant.namespace);
  const env = { KUBECONFIG: await readerOf(tenant, 'sites') };
  const site = `site.${platform.group}/blog`;
  const [instances, definitions, whole, partial, absent] = await Promise.all([
    towline(['get', 'instances'], { env }),
    asAdmin(tenant, 'get', 'definitions'),
    asAdmin(tenant, 'status', site),
    towline(['status', site], { env }),
    asAdmin(tenant, 'status', `${site}s`),
  ]);
  expect(instances.stdout).toMatch(/^site\/blog +Ready +1\/1 /m);
  expect(definitions.stdout).toMatch(new RegExp(`^${platform.namespace} +Ready +Site `, 'm'));
  expect(whole.stdout).toContain(definition.repository.url);
  expect(partial.stdout).toMatch(/^Site \S+blog: Ready\n.*ConfigMap\/blog +Healthy.*Not shown.*may not read the App/s);
  expect(partial.stdout).not.toContain(definition.repository.url);
  const stderr = `towline: there is no Site blogs in the namespace ${tenant.namespace}\n`;
  expect(absent).toEqual({ code: 1, stdout: '', stderr });
});
