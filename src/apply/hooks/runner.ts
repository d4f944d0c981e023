import { randomBytes } from 'node:crypto';
import type { FailureDetails } from '../../api/failure.ts';
import type { RunRecord } from '../../api/record.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf, whereIs } from '../failures.ts';
import { runAction } from '../installation/action.ts';
import { hasExpiringJob } from '../object/expiring-job.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import type { Owned } from '../removal/find.ts';
import { describeFailed, type StepFailure } from './failed-step.ts';
import { hasDeletePolicy, isHelmHook, runsToCompletion, staysAfterFailure } from './marks.ts';
import { progressIn, saveProgress } from './progress.ts';
import { awaitOtherRun } from './shared-step.ts';
import { deleteStep, runStep, type StepResult } from './step.ts';

export interface RunRequest {
  /** The key of `record.runs` that holds the progress. */
  slot: string;
  /** The hook event or plan, as `ApplyPlan.runs` names it. */
  name: string;
  /** The steps run once for each id. */
  id: string;
  /** A failed step gets another attempt when its object is deleted, or the App's spec changes. */
  retriable: boolean;
}

export interface RunState {
  finished: boolean;
  /** The steps that are under way. */
  running: StepResult[];
  failure?: FailureDetails;
  /** The objects to watch. */
  awaited: Owned[];
}

export const FINISHED: RunState = { finished: true, running: [], awaited: [] };

/** Runs hooks or a plan as far as that goes without waiting. Throws a Failure if a step cannot be started. */
export async function advanceRun(context: ApplyContext, plan: ApplyPlan, request: RunRequest): Promise<RunState> {
  const { slot, name, id } = request;
  const groups = plan.runs.get(name) ?? [];
  const stored = progressIn(context, slot);
  let record: RunRecord = stored?.id === id ? stored : { name, id, attempt: newAttempt(), done: [] };
  const save = (change: Partial<RunRecord>): Promise<void> =>
    saveProgress(context, slot, (record = { ...record, ...change }));
  const deleteByPolicy = (steps: readonly PlannedObject[], result: 'succeeded' | 'failed'): Promise<unknown> =>
    eachStep(
      steps.filter(({ key, manifest }) => !plan.objects.has(key) && hasDeletePolicy(result, manifest)),
      (planned) => deleteStep(context, planned),
    );
  const fail = async (failure: StepFailure, failed: readonly PlannedObject[]): Promise<RunState> => {
    // Helm also deletes the hooks that succeeded before. Another attempt creates them again, but reruns no Job.
    const earlier = groups.flat().filter(({ key, manifest }) => record.done.includes(key) && isHelmHook(manifest));
    const toRecreate = earlier
      .filter(({ manifest }) => hasDeletePolicy('succeeded', manifest) && !runsToCompletion(manifest))
      .map(({ key }) => key);
    await save({ failure, done: record.done.filter((key) => !toRecreate.includes(key)) });
    await deleteByPolicy(failed, 'failed');
    await deleteByPolicy(earlier, 'succeeded');
    return (await failureUnlessRetried(context, groups.flat(), failure, request)) ?? advanceRun(context, plan, request);
  };
  if (record.finished) return FINISHED;
  const standing = record.failure && (await failureUnlessRetried(context, groups.flat(), record.failure, request));
  if (standing) return standing;
  if (groups.length > 0) await save(record.failure ? { failure: undefined, attempt: newAttempt() } : {});

  for (const group of groups) {
    const due = group.filter(({ key }) => !record.done.includes(key));
    if (due.length === 0) continue;
    const results = await eachStep(
      due,
      async (planned) =>
        (await awaitOtherRun(context, plan, planned, slot)) ??
        (await runAction(context, plan, planned, record.attempt)) ??
        runStep(context, planned, record.attempt, plan.objects.has(planned.key)),
    );
    const done = results.filter(({ health }) => health.state === 'Healthy').map(({ planned }) => planned.key);
    const running = results.filter(({ health }) => health.state === 'Progressing');
    await save({ done: [...record.done, ...done] });
    // A failure counts only once the rest of its group has ended, so that another attempt never interrupts a step.
    if (running.length > 0) return { finished: false, running, awaited: running };
    const failed = results.filter(({ health }) => health.state === 'Failed');
    if (failed[0] !== undefined) {
      const steps = failed.map(({ planned }) => planned);
      for (const { key } of steps) context.tracker.unhealthy.delete(key);
      return fail(describeFailed(context, failed[0]), steps);
    }
  }
  await deleteByPolicy(groups.flat().reverse(), 'succeeded');
  await save({ finished: true });
  if (groups.length > 0) context.report.event('Normal', 'Ran', `${name} succeeded`);
  return FINISHED;
}

function newAttempt(): string {
  return randomBytes(6).toString('hex');
}

function eachStep<T>(steps: readonly PlannedObject[], work: (planned: PlannedObject) => Promise<T>): Promise<T[]> {
  return mapLimited(steps, PARALLEL_OBJECTS, (planned) =>
    work(planned).catch((error: unknown) => {
      throw failureOf(error, 'hooks', whereIs(planned), planned.id);
    }),
  );
}

/** The recorded failure of a step, or undefined if the step is due another attempt. */
async function failureUnlessRetried(
  context: ApplyContext,
  steps: readonly PlannedObject[],
  { key, cause, generation }: StepFailure,
  { slot, name, retriable }: RunRequest,
): Promise<RunState | undefined> {
  // A restored App is at generation 1 again, with the spec that it had.
  if (retriable && ![1, generation].includes(context.app.metadata.generation ?? 1)) return undefined;
  const planned = steps.find((step) => step.key === key);
  const awaited: Owned[] = [];
  const mayExpire = hasExpiringJob(context, key, progressIn(context, slot)?.attempt ?? '');
  if (retriable && planned?.resource !== undefined && staysAfterFailure(planned.manifest) && !mayExpire) {
    const { resource, scope, manifest } = planned;
    const object = await context.client.get(resource, manifest.metadata);
    if (object === undefined) return undefined;
    awaited.push({ object, resource, scope });
  }
  const again = `To run it again, ${awaited.length > 0 ? 'delete it or ' : ''}change the source or the App.`;
  const where = planned && `${name} ${whereIs(planned)}`;
  const failure = { stage: 'hooks', reason: 'HookFailed', where, cause, hint: retriable ? again : undefined } as const;
  return { finished: false, running: [], failure, awaited };
}
