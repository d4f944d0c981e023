import { writeFile } from 'node:fs/promises';
import { expect, inject } from 'vitest';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { Scratch } from '../../src/host/scratch.ts';
import type { Subprocess } from '../../src/host/subprocess.ts';
import { AGENT_ACCOUNT, issueToken } from '../../src/sandbox/agent-process.ts';
import { startControlPlane, type ControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
import { startFakeKubelet } from '../../src/sandbox/fake-kubelet.ts';
import {
  chartOf,
  expectRelease,
  helmHook,
  kept,
  onlyIf,
  RANDOM,
  releaseInfo,
  unlessFound,
  type Template,
} from '../support/charts.ts';
import { auditFlags } from '../support/cluster-handle.ts';
import { appBehind, conditionOn, READY, schemaOf, SHOWS_VALUES, TestDefinition } from '../support/definitions.ts';
import { annotated, configMap, deployment, job, secret, service, widget, widgetCrd } from '../support/manifests.ts';
import { buildCommit, RELEASED_COMMITS } from '../support/released.ts';
import { outputOf } from '../support/run.ts';
import { ask, CLOSED, heldAt, liveVersion, pendingOn, storedRenders, version } from '../support/steering.ts';
import { test, type Tenant } from '../support/tenant.ts';
import { filesOf, TestApp, type Content } from '../support/test-app.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN } from '../support/towline.ts';
import { resourceVersionsOf, writesOf } from '../support/writes.ts';

/** What a scenario may use once the checkout's agent runs. */
interface Upgraded {
  /** Runs the checkout's CLI in the tenant's namespace, and resolves with its stdout. */
  towline(...args: string[]): Promise<string>;
  /** The writes since the upgrade to objects whose names start with the scenario's. */
  writes(): Promise<string[]>;
}

interface Deployed {
  app: TestApp;
  /** Checks that the checkout can go on from what the released agent stored. */
  goOn(upgraded: Upgraded): Promise<void>;
}

/** Runs against the released agent. The App has this name, and the names of its objects start with it. */
type Scenario = (tenant: Tenant, name: string) => Promise<Deployed>;

/** The released agent rendered every chart as an install at revision 1. */
function releaseChart(name: string, key: string, ...more: Template[]): Content {
  const hooks = ['pre-install', 'post-install', 'pre-upgrade', 'post-upgrade', 'pre-delete'].map((event) =>
    helmHook(configMap(`${name}-${event}`), event),
  );
  return chartOf([releaseInfo({}, `${name}-release`), version(key, `${name}-map`), ...hooks, ...more]);
}

type ContentOf = (name: string, key: string, ...more: KubeObject[]) => Content;

const plainObjects: ContentOf = (name, key, ...more) => [version(key, `${name}-map`), ...more];
const plainChart: ContentOf = (name, key, ...more) => chartOf([version(key, `${name}-map`), ...more]);
const randomChart: ContentOf = (name, key, ...more) =>
  releaseChart(name, key, secret(`${name}-login`, { password: RANDOM }), ...more);

function hooksIn(writes: readonly string[]): string[] {
  return writes.filter((write) => /^\+.*-(pre|post)-/.test(write));
}

const plainApp: Scenario = async (tenant, name) => {
  const hook = annotated(job(`${name}-pre-upgrade`), { 'towline.dev/hook': 'pre-upgrade' });
  const objects = (key: string): Content => plainObjects(name, key, deployment(`${name}-web`, key), hook);
  const app = await tenant.deployed(objects('1'), { name });
  const first = app.revision;
  await app.deploy(objects('2'));
  return {
    app,
    async goOn(upgraded) {
      expect(await upgraded.towline('history', name)).toContain(first?.slice(0, 7));
      expect(await upgraded.towline('history', name, '1')).toContain('example.com/app:1');
      await upgraded.towline('rollback', name);
      expect((await heldAt(app, first)).hold).toMatchObject({ number: 3, rollbackTo: 1 });
      expect([await liveVersion(tenant, `${name}-map`), hooksIn(await upgraded.writes())]).toEqual(['1', []]);
    },
  };
};

const chartWithSecrets: Scenario = async (tenant, name) => {
  const secrets = ['once', 'guarded', 'guarded-hook'].map((end) => secret(`${name}-${end}`, { password: RANDOM }));
  const [once, guarded, guardedHook] = secrets as [KubeObject, KubeObject, KubeObject];
  const chart = (key: string): Content =>
    releaseChart(
      name,
      key,
      secret(`${name}-login`, { password: RANDOM }),
      onlyIf('.Release.IsInstall', kept(once)),
      unlessFound(guarded),
      unlessFound(helmHook(guardedHook, 'pre-install,pre-upgrade')),
      job(`${name}-schema-{{ .Release.Revision }}`, key),
    );
  const passwords = (): Promise<unknown[]> => Promise.all(secrets.map(async (one) => (await tenant.get(one))?.data));
  const app = await tenant.deployed(chart('1'), { name });
  const before = await passwords();
  expect(before).not.toContain(undefined);
  return {
    app,
    async goOn(upgraded) {
      await app.deploy(chart('2'));
      await expectRelease(tenant, 'upgrade', 2, `${name}-release`);
      expect(await passwords()).toEqual(before);
      expect(await upgraded.writes()).toContain(`+${name}-schema-2`);
      await app.remove();
      expect(hooksIn(await upgraded.writes())).toEqual(
        ['pre-upgrade', 'post-upgrade', 'pre-delete'].map((event) => `+${name}-${event}`),
      );
      expect(await tenant.present(...secrets)).toEqual([once.metadata.name]);
    },
  };
};

const chartWithSeveralCommits: Scenario = async (tenant, name) => {
  const app = await tenant.deployed(releaseChart(name, '1'), { name });
  await app.deploy(releaseChart(name, '2'));
  await app.deploy(releaseChart(name, '3'));
  await app.deploy({ 'README.md': 'This commit changes no object.' });
  return {
    app,
    async goOn(upgraded) {
      expect(await upgraded.towline('history', name, '2')).toMatch(/key: ['"]2['"]/);
      const { history } = await app.deploy(releaseChart(name, '4'));
      await expectRelease(tenant, 'upgrade', 2, `${name}-release`);
      expect(history?.map(({ number }) => number)).toEqual([4, 3, 2, 1]);
      expect(hooksIn(await upgraded.writes())).toEqual([`+${name}-pre-upgrade`, `+${name}-post-upgrade`]);
    },
  };
};

const finishedJobAndPlan: Scenario = async (tenant, name) => {
  const expiring = job(`${name}-expiring`, '1', { ttlSecondsAfterFinished: 0 });
  const dump = annotated(job(`${name}-dump`), { 'towline.dev/plan': 'backup' });
  const app = await tenant.deployed(plainObjects(name, '1', expiring, dump), { name });
  await tenant.patch(app.manifest, { metadata: { annotations: { 'towline.dev/run': 'backup/1' } } });
  await app.until(({ plan }) => expect(plan?.state).toBe('Succeeded'));
  await tenant.gone(expiring);
  return {
    app,
    async goOn(upgraded) {
      await app.deploy(plainObjects(name, '2', expiring, dump));
      expect(await upgraded.writes()).toEqual([`~${name}-map`]);
      await upgraded.towline('run', name, 'backup');
      expect(await upgraded.writes()).toEqual([`~${name}-map`, `-${name}-dump`, `+${name}-dump`]);
    },
  };
};

/** The released agent has answered a resume request too, which must not end the hold when it is read again. */
function heldRollback(contentOf: ContentOf): Scenario {
  return async (tenant, name) => {
    const app = await tenant.deployed(contentOf(name, '1'), { name });
    const first = app.revision;
    await app.deploy(contentOf(name, '2'));
    await ask(tenant, app, 'resume', 'before the rollback');
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    return {
      app,
      async goOn(upgraded) {
        await upgraded.towline('resume', name);
        expect((await app.succeeded()).hold).toBeUndefined();
        expect(await liveVersion(tenant, `${name}-map`)).toBe('2');
      },
    };
  };
}

function rolledBackOnFailure(contentOf: ContentOf): Scenario {
  return async (tenant, name) => {
    const app = await tenant.deployed(contentOf(name, '1'), { name, apply: { rollbackOnFailure: true } });
    const good = app.revision;
    await app.push(contentOf(name, '2', configMap(`${name}-invalid`, { 'no spaces': '' })));
    await app.failed('RolledBack', 'any');
    await heldAt(app, good);
    return {
      app,
      async goOn() {
        expect((await app.deploy(contentOf(name, '3'))).hold).toBeUndefined();
        expect(await liveVersion(tenant, `${name}-map`)).toBe('3');
      },
    };
  };
}

function pendingApproval(contentOf: ContentOf): Scenario {
  return async (tenant, name) => {
    const app = await tenant.app(contentOf(name, '1'), { name, approval: 'manual' });
    const pendingId = async (): Promise<string> => (await pendingOn(app, 'AwaitingApproval')).pending?.id ?? '';
    await ask(tenant, app, 'approve', await pendingId());
    await app.succeeded();
    await app.push(contentOf(name, '2'));
    const id = await pendingId();
    return {
      app,
      async goOn() {
        await ask(tenant, app, 'approve', id);
        await app.succeeded();
        expect(await liveVersion(tenant, `${name}-map`)).toBe('2');
      },
    };
  };
}

/** The annotation still holds a forced sync, which opened the window for the commit before the one that waits. */
const closedWindow: Scenario = async (tenant, name) => {
  const app = await tenant.app(plainObjects(name, '1'), { name, windows: CLOSED });
  await pendingOn(app, 'OutsideWindow');
  await ask(tenant, app, 'sync', 'force/a');
  await app.succeeded();
  await pendingOn(await app.push(plainObjects(name, '2')), 'OutsideWindow');
  return {
    app,
    async goOn(upgraded) {
      await upgraded.towline('sync', name, '--force');
      expect(await liveVersion(tenant, `${name}-map`)).toBe('2');
    },
  };
};

const deleteHooks: Scenario = async (tenant, name) => {
  const events = ['pre-delete', 'post-delete'];
  const hooks = events.map((event) => annotated(job(`${name}-${event}`), { 'towline.dev/hook': event }));
  const app = await tenant.deployed(plainObjects(name, '1', ...hooks), { name });
  return {
    app,
    async goOn(upgraded) {
      await app.remove();
      const writes = (await upgraded.writes()).filter((write) => !/^-.*-delete$/.test(write));
      expect(writes).toEqual([`+${name}-pre-delete`, `-${name}-map`, `+${name}-post-delete`]);
      expect(await tenant.present(...hooks)).toEqual([]);
      const owners = (await storedRenders(tenant)).flatMap(({ metadata }) => Object.values(metadata.labels ?? {}));
      expect(owners).not.toContain(name);
    },
  };
};

const instanceOfDefinition: Scenario = async (tenant, name) => {
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES, { schema: schemaOf({}) });
  const instance = await definition.ready(name, { host: 'before.example.com' });
  return {
    app: new TestApp(tenant, appBehind(instance), definition.repository),
    async goOn() {
      await tenant.patch(instance, { spec: { host: 'after.example.com' } });
      await conditionOn(tenant, instance, READY);
      expect(textAt(await tenant.live(configMap(name)), 'data', 'host')).toBe('after.example.com');
      await tenant.delete(instance);
      await Promise.all([tenant.gone(instance), tenant.gone(configMap(name))]);
    },
  };
};

/** The CRD's group makes a Widget a scaler. */
const sharedFields: Scenario = async (tenant, name) => {
  const group = `scaling.${tenant.group}`;
  const [web, front] = [deployment(`${name}-web`), service(`${name}-web`)];
  const scaler = widget(group, `${name}-scaler`, {
    config: null,
    scaleTargetRef: { kind: 'Deployment', name: `${name}-web` },
  });
  const app = await tenant.deployed([widgetCrd(group), scaler, web, front], { name });
  return {
    app,
    async goOn() {
      const selector = { app: 'other', 'rollouts-pod-template-hash': 'one' };
      await tenant.patch(front, { spec: { selector: { ...selector, app: undefined } } }, 'rollouts-controller');
      await app.deploy([widgetCrd(group), scaler, web, service(`${name}-web`, { selector: { app: 'other' } })]);
      expect((await tenant.live(front)).spec).toMatchObject({ selector });
      expect((await tenant.live(scaler)).spec).toMatchObject({ config: null });
    },
  };
};

/** The released agent ran the Job as Helm's hook, and stored no list of the files that held objects. */
const rereadInputs: Scenario = async (tenant, name) => {
  const marks = { 'argocd.argoproj.io/hook': 'Sync', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
  const hook = helmHook(job(`${name}-init`), 'post-install', marks);
  const fileOf = (key: string): Record<string, string> => ({ 'b.yaml': JSON.stringify(version(key, `${name}-b`)) });
  const files = { ...filesOf(plainObjects(name, '1', hook)), ...fileOf('1'), 'package.json': '{}' };
  const app = await tenant.deployed(files, { name });
  return {
    app,
    async goOn(upgraded) {
      expect(await (await app.push({ 'b.yaml': '404: Not Found' })).failed('InvalidManifest')).toContain('b.yaml');
      await app.deploy(fileOf('2'));
      expect((await upgraded.writes()).sort()).toEqual([`+${name}-init`, `~${name}-b`]);
    },
  };
};

/** The released agent deployed the object. It is left as it is, at teardown too. */
const localConfig: Scenario = async (tenant, name) => {
  const local = annotated(configMap(`${name}-settings`), { 'config.kubernetes.io/local-config': 'true' });
  const app = await tenant.deployed(plainObjects(name, '1', local, helmHook(job(`${name}-init`), 'pre-install')), {
    name,
  });
  return {
    app,
    async goOn() {
      await app.remove();
      expect(await tenant.present(local)).toEqual([local.metadata.name]);
    },
  };
};

/** By the App's name. No name may start with another. */
const SCENARIOS: Record<string, Scenario> = {
  plain: plainApp,
  secrets: chartWithSecrets,
  commits: chartWithSeveralCommits,
  finished: finishedJobAndPlan,
  'held-plain': heldRollback(plainObjects),
  'held-chart': heldRollback(randomChart),
  'failed-plain': rolledBackOnFailure(plainObjects),
  'failed-chart': rolledBackOnFailure(randomChart),
  'pending-plain': pendingApproval(plainObjects),
  'pending-chart': pendingApproval(plainChart),
  closed: closedWindow,
  teardown: deleteHooks,
  reread: rereadInputs,
  local: localConfig,
};

/** A control plane in which nothing of Towline is installed. */
async function startEmptyCluster(): Promise<ControlPlane> {
  const plane = await startControlPlane({ programs: inject('programs'), apiServerFlags: auditFlags });
  const kubelet = startFakeKubelet(plane.client);
  onTestFinished(async () => {
    kubelet.stop();
    await plane.stop();
  });
  return plane;
}

function runCli(main: string, { kubeconfig }: ControlPlane, args: readonly string[]): Promise<string> {
  return outputOf(process.execPath, [main, ...args], { env: { KUBECONFIG: kubeconfig } });
}

/** Installs the CRDs and RBAC of the build whose CLI is `main`, and starts its agent with those rights alone. */
async function installAndStart(main: string, plane: ControlPlane): Promise<Subprocess> {
  await runCli(main, plane, ['install']);
  const scratch = new Scratch('agent');
  onTestFinished(() => scratch.remove());
  const kubeconfig = scratch.path('kubeconfig');
  await writeFile(kubeconfig, kubeconfigOf({ ...plane.access, token: await issueToken(plane.client, AGENT_ACCOUNT) }));
  return scratch.start('agent', {
    command: process.execPath,
    args: [main, 'agent', '--kubeconfig', kubeconfig, '--listen', '127.0.0.1:0', '--cache-dir', scratch.path('cache')],
    env: { PATH: process.env.PATH, HOME: scratch.dir },
  });
}

/** The parts of each App's status that an upgrade must leave as they are. */
async function statusOf(apps: readonly TestApp[]): Promise<JsonMap> {
  const entries = apps.map(async (app): Promise<[string, JsonMap]> => {
    const { metadata, status = {} } = await app.get();
    const { appliedRevision, history, hold, pending, plan } = status;
    const conditions = status.conditions?.map(({ type, status: value, reason }) => `${type}=${value} ${reason}`).sort();
    const waiting = pending && { id: pending.id, revision: pending.revision, reason: pending.reason };
    return [metadata.name, { conditions, appliedRevision, history, hold, pending: waiting, plan }];
  });
  return Object.fromEntries(await Promise.all(entries));
}

test.for(RELEASED_COMMITS)(
  'an upgrade from %s changes no object, and goes on from what was stored',
  { timeout: 600_000 },
  async (commit, { newTenant }) => {
    const [released, plane] = await Promise.all([buildCommit(commit), startEmptyCluster()]);
    const releasedAgent = await installAndStart(released, plane);
    const tenant = await newTenant({ client: plane.client });
    const deploy = async (name: string, scenario: Scenario): Promise<Deployed & { name: string }> => ({
      name,
      ...(await scenario(tenant, name)),
    });
    // These two come first, since a new CRD would make the released agent render every chart again.
    const shared = await deploy('shared', sharedFields);
    const instance = await deploy('instance', instanceOfDefinition);
    const others = await Promise.all(Object.entries(SCENARIOS).map(([name, scenario]) => deploy(name, scenario)));
    const deployed = [shared, instance, ...others];
    const apps = deployed.map(({ app }) => app);
    await releasedAgent.kill('SIGTERM');
    const [versions, statuses] = [await resourceVersionsOf(tenant), await statusOf(apps)];
    const { length: earlierWrites } = await writesOf(tenant, plane);
    const newWrites = async (): Promise<string[]> => (await writesOf(tenant, plane)).slice(earlierWrites);

    await installAndStart(MAIN, plane);
    // An answer shows that the agent has reconciled the App. The first request leaves the forced sync for it to read.
    await Promise.all(
      deployed.map(async ({ name, app }) => {
        await ask(tenant, app, name === 'closed' ? 'resume' : 'sync', 'after the upgrade');
        await ask(tenant, app, 'sync', 'once more');
      }),
    );
    expect(await newWrites()).toEqual([]);
    expect(await resourceVersionsOf(tenant)).toEqual(versions);
    expect(await statusOf(apps)).toEqual(statuses);

    await Promise.all(
      deployed.map((scenario) =>
        scenario.goOn({
          towline: (...args) => runCli(MAIN, plane, [...args, '-n', tenant.namespace]),
          writes: async () => (await newWrites()).filter((write) => write.slice(1).startsWith(scenario.name)),
        }),
      ),
    );
  },
);
