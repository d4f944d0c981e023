import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeAll, expect, inject } from 'vitest';
import type { ControlPlane } from '../../../src/sandbox/control-plane.ts';
import { startAgentProcess, type AgentProcess } from '../../support/agent-process.ts';
import { auditFlags } from '../../support/cluster-handle.ts';
import { watchInvariants } from '../../support/invariants.ts';
import { startCluster } from '../../support/start-cluster.ts';
/** A control plane with an agent, for tests that would disturb those on the shared cluster. */
export let sandbox: ControlPlane & { agent: AgentProcess };

beforeAll(async () => {
  const plane = await startCluster({ programs: inject('programs'), apiServerFlags: auditFlags });
  const agent = await startAgentProcess({
    access: plane.access,
    env: { PATH: process.env.PATH, NODE_OPTIONS: process.env.NODE_OPTIONS },
  });
  const stopChecking = watchInvariants(plane.client);
  sandbox = { ...plane, agent };
  return async () => {
    try {
      stopChecking();
      expect(await agent.stop()).toBe(0);
    } finally {
      await agent.kill();
      await plane.stop();
    }
    expect(existsSync(dirname(plane.kubeconfig))).toBe(false);
  };
});
