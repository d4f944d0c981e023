import { ANNOTATION } from '../../../api/marks.ts';
import { newRequestId, printApp, patchApp } from '../../cluster/request.ts';
import { findApp, withCluster } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags/request.ts';

export function runResume(reference: string, flags: OutputFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const app = await findApp(cluster, reference);
    // Withdraw a rollback request that the agent has not seen yet, or it would take effect after the resume.
    const annotations = { [ANNOTATION.resume]: newRequestId(), [ANNOTATION.rollback]: null };
    // Remove the fields instead of setting them to false, so that a parent App can manage them again.
    const spec = { paused: app.spec.paused ? null : undefined, canceled: app.spec.canceled ? null : undefined };
    printApp(await patchApp(cluster.client, app, annotations, spec), 'resumed', flags.output);
  });
}
