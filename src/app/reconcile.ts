import type { FailureDetails, Stage } from '../api/failure.ts';
import { referencesIn } from '../api/references.ts';
import type { Requeue } from '../host/queue.ts';
import { gainAccess, type Access } from './access.ts';
import { advance, type Holdup } from './advance.ts';
import { needsPolling } from './build.ts';
import { storeDeleteHooks } from './delete-hooks.ts';
import { deploy } from './deploy.ts';
import { failureOfHold } from './hold.ts';
import { recall } from './recall.ts';
import { storeRender } from './renders.ts';
import { answerRequests, watchOver } from './rollback.ts';
import type { Run } from './run.ts';
import type { Current, Presence } from './session.ts';
import type { Observation, Outcome } from './status/status.ts';

/** Takes an App one step on: fetch, render, deploy, status. */
export async function reconcile(run: Run): Promise<Requeue> {
  const { app, session } = run;
  if (session.status.latest.observedGeneration !== app.metadata.generation) {
    run.publish({ outcome: { phase: 'Reconciling', reason: 'Fetching', message: 'fetching the sources' } });
  }
  const isForced = run.unansweredForce !== undefined;
  let stage: Stage = 'access';
  try {
    const spec = session.specOf(app);
    const access = await gainAccess(run, spec, referencesIn(spec));
    await answerRequests(run, access);
    const holdup = await advance(run, spec, access);
    stage = 'apply';
    const { dueAt = Infinity, retryWithinMs } = await deployCurrent(run, isForced ? mending(access) : access, holdup);
    const polls = access.loaded.polled || needsPolling(spec, access.presence);
    return {
      retryWithinMs,
      dueAt: Math.min(dueAt, holdup?.dueAt ?? Infinity, polls ? Date.now() + run.periodMs : Infinity),
    };
  } catch (error) {
    const failure = run.failureOf(error, stage);
    const deployed = stage === 'apply' ? deployOf(session.presence) : {};
    if (failure !== undefined) run.answer().publish({ outcome: { phase: 'ReconcileFailed', failure }, ...deployed });
    return { retryWithinMs: retryAfter(run, failure) };
  }
}

/** What a status says of the current deploy. */
export function deployOf(
  presence: Presence | undefined,
): Pick<Observation, 'revision' | 'commit' | 'number' | 'rollbackTo'> {
  if (presence?.current === undefined) return {};
  const { revision, commit, number } = presence.current;
  const entry = presence.inventory.steering.deploys?.find((other) => other.number === number);
  return { revision, commit, number, rollbackTo: entry?.rollbackTo };
}

/**
 * During a holdup the last release is still mended and its health followed, but nothing is pruned. A rollback goes on
 * whatever the sources say, and a gate does not stop a deploy that has begun.
 */
async function deployCurrent(run: Run, access: Access, holdup: Holdup | undefined): Promise<Requeue> {
  const { context, presence } = access;
  const { hold } = context.inventory.steering;
  const { pending, version } = holdup ?? {};
  const lost = pending === undefined ? await recall(run, access, hold !== undefined) : undefined;
  const failure = holdup?.outcome?.phase === 'ReconcileFailed' ? holdup.outcome.failure : undefined;
  const retryWithinMs = failure && retryAfter(run, failure);
  const { current } = presence;
  if (current === undefined) {
    if (holdup?.outcome !== undefined) run.publish({ outcome: holdup.outcome, pending, ...version });
    else if (lost !== undefined) throw lost;
    return { retryWithinMs };
  }

  const { release, skippedFiles } = current;
  const wasSettled = release.settled;
  const writesAll = holdup === undefined || hold !== undefined || (pending !== undefined && !wasSettled);
  await prepare(run, access, current, writesAll);
  const { dueAt, retry, outcome, ...seen } = await deploy(context, release, writesAll ? 'all' : 'mend');
  run.signal.throwIfAborted();
  if (release.settled && release.swept) presence.superseded = undefined;

  const rolledBack = failureOfHold(context.inventory.steering);
  const instead: Outcome | undefined =
    holdup?.outcome ?? (rolledBack && { phase: 'ReconcileFailed', failure: rolledBack });
  const succeeded = outcome.phase === 'ReconcileSucceeded';
  const isOverruled = instead !== undefined && (succeeded || !writesAll);
  // A deploy that has just ended belongs in the history, although the status goes on to tell of something else.
  if (!isOverruled || (writesAll && !wasSettled))
    run.publish({ ...seen, outcome, skippedFiles, pending, ...deployOf(presence) });
  if (isOverruled) run.publish({ ...seen, outcome: instead, skippedFiles, pending, ...version });

  // A deploy that is failing is undone even if the newest revision cannot be had.
  const watched = (writesAll || !wasSettled) && context.options.rollbackOnFailure;
  const ownFailure = outcome.phase === 'ReconcileFailed' ? outcome.failure : undefined;
  const rollbackAt = watched ? await watchOver(run, access, current, ownFailure) : Infinity;
  const retries = retry || (writesAll && current.unstored !== undefined);
  return { dueAt: Math.min(dueAt, rollbackAt), retryWithinMs: retries ? run.periodMs : retryWithinMs };
}

/** Comes before each pass over the current release. */
export async function prepare(
  run: Run,
  { context, presence }: Access,
  current: Current,
  writesAll: boolean,
): Promise<void> {
  const { release, redaction } = current;
  run.redaction.include(redaction);
  if (presence.superseded !== undefined) run.redaction.include(presence.superseded);
  // What follows up on a change goes first, and the check of all objects after a restart last.
  run.priority = release.visited ? 'urgent' : release.settled ? 'background' : 'deploy';
  if (!writesAll) return;
  await storeRender(run, context, current);
  await storeDeleteHooks(run, context, release);
}

/** `sync --force` corrects the drift that is otherwise only reported. */
function mending(access: Access): Access {
  const { context } = access;
  if (context.options.drift !== 'report') return access;
  return { ...access, context: { ...context, options: { ...context.options, drift: 'correct' } } };
}

/** A terminal failure is retried only when an input changes. */
function retryAfter(run: Run, failure: FailureDetails | undefined): number | undefined {
  return failure?.terminal ? undefined : run.periodMs;
}
