// The render of a release that waits for approval is stored, so that a person can read its diff with no login to git.
// It is never deployed from, so losing it holds up nothing.
import { digestOf } from '../../api/json.ts';
import { ApiError, isRefusal } from '../../kube/errors.ts';
import type { Decision } from '../decide/decide.ts';
import { candidateOf } from '../decide/facts.ts';
import type { Observation } from '../observe/observe.ts';
import type { Run } from '../run.ts';
import { withRoom } from './quota.ts';
import { deleteUnusedRenders, packRelease, TOO_LARGE } from './save-render.ts';
import { refOf, type Packed } from './secret-storage.ts';

interface Prepared {
  /** What is left to store, once the record is written. */
  packed?: Packed;
  /** The render of a release that waits no longer was deleted. */
  hasMadeRoom?: boolean;
}

/** Deletes the render of a release that waits no longer, and names that of the one which does in the record. */
export async function preparePendingRender(run: Run, observation: Observation, { wait }: Decision): Promise<Prepared> {
  const { context, target, facts, releases } = observation;
  const { store } = context;
  const [known, candidate] = [store.record.pendingRender, candidateOf(facts)];
  // While the App is paused or its sources fail, the same release may still be the one that waits.
  if (candidate === undefined) return {};
  const release = wait?.pending?.reason === 'AwaitingApproval' ? releases.release : undefined;
  if (release === undefined && known === undefined) return {};
  const [{ id }, variant] = [candidate, digestOf([candidate.pending?.digest, candidate.renderedAs]).slice(0, 12)];
  if (release && known?.id === id && known.variant === variant && (await isSettled(run, observation))) return {};

  target.savedPending = undefined;
  await deleteUnusedRenders(run, known && [known]);
  const packed = release && (await packRelease(run, context, release, candidate.commit));
  if (release && !packed) reportUnsaved(run, TOO_LARGE);
  store.update({ pendingRender: release && { id, variant, render: packed && refOf(packed) } });
  return { packed, hasMadeRoom: known?.render !== undefined };
}

/** Unless the API server refused the render, the next run tries again. */
export async function savePendingRender(run: Run, { target }: Observation, prepared: Prepared): Promise<void> {
  const [{ store }, { packed, hasMadeRoom }] = [target, prepared];
  const known = store.record.pendingRender;
  if (packed === undefined || known === undefined) return;
  const claim = { namespace: run.app.metadata.namespace, isNeeded: false, isPending: true, hasMadeRoom };
  try {
    await run.renders.put(packed, (create) => withRoom(run, store, claim, create));
    target.savedPending = packed.digest;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    reportUnsaved(run, error.message);
    if (!isRefusal(error)) return;
    await deleteUnusedRenders(run, [known]);
    store.update({ pendingRender: { ...known, render: undefined } });
    await store.flush();
  }
}

/** Whether the record's render is stored, or was given up. After a restart, that takes one read. */
async function isSettled(run: Run, { target }: Observation): Promise<boolean> {
  const render = target.store.record.pendingRender?.render;
  if (render === undefined || render.digest === target.savedPending) return true;
  try {
    if ((await run.renders.get(render)) === undefined) return false;
    target.savedPending = render.digest;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  }
  return true;
}

function reportUnsaved(run: Run, cause: string): void {
  run.event('Warning', 'RenderNotStored', `the change that waits for approval has no diff to show: ${cause}`);
}
