import { stateNameOf } from '../../api/marks.ts';
import { describeObject, idOf, type KubeObject } from '../../api/object.ts';
import { JOBS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { HEALTHY, progressing, type Health } from '../health/verdict.ts';
import { jobProgress } from '../health/workloads.ts';
import { stopUnstarted } from '../hooks/abandoned.ts';
import { isOfAttempt } from '../hooks/marks.ts';
import { givesWay } from '../hooks/running.ts';
import { isRunning, runStep, type StepResult } from '../hooks/step.ts';
import { hasExpiringJob } from '../object/expiring-job.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { Installation } from './installation.ts';
import { forgetFirstInstall, forgetReplaced } from './known.ts';
import { afterStart, afterSuccess, mayDisplace, newRevision, whyNotDue } from './state.ts';

/**
 * Like `runStep`, for a Job that changes an installation: it runs only if it is due, and never beside another.
 * Undefined for any other object.
 */
export async function runAction(
  context: ApplyContext,
  plan: ApplyPlan,
  planned: PlannedObject,
  attempt: string,
): Promise<StepResult | undefined> {
  const installation = await Installation.of(context, plan, planned);
  if (installation === undefined) return undefined;
  const { action, lastJob, inputs, hasConfigMap } = installation;
  const { manifest, key, scope, id } = planned;
  const instead = (object: KubeObject, health: Health): StepResult => ({
    planned,
    object,
    resource: JOBS,
    scope,
    health,
  });
  const isLast = (): boolean => installation.state?.job === id.name && installation.state.attempt === attempt;

  if (action === 'install') await forgetReplaced(context, plan);
  await installation.save(installation.state);
  if (!hasConfigMap && installation.hasConfigMap) {
    const message = `the ConfigMap ${stateNameOf(installation.key)} was gone, and is made again from the App's record`;
    context.report.event('Warning', 'StateRestored', message);
  }
  const live = isLast() ? undefined : await context.client.get(JOBS, manifest.metadata);
  const hasStarted = isLast() || (live ? isOfAttempt(live, attempt) : hasExpiringJob(context, key, attempt));
  if (!hasStarted) {
    const why = await installation.whyNotDue();
    if (why !== undefined && action === 'uninstall') {
      context.report.event('Warning', 'HooksSkipped', `${describeObject(id)} is not run, because ${why}`);
    }
    if (why !== undefined) return instead(manifest, HEALTHY);
    if (lastJob !== undefined && jobProgress(lastJob).state === 'Progressing') {
      if (mayDisplace(action, lastJob) && isRunning(lastJob) && (await givesWay(context, lastJob)))
        await stopUnstarted(context, JOBS, lastJob, forgetFirstInstall);
      const other = describeObject(idOf(lastJob));
      return instead(lastJob, progressing(`${id.name} starts once ${other} has ended or is deleted`));
    }
  }
  // A Job whose ConfigMap was deleted under it is entered again, so that its result counts.
  if (!hasStarted || (!hasConfigMap && whyNotDue(action, installation.state, inputs) === undefined)) {
    const start = { action, job: id.name, attempt, inputs, revision: newRevision(Date.now()) };
    await installation.save(afterStart(installation.state, start));
  }

  const result = await runStep(context, planned, attempt, false);
  if (result.health.state === 'Healthy' && isLast() && installation.state) {
    await installation.save(action === 'uninstall' ? undefined : afterSuccess(installation.state));
  }
  return result;
}
