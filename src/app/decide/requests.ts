// A request is marked as answered in the same state that holds its effect, so no crash repeats or loses one.
import { specDigestOf } from '../../api/app.ts';
import { digestOf } from '../../api/json.ts';
import { FORCE_PREFIX } from '../../api/marks.ts';
import type { HoldRecord, ReleaseState } from '../../api/record.ts';
import { isAnswered, requestOf, withAnswer, type RequestName } from '../../api/requests.ts';
import { planNameOf, planRunName } from '../../apply/hooks/marks.ts';
import { isUnfinished } from '../../apply/hooks/progress.ts';
import { candidateOf, haltOf, type Facts } from './facts.ts';

/** The value of a request annotation, if it has not been acted on. */
export function openRequestOf(
  name: RequestName,
  state: ReleaseState,
  { app, status }: Pick<Facts, 'app' | 'status'>,
): string | undefined {
  const value = requestOf(app, name);
  // While the agent cannot write its record, only the status answers a sync, with that failure.
  if (value === undefined || (name === 'sync' && value === status.requests?.sync)) return undefined;
  return isAnswered(state, name, value) ? undefined : value;
}

export function answerRequests(stored: ReleaseState, facts: Facts): ReleaseState {
  if (facts.spec.canceled) return stored;
  return [answerResume, answerRollback, answerSync].reduce((state, answer) => answer(state, facts), stored);
}

/** A plan starts once no deploy and no other plan is under way. Removing the annotation abandons a running plan. */
export function startPlan(state: ReleaseState, facts: Facts): ReleaseState {
  const { app, now } = facts;
  const running = state.runs?.plan;
  if (isUnfinished(running) && requestOf(app, 'run') === undefined) {
    const failure = { key: '', cause: 'it was abandoned', generation: app.metadata.generation ?? 0 };
    return { ...state, hasAbandonedRun: true, runs: { ...state.runs, plan: { ...running, failure } } };
  }
  const id = openRequestOf('run', state, facts);
  if (id === undefined || whyPlanWaits(state, facts) !== undefined) return state;
  const plan = { name: planRunName(planNameOf(id)), id, attempt: digestOf([id, now]).slice(0, 12), done: [] };
  return { ...withAnswer(state, 'run', id), runs: { ...state.runs, plan } };
}

export function whyPlanWaits({ deploys: [deploy] = [], runs }: ReleaseState, facts: Facts): string | undefined {
  if (haltOf(facts.app) !== undefined) return 'it starts once the App is resumed';
  if (isUnfinished(runs?.plan)) return `it starts once the ${runs.plan.name} has ended`;
  const isDeploying = deploy === undefined || deploy.phase === 'Progressing';
  return isDeploying ? 'it starts once the deploy has ended' : undefined;
}

function answerResume(state: ReleaseState, facts: Facts): ReleaseState {
  const request = openRequestOf('resume', state, facts);
  return request === undefined ? state : { ...withAnswer(state, 'resume', request), hold: undefined };
}

function answerRollback(stored: ReleaseState, facts: Facts): ReleaseState {
  const request = openRequestOf('rollback', stored, facts);
  if (request === undefined) return stored;
  const state = withAnswer(stored, 'rollback', request);
  if (facts.rollbackRefusal !== undefined) return { ...state, refusal: { request, message: facts.rollbackRefusal } };
  const hold = { ...releaseToHoldBack(state, facts), dueRollback: Number.parseInt(request) };
  return { ...state, hold, refusal: undefined };
}

/** A sync is answered by a fetch. With `--force` it opens the windows for the release that it finds, and no later one. */
function answerSync(state: ReleaseState, facts: Facts): ReleaseState {
  if (facts.newest === undefined) return state;
  const isForced = openRequestOf('sync', state, facts)?.startsWith(FORCE_PREFIX);
  const forced = (isForced ? candidateOf(facts)?.id : undefined) ?? state.forced;
  const withPublished = withAnswer(state, 'sync', facts.status.requests?.sync);
  return { ...withAnswer(withPublished, 'sync', requestOf(facts.app, 'sync')), forced };
}

/** The newest release that the person who asked for a rollback can have seen. The sources may be down. */
function releaseToHoldBack({ hold, deploys: [last] = [] }: ReleaseState, { app, status }: Facts): HoldRecord {
  const recipe = specDigestOf(app.spec);
  if (status.pending !== undefined) return { revision: status.pending.revision, release: status.pending.id, recipe };
  if (hold !== undefined) {
    return { revision: hold.revision, files: hold.files, objects: hold.objects, release: hold.release, recipe };
  }
  return {
    revision: status.attemptedRevision ?? last?.revision ?? '',
    files: last?.files,
    release: last?.release ?? '',
    recipe,
  };
}
