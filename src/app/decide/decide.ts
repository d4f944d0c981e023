import { isDeepStrictEqual } from 'node:util';
import { specDigestOf } from '../../api/app.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { WriteMode } from '../../apply/object/task.ts';
import { withCauses, withWaitingChanges } from '../causes/causes.ts';
import { withInputsSeen } from '../causes/changed.ts';
import type { Wait } from '../gates/gate.ts';
import { firstWait } from '../gates/gates.ts';
import { holdRecordOf } from '../gates/hold.ts';
import { waitForPromotion } from '../gates/promotion.ts';
import { waitForRunningHook } from '../gates/running-hook.ts';
import { isBehindHold, lacksPin, withPinsTaken, withPromotion } from '../promotion/state.ts';
import { withdrawVerdict } from '../promotion/verdict.ts';
import type { EventInput } from '../services/events.ts';
import { beginRelease, beginRollback, goesOnWhilePaused, keepRelease, withCurrentDeploy } from './deploys.ts';
import { candidateOf, haltOf, type Candidate, type Facts, type SourceFailure, type SourceVersion } from './facts.ts';
import { startPlan } from './plans.ts';
import { answerRequests } from './requests.ts';

export interface Decision {
  state: ReleaseState;
  /** Set if a new deploy begins in this run. */
  starts?: 'release' | 'rollback';
  /** The revision that the current deploy is reported as. A commit that renders the same moves it on. */
  version?: SourceVersion;
  /** Why the newest revision, or a rollback, is not being deployed. */
  wait?: Wait;
  /** What may be written for the current deploy. */
  mode: WriteMode;
  mayPrune: boolean;
  events: EventInput[];
}

/** What happens to the App's deploys. Without `starts`, the current deploy goes on. */
type Transition = Pick<Decision, 'state' | 'starts' | 'version' | 'wait'>;

/** Decides whether a deploy starts, and what may be written for the current one. This function is pure. */
export function decide(stored: ReleaseState, facts: Facts): Decision {
  const answered = answerRequests(withManifestFiles(stored, facts), facts);
  const transition = transitionFor(answered, facts);
  const next = startPlan(withSourceState(transition, facts), facts);
  const state = transition.starts ? withCauses(next, { stored, answered }, facts) : withWaitingChanges(next, facts);
  return {
    ...transition,
    state,
    version: transition.version ?? facts.current,
    mode: modeFor(transition, facts),
    // The newest revision may still hold what the current release lacks. A rollback does not depend on the sources.
    mayPrune: state.hold !== undefined || !(waitsForSource(transition, facts) || state.deploys?.[0]?.isSourceDown),
    events: eventsOf(stored, transition, facts),
  };
}

/** A render counts although its release waits, since the next commit may break a file that it has moved objects to. */
function withManifestFiles(state: ReleaseState, facts: Facts): ReleaseState {
  const { manifestFiles = state.manifestFiles } = candidateOf(facts) ?? {};
  return isDeepStrictEqual(manifestFiles, state.manifestFiles) ? state : { ...state, manifestFiles };
}

function transitionFor(state: ReleaseState, facts: Facts): Transition {
  const { newest } = facts;
  if (facts.spec.canceled) return { state };
  if (state.hold?.dueRollback !== undefined) return rollBack(state, facts);
  if (lacksPin(facts) && !facts.spec.paused) return { state, wait: waitForPromotion(facts) };
  if (newest === undefined || isBehindHold(state, facts)) return { state };
  return 'failure' in newest ? reportSourceFailure(state, newest, facts) : release(state, newest, facts);
}

/** A release starts when it differs from the current one and passes every gate. That also ends a hold. */
function release(stored: ReleaseState, candidate: Candidate, facts: Facts): Transition {
  const isGated = !candidate.isCurrent && (facts.spec.approval === 'manual' || facts.spec.windows !== undefined);
  const state = isGated && candidate.pending ? { ...stored, pending: candidate.pending } : stored;
  const wait = firstWait(candidate, state, facts);
  if (wait?.reason === 'Held') {
    // A held App reports its rollback, and no wait. The hold notes this revision, for the next to be compared with.
    return { state: { ...state, hold: holdRecordOf(candidate, state, facts) } };
  }
  // With nothing to release, only a gate whose settings are invalid is reported.
  if (wait !== undefined && (!candidate.isCurrent || wait.failure !== undefined)) return { state, wait };
  const { revision, commit, images, sources, skippedFiles } = candidate;
  const version = { revision, commit, images, sources, skippedFiles };
  const passed = wait === undefined ? withPinsTaken(state, facts) : state;
  const next = withInputsSeen((candidate.isCurrent ? keepRelease : beginRelease)(passed, candidate, facts), candidate);
  if (!candidate.isCurrent) return { state: next, starts: 'release', version };
  // The App keeps its revision until its dependencies are ready, or its own dependents would deploy first.
  return { state: next, version: wait === undefined ? version : undefined };
}

/** A rollback skips the gates, but lets a running hook end. */
function rollBack(state: ReleaseState, facts: Facts): Transition {
  const { rollback } = facts;
  if (rollback === undefined || 'refusal' in rollback) {
    return { state: withCurrentDeploy({ ...state, hold: undefined }, { cannotRollBack: true }) };
  }
  const wait = waitForRunningHook('the rollback', state, facts);
  if (wait) return { state, wait };
  const begun = withPromotion(beginRollback(state, facts), { byHand: undefined });
  return { state: withdrawVerdict(begun), starts: 'rollback', version: rollback };
}

function reportSourceFailure(
  state: ReleaseState,
  { failure, revision, images }: SourceFailure,
  { app, promotion }: Facts,
): Transition {
  const { hold } = state;
  // A parent that moves a folder gives all stages the new subPath at once, before the commit reaches them.
  if (failure.reason === 'PathNotFound' && promotion?.pins.some(({ field }) => failure.where === `${field}: subPath`)) {
    const message = `waiting for a verified revision that has the App's subPath: ${failure.cause}`;
    return { state, wait: { reason: 'AwaitingPromotion', message } };
  }
  // A revision that was rolled back from is known to be bad.
  const isSame = hold !== undefined && hold.revision === revision && isDeepStrictEqual(hold.images, images);
  const isHeldBack = isSame && hold.recipe === specDigestOf(app.spec);
  return isHeldBack && failure.terminal ? { state } : { state, wait: { reason: failure.reason, failure } };
}

function waitsForSource({ wait }: Transition, { newest }: Facts): boolean {
  return wait !== undefined && newest !== undefined && 'failure' in newest;
}

/** A paused App does not consult its sources, so an unfinished deploy must remember that its prune has to wait. */
function withSourceState(transition: Transition, facts: Facts): ReleaseState {
  const { state } = transition;
  const isSourceDown = waitsForSource(transition, facts) && state.deploys?.[0]?.phase !== 'Deployed';
  return facts.newest === undefined ? state : withCurrentDeploy(state, { isSourceDown: isSourceDown || undefined });
}

/** A deploy that has begun needs no source and waits at no gate: it goes on from its stored render. */
function modeFor({ state, wait }: Transition, { app }: Facts): WriteMode {
  const { deploys: [deploy] = [], hold } = state;
  const halt = haltOf(app);
  if (deploy === undefined || halt === 'Canceled') return 'none';
  // A deploy that is about to be replaced starts nothing more.
  if (wait?.reason === 'HookRunning') return halt ? 'none' : 'drift';
  if (halt === 'Paused') return goesOnWhilePaused(state) ? 'all' : 'none';
  return deploy.phase === 'Deployed' && wait !== undefined && hold === undefined ? 'drift' : 'all';
}

function eventsOf(before: ReleaseState, { state, starts, version }: Transition, facts: Facts): EventInput[] {
  const refusal = facts.rollback && 'refusal' in facts.rollback ? facts.rollback.refusal : facts.rollbackRefusal;
  if (refusal !== undefined) return [{ type: 'Warning', reason: 'RollbackRefused', message: refusal }];
  const unpromoted = state.promotion?.refusal;
  if (unpromoted !== undefined && unpromoted.request !== before.promotion?.refusal?.request) {
    return [{ type: 'Warning', reason: 'PromoteRefused', message: unpromoted.message }];
  }
  if (starts === 'rollback') {
    const type = state.hold?.failure === undefined ? 'Normal' : 'Warning';
    return [{ type, reason: 'RollingBack', message: `rolling back to ${version?.revision}` }];
  }
  if (before.hold === undefined || state.hold !== undefined) return [];
  const isResumed = state.answered?.resume?.[0] !== before.answered?.resume?.[0];
  const cause = version && version.revision !== before.hold.revision ? version.revision : 'a change';
  const message = isResumed ? 'the App was resumed' : `${cause} ends the hold`;
  return [{ type: 'Normal', reason: 'HoldEnded', message }];
}
