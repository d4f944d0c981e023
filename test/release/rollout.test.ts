import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, inject } from 'vitest';
import { listAt, textAt, valueAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { packagePath } from '../../src/host/package.ts';
import { PODS } from '../../src/kube/resources.ts';
import { AGENT_ACCOUNT, issueToken } from '../../src/sandbox/agent-process.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubeconfigOf } from '../../src/sandbox/control-plane/access.ts';
import { admin, cluster, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { account, binding, role } from '../support/manifests.ts';
import { Objects } from '../support/objects.ts';
import { temporaryFolder } from '../support/processes.ts';
import { buildCommit, RELEASED_COMMITS } from '../support/released.ts';
import { outputOf, start } from '../support/run.ts';
import { folderOf } from '../support/servers/files.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { test } from '../support/tenant.ts';
import { onTestFinished } from '../support/test-end.ts';
import { MAIN } from '../support/towline.ts';

const { namespace } = AGENT_ACCOUNT;
let on: ControlPlane;

beforeAll(async () => {
  on = await startEmptyCluster({ programs: inject('programs') });
  return () => on.stop();
});

const inSystem = (...args: string[]): Promise<string> => kubectl(['-n', namespace, ...args], { on });

async function pods(): Promise<Record<string, KubeObject>> {
  const live = (await on.client.list(PODS, { namespace })).filter(({ metadata }) => !metadata.deletionTimestamp);
  return Object.fromEntries(live.map((pod) => [textAt(listAt(pod, 'spec', 'containers')[0], 'image') ?? '', pod]));
}

/** The `deploy/` that goes with the CLI `main`, and a kustomization that sets the image's tag. */
function kustomization(main: string, newTag: string): Record<string, string> {
  const root = join(dirname(main), '../..');
  const paths = readdirSync(join(root, 'deploy'), { recursive: true, encoding: 'utf8' }).map((it) => `deploy/${it}`);
  const files = paths.filter((path) => statSync(join(root, path)).isFile());
  return {
    ...Object.fromEntries(files.map((path) => [path, readFileSync(join(root, path), 'utf8')])),
    'kustomization.yaml': toYaml({ resources: ['deploy'], images: [{ name: 'towline', newTag }] }),
  };
}

async function expectSafeUpgrade(
  released: string,
  install: (main: string, tag: string) => Promise<unknown>,
): Promise<void> {
  await install(released, 'old');
  await eventually(async () => expect(Object.keys(await pods())).toEqual(['towline:old']));
  await inSystem('rollout', 'status', 'deployment/towline', '--timeout=60s');
  const old = (await pods())['towline:old'];

  await install(MAIN, 'crash');
  await eventually(async () => expect(await pods()).toHaveProperty(['towline:crash', 'status', 'containerStatuses']));
  await expect(inSystem('rollout', 'status', 'deployment/towline', '--timeout=2s')).rejects.toThrow('timed out');
  expect((await pods())['towline:old']?.metadata.uid).toBe(old?.metadata.uid);

  await install(MAIN, 'new');
  await eventually(async () => expect(Object.keys(await pods())).toEqual(['towline:new']));
  expect(valueAt((await pods())['towline:new'], 'spec', 'securityContext')).toEqual({
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  });
}

test.for(RELEASED_COMMITS)(
  "from %s's Deployment, each way to upgrade keeps the old pod while the new one fails, and then goes through",
  { timeout: 600_000 },
  async (commit, { newTenant }) => {
    const released = await buildCommit(commit);
    const removeDeployment = (): Promise<string> => inSystem('delete', 'deployment/towline', '--cascade=foreground');

    await expectSafeUpgrade(released, async (main, tag) =>
      kubectl(['apply', '--warnings-as-errors', '-k', await folderOf(kustomization(main, tag))], { on }),
    );
    await removeDeployment();

    await expectSafeUpgrade(released, (main, tag) =>
      outputOf(process.execPath, [main, 'install', '--kubeconfig', on.kubeconfig, '--image', `towline:${tag}`]),
    );
    await removeDeployment();

    // No pod runs here, so the released agent that applies its successor is a process of the test's.
    const flags = ['--kubeconfig', on.kubeconfig, '--listen', '127.0.0.1:0', '--cache-dir', temporaryFolder()];
    const agent = start(process.execPath, [released, 'agent', ...flags]);
    onTestFinished(() => void agent.child.kill('SIGKILL'));
    const tenant = await newTenant({ client: on.client });
    const app = await tenant.app(kustomization(released, 'old'), { syncPeriod: '1s', template: [{ kustomize: {} }] });
    await expectSafeUpgrade(released, (main, tag) => app.push(kustomization(main, tag)));
    await app.ready();
  },
);

test('the namespace admits the pod with a user that the platform assigns, and refuses root', async () => {
  await kubectl(['apply', '--server-side', '-f', packagePath('deploy/namespace.yaml')], { on });
  await kubectl(['apply', '--server-side', '--force-conflicts', '-f', packagePath('deploy/rbac.yaml')], { on });
  const shown = await kubectl([
    'create',
    '--dry-run=client',
    '-o',
    'json',
    '-f',
    packagePath('deploy/deployment.yaml'),
  ]);
  const spec = valueAt(JSON.parse(shown), 'spec', 'template', 'spec') as { securityContext: object };
  const admit = (user: number): Promise<string> => {
    const securityContext = { ...spec.securityContext, runAsUser: user, fsGroup: user };
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'a', namespace },
      spec: { ...spec, securityContext },
    };
    return kubectl(['create', '--dry-run=server', '--warnings-as-errors', '-f', '-'], { on, input: toYaml(pod) });
  };
  expect(await admit(1_000_650_000)).toContain('pod/a created');
  await expect(admit(0)).rejects.toThrow('violates PodSecurity "restricted');
});

test('an agent that can watch Apps is not ready until it may also lead', async ({ tenant }) => {
  const subject = { namespace: tenant.namespace, name: 'agent' };
  const name = `${tenant.namespace}-agent`;
  await tenant.create(account('agent'));
  await tenant.create(role('watch', [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }]));
  await tenant.create(binding('watch', 'Role/watch', subject));
  const kubeconfig = join(temporaryFolder(), 'kubeconfig');
  writeFileSync(kubeconfig, kubeconfigOf({ ...cluster.access, token: await issueToken(admin, subject) }));
  const flags = ['--kubeconfig', kubeconfig, '--listen', '127.0.0.1:0', '--cache-dir', temporaryFolder()];
  const agent = start(process.execPath, [
    MAIN,
    'agent',
    ...flags,
    '--leader-elect',
    '--shard',
    name,
    '-n',
    tenant.namespace,
  ]);
  onTestFinished(() => void agent.child.kill('SIGKILL'));
  const missing = `get leases in default, update leases in default, patch apps in ${tenant.namespace}, patch apps/status`;
  await eventually(() => expect(agent.output.stderr).toContain(`the agent's account may not ${missing}`));
  const url = `http://${/"address":"([^"]+)"/.exec(agent.output.stderr)?.[1]}/readyz`;
  expect((await fetch(url)).status).toBe(503);

  await tenant.create(binding('lead', 'ClusterRole/towline', subject));
  await new Objects(admin, 'default').create(binding(name, 'ClusterRole/cluster-admin', subject));
  await eventually(async () => expect((await fetch(url)).status).toBe(200));
});
