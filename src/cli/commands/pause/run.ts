import { printApp, patchApp } from '../../cluster/request.ts';
import { findApp, withCluster } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags/request.ts';

export function runPause(reference: string, flags: OutputFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const app = await findApp(cluster, reference);
    if (app.spec.paused) return printApp(app, 'already paused', flags.output);
    printApp(await patchApp(cluster.client, app, {}, { paused: true }), 'paused', flags.output);
  });
}
