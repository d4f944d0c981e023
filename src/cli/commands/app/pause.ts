import { ANNOTATION } from '../../../api/marks.ts';
import { newRequestId, patchApp, printApp } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags.ts';

export function runPause(reference: string, flags: OutputFlags): Promise<void> {
  return withApp(reference, flags, async (app, cluster) => {
    if (app.spec.paused) return printApp(app, 'already paused', flags.output);
    printApp(await patchApp(cluster.client, app, {}, { paused: true }), 'paused', flags.output);
  });
}

export function runResume(reference: string, flags: OutputFlags): Promise<void> {
  return withApp(reference, flags, async (app, cluster) => {
    // Withdraw a rollback request that the agent has not seen yet, or it would take effect after the resume.
    const annotations = { [ANNOTATION.resume]: newRequestId(), [ANNOTATION.rollback]: null };
    // Remove the fields instead of setting them to false, so that a parent App can manage them again.
    const spec = { paused: app.spec.paused ? null : undefined, canceled: app.spec.canceled ? null : undefined };
    printApp(await patchApp(cluster.client, app, annotations, spec), 'resumed', flags.output);
  });
}
