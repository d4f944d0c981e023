// A request is marked as answered in the same state that holds its effect, so no crash repeats or loses one.
import { specDigestOf } from '../../api/app.ts';
import { FORCE_PREFIX } from '../../api/marks.ts';
import type { HoldRecord, ReleaseState } from '../../api/record.ts';
import { isPendingPrune } from '../../api/removals.ts';
import { isAnswered, requestOf, withAnswer, type RequestName } from '../../api/requests.ts';
import { lacksPin, withPromotion, withStandings } from '../promotion/state.ts';
import { candidateOf, type Facts } from './facts.ts';

const NOTHING_TO_PASS = 'the App has no promotion.from. A forced sync ends its own soak';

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
  return [answerResume, answerRollback, answerSync, answerPromote].reduce(
    (state, answer) => answer(state, facts),
    stored,
  );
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

/**
 * A sync is answered by a fetch, or at once if a promotion leaves nothing to fetch. With `--force` it opens the windows
 * and ends a soak, for the release that it finds only.
 */
function answerSync(state: ReleaseState, facts: Facts): ReleaseState {
  if (facts.newest === undefined && (facts.spec.paused || !lacksPin(facts))) return state;
  const isForced = openRequestOf('sync', state, facts)?.startsWith(FORCE_PREFIX);
  const forced = (isForced ? candidateOf(facts)?.id : undefined) ?? state.forced;
  const withPublished = withAnswer(state, 'sync', facts.status.requests?.sync);
  return { ...withAnswer(withPublished, 'sync', requestOf(facts.app, 'sync')), forced };
}

/** The pins already follow a request that was not refused, so the state only has to keep them. */
function answerPromote(stored: ReleaseState, facts: Facts): ReleaseState {
  const state = withStandings(stored, facts);
  const { promotion } = facts;
  const request = promotion ? promotion.request?.value : openRequestOf('promote', state, facts);
  if (request === undefined) return state;
  const message = promotion ? promotion.request?.refusal : NOTHING_TO_PASS;
  const refusal = message === undefined ? undefined : { request, message };
  return withPromotion(withAnswer(state, 'promote', request), { refusal });
}

/** The newest release that the person who asked for a rollback can have seen. The sources may be down. */
function releaseToHoldBack({ hold, deploys: [last] = [] }: ReleaseState, { app, status }: Facts): HoldRecord {
  const recipe = specDigestOf(app.spec);
  const { pending } = status;
  if (pending !== undefined && !isPendingPrune(pending))
    return { revision: pending.revision, images: pending.images, release: pending.id, recipe };
  if (hold !== undefined) {
    const { revision, files, images, objects, release } = hold;
    return { revision, files, images, objects, release, recipe };
  }
  return {
    revision: status.attemptedRevision ?? last?.revision ?? '',
    files: last?.files,
    images: last?.images,
    release: last?.release ?? '',
    recipe,
  };
}
