import { writeFile } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { expect, inject } from 'vitest';
import { textAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { Scratch } from '../../../src/host/scratch.ts';
import { AGENT_ACCOUNT } from '../../../src/sandbox/agent-process.ts';
import { startAgentProcess, type AgentProcess } from '../../support/agent-process.ts';
import type { AuditedRequest } from '../../support/audit-log.ts';
import { admin, auditedRequests, cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { account, binding, manifest } from '../../support/manifests.ts';
import { Objects } from '../../support/objects.ts';
import { test as base } from '../../support/tenant.ts';

export const WEBHOOK_SECRET = 'whsec_dG93bGluZSB0ZXN0IHNlY3JldA==';
/** The agent's own namespace. */
export const system = new Objects(admin, AGENT_ACCOUNT.namespace);

export function leaseOf(shard: string): KubeObject {
  return manifest('coordination.k8s.io/v1', 'Lease', `towline-${shard}`);
}

export async function holderOf(shard: string): Promise<string | undefined> {
  return textAt(await system.live(leaseOf(shard)), 'spec', 'holderIdentity');
}

/** An agent with an account of its own, so that the audit log tells it from the others. */
export class Replica {
  constructor(
    readonly process: AgentProcess,
    readonly name: string,
  ) {}

  /** By series, as in `towline_runs_total{phase="Deleting"}`. */
  async metrics(): Promise<Record<string, number>> {
    const text = await (await fetch(`http://${this.process.address}/metrics`)).text();
    const samples = [...text.matchAll(/^([^#\s]\S*) (\S+)$/gm)];
    return Object.fromEntries(samples.map(([, series = '', value]) => [series, Number(value)]));
  }

  async leading(): Promise<this> {
    await eventually(async () => expect(await this.metrics()).toHaveProperty('towline_leader', 1), {
      timeoutMs: 45_000,
    });
    return this;
  }

  /** Waits until it looks at the Lease once more, and does not lead. */
  async standingBy(): Promise<this> {
    const looks = async (): Promise<number> =>
      (await this.requests()).filter(({ verb, objectRef }) => verb === 'get' && objectRef?.resource === 'leases')
        .length;
    await eventually(async () => expect(await this.metrics()).toHaveProperty('towline_leader', 0));
    const before = await looks();
    await eventually(async () => (await looks()) > before, { intervalMs: 500 });
    return this;
  }

  /** Each as `verb resource name`, but for those of the Lease and for questions about its own rights. */
  async writes(since = 0): Promise<string[]> {
    return (await this.requests())
      .filter(({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp) >= since)
      .filter(({ verb }) => !['get', 'list', 'watch'].includes(verb))
      .filter(({ objectRef }) => !['leases', 'selfsubjectaccessreviews'].includes(objectRef?.resource ?? ''))
      .map(({ verb, objectRef }) => `${verb} ${objectRef?.resource} ${objectRef?.name}`);
  }

  /** Resolves with the status code. */
  async deliver(headers: Record<string, string>, body: string): Promise<number> {
    const response = await fetch(`http://${this.process.address}/webhook`, { method: 'POST', headers, body });
    await response.text();
    return response.status;
  }

  notify(repository: string): Promise<number> {
    return this.deliver({ authorization: `Bearer ${WEBHOOK_SECRET}` }, JSON.stringify({ repository }));
  }

  private async requests(): Promise<AuditedRequest[]> {
    const username = `system:serviceaccount:${system.namespace}:${this.name}`;
    return (await auditedRequests(username)).filter(({ user }) => user.username === username);
  }
}

type StartReplica = (shard: string, options?: { apiServerAddress?: string }) => Promise<Replica>;

export const test = base.extend<{ startReplica: StartReplica }>({
  async startReplica({ task }, use) {
    const scratch = new Scratch(task.id);
    const secretFile = scratch.path('webhook-secret');
    await writeFile(secretFile, `${WEBHOOK_SECRET}\n`);
    const agents: Promise<AgentProcess>[] = [];
    const start = async (name: string, shard: string, apiServerAddress?: string): Promise<AgentProcess> => {
      const subject = { namespace: system.namespace, name };
      await system.create(account(name));
      await system.create(binding(name, 'ClusterRole/towline', subject, 'ClusterRoleBinding'));
      await system.create(binding(name, 'Role/towline', subject));
      const args = ['--leader-elect', '--shard', shard, '--webhook-secret-file', secretFile];
      // The other agents of the tests run helm 4.
      const env = { PATH: [inject('helm3'), process.env.PATH].join(delimiter), NODE_OPTIONS: process.env.NODE_OPTIONS };
      const { hostname, port } = new URL(apiServerAddress ? `https://${apiServerAddress}` : cluster.access.server);
      const address = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
      return startAgentProcess({ access: cluster.access, account: subject, args, env: { ...env, ...address } });
    };
    await use(async (shard, options) => {
      const name = `${shard}-${agents.length}`;
      const agent = start(name, shard, options?.apiServerAddress);
      agents.push(agent);
      return new Replica(await agent, name);
    });
    await Promise.allSettled(agents.map(async (agent) => (await agent).kill()));
    await scratch.remove();
  },
});
