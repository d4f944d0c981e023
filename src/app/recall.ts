import { Failure } from '../api/failure.ts';
import type { DeployEntry } from '../api/record.ts';
import type { ApplyContext } from '../apply/context.ts';
import { releaseOf } from '../apply/release.ts';
import { untilAborted } from '../host/concurrency.ts';
import type { Access } from './access.ts';
import { isSettled } from './history.ts';
import { rendersOf } from './renders.ts';
import type { Run } from './run.ts';
import { Redaction } from './secrets.ts';
import type { Current } from './session.ts';
import { makeCurrent } from './start.ts';
import { loadRender } from './storage/stored-render.ts';

/** A deploy as its stored render gives it. Throws a Failure if that cannot be used. */
export async function restore(run: Run, context: ApplyContext, entry: DeployEntry): Promise<Current> {
  const { number, revision, recipe } = entry;
  const stored = await loadRender(rendersOf(run), context.inventory.steering.deploys ?? [], number);
  const redaction = new Redaction();
  redaction.addTexts(stored.secretTexts);
  redaction.addRendered(stored.objects);
  run.redaction.include(redaction);
  const { defaultNamespace, intoNs, mapNs, ignoreFields, prune } = stored.layout;
  const options = { ...context.options, intoNs, mapNs, ignoreFields, prune, allowEmpty: true };
  const placement = { owner: context.owner, options, defaultNamespace };
  const planned = await untilAborted(releaseOf(stored.objects, placement, context.cluster.discovery), run.signal);
  const release = { ...planned, id: entry.release, isRollback: entry.rollbackTo !== undefined };
  return { release, redaction, skippedFiles: stored.skippedFiles, commit: stored.commit, number, revision, recipe };
}

/**
 * For an agent that has started while the newest revision may not or cannot be deployed: takes up the last deploy from
 * its stored render. One that has not succeeded is taken up only to be finished. Returns why that failed, if it did.
 */
export async function recall(run: Run, { context, presence }: Access, toFinish: boolean): Promise<Failure | undefined> {
  const [entry] = context.inventory.steering.deploys ?? [];
  const status = run.session.status.latest;
  if (presence.current !== undefined || entry === undefined) return undefined;
  const settled = isSettled(entry, status);
  if (!settled && !toFinish) return undefined;
  let current: Current;
  try {
    current = await restore(run, context, entry);
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
  if (settled) {
    // Later commits may have given the same objects.
    const { appliedDigest: id = entry.release, appliedRevision: revision = entry.revision, appliedCommit } = status;
    current = { ...current, release: { ...current.release, id, settled }, revision, commit: appliedCommit };
  }
  makeCurrent(run, presence, current);
  return undefined;
}
