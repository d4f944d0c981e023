import { warnOfAgents } from '../../../client/agents.ts';
import { readDetail } from '../../../client/detail.ts';
import { ClusterReader } from '../../../client/reader.ts';
import { plainLister } from '../../../kube/lists.ts';
import { findTarget, withCluster } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags.ts';
import { formatObject } from '../../output/format.ts';
import { paintFor } from '../../output/terminal.ts';
import { statusText } from './status-text.ts';

export function runStatus(reference: string, flags: OutputFlags & { events: number }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const [{ object }, apis] = await Promise.all([findTarget(cluster, reference), cluster.discovery.apis()]);
    const whole = await readDetail(new ClusterReader(cluster.client, plainLister(cluster.client), apis), object);
    const detail = { ...whole, events: whole.events.slice(0, flags.events) };
    const text = flags.output ? formatObject(detail, flags.output) : statusText(detail, paintFor(process.stdout));
    process.stdout.write(text);
    await warnOfAgents(cluster.client, [object]);
  });
}
