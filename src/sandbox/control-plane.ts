import { writeFile } from 'node:fs/promises';
import { Scratch } from '../host/scratch.ts';
import { KubeClient } from '../kube/client.ts';
import { Transport } from '../kube/transport.ts';
import { connectionOf, kubeconfigOf, type ClusterAccess } from './control-plane/access.ts';
import { prepareBackend, type BackendOptions } from './control-plane/backend.ts';
import type { ControlPlanePrograms } from './control-plane/find.ts';
import { startK3sBackend } from './control-plane/k3s.ts';
import { startLocalBackend } from './control-plane/local.ts';

export interface ControlPlaneOptions extends BackendOptions {
  /** From `findControlPlane`. */
  programs: ControlPlanePrograms;
}

/** All access is a cluster admin's. */
export interface ControlPlane {
  access: ClusterAccess;
  kubeconfig: string;
  kubectl: string;
  client: KubeClient;
  /** Kills the API server. Its data stays. */
  stopApiServer(): Promise<void>;
  /** Starts the API server again on the same port, and resolves once it is ready. */
  startApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/** A real, empty Kubernetes control plane with no nodes. */
export async function startControlPlane({ programs, ...options }: ControlPlaneOptions): Promise<ControlPlane> {
  const scratch = new Scratch('cluster');
  try {
    const setup = await prepareBackend(scratch, options);
    const backend =
      programs.kind === 'local' ? await startLocalBackend(programs, setup) : await startK3sBackend(programs, setup);
    const access = { server: `https://127.0.0.1:${setup.port}`, ca: backend.ca, token: setup.tokens.admin };
    const kubeconfig = scratch.path('kubeconfig');
    await writeFile(kubeconfig, kubeconfigOf(access), { mode: 0o600 });
    const client = new KubeClient(new Transport(connectionOf(access)));
    return {
      access,
      kubeconfig,
      kubectl: programs.kubectl,
      client,
      stopApiServer: () => backend.stopApiServer(),
      startApiServer: () => backend.startApiServer(),
      async stop() {
        await client.transport.close();
        await backend.stop?.();
        await scratch.remove();
      },
    };
  } catch (error) {
    await scratch.remove();
    throw error;
  }
}
