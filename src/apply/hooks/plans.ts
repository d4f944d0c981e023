import { describeFailure, Failure } from '../../api/failure.ts';
import { ANNOTATION, annotationOf, PLAN_NAME } from '../../api/marks.ts';
import type { RunRecord } from '../../api/record.ts';
import type { PlanStatus } from '../../api/status.ts';
import { nameOf } from '../components.ts';
import type { ApplyContext } from '../context.ts';
import { whereIs } from '../failures.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import type { Owned } from '../removal/find.ts';
import { planNameOf, planRunName } from './marks.ts';
import { isUnfinished, PLAN_SLOT, progressIn, saveProgress } from './progress.ts';
import { advanceRun, FINISHED, type RunState } from './runner.ts';

const TRANSIENT_REASONS = ['ApiServerError', 'WebhookUnavailable', 'ApiUnavailable'];

export interface PlanProgress {
  status: PlanStatus;
  awaited: Owned[];
  shouldRetry: boolean;
}

/** Advances the plan in the App's record, and reports how far it is. */
export async function advancePlan(context: ApplyContext, plan: ApplyPlan): Promise<PlanProgress | undefined> {
  const before = progressIn(context, PLAN_SLOT);
  if (before === undefined) return undefined;
  const { id, name } = before;
  const { running, awaited, failure: details, transientError } = await tryAdvance(context, plan, before);

  const { done, failure, finished = false } = progressIn(context, PLAN_SLOT) ?? before;
  if (failure && !before.failure) {
    const text = details ? describeFailure(details) : failure.cause;
    context.report.event('Warning', 'PlanFailed', `${name} failed: ${text}`);
  }
  const steps = (plan.runs.get(name) ?? []).flat().map(({ key, manifest }) => {
    const step = running.find(({ planned }) => planned.key === key);
    const state = stateOf(done.includes(key), key === failure?.key, step !== undefined);
    return { ...nameOf(manifest), state, message: step?.health.message };
  });
  const state = stateOf(finished, failure !== undefined, true);
  const status = { name: planNameOf(id), id, state, message: failure?.cause ?? transientError, steps };
  return { status, awaited, shouldRetry: transientError !== undefined };
}

async function tryAdvance(
  context: ApplyContext,
  plan: ApplyPlan,
  run: RunRecord,
): Promise<RunState & { transientError?: string }> {
  if (!isUnfinished(run)) return FINISHED;
  try {
    if (!plan.runs.has(run.name)) throw unknownPlan(planNameOf(run.id), plan);
    for (const step of plan.runs.get(run.name)?.flat() ?? []) refuseUnavailable(step);
    return await advanceRun(context, plan, { slot: PLAN_SLOT, name: run.name, id: run.id, retriable: false });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (TRANSIENT_REASONS.includes(error.details.reason)) return { ...FINISHED, transientError: error.message };
    // The failure is saved, so that a later commit or a new right does not start a plan that was requested long ago.
    const cause = context.report.redact(error.message.replace(/^hooks: /, ''));
    const failure = { key: '', cause, generation: context.app.metadata.generation ?? 0 };
    context.store.update({ hasAbandonedRun: true });
    await saveProgress(context, PLAN_SLOT, { ...(progressIn(context, PLAN_SLOT) ?? run), failure });
    return FINISHED;
  }
}

function refuseUnavailable(step: PlannedObject): void {
  const cause = annotationOf(step.manifest, ANNOTATION.unavailable);
  if (cause !== undefined) throw new Failure({ stage: 'hooks', reason: 'InvalidHook', where: whereIs(step), cause });
}

function stateOf(succeeded: boolean, failed: boolean, running: boolean): PlanStatus['state'] {
  if (succeeded || failed) return failed ? 'Failed' : 'Succeeded';
  return running ? 'Running' : 'Pending';
}

export function planNamesOf({ runs }: ApplyPlan): string[] {
  const prefix = planRunName('');
  return [...runs.keys()].filter((run) => run.startsWith(prefix)).map((run) => run.slice(prefix.length));
}

function unknownPlan(name: string, plan: ApplyPlan): Failure {
  const [names, { notDeployed }] = [planNamesOf(plan), plan];
  const cause = PLAN_NAME.test(name) ? `the App has no plan ${name}` : `${ANNOTATION.run} must be PLAN/ANY-NEW-TEXT`;
  const isBundle = [...notDeployed.values()].some(({ manifest }) => annotationOf(manifest, ANNOTATION.action));
  const none = isBundle
    ? "A bundle's plans are its custom actions, and this one has none. The agent runs install, upgrade and uninstall."
    : `It has none. Mark objects with ${ANNOTATION.plan}.`;
  const hint = names.length > 0 ? `It has ${names.join(', ')}.` : none;
  return new Failure({ stage: 'hooks', reason: 'UnknownPlan', cause, hint });
}
