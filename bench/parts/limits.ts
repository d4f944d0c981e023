import { messageOf } from '../../src/api/failure.ts';
import { LABEL } from '../../src/api/marks.ts';
import { APPS } from '../../src/kube/resources.ts';
import { INPUTS } from '../inputs.ts';
import { rounded, under, type Figure } from '../report.ts';
import type { Rig } from '../rig/rig.ts';
import { Tenant } from '../rig/tenant.ts';
import { Trial } from '../rig/trial.ts';

const MAX_STALL_MS = 200;

/** Gives a new agent one input at its limit after another, and measures the longest turn of its event loop. */
export async function limits(rig: Rig): Promise<Figure[]> {
  const { agent, cluster, options } = rig;
  const figures: Figure[] = [];
  for (const [name, feed] of Object.entries(INPUTS)) {
    if (options.inputs !== undefined && !options.inputs.includes(name)) continue;
    const tenant = await Tenant.create(rig, name);
    await agent.enter(name);
    await agent.start({ metersStalls: true });
    const failure = await feed(new Trial(rig, tenant)).catch(messageOf);
    if (failure !== undefined) process.exitCode = 1;
    const detail = failure ?? `${rounded(agent.usage().peakMib)} MiB`;
    const value = await agent.longestStallMs();
    figures.push(under(MAX_STALL_MS, { name, value, unit: 'ms', detail }));
    console.error(`${name}: ${value} ms; ${detail}`);
    await agent.stop();
    for (const { metadata } of tenant.apps.objects.values()) {
      await cluster.client.patch(APPS, metadata, { metadata: { labels: { [LABEL.shard]: 'unserved' } } });
    }
  }
  return figures;
}
