import { readDetail } from '../../../client/detail.ts';
import { Reading } from '../../../client/reading.ts';
import { plainLister } from '../../../kube/lists.ts';
import { findTarget, withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags/cluster.ts';
import { formatObject, type Format } from '../../output/format.ts';
import { paintFor } from '../../output/terminal.ts';
import { statusText } from './text.ts';

export interface StatusFlags extends NamespaceFlags {
  events: number;
  output?: Format;
}

export function runStatus(reference: string, flags: StatusFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const [{ object }, catalogue] = await Promise.all([findTarget(cluster, reference), cluster.discovery.apis()]);
    const whole = await readDetail(new Reading(plainLister(cluster.client), catalogue), object);
    const detail = { ...whole, events: whole.events.slice(0, flags.events) };
    process.stdout.write(
      flags.output ? formatObject(detail, flags.output) : statusText(detail, paintFor(process.stdout), Date.now()),
    );
  });
}
