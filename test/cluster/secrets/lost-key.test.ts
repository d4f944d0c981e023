import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { ANNOTATION, annotationOf, LABEL } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { recordOf } from '../../../src/api/record.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { installManifests } from '../../../src/host/manifests.ts';
import { packagePath } from '../../../src/host/package.ts';
import type { AgentProcess } from '../../support/agent-process.ts';
import { chartOf, helmHook, RANDOM } from '../../support/charts.ts';
import { admin, cluster, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  account,
  annotated,
  binding,
  configMap,
  deployment,
  job,
  manifest,
  namespace,
  secret,
  withMetadata,
} from '../../support/manifests.ts';
import { Objects } from '../../support/objects.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { storedTextOf } from '../../support/secrets.ts';
import { ask, CLOSED, heldAt, liveVersion, pendingOn, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { shellBlocksOf, shellWithTowline } from '../../support/towline.ts';
import { writesOf } from '../../support/writes.ts';
import { diff } from '../preview/rig.ts';
import { otherNamespace } from './rig.ts';

const MEMORY = '{{ .Values.memory }}';

interface Apps {
  /** It is rolled back from deploy 2, whose values are in no live object. */
  held: TestApp;
  /** Checks that a new key has changed nothing but digests, which are the only writes. Resolves with those writes. */
  expectUnchanged(): Promise<string[]>;
  /** Checks that the approval and the hold are still in force. */
  goOn(): Promise<void>;
}

/** An agent's namespace and account, with the Role of `deploy/` there if `keepsKey`. */
async function homeOf(tenant: Tenant, keepsKey: boolean): Promise<{ namespace: string; name: string }> {
  const subject = { namespace: `${tenant.namespace}-agent`, name: 'towline' };
  await tenant.create(namespace(subject.namespace));
  const roles = installManifests(subject).filter(({ kind }) => keepsKey && ['Role', 'RoleBinding'].includes(kind));
  const page = readFileSync(packagePath('docs/security.md'), 'utf8');
  const [confined] = parseYamlDocuments(/^```yaml\n(.*?)^```$/ms.exec(page)?.[1] ?? '', 'security.md');
  for (const object of [
    withMetadata(account(subject.name), subject),
    ...roles,
    withMetadata(confined?.value as KubeObject, { namespace: tenant.namespace }),
    binding('towline', 'Role/towline', subject),
  ]) {
    await tenant.create(object);
  }
  return subject;
}

/** Apps that would run something again, or lose a value, an approval or a hold, if the key mattered to them. */
async function deployApps(tenant: Tenant): Promise<Apps> {
  const there = await otherNamespace(tenant);
  const content = (name: string, key: string, ...more: KubeObject[]): Record<string, string> =>
    chartOf([version(key, name), there(secret(name, { fixed: `canary-${key}`, random: RANDOM })), ...more]);
  await tenant.create(secret('values', { 'values.yaml': 'memory: 1024Mi' }));
  // The API server spells these values in another way.
  const respelled = [
    there(manifest('v1', 'Secret', 'respelled', { data: { unset: null, wrapped: 'Y2FuYXJ5\nLXdyYXA=\n' } })),
    there(manifest('v1', 'LimitRange', 'limits', { spec: { limits: [{ type: 'Pod', max: { memory: MEMORY } }] } })),
  ];
  const valuesFrom = [{ secretRef: { name: 'values' } }];
  const jobs = [
    job('expiring', '1', { ttlSecondsAfterFinished: 0 }),
    annotated(job('sync'), { 'argocd.argoproj.io/hook': 'Sync' }),
    there(
      helmHook(secret('gone', { key: 'canary-hook' }), 'pre-install,pre-upgrade', {
        'helm.sh/hook-delete-policy': 'hook-succeeded',
      }),
    ),
  ];
  const running = [
    there(secret('running', { key: 'canary-running' })),
    helmHook(job('before'), 'pre-install'),
    job('slow', 'hang'),
  ];
  const slow = { syncPeriod: '1h' };
  const [random, held, approved, unfinished] = await Promise.all([
    tenant.deployed(content('random', '1', ...jobs, ...respelled), { name: 'random', valuesFrom, ...slow }),
    tenant.deployed(content('held', '1'), { name: 'held', ...slow }),
    tenant.app(content('approved', '1'), { name: 'approved', approval: 'manual', windows: CLOSED, ...slow }),
    tenant.app(content('unfinished', '1', ...running), { name: 'unfinished', ...slow }),
  ]);
  const good = held.revision;
  await ask(tenant, await held.push(content('held', '2')), 'sync', '2');
  await held.succeeded();
  await ask(tenant, held, 'rollback', '1/a');
  await ask(tenant, approved, 'approve', (await pendingOn(approved, 'AwaitingApproval')).pending?.id ?? '');
  await Promise.all([heldAt(held, good), tenant.gone(job('expiring')), tenant.live(job('slow'))]);
  await Promise.all([ask(tenant, random, 'sync', 'before'), ask(tenant, held, 'sync', 'before')]);

  await diff(tenant, ['random'], 0);

  const apps = [random, held, approved, unfinished];
  const snapshot = async (): Promise<unknown> => {
    const lists = await Promise.all(
      [there(secret('')), job(''), configMap('')].map((kind) => tenant.list(kind, LABEL.app)),
    );
    const statuses = (await Promise.all(apps.map((app) => app.get()))).map(({ status = {} }) => [
      status.appliedDigest,
      status.history,
      status.hold,
      status.pending?.id,
    ]);
    return [lists.flat().map(({ metadata, data, spec }) => [metadata.uid, data, spec]), statuses];
  };
  const [before, { length: earlier }] = [await snapshot(), await writesOf(tenant)];
  let round = 0;
  return {
    held,
    async expectUnchanged() {
      round++;
      await Promise.all(apps.map((app) => ask(tenant, app, 'sync', `after ${round}`)));
      await Promise.all([random.ready(), heldAt(held, good), pendingOn(approved, 'OutsideWindow')]);
      expect(await snapshot()).toEqual(before);
      expect(await storedTextOf(tenant)).not.toContain('canary');
      return (await writesOf(tenant)).slice(earlier).sort();
    },
    async goOn() {
      await ask(tenant, await held.push({ 'README.md': 'This renders the same.' }), 'sync', 'readme');
      await ask(tenant, await random.push({ 'README.md': 'This renders the same.' }), 'sync', 'readme');
      await tenant.finishJob('slow');
      await Promise.all([
        unfinished.succeeded(),
        heldAt(held, good),
        approved.change({ windows: null }).then(() => approved.succeeded()),
      ]);
      expect(await liveVersion(tenant, 'held')).toBe('1');
      const created = (await writesOf(tenant)).slice(earlier).filter((write) => !write.startsWith('~'));
      expect(created).toEqual(['+approved', '+approved']);
    },
  };
}

test.concurrent(
  'a lost key changes only digests, and its backup opens the older renders again',
  async ({ newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const home = await homeOf(tenant, true);
    const start = (): Promise<AgentProcess> =>
      startAgent({ account: home, args: ['--shard', tenant.namespace, '-n', tenant.namespace] });
    const [backUp = '', restore = ''] = shellBlocksOf('docs/security.md').map((block) =>
      block.replaceAll('towline-system', home.namespace),
    );
    const shell = { kubeconfig: cluster.kubeconfig, cwd: temporaryFolder() };
    const system = new Objects(admin, home.namespace);

    let agent = await start();
    const apps = await deployApps(tenant);
    const digest = async (): Promise<unknown> => annotationOf(await tenant.live(job('sync')), ANNOTATION.digest);
    const oldDigest = await digest();
    await shellWithTowline(backUp, shell);
    await agent.kill();
    await system.delete(secret('towline-key'));

    agent = await start();
    expect(await apps.expectUnchanged()).toEqual(
      ['held', 'limits', 'random', 'respelled', 'running', 'slow', 'sync', 'unfinished'].map((name) => `~${name}`),
    );
    expect(await digest()).not.toBe(oldDigest);
    await apps.goOn();
    expect((await ask(tenant, apps.held, 'rollback', '2/a')).requests?.refusal).toMatch(/sealed with another key/);

    await agent.kill();
    await system.create(deployment('towline', '1', { replicas: 0 }));
    await shellWithTowline(restore, shell);
    await start();
    expect((await ask(tenant, apps.held, 'rollback', '2/b')).requests?.refusal).toBeUndefined();
    await eventually(async () => expect(await liveVersion(tenant, 'held')).toBe('2'));
  },
);

test.concurrent(
  'a confined agent with no place for a key leaks nothing, and its restart writes no object',
  async ({ newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const options = {
      account: await homeOf(tenant, false),
      args: ['--shard', tenant.namespace, '-n', tenant.namespace],
    };
    const agent = await startAgent(options);
    const apps = await deployApps(tenant);
    expect(agent.log()).toContain('the key is kept only in memory');
    await agent.kill();

    await startAgent(options);
    // Only an unfinished deploy cannot know what it has applied, and applies it again.
    expect(await apps.expectUnchanged()).toEqual(['~running', '~slow']);
    await apps.goOn();
  },
);

test.concurrent(
  'while the key is lost, a commit reruns no Job and can be undone, and a deletion runs its hooks',
  async ({ newTenant }) => {
    const tenant = await newTenant({ shard: true });
    const options = {
      account: await homeOf(tenant, false),
      args: ['--shard', tenant.namespace, '-n', tenant.namespace],
    };
    const agent = await startAgent(options);
    const there = await otherNamespace(tenant);
    const login = (password: string): KubeObject => there(secret('login', { password }));
    const expiring = (name: string, tag = '1'): KubeObject => job(name, tag, { ttlSecondsAfterFinished: 0 });
    const hook = there(
      helmHook(secret('gone', { key: 'value' }), 'pre-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
    );
    const sealed = there(secret('sealed', { key: 'value' }));
    const farewell = there(helmHook(secret('farewell', { key: 'value' }), 'pre-delete'));
    const [deleted, undone, hooked, unfinished] = await Promise.all([
      tenant.deployed([configMap('deleted'), farewell], { name: 'deleted' }),
      tenant.deployed([login('first')], { name: 'undone' }),
      tenant.deployed([hook, expiring('once'), expiring('changed')], { name: 'hooked' }),
      tenant.app([sealed, expiring('early'), job('slow', 'hang')], { name: 'unfinished' }),
    ]);
    const first = undone.revision;
    await eventually(async () => {
      const early = Object.entries(recordOf(await unfinished.get())?.jobs ?? {}).find(([key]) =>
        key.endsWith('/early'),
      );
      expect(early && [early[1].running, early[1].since]).toEqual([undefined, undefined]);
    });
    await Promise.all(['once', 'changed', 'early'].map((name) => tenant.gone(job(name))));
    await agent.kill();

    const { length: earlier } = await writesOf(tenant);
    await undone.push([login('second')]);
    await hooked.push([expiring('once'), expiring('changed', '2')]);
    await unfinished.push([sealed, expiring('early')]);
    await tenant.delete(deleted.manifest);
    await startAgent(options);
    await Promise.all([undone, hooked, unfinished].map((app) => app.succeeded()));
    await tenant.gone(deleted.manifest);
    const created = (await writesOf(tenant)).slice(earlier).filter((write) => write.startsWith('+'));
    expect(created.sort()).toEqual(['+changed', '+farewell']);
    expect((await ask(tenant, undone, 'rollback', '1/a')).requests?.refusal).toBeUndefined();
    await heldAt(undone, first);
    expect((await tenant.live(login(''))).data).toEqual({ password: btoa('first') });
  },
);
