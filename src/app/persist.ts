import { FINALIZER } from '../api/marks.ts';
import { withDigestsOf } from '../api/record-keys.ts';
import type { ApplyRequest } from '../apply/object/task.ts';
import { saveScopesOf } from '../apply/rollout.ts';
import type { ClusterCache, CurrentRelease } from './cache.ts';
import type { Conclusion } from './conclude/conclude.ts';
import type { Decision } from './decide/decide.ts';
import { keyDigestsOfHooks } from './migration.ts';
import { adoptDigests, unchangedJobsOf } from './observe/digests.ts';
import { formerPlacementsOf } from './observe/former-placement.ts';
import type { Observation } from './observe/observe.ts';
import { Redaction } from './redaction.ts';
import type { Run } from './run.ts';
import { storeDeleteHooks } from './storage/delete-hooks.ts';
import { preparePendingRender, savePendingRender } from './storage/pending-render.ts';
import { deleteUnusedRenders, prepareRender, saveRender } from './storage/save-render.ts';

/** Saves a decision. Returns what to apply, unless the App has no release. */
export async function persistDecision(
  run: Run,
  observation: Observation,
  decision: Decision,
): Promise<ApplyRequest | undefined> {
  const { context, target, releases } = observation;
  const { state, starts, version, mode, mayPrune, events } = decision;
  const { store } = context;
  const before = store.record;
  const started = starts && releases[starts];
  const unchanged = started && !target.current && target.unopened && (await unchangedJobsOf(started, target.unopened));
  // The state and the cache change with no await between them, so that an aborted run leaves them in step.
  store.update(state);
  if (unchanged) {
    const jobs = { change: undefined, digestOf: (key: string) => unchanged.get(key) };
    store.update(withDigestsOf(store.record, jobs, { key: run.key, isCurrent: true }));
  }
  if (started && version) makeCurrent(target, { release: started, version, needsSaving: starts === 'release' });
  if (started) adoptDigests(store, started, false);
  if (starts === 'release') store.update({ formerPlacements: formerPlacementsOf(before, run.app) });
  const { current } = target;
  if (current && version) current.version = version;
  for (const { type, reason, message } of events) run.event(type, reason, message);
  run.stage = 'apply';
  // Reactions to watch events get the highest API priority, and the check after a restart the lowest.
  const isRecheck = state.deploys?.[0]?.phase === 'Deployed';
  run.priority = current?.release.progress.visited ? 'urgent' : isRecheck ? 'background' : 'deploy';

  // The record names a render's Secrets before they exist, so that no crash leaves a Secret that nothing knows of.
  const saves = mode === 'all' && current?.needsSaving;
  if (saves) await prepareRender(run, context, current);
  await deleteUnusedRenders(run, before.deploys, store.record.deploys);
  const pending = await preparePendingRender(run, observation, decision);
  // The first wave's scopes go into the same write.
  if (saves) await saveScopesOf(context, current.release.plan.waves[0] ?? []);
  // A paused App does not get back a finalizer that someone has removed.
  const hasFinalizer = run.app.metadata.finalizers?.includes(FINALIZER);
  if (mode !== 'none' || state !== before || hasFinalizer) await store.flush();
  if (saves) await saveRender(run, store, current, pending.hasMadeRoom);
  await savePendingRender(run, observation, pending);
  // Hooks that a lost key sealed are stored again at once, also while a release waits.
  if (current && mode !== 'none' && !current.release.progress.visited)
    await storeDeleteHooks(run, context, current.release);
  if (current && mode !== 'none' && !current.release.progress.visited)
    await keyDigestsOfHooks(run, context, current.release);

  const [deploy] = store.record.deploys ?? [];
  return current && deploy && { release: current.release, deploy, mode, mayPrune };
}

export async function persistConclusion(
  { target, facts }: Observation,
  { mode }: Decision,
  { state }: Conclusion,
): Promise<void> {
  target.store.update(state);
  // The soak of a paused App goes on.
  if (mode !== 'none' || facts.app.metadata.finalizers?.includes(FINALIZER)) await target.store.flush();
  target.wasInterrupted = mode !== 'all';
  const isPruned = state.deploys?.[0]?.phase === 'Deployed' && target.current?.release.progress.hasListedScopes;
  if (isPruned) target.earlierSecrets = undefined;
}

function makeCurrent(target: ClusterCache, next: CurrentRelease): void {
  if (target.current) (target.earlierSecrets ??= new Redaction()).include(target.current.release.redaction);
  target.current = next;
}
