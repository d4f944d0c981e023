import { randomBytes } from 'node:crypto';
import { afterAll, expect } from 'vitest';
import { ANNOTATION, annotationOf } from '../../../src/api/marks.ts';
import { startAgentProcess, type AgentProcess } from '../../support/agent-process.ts';
import { cluster } from '../../support/cluster.ts';
import { test as base, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';

interface RestartRequest {
  whileDown: (() => Promise<unknown>) | undefined;
  resolve: (restarted: Promise<unknown>) => void;
}

/** Starting an agent costs more than most tests do, so concurrent tests share one agent and each of its restarts. */
class SharedAgent {
  readonly shard = `restarts-${randomBytes(4).toString('hex')}`;
  private process: Promise<AgentProcess> | undefined;
  private readonly requests: RestartRequest[] = [];
  private runningTests = 0;

  /**
   * Waits until every running test asks for a restart. Then kills the agent, runs `whileDown`, and starts another.
   * Resolves with the result of `whileDown`.
   */
  restart<T = void>(whileDown?: () => Promise<T>): Promise<T> {
    return new Promise<unknown>((resolve) => {
      this.requests.push({ whileDown, resolve });
      this.restartIfAllWait();
    }) as Promise<T>;
  }

  async serve(runTest: () => Promise<void>): Promise<void> {
    this.runningTests++;
    try {
      await (this.process ??= this.start());
      await runTest();
    } finally {
      this.runningTests--;
      this.restartIfAllWait();
    }
  }

  async kill(): Promise<void> {
    await (await this.process)?.kill();
  }

  private restartIfAllWait(): void {
    if (this.requests.length === 0 || this.requests.length < this.runningTests) return;
    const killed = this.kill();
    const requests = this.requests
      .splice(0)
      .map(({ whileDown, resolve }) => ({ done: killed.then(whileDown), resolve }));
    this.process = Promise.allSettled(requests.map(({ done }) => done)).then(() => this.start());
    for (const { done, resolve } of requests) resolve(this.process.then(() => done));
  }

  private start(): Promise<AgentProcess> {
    const { PATH, NODE_OPTIONS } = process.env;
    return startAgentProcess({ access: cluster.access, args: ['--shard', this.shard], env: { PATH, NODE_OPTIONS } });
  }
}

export const agent = new SharedAgent();
afterAll(() => agent.kill());

/** `own` is a tenant whose Apps `agent` serves. */
export const test = base.extend<{ own: Tenant }>({
  own: ({ newTenant }, use) => agent.serve(async () => use(await newTenant({ shard: agent.shard }))),
});

/** Moves a time in the record into the past, which stands for an agent that was down for long. */
export async function editRecord(tenant: Tenant, app: TestApp, pattern: RegExp, replacement: string): Promise<void> {
  const record = annotationOf(await app.get(), ANNOTATION.record) ?? '';
  expect(record).toMatch(pattern);
  const annotations = { [ANNOTATION.record]: record.replace(pattern, replacement) };
  await tenant.patch(app.manifest, { metadata: { annotations } });
}
