import { writeFile } from 'node:fs/promises';
import { Scratch } from '../host/scratch.ts';
import { KubeClient } from '../kube/client.ts';
import type { Connection } from '../kube/connection.ts';
import { Transport } from '../kube/transport.ts';
import { connectionOf, kubeconfigOf, type ClusterAccess } from './control-plane/access.ts';
import { AUDIT_LOG, prepareBackend } from './control-plane/backend.ts';
import type { ControlPlanePrograms } from './control-plane/find.ts';
import { startK3sBackend } from './control-plane/k3s.ts';
import { startLocalBackend } from './control-plane/local.ts';

export interface ControlPlaneOptions {
  /** From `findControlPlane`. */
  programs: ControlPlanePrograms;
  /** Record each request, for `readAuditLog`. */
  audit?: boolean;
  /** Aborts the startup. */
  signal?: AbortSignal;
}

/** A cluster admin's access. Plain data, so that it can be passed to another process. */
export interface ClusterHandle {
  access: ClusterAccess;
  kubeconfig: string;
  kubectl: string;
  /** The path of the audit log. There is no such file unless `audit` was set. */
  auditLog: string;
}

export interface ControlPlane extends ClusterHandle {
  connection: Connection;
  client: KubeClient;
  /** Kills the API server. Its data stays. */
  stopApiServer(): Promise<void>;
  /** Starts the API server again on the same port, and resolves once it is ready. */
  startApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/** A real, empty Kubernetes control plane with no nodes. */
export async function startControlPlane({ programs, audit, signal }: ControlPlaneOptions): Promise<ControlPlane> {
  const scratch = new Scratch('cluster');
  try {
    const setup = await prepareBackend(scratch, audit ?? false, signal);
    const backend =
      programs.kind === 'local' ? await startLocalBackend(programs, setup) : await startK3sBackend(programs, setup);
    const access = { server: `https://127.0.0.1:${setup.port}`, ca: backend.ca, token: setup.tokens.admin };
    const kubeconfig = scratch.path('kubeconfig');
    await writeFile(kubeconfig, kubeconfigOf(access), { mode: 0o600 });
    const connection = connectionOf(access);
    const client = new KubeClient(new Transport(connection));
    return {
      access,
      kubeconfig,
      kubectl: programs.kubectl,
      auditLog: scratch.path(AUDIT_LOG),
      connection,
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
