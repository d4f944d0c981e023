import { APP_API_VERSION, type AppName } from '../api/app.ts';
import type { KubeObject } from '../api/object.ts';
import { installManifests } from '../host/manifests.ts';
import { findProgram, pathFolders } from '../host/programs.ts';
import { Scratch } from '../host/scratch.ts';
import type { Environment, Subprocess } from '../host/subprocess.ts';
import type { KubeClient } from '../kube/client.ts';
import { install } from '../kube/install.ts';
import { startAgentIn } from './agent-process.ts';
import { startControlPlane, type ControlPlane } from './control-plane.ts';
import { SANDBOX_NAME } from './control-plane/access.ts';
import { findControlPlane } from './control-plane/find.ts';
import { serveExample, serveFolder, type DevSource } from './dev-source.ts';
import { startFakeKubelet } from './fake-kubelet.ts';
import { startFakeProvisioner } from './fake-provisioner.ts';
import { GitHttpServer } from './git-server.ts';
import { pathWithRenderTools } from './render-tools.ts';
import type { ToolOptions } from './tool-cache.ts';

export const DEV_ACCOUNT = 'towline-dev';

export interface DevSandbox {
  cluster: ControlPlane;
  agent: Subprocess;
  source: DevSource;
  app: AppName;
}

/** Runs `work` while a control plane, a git server and the agent deploy `dir`, or else the bundled example. */
export async function withDevSandbox(
  options: ToolOptions & { dir: string | undefined },
  work: (sandbox: DevSandbox) => Promise<void>,
): Promise<void> {
  const { dir, env, progress, signal } = options;
  if (findProgram('git', pathFolders(env)) === undefined) throw new Error('the sandbox needs git on PATH');
  const scratch = new Scratch('dev');
  const cleanups: (() => unknown)[] = [() => scratch.remove()];
  try {
    const server = new GitHttpServer(env);
    await server.start();
    cleanups.push(() => server.stop());
    // The source comes first, so that a wrong folder is refused before anything is downloaded.
    const source =
      dir === undefined ? await serveExample(server, scratch.path('hello'), env) : await serveFolder(server, dir, env);
    const programs = await findControlPlane(options);
    const PATH = await pathWithRenderTools(options);
    progress('Starting a Kubernetes control plane, a git server and the agent on 127.0.0.1.');
    const cluster = await startControlPlane({ programs, signal });
    cleanups.push(() => cluster.stop());
    const { access, client } = cluster;
    for (const fake of [startFakeKubelet(client), startFakeProvisioner(client)]) cleanups.push(() => fake.stop());
    await installWithoutDeployment(client);
    const args = ['--cluster-name', SANDBOX_NAME];
    const { agent } = await startAgentIn(scratch, { access, args, env: agentEnvironment({ ...env, PATH }), signal });
    cleanups.push(() => agent.kill());
    const app = { namespace: 'default', name: source.name };
    await install(client, appWithAccount(app, source));
    await work({ cluster, agent, source, app });
  } finally {
    for (const step of cleanups.toReversed()) await step();
  }
}

/** Installs all of `deploy/` except the Deployment, since the agent runs as a local process. */
export async function installWithoutDeployment(client: KubeClient): Promise<void> {
  const objects = installManifests().filter(({ kind }) => kind !== 'Deployment');
  await install(client, objects);
}

/** Keeps the user's proxy settings, and exempts the sandbox's own address. */
export function agentEnvironment(env: Environment): Environment {
  const kept = Object.entries(env).filter(([name]) => /^(PATH|NODE_EXTRA_CA_CERTS|https?_proxy)$/i.test(name));
  const direct = ['127.0.0.1', env.no_proxy ?? env.NO_PROXY].filter(Boolean).join(',');
  return { ...Object.fromEntries(kept), no_proxy: direct, NO_PROXY: direct };
}

/** The account may do anything, since a folder may hold any kind and the cluster is thrown away. */
function appWithAccount(app: AppName, { git }: DevSource): KubeObject[] {
  const account = { namespace: app.namespace, name: DEV_ACCOUNT };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: account.name },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    },
    {
      apiVersion: APP_API_VERSION,
      kind: 'App',
      metadata: { ...app },
      spec: { serviceAccountName: account.name, syncPeriod: '1s', fetch: [{ git }] },
    },
  ];
}
