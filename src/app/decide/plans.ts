// A plan runs when someone asks for it, and `promotion.plan` also once after each deploy.
import { parseDuration } from '../../api/duration.ts';
import { digestOf } from '../../api/json.ts';
import type { ReleaseState, RunRecord } from '../../api/record.ts';
import { requestOf, withAnswer } from '../../api/requests.ts';
import { applyOptionsOf } from '../../api/spec/deploy.ts';
import { planNameOf, planRunName } from '../../apply/hooks/marks.ts';
import { isUnfinished } from '../../apply/hooks/progress.ts';
import { healthySoakOf, soakOf } from '../promotion/verdict.ts';
import { haltOf, type Facts } from './facts.ts';
import { openRequestOf } from './requests.ts';

/** A plan starts once no deploy and no other plan is under way. */
export function startPlan(state: ReleaseState, facts: Facts): ReleaseState {
  const running = state.runs?.plan;
  if (isUnfinished(running) && isAbandoned(running, state, facts)) return stopPlan(state, 'it was abandoned', facts);
  const due = duePlanOf(state, facts);
  if (due === undefined) return state;
  const name = planNameOf(due.id);
  const attempt = digestOf([due.id, facts.now]).slice(0, 12);
  const started = {
    ...(due.ofDeploy === undefined ? withAnswer(state, 'run', due.id) : state),
    runs: { ...state.runs, plan: { ...due, name: planRunName(name), attempt, done: [] } },
  };
  const soak = soakOf(state);
  if (soak === undefined || name !== facts.spec.promotion?.plan) return started;
  // A run that someone asks for counts too, so that a plan which failed by chance can be tried again.
  const deadline = facts.now + parseDuration(applyOptionsOf(facts.spec).timeout);
  return { ...started, soak: { ...soak, plan: { name, attempt, deadline } } };
}

/** The plan that can start now. */
export function duePlanOf(state: ReleaseState, facts: Facts): Pick<RunRecord, 'id' | 'ofDeploy'> | undefined {
  if (whyPlanWaits(state, facts) !== undefined) return undefined;
  const id = openRequestOf('run', state, facts);
  if (id !== undefined) return { id };
  const [soak, name] = [healthySoakOf(state, facts), facts.spec.promotion?.plan];
  if (soak === undefined || name === undefined || soak.plan?.name === name) return undefined;
  return { id: `${name}/deploy-${soak.number}`, ofDeploy: soak.number };
}

export function whyPlanWaits({ deploys: [deploy] = [], runs }: ReleaseState, facts: Facts): string | undefined {
  if (haltOf(facts.app) !== undefined) return 'it starts once the App is resumed';
  if (isUnfinished(runs?.plan)) return `it starts once the ${runs.plan.name} has ended`;
  const isDeploying = deploy === undefined || deploy.phase === 'Progressing';
  return isDeploying ? 'it starts once the deploy has ended' : undefined;
}

/** When the running plan fails for taking too long. Only `promotion.plan` has such a limit. */
export function planDeadlineOf(state: ReleaseState): number {
  const [running, plan] = [state.runs?.plan, soakOf(state)?.plan];
  return isUnfinished(running) && running.attempt === plan?.attempt ? plan.deadline : Infinity;
}

/** This follows the apply, which may have found that the plan succeeded while the agent was down. */
export function stopOverduePlan(state: ReleaseState, facts: Facts): ReleaseState {
  const cause = `it did not end within ${applyOptionsOf(facts.spec).timeout}`;
  return facts.now >= planDeadlineOf(state) ? stopPlan(state, cause, facts) : state;
}

/** Removing the annotation abandons a plan that was asked for, and a new deploy one that the agent started. */
function isAbandoned({ ofDeploy }: RunRecord, { deploys }: ReleaseState, { app }: Facts): boolean {
  return ofDeploy === undefined ? requestOf(app, 'run') === undefined : ofDeploy !== deploys?.[0]?.number;
}

function stopPlan(state: ReleaseState, cause: string, { app }: Facts): ReleaseState {
  const { plan, ...others } = state.runs ?? {};
  const failure = { key: '', cause, generation: app.metadata.generation ?? 0 };
  return plan ? { ...state, hasAbandonedRun: true, runs: { ...others, plan: { ...plan, failure } } } : state;
}
