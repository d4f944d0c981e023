import type { TestProject } from 'vitest/node';
import { findControlPlane, type ControlPlanePrograms } from '../../src/sandbox/control-plane/find.ts';
import { startAgentProcess } from './agent-process.ts';
import { auditFlags, type ClusterHandle } from './cluster-handle.ts';
import { watchInvariants } from './invariants.ts';
import { startCluster } from './start-cluster.ts';

declare module 'vitest' {
  interface ProvidedContext {
    programs: ControlPlanePrograms;
    cluster: ClusterHandle;
    agent: { pid: number; address: string; logFile: string };
  }
}

/** Starts what all cluster tests share. Without a control plane the run fails: nothing is skipped. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const programs = await findControlPlane({ env: process.env, progress: console.error });
  const cluster = await startCluster({ programs, apiServerFlags: auditFlags });
  const { access, kubeconfig, kubectl } = cluster;
  project.provide('programs', programs);
  project.provide('cluster', { access, kubeconfig, kubectl });
  const agent = await startAgentProcess({ access, env: { PATH: process.env.PATH } });
  project.provide('agent', { pid: agent.pid, address: agent.address, logFile: agent.logFile });
  const stopChecking = watchInvariants(cluster.client);
  return async () => {
    try {
      stopChecking();
    } catch (error) {
      // Vitest prints an error in a teardown, and would pass all the same.
      process.exitCode = 1;
      throw error;
    } finally {
      await agent.kill();
      await cluster.stop();
    }
  };
}
