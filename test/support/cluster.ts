import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inject } from 'vitest';
import { KubeClient } from '../../src/kube/client.ts';
import { Transport } from '../../src/kube/transport.ts';
import { connectionOf } from '../../src/sandbox/control-plane/access.ts';
import { startAgentProcess, type AgentProcess, type AgentProcessOptions } from './agent-process.ts';
import { readAuditLog, type AuditedRequest } from './audit-log.ts';
import { auditLogOf, type ClusterHandle } from './cluster-handle.ts';
import { outputOf, type RunOptions } from './run.ts';
import { onTestFinished } from './test-end.ts';

/** The cluster that all test files share. A test keeps to namespaces and names of its own. */
export const cluster: ClusterHandle = inject('cluster');
export const admin = new KubeClient(new Transport(connectionOf(cluster.access)));

/** Runs kubectl as an admin and resolves with its stdout. If it fails, the error holds its stderr. */
export function kubectl(args: readonly string[], options: RunOptions & { on?: ClusterHandle } = {}): Promise<string> {
  const { kubectl: command, kubeconfig } = options.on ?? cluster;
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(dirname(kubeconfig), 'kubectl-cache'), ...options.env };
  return outputOf(command, args, { ...options, env });
}

/** The log so far of the shared agent, which serves every App that has no `towline.dev/shard` label. */
export function sharedAgentLog(): string {
  return readFileSync(inject('agent').logFile, 'utf8');
}

/** The requests that mention `text`, such as a namespace, in their user or their object. */
export function auditedRequests(text: string, on: ClusterHandle = cluster): Promise<AuditedRequest[]> {
  return readAuditLog(auditLogOf(on), text);
}

/**
 * An agent that is killed when the running test ends. On the shared cluster, pass `args: ['--shard', NAME]`; on a
 * cluster of the test's own, pass its `access`.
 */
export async function startAgent(options: Partial<AgentProcessOptions> = {}): Promise<AgentProcess> {
  const env = { PATH: process.env.PATH, NODE_OPTIONS: process.env.NODE_OPTIONS, ...options.env };
  const agent = await startAgentProcess({ access: cluster.access, ...options, env });
  onTestFinished(async () => {
    await agent.kill();
  });
  return agent;
}
