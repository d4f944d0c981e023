import type { ApplyContext } from '../context.ts';
import { progressing } from '../health/verdict.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { describeFailed } from './failed-step.ts';
import { isOfAttempt } from './marks.ts';
import { DEPLOY_SLOTS, PLAN_SLOT, requestedPlanOf } from './slots.ts';
import { runStep, type StepResult } from './step.ts';

/**
 * One object may be a step of two runs, which would delete it from under each other for ever. Gives the step to wait
 * for while another run has it. Once it has ended, that run is told the result. A teardown waits for no run.
 */
export async function awaitOtherRun(
  context: ApplyContext,
  plan: ApplyPlan,
  planned: PlannedObject,
  own: string,
): Promise<StepResult | undefined> {
  const { app, client, inventory } = context;
  const { key, resource, manifest } = planned;
  if (app.metadata.deletionTimestamp !== undefined || resource === undefined || plan.objects.has(key)) return undefined;
  for (const slot of [...DEPLOY_SLOTS, PLAN_SLOT].filter((other) => other !== own)) {
    const run = inventory.run(slot);
    const isCurrent = run?.id === (slot === PLAN_SLOT ? requestedPlanOf(app) : plan.change);
    if (!run || !isCurrent || run.finished || run.failure || run.done.includes(key)) continue;
    const live = await client.get(resource, manifest.metadata);
    if (live === undefined || !isOfAttempt(live, run.attempt)) continue;
    const result = await runStep(context, planned, run.attempt, false);
    if (result.health.state === 'Progressing') return { ...result, health: progressing(`${run.name} runs it first`) };
    const failure = result.health.state === 'Healthy' ? undefined : await describeFailed(context, result);
    const latest = inventory.run(slot) ?? run;
    await inventory.noteRun(slot, failure ? { ...latest, failure } : { ...latest, done: [...latest.done, key] });
  }
  return undefined;
}
