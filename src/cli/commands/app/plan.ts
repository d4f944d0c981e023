import type { App } from '../../../api/app.ts';
import { ANNOTATION, annotationOf } from '../../../api/marks.ts';
import { readableRecordOf } from '../../../api/record.ts';
import { isAnswered } from '../../../api/requests.ts';
import type { PlanStatus } from '../../../api/status.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { APPS } from '../../../kube/resources.ts';
import { newRequestId, patchApp, watchUntil } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';
import { formatObject } from '../../output/format.ts';
import { printable } from '../../output/terminal.ts';

export function runPlan(reference: string, plan: string, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, async (app, cluster) => {
    const { metadata, spec } = app;
    if (metadata.deletionTimestamp !== undefined) throw new Error('the App is being deleted');
    if (spec.paused || spec.canceled) throw new Error('the App is paused or canceled, and runs no plan');
    const last = app.status?.plan;
    if (last?.state === 'Running' && last.id === annotationOf(app, ANNOTATION.run)) {
      throw new Error(`the plan ${last.name} is still running. To abandon it, remove the annotation ${ANNOTATION.run}`);
    }
    const id = `${plan}/${newRequestId()}`;
    const requested = await patchApp(cluster.client, app, { [ANNOTATION.run]: id });
    if (!flags.wait) return console.log(`plan ${plan} requested`);
    const status = await follow(cluster.client, requested, id, flags.timeout);
    if (flags.output) process.stdout.write(formatObject(status, flags.output));
    if (status.state === 'Failed') throw new Error(`plan ${plan} failed: ${status.message ?? ''}`);
    if (!flags.output) console.log(`plan ${plan} succeeded`);
  });
}

async function follow(client: KubeClient, requested: App, id: string, timeoutMs: number): Promise<PlanStatus> {
  const shown = new Set<string>();
  const finished = await watchUntil(client, { resource: APPS, object: requested }, timeoutMs, (app) => {
    if (annotationOf(app, ANNOTATION.run) !== id) throw new Error('the request was replaced or removed');
    const plan = app.status?.plan?.id === id ? app.status.plan : undefined;
    if (plan === undefined && isOvertaken(app, id)) {
      throw new Error(
        "the plan has ended, and the agent has started promotion.plan since. See the App's Events for the result",
      );
    }
    const started = plan?.steps.filter(({ state }) => state !== 'Pending') ?? [];
    const lines = started.map(({ kind, name, state }) => `${kind} ${name}: ${state}`);
    if (plan?.state !== 'Failed' && plan?.message) lines.push(plan.message);
    if (plan === undefined && app.status?.usefulErrorMessage)
      lines.push(`the App has failed: ${app.status.usefulErrorMessage}`);
    for (const line of lines) if (!shown.has(line)) console.error(printable(line));
    for (const line of lines) shown.add(line);
    return plan?.state === 'Succeeded' || plan?.state === 'Failed' ? plan : undefined;
  });
  if (finished !== undefined) return finished;
  throw new Error("the plan has not ended within --timeout. It goes on: see the App's status.plan");
}

/** The status shows only the newest plan, so the end of the one that was asked for will no longer appear there. */
function isOvertaken(app: App, id: string): boolean {
  const record = readableRecordOf(app);
  const newest = record?.runs?.plan;
  return record !== undefined && isAnswered(record, 'run', id) && newest?.ofDeploy !== undefined;
}
