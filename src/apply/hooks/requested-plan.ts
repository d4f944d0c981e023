import { describeFailure, Failure } from '../../api/failure.ts';
import { ANNOTATION, PLAN_NAME } from '../../api/marks.ts';
import type { PlanStatus } from '../../api/status.ts';
import type { ApplyContext } from '../context.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import type { Owned } from '../removal/find.ts';
import { planRunName } from './marks.ts';
import { advanceRun, FINISHED, newAttempt, type RunState } from './runner.ts';
import { PLAN_SLOT, requestedPlanOf } from './slots.ts';

const PASSING_REASONS = ['ApiServerError', 'WebhookUnavailable', 'ApiUnavailable'];

export interface PlanProgress {
  status: PlanStatus;
  awaited: Owned[];
  retry: boolean;
}

/** Advances the plan that the App's annotation asks for. `mayStart` is false while a deploy is under way. */
export async function advanceRequestedPlan(
  context: ApplyContext,
  plan: ApplyPlan,
  mayStart: boolean,
): Promise<PlanProgress | undefined> {
  const id = requestedPlanOf(context.app);
  if (!id) return undefined;
  const [planName = ''] = id.split('/');
  const name = planRunName(planName);
  const before = context.inventory.run(PLAN_SLOT);
  if (before?.id !== id && !mayStart) {
    const message = 'it starts once the deploy has ended';
    return { status: { name: planName, id, state: 'Pending', message, steps: [] }, awaited: [], retry: false };
  }

  let state: RunState;
  let setback: string | undefined;
  try {
    const isOver = before?.id === id && (before.finished || before.failure);
    if (!plan.runs.has(name) && !isOver) throw unknownPlan(planName, plan);
    state = await advanceRun(context, plan, { slot: PLAN_SLOT, name, id, retriable: false });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    state = { ...FINISHED, finished: false };
    if (PASSING_REASONS.includes(error.details.reason)) setback = error.message;
    else await giveUp(context, { name, id }, error);
  }

  const { done = [], failure, finished } = context.inventory.run(PLAN_SLOT) ?? {};
  if (failure && (before?.id !== id || !before.failure)) {
    const text = state.failure ? describeFailure(state.failure) : failure.cause;
    context.report.event('Warning', 'PlanFailed', `${name} failed: ${text}`);
  }
  const steps = (plan.runs.get(name) ?? []).flat().map(({ key, manifest: { apiVersion, kind, metadata } }) => {
    const running = state.running.find(({ planned }) => planned.key === key);
    const step = {
      apiVersion,
      kind,
      namespace: metadata.namespace,
      name: metadata.name,
      message: running?.health.message,
    };
    return { ...step, state: stateOf(done.includes(key), key === failure?.key, running !== undefined) };
  });
  const overall = stateOf(finished ?? false, failure !== undefined, true);
  const status = { name: planName, id, state: overall, message: failure?.cause ?? setback, steps };
  return { status, awaited: state.awaited, retry: setback !== undefined };
}

function stateOf(succeeded: boolean, failed: boolean, running: boolean): PlanStatus['state'] {
  if (succeeded || failed) return failed ? 'Failed' : 'Succeeded';
  return running ? 'Running' : 'Pending';
}

/** Recorded, so that a later commit or a new right does not start a plan that somebody asked for long ago. */
function giveUp(
  { app, inventory, report }: ApplyContext,
  run: { name: string; id: string },
  { details }: Failure,
): Promise<void> {
  const known = inventory.run(PLAN_SLOT);
  const cause = report.redact(describeFailure(details).replace(/^hooks: /, ''));
  const failure = { key: '', cause, generation: app.metadata.generation ?? 0 };
  return inventory.noteRun(PLAN_SLOT, {
    ...(known?.id === run.id ? known : { ...run, attempt: newAttempt(), done: [] }),
    failure,
  });
}

function unknownPlan(name: string, { runs }: ApplyPlan): Failure {
  const prefix = planRunName('');
  const names = [...runs.keys()].filter((run) => run.startsWith(prefix)).map((run) => run.slice(prefix.length));
  const cause = PLAN_NAME.test(name) ? `the App has no plan ${name}` : `${ANNOTATION.run} must be PLAN/ANY-NEW-TEXT`;
  const hint = names.length > 0 ? `It has ${names.join(', ')}.` : `Mark objects with ${ANNOTATION.plan}.`;
  return new Failure({ stage: 'hooks', reason: 'UnknownPlan', cause, hint });
}
