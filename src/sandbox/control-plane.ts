import { writeFile } from 'node:fs/promises';
import { Scratch } from '../host/scratch.ts';
import { KubeClient } from '../kube/client.ts';
import { Transport } from '../kube/transport.ts';
import { connectionOf, kubeconfigOf } from './control-plane/access.ts';
import { prepareBackend, type Backend, type BackendOptions } from './control-plane/backend.ts';
import type { ControlPlanePrograms } from './control-plane/find.ts';
import { startK3sBackend } from './control-plane/k3s.ts';
import { startLocalBackend } from './control-plane/local.ts';

export interface ControlPlaneOptions extends BackendOptions {
  /** From `findControlPlane`. */
  programs: ControlPlanePrograms;
}

/** All access is a cluster admin's. */
export interface ControlPlane extends Backend {
  kubeconfig: string;
  kubectl: string;
  client: KubeClient;
  stop(): Promise<void>;
}

/** A real, empty Kubernetes control plane with no nodes. */
export async function startControlPlane({ programs, ...options }: ControlPlaneOptions): Promise<ControlPlane> {
  const scratch = new Scratch('cluster');
  try {
    const setup = await prepareBackend(scratch, options);
    const backend =
      programs.kind === 'local' ? await startLocalBackend(programs, setup) : await startK3sBackend(programs, setup);
    const { access } = backend;
    const kubeconfig = scratch.path('kubeconfig');
    await writeFile(kubeconfig, kubeconfigOf(access), { mode: 0o600 });
    const client = new KubeClient(new Transport(connectionOf(access)));
    return {
      ...backend,
      kubeconfig,
      kubectl: programs.kubectl,
      client,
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
