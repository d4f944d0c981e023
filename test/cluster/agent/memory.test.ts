import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { attempt } from '../../../src/host/attempt.ts';
import { chartOf } from '../../support/charts.ts';
import { startAgent } from '../../support/cluster.ts';
import { configMap } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';

/** Keeps this many megabytes in use. */
function allocating(megabytes: number): string {
  return `{{ $all := list }}{{ range until ${megabytes} }}{{ $all = append $all (repeat 1000000 "x") }}{{ end }}`;
}

/** The resident memory of a process and its children. */
function residentMib(pid: number): number {
  const read = (path: string): string => attempt(() => readFileSync(path, 'latin1')) ?? '';
  const children = read(`/proc/${pid}/task/${pid}/children`).match(/\d+/g) ?? [];
  const kib = (id: string): number => Number(/^VmRSS:\s*(\d+)/m.exec(read(`/proc/${id}/status`))?.[1] ?? 0);
  return [String(pid), ...children].reduce((sum, id) => sum + kib(id), 0) / 1024;
}

test.runIf(process.platform === 'linux')(
  'four charts that allocate without end stay within 1 GiB, and only they are blamed',
  async ({ newTenant }) => {
    const first = await newTenant({ shard: true });
    const shard = first.namespace;
    const [second, third] = await Promise.all([newTenant({ shard }), newTenant({ shard })]);
    const runaways = await Promise.all(
      [first, first, second, second].map((tenant, index) =>
        tenant.app(chartOf([allocating(100_000)]), { name: `runaway-${index}` }),
      ),
    );
    const innocents = await Promise.all([
      third.app(chartOf([configMap('small')]), { name: 'small' }),
      third.app(chartOf([allocating(300), configMap('large')]), { name: 'large' }),
    ]);
    const agent = await startAgent({ args: ['--shard', shard] });
    let peakMib = 0;
    const sampler = setInterval(() => (peakMib = Math.max(peakMib, residentMib(agent.pid))), 25);
    onTestFinished(() => clearInterval(sampler));

    await Promise.all(innocents.map((app) => app.succeeded()));
    for (const app of runaways) {
      await app.condition({ type: 'Stalled', status: 'True' });
      expect(await app.failed('TooLarge')).toMatch(/helm ran out of memory: .* the memory limit of 1024 MiB/);
    }
    expect(peakMib).toBeGreaterThan(512);
    expect(peakMib).toBeLessThan(1024);
    const conditions = third.seen.flatMap(({ status }) => status?.conditions ?? []);
    expect(conditions.filter(({ type }) => type === 'ReconcileFailed')).toEqual([]);
  },
);
