import { clip } from '../api/clip.ts';
import { parseDuration } from '../api/duration.ts';
import { describeFailure, Failure, type FailureDetails } from '../api/failure.ts';
import type { FetchedSource } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import type { DeployEntry, HoldRecord } from '../api/record.ts';
import { shortRevision } from '../api/wording.ts';
import type { Access } from './access.ts';
import { rootsOf } from './basis.ts';
import { versionOf } from './build.ts';
import { rollbackTargetOf, withSuccesses } from './history.ts';
import { callsForRollback, endsHold, recipeOf } from './hold.ts';
import { restore } from './recall.ts';
import { noteDeploy } from './renders.ts';
import type { Run } from './run.ts';
import type { Build, Current } from './session.ts';
import { makeCurrent } from './start.ts';
import { requestOf } from './status/status.ts';

const MAX_CAUSE_LENGTH = 1500;

/** Acts on the annotations `resume` and `rollback`, once for each value. Neither needs the sources. */
export async function answerRequests(run: Run, access: Access): Promise<void> {
  const { inventory } = access.context;
  const [resume, rollback] = [requestOf(run.app, 'resume'), requestOf(run.app, 'rollback')];
  if (resume !== undefined && resume !== inventory.steering.handled?.resume) {
    if (inventory.steering.hold) run.event('Normal', 'HoldEnded', 'the App was resumed');
    inventory.noteSteering({ hold: undefined, handled: { ...inventory.steering.handled, resume } });
    await inventory.flush();
  }
  if (rollback === undefined || rollback === inventory.steering.handled?.rollback) return;
  const [number = ''] = rollback.split('/');
  const target = inventory.steering.deploys?.find((entry) => String(entry.number) === number);
  const unknown = /^\d+$/.test(number) ? `no render is stored for deploy ${number}` : 'ask with NUMBER/ANY-NEW-TEXT';
  const refusal = target === undefined ? unknown : await rollBack(run, access, target, newestSeen(run, access, target));
  if (refusal !== undefined) run.event('Warning', 'RollbackRefused', refusal);
  inventory.noteSteering({ handled: { ...inventory.steering.handled, rollback, refusal } });
  await inventory.flush();
}

/** Follows a pass under `rollbackOnFailure`. Returns when the next is due on that account. */
export async function watchOver(run: Run, access: Access, current: Current, failure?: FailureDetails): Promise<number> {
  const { inventory, options } = access.context;
  const status = run.session.status.latest;
  const deploys = withSuccesses(inventory.steering.deploys ?? [], status);
  // A restore drops the status, and must not make a deploy that had succeeded look new.
  inventory.noteSteering({ deploys });
  await inventory.flush();
  const [entry] = deploys;
  const target = rollbackTargetOf(deploys, status);
  if (!failure || !entry || !target || entry.succeeded || entry.rollbackTo !== undefined || current.isIrreversible) {
    return Infinity;
  }
  const deadline = current.release.startedAt + parseDuration(options.timeout);
  const timedOut = Date.now() >= deadline;
  if (!callsForRollback(failure, timedOut)) return timedOut ? Infinity : deadline;

  const { revision, recipe, release, basis } = current;
  const cause = run.redact(describeFailure({ ...failure, hint: undefined }));
  const told = clip(`${shortRevision(revision)} failed and was undone: ${cause}`, MAX_CAUSE_LENGTH);
  const hold = { revision, recipe, release: release.id, inputs: basis?.inputs, failure: told };
  const refusal = await rollBack(run, access, target, hold);
  if (refusal === undefined) return inventory.flush().then(() => Date.now());
  run.event('Warning', 'RollbackRefused', refusal);
  current.isIrreversible = true;
  return Infinity;
}

/** Whether the newest render is one that a hold keeps back. */
export async function isHeldBack(
  run: Run,
  { context: { inventory } }: Access,
  { release, basis }: Build,
  sources: readonly FetchedSource[],
): Promise<boolean> {
  const { hold } = inventory.steering;
  if (hold === undefined) return false;
  // Inline files come from the spec, or from Secrets and ConfigMaps.
  const published = sources.filter((_, index) => run.app.spec.fetch[index]?.inline === undefined);
  const files = digestOf(basis.trace.reachesOutside ? versionOf(published).revision : await rootsOf(published));
  const newest = {
    revision: versionOf(sources).revision,
    files,
    release: release.id,
    recipe: recipeOf(run.app),
    inputs: basis.inputs,
  };
  if (endsHold(hold, newest)) return false;
  inventory.noteSteering({ hold: { ...hold, ...newest } });
  return true;
}

/** Makes a stored render the one to deploy. The caller writes the record. Returns why not, if it cannot. */
async function rollBack(run: Run, access: Access, target: DeployEntry, hold: HoldRecord): Promise<string | undefined> {
  const { context, presence } = access;
  const { revision, release, recipe, render, rollbackTo = target.number } = target;
  let restored: Current;
  try {
    restored = await restore(run, context, { ...target, rollbackTo });
  } catch (error) {
    if (error instanceof Failure) return clip(run.redact(error.details.cause), MAX_CAUSE_LENGTH);
    throw error;
  }
  const number = await noteDeploy(run, context, { rollbackTo, revision, release, recipe, render });
  context.inventory.noteSteering({ hold, forced: undefined });
  presence.inherited = presence.next = undefined;
  makeCurrent(run, presence, { ...restored, number });
  const message = `rolling back to ${revision}`;
  run.event(hold.failure === undefined ? 'Normal' : 'Warning', 'RollingBack', message);
  run.publish({ revision, commit: restored.commit, outcome: { phase: 'Reconciling', reason: 'Applying', message } });
  return undefined;
}

/** The newest release that is known without asking the sources, which may be down. */
function newestSeen(run: Run, { context, presence }: Access, fallback: DeployEntry): HoldRecord {
  const { hold, deploys: [last = fallback] = [] } = context.inventory.steering;
  const { pending, attemptedRevision = last.revision, appliedRevision, appliedDigest } = run.session.status.latest;
  const recipe = recipeOf(run.app);
  if (pending !== undefined) return { revision: pending.revision, release: pending.id, recipe };
  if (hold !== undefined) return { revision: hold.revision, files: hold.files, release: hold.release, recipe };
  const waiting = presence.next?.result instanceof Failure ? undefined : presence.next?.result;
  const deployed = attemptedRevision === appliedRevision ? appliedDigest : undefined;
  const release = (waiting ?? presence.current)?.release.id ?? deployed ?? last.release;
  return { revision: attemptedRevision, release, recipe };
}
