import { writeFile } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { expect, inject } from 'vitest';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import { isKeyed } from '../../src/api/key.ts';
import { ANNOTATION, annotationOf, LABEL } from '../../src/api/marks.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { recordOf } from '../../src/api/record.ts';
import { phaseConditionOf, type AppStatus } from '../../src/api/status.ts';
import { Scratch } from '../../src/host/scratch.ts';
import type { Subprocess } from '../../src/host/subprocess.ts';
import { AGENT_ACCOUNT, issueToken } from '../../src/sandbox/agent-process.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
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
import {
  annotated,
  configMap,
  deployment,
  job,
  secret,
  service,
  widget,
  widgetCrd,
  withMetadata,
} from '../support/manifests.ts';
import { Inbox } from '../support/inbox.ts';
import { buildCommit, RELEASED_COMMITS } from '../support/released.ts';
import { outputOf } from '../support/run.ts';
import { eventually } from '../support/eventually.ts';
import { digestsIn, storedTextOf } from '../support/secrets.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { ask, CLOSED, heldAt, liveVersion, pendingOn, storedRenders, version } from '../support/steering.ts';
import { test, type Tenant } from '../support/tenant.ts';
import { filesOf, TestApp, type Content } from '../support/test-app.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN } from '../support/towline.ts';
import { writesOf } from '../support/writes.ts';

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
      expect(history?.map(({ causes }) => causes?.[0]?.kind)).toEqual(['Commit', undefined, undefined, undefined]);
      expect(await upgraded.towline('history', name, '3', '--diff')).toMatch(/^- +key: .2.\n\+ +key: .3.$/m);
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

/** The released agent stored no verdict, and what it deployed can be promoted all the same. */
const earlierStage: Scenario = async (tenant, name) => {
  const app = await tenant.deployed({ 'map.yaml.njk': JSON.stringify(version('1', '{{ app.name }}-map')) }, { name });
  return {
    app,
    async goOn() {
      const verified = app.revision;
      await (await app.push({ 'map.yaml.njk': '{{ broken' })).condition({ type: 'ReconcileFailed' }, 'attempted');
      const fetch = [{ git: { url: app.repository.url } }];
      const next = tenant.handle('next', app.repository, { fetch, promotion: { from: [{ name }] } });
      await tenant.create(next.manifest);
      expect([(await next.ready()).appliedRevision, await liveVersion(tenant, 'next-map')]).toEqual([verified, '1']);
    },
  };
};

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

/** A second, newer release extends the CRD that the released agent deployed, and outlives the first. */
const chartWithCrds: Scenario = async (tenant, name) => {
  const group = `${name}.${tenant.group}`;
  const crd = (properties: JsonMap): string =>
    JSON.stringify(widgetCrd(group, { schema: { openAPIV3Schema: { type: 'object', properties } } }));
  const app = await tenant.deployed({ ...chartOf([version('1', `${name}-map`)]), 'crds/a.json': crd({}) }, { name });
  return {
    app,
    async goOn() {
      const spec = { type: 'object', properties: { size: { type: 'integer' } } };
      const chart = { ...chartOf([widget(group, `${name}-widget`)]), 'crds/a.json': crd({ spec }) };
      await tenant.deployed(chart, { name: `${name}-second` });
      await app.barrier();
      await app.remove();
      expect((await tenant.live(widget(group, `${name}-widget`))).spec).toEqual({ size: 1 });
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

/** Its Secret, and a ConfigMap and a delete hook that quote it, go to another namespace. */
function secretsElsewhere(spec: JsonMap = {}): Scenario {
  return async (tenant, name) => {
    const namespace = `${tenant.namespace}-${name}`;
    await tenant.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const there = (object: KubeObject): KubeObject => withMetadata(object, { namespace });
    const content = (key: string): Content => [
      there(secret(`${name}-login`, { password: `${name}-password-${key}` })),
      there(configMap(`${name}-url`, { url: `db?user=a&pass=${name}-password-${key}` })),
      there(helmHook(secret(`${name}-farewell`, { token: `${name}-password-hook` }), 'pre-delete')),
    ];
    const app = await tenant.deployed(content('1'), { name });
    const first = app.revision;
    await app.deploy(content('2'));
    await (
      await app.change(spec)
    ).until(({ friendlyDescription }) => expect(friendlyDescription).not.toMatch(/fetching/));
    expect(await storedTextOf(tenant)).toContain(`${name}-password-1`);
    return {
      app,
      async goOn(upgraded) {
        expect(await storedTextOf(tenant)).not.toContain(`${name}-password`);
        await (
          await app.change({ serviceAccountName: 'deployer' })
        ).until(({ usefulErrorMessage }) => expect(usefulErrorMessage).toBeUndefined());
        await upgraded.towline('rollback', name);
        await heldAt(app, first);
        expect((await tenant.live(there(configMap(`${name}-url`)))).data).toEqual({
          url: `db?user=a&pass=${name}-password-1`,
        });
        await app.remove();
        expect(await upgraded.writes()).toContain(`+${name}-farewell`);
      },
    };
  };
}

/** The digests of its Jobs, its hooks and its Deployment cover a Secret. */
const jobsWithSecret: Scenario = async (tenant, name) => {
  const objects = (...more: KubeObject[]): Content => [
    secret(`${name}-login`, { password: 'quoted-password' }),
    annotated(deployment(`${name}-web`), { note: 'quoted-password' }),
    job(`${name}-expiring`, '1', { ttlSecondsAfterFinished: 0 }),
    annotated(job(`${name}-sync`), { 'argocd.argoproj.io/hook': 'Sync' }),
    helmHook(job(`${name}-pre-both`), 'pre-install,pre-upgrade'),
    ...more,
  ];
  const app = await tenant.deployed(objects(), { name });
  await tenant.gone(job(`${name}-expiring`));
  return {
    app,
    async goOn(upgraded) {
      await upgraded.towline('diff', name);
      await app.deploy(objects(annotated(job(`${name}-dump`), { 'towline.dev/plan': 'backup' })));
      expect(await upgraded.writes()).toEqual([]);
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

/** One App deploys the Secret that another takes values from. That one is approved, and waits for a window. */
const approvedWithDeployedValues: Scenario = async (tenant, name) => {
  await tenant.deployed([secret(`${name}-values`, { 'values.yaml': 'size: large' })], { name: `${name}-owner` });
  const spec = { name, approval: 'manual', windows: CLOSED, valuesFrom: [{ secretRef: { name: `${name}-values` } }] };
  const app = await tenant.app(plainChart(name, '1'), spec);
  await ask(tenant, app, 'approve', (await pendingOn(app, 'AwaitingApproval')).pending?.id ?? '');
  await pendingOn(app, 'OutsideWindow');
  return {
    app,
    async goOn() {
      await (await app.change({ windows: null })).succeeded();
      await eventually(async () =>
        isKeyed(annotationOf(await tenant.live(secret(`${name}-values`)), ANNOTATION.digest)),
      );
    },
  };
};

/** The released agent put its objects into the App's namespace, and not into that of the release. */
const chartWithNamespace: Scenario = async (tenant, name) => {
  const [first = '', second = ''] = ['a', 'b'].map((end) => `${tenant.namespace}-${name}-${end}`);
  for (const made of [first, second])
    await tenant.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: made } });
  const into = (namespace: string): JsonMap => ({ template: [{ helmTemplate: { namespace } }] });
  const app = await tenant.deployed(plainChart(name, '1'), { name, ...into(first) });
  const uid = await tenant.uid(configMap(`${name}-map`));
  return {
    app,
    async goOn(upgraded) {
      await app.deploy(plainChart(name, '2'));
      await upgraded.towline('diff', name);
      expect([await tenant.uid(configMap(`${name}-map`)), await liveVersion(tenant, `${name}-map`)]).toEqual([
        uid,
        '2',
      ]);
      // A second chart, with a namespace of its own, moves nothing of the first.
      await (
        await app.change({ template: [first, second].map((namespace) => ({ helmTemplate: { namespace } })) })
      ).succeeded();
      await tenant.live(withMetadata(configMap(`${name}-map`), { namespace: second }));
      expect(await tenant.uid(configMap(`${name}-map`))).toBe(uid);
      for (const namespace of [second, first]) {
        await (await app.change(into(namespace))).succeeded();
        expect(
          await tenant.present(configMap(`${name}-map`), withMetadata(configMap(`${name}-map`), { namespace })),
        ).toHaveLength(1);
        await tenant.live(withMetadata(configMap(`${name}-map`), { namespace }));
      }
    },
  };
};

/** The released agent left the record of a Helm release active, and did not note that it had adopted one. */
const adoptedFromHelm: Scenario = async (tenant, name) => {
  const marks = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': tenant.namespace };
  await tenant.create(annotated(version('0', `${name}-map`), marks));
  const release = gzipSync(JSON.stringify({ namespace: tenant.namespace })).toString('base64');
  const labels = { owner: 'helm', name, version: '1', status: 'deployed' };
  const record = await tenant.create(withMetadata(secret(`sh.helm.release.v1.${name}.v1`, { release }), { labels }));
  const app = await tenant.deployed(plainChart(name, '1'), { name, apply: { adopt: true } });
  return {
    app,
    async goOn() {
      expect((await app.deploy(plainChart(name, '2'))).helmReleases).toBeUndefined();
      expect(await tenant.get(record)).toEqual(record);
    },
  };
};

/** The released agent left no mark of a parent's deploy on a child, and listed a number twice after a revert. */
const parentAndChild: Scenario = async (tenant, name) => {
  const repository = await tenant.repository(`${name}-child`);
  await repository.commit({ 'map.yaml.njk': JSON.stringify(version('{{ values.key }}', `${name}-map`)) });
  const child = (key: string): TestApp =>
    tenant.handle(`${name}-child`, repository, { fetch: [{ git: { url: repository.url } }], values: { key } });
  const app = await tenant.deployed([child('1').manifest], { name });
  await (await app.push({ 'app.yaml': 'a: [' })).failed('InvalidYaml');
  expect((await app.deploy([child('1').manifest])).history?.map(({ number }) => number)).toEqual([1, undefined, 1]);
  return {
    app,
    async goOn(upgraded) {
      expect(await upgraded.towline('history', name)).toMatch(/^- .* same objects as 1\n- .*\n1 /m);
      await ask(tenant, child('1'), 'sync', 'after the upgrade');
      await app.deploy([child('2').manifest]);
      const causes = [{ kind: 'Parent', revision: app.revision }];
      await child('2').until(({ history }) => expect(history?.[0]).toMatchObject({ number: 2, causes }));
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
  stage: earlierStage,
  family: parentAndChild,
  teardown: deleteHooks,
  reread: rereadInputs,
  local: localConfig,
  elsewhere: secretsElsewhere(),
  paused: secretsElsewhere({ paused: true }),
  'locked-out': secretsElsewhere({ serviceAccountName: 'gone' }),
  jobs: jobsWithSecret,
  placed: chartWithNamespace,
  adopted: adoptedFromHelm,
  approved: approvedWithDeployedValues,
};

/** These get a receiver, which the upgrade must send nothing. */
const NOTIFYING = ['plain', 'held-plain', 'failed-plain', 'pending-plain', 'closed', 'family'];

/** A control plane in which nothing of Towline is installed. */
async function startAuditedCluster(): Promise<ControlPlane> {
  const plane = await startEmptyCluster({ programs: inject('programs'), apiServerFlags: auditFlags });
  onTestFinished(() => plane.stop());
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
    const waiting = pending && { revision: pending.revision, reason: pending.reason };
    const held = hold && { ...hold, heldBackCommit: undefined };
    return [metadata.name, { conditions, appliedRevision, history, hold: held, pending: waiting, plan }];
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** The objects that Apps have deployed, by their names. */
async function objectsOf({ client }: Tenant): Promise<Record<string, KubeObject>> {
  const kinds = [configMap(''), secret(''), job(''), deployment('')];
  const lists = kinds.map(({ apiVersion, kind }) =>
    client.list({ apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true }, { labelSelector: LABEL.app }),
  );
  return Object.fromEntries((await Promise.all(lists)).flat().map((object) => [object.metadata.name, object]));
}

/** Leaves out the digest, and what the API server and the controllers change when an annotation changes. */
function withoutDigest({ status: _status, metadata, ...content }: KubeObject): JsonMap {
  const { resourceVersion: _version, generation: _generation, managedFields: _fields, annotations, ...rest } = metadata;
  return { ...content, metadata: rest, annotations: { ...annotations, [ANNOTATION.digest]: undefined } };
}

/** The objects whose digests can cover a secret value. The Secret of `approved` has to wait, and `paused` and `locked-out` write nothing. */
const KEYED = [
  ...['login', 'once', 'guarded', 'guarded-hook', 'schema-1'].map((end) => `secrets-${end}`),
  ...['login', 'web', 'sync', 'pre-both'].map((end) => `jobs-${end}`),
  ...['elsewhere', 'held-chart', 'failed-chart'].map((name) => `${name}-login`),
  'elsewhere-url',
].sort();

test.for(RELEASED_COMMITS)(
  'an upgrade from %s changes nothing in an object but a digest that covers a secret, and goes on from what was stored',
  { timeout: 600_000 },
  async (commit, { newTenant }) => {
    const [released, plane] = await Promise.all([buildCommit(commit), startAuditedCluster()]);
    const releasedAgent = await installAndStart(released, plane);
    const tenant = await newTenant({ client: plane.client });
    const deploy = async (name: string, scenario: Scenario): Promise<Deployed & { name: string }> => ({
      name,
      ...(await scenario(tenant, name)),
    });
    // These come first, since a new CRD would make the released agent render every chart again.
    const shared = await deploy('shared', sharedFields);
    const instance = await deploy('instance', instanceOfDefinition);
    const crds = await deploy('crds', chartWithCrds);
    const others = await Promise.all(Object.entries(SCENARIOS).map(([name, scenario]) => deploy(name, scenario)));
    const deployed = [shared, instance, crds, ...others];
    const apps = deployed.map(({ app }) => app);
    const inbox = await Inbox.of(tenant);
    const notifications = [await inbox.entry('webhook', 'hook')];
    const followed = deployed.filter(({ name }) => NOTIFYING.includes(name));
    // The first status of a new generation may say only that the agent is at work.
    const isAtRest = (status: AppStatus): void =>
      expect(status.pending !== undefined || phaseConditionOf(status)?.type !== 'Reconciling').toBe(true);
    await Promise.all(followed.map(async ({ app }) => (await app.change({ notifications })).until(isAtRest)));
    await releasedAgent.kill('SIGTERM');
    const sent = inbox.requests.length;
    const [before, statuses] = [await objectsOf(tenant), await statusOf(apps)];
    const oldDigests = (await Promise.all(apps.map((app) => app.get()))).flatMap(digestsIn);
    let { length: earlierWrites } = await writesOf(tenant, plane);
    const newWrites = async (): Promise<string[]> => (await writesOf(tenant, plane)).slice(earlierWrites);

    await installAndStart(MAIN, plane);
    // An answer shows that the agent has reconciled the App. The first request leaves the forced sync for it to read.
    await Promise.all(
      deployed.map(async ({ name, app }) => {
        await ask(tenant, app, ['closed', 'paused'].includes(name) ? 'resume' : 'sync', 'after the upgrade');
        await ask(tenant, app, name === 'paused' ? 'resume' : 'sync', 'once more');
      }),
    );
    expect((await newWrites()).sort()).toEqual(KEYED.map((name) => `~${name}`).sort());
    earlierWrites += KEYED.length;
    const after = await objectsOf(tenant);
    expect(Object.keys(after)).toEqual(Object.keys(before));
    for (const [name, object] of Object.entries(after)) {
      const old = before[name] ?? object;
      if (!KEYED.includes(name)) expect(object).toEqual(old);
      else
        expect([withoutDigest(object), isKeyed(annotationOf(object, ANNOTATION.digest))]).toEqual([
          withoutDigest(old),
          true,
        ]);
    }
    const newDigests = (await Promise.all(apps.map((app) => app.get()))).flatMap(digestsIn);
    expect(oldDigests.length).toBeGreaterThan(apps.length);
    // The hooks and Jobs of an App without secrets keep their digests.
    const secretless = deployed.filter(({ name }) =>
      ['plain', 'commits', 'finished', 'reread', 'local'].includes(name),
    );
    const records = (await Promise.all(secretless.map(({ app }) => app.get()))).map(recordOf);
    const harmless = records.flatMap((record) => [
      record?.deploys?.[0]?.change,
      record?.jobs?.[`Job.batch/${tenant.namespace}/finished-expiring`]?.digest,
    ]);
    expect(newDigests.filter((digest) => oldDigests.includes(digest) && !harmless.includes(digest))).toEqual([]);
    expect(await statusOf(apps)).toEqual(statuses);
    expect([followed.length, inbox.events('hook').slice(sent)]).toEqual([NOTIFYING.length, []]);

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
