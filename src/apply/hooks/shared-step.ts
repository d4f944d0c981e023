import type { ApplyContext } from '../context.ts';
import { progressing } from '../health/verdict.ts';
import { hasExpiringJob } from '../object/expiring-job.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { describeFailed } from './failed-step.ts';
import { isOfAttempt } from './marks.ts';
import { DEPLOY_SLOTS, isUnfinished, PLAN_SLOT, progressIn, saveProgress } from './progress.ts';
import { runStep, type StepResult } from './step.ts';

/**
 * An object may be both a hook and a step of a plan, and the two would keep deleting each other's Job. So while
 * another run's Job is running, this returns it to be waited for. Once that Job has ended, its result is saved for the
 * run that started it. A teardown waits for no run.
 */
export async function awaitOtherRun(
  context: ApplyContext,
  plan: ApplyPlan,
  planned: PlannedObject,
  own: string,
): Promise<StepResult | undefined> {
  const { app, client } = context;
  const { key, resource, manifest } = planned;
  if (app.metadata.deletionTimestamp !== undefined || resource === undefined || plan.objects.has(key)) return undefined;
  for (const slot of [...DEPLOY_SLOTS, PLAN_SLOT].filter((other) => other !== own)) {
    const run = progressIn(context, slot);
    if (!isUnfinished(run) || run.done.includes(key)) continue;
    const live = await client.get(resource, manifest.metadata);
    if (!(live ? isOfAttempt(live, run.attempt) : hasExpiringJob(context, key, run.attempt))) continue;
    const result = await runStep(context, planned, run.attempt, false);
    if (result.health.state === 'Progressing') return { ...result, health: progressing(`${run.name} runs it first`) };
    const failure = result.health.state === 'Healthy' ? undefined : describeFailed(context, result);
    const latest = progressIn(context, slot) ?? run;
    await saveProgress(context, slot, failure ? { ...latest, failure } : { ...latest, done: [...latest.done, key] });
  }
  return undefined;
}
