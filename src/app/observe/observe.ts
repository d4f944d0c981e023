import { setTimeout as delay } from 'node:timers/promises';
import { Failure } from '../../api/failure.ts';
import { FORCE_PREFIX } from '../../api/marks.ts';
import { describeObject, idOf } from '../../api/object.ts';
import { isUnkeyedId } from '../../api/record-keys.ts';
import { requestOf } from '../../api/requests.ts';
import { findRunningHook } from '../../apply/hooks/running.ts';
import { needsClusterFacts } from '../../render/renderer.ts';
import type { CurrentRelease } from '../cache.ts';
import { SOURCE_WAIT_MS } from '../conclude/requeue.ts';
import { deadlineOf } from '../decide/deploys.ts';
import { haltOf, type Facts } from '../decide/facts.ts';
import { openRequestOf } from '../decide/requests.ts';
import { migrateToKey, migrateWithoutAccess } from '../migration.ts';
import { observePromotion } from '../promotion/observe.ts';
import { lacksPin } from '../promotion/state.ts';
import type { Run } from '../run.ts';
import { forgetEvicted } from '../storage/quota.ts';
import { resealRender } from '../storage/save-render.ts';
import { connect, type Access } from './access.ts';
import { changedSettings } from './changes.ts';
import { observeNewest, type Newest } from './newest.ts';
import type { RenderedRelease } from './render-release.ts';
import { fetchNewest, placementOf } from './sources.ts';
import { loadCurrent, loadRelease } from './stored-release.ts';

export interface Observation extends Access {
  facts: Facts;
  /** The releases that a decision can start. */
  releases: { release?: RenderedRelease; rollback?: RenderedRelease };
}

/** Gathers the facts for `decide`. It writes no object, and the record only to move it to the present key. */
export async function observe(run: Run): Promise<Observation> {
  const { app, cache, services } = run;
  const access = await connect(run).catch(async (error: unknown) => {
    if (error instanceof Failure) await migrateWithoutAccess(run);
    throw error;
  });
  const { spec, context, target, loaded } = access;
  forgetEvicted(run, target.store);
  await migrateToKey(run, context);
  const status = cache.status.latest;
  const loadFailure = await loadCurrent(run, access);
  // The next deploy overwrites the live values, and may have to be rolled back to them.
  if (target.current?.needsSaving && target.current.release.recovered && !haltOf(app)) {
    await resealRender(run, context, target.current);
  }
  const { record } = target.store;
  const request = openRequestOf('rollback', record, { app, status });
  const requested = await loadRollback(run, access, request?.split('/')[0]);
  const rollbackRefusal = requested && 'refusal' in requested ? requested.refusal : undefined;
  const rollback =
    requested && !rollbackRefusal ? requested : await loadRollback(run, access, record.hold?.dueRollback?.toString());
  const isRollbackDue = rollback !== undefined && 'release' in rollback;
  const usesSources = !haltOf(app) && !isRollbackDue;
  const promote = usesSources ? openRequestOf('promote', record, { app, status }) : undefined;
  const promotion = (run.promotion = await observePromotion(run, access, promote));
  if (haltOf(app) || lacksPin({ promotion })) services.sources.unsubscribe(cache.key);
  const newest = usesSources && !lacksPin({ promotion }) ? await observeSources(run, access) : undefined;

  const { current } = target;
  const mayStart = isRollbackDue || (newest?.release !== undefined && newest.release !== current?.release);
  const approved = requestOf(app, 'approve');
  const facts: Facts = {
    app,
    spec,
    writers: services.apps.writersOf(app),
    status,
    keyedApproval: isUnkeyedId(approved) ? run.key.keyed(approved) : undefined,
    newest: newest?.facts,
    generated: newest?.generated,
    promotion,
    current: current?.version,
    lostRender: current ? undefined : loadFailure?.details,
    hasChangedSettings:
      changedSettings(current?.release.placement, placementOf(context, spec, target.cluster)).length > 0,
    rollbackRefusal,
    rollback: isRollbackDue ? rollback.version : rollback,
    runningHook: mayStart ? await runningHookOf(access) : undefined,
    wasInterrupted: target.wasInterrupted,
    needsPolling: [
      loaded.polled,
      needsClusterFacts(spec),
      target.newest?.inputs.needsPolling,
      promotion?.isPolled,
    ].some(Boolean),
    findApp: (key) => services.apps.get(key),
    redact: run.redaction.all,
    redactInputs: run.redaction.ofInputs,
    now: Date.now(),
  };
  return {
    ...access,
    facts,
    releases: { release: newest?.release, rollback: isRollbackDue ? rollback.release : undefined },
  };
}

export function factsAfterApply({ facts, target }: Observation): Facts {
  const pending = target.store.record.pendingRender?.render;
  const hasUnsavedPending = pending !== undefined && pending.digest !== target.savedPending;
  return { ...facts, now: Date.now(), hasUnsavedRender: target.current?.needsSaving, hasUnsavedPending };
}

/** Undefined if a rollback is under way and the sources are slow to answer. */
async function observeSources(run: Run, access: Access): Promise<Newest | undefined> {
  const { record } = access.target.store;
  const sync = openRequestOf('sync', record, { app: run.app, status: run.cache.status.latest });
  // `sync --force` also corrects the drift that is otherwise only reported.
  if (sync?.startsWith(FORCE_PREFIX) && access.context.options.drift === 'report') {
    access.context.options = { ...access.context.options, drift: 'correct' };
  }
  const fetching = fetchNewest(run, access, sync);
  const isRollingBack = record.hold !== undefined && record.deploys?.[0]?.phase !== 'Deployed';
  try {
    const sources = await (isRollingBack ? Promise.race([fetching, delay(SOURCE_WAIT_MS, undefined)]) : fetching);
    return sources && (await observeNewest(run, access, sources));
  } catch (error) {
    const failure = run.failureOf(error, 'fetch');
    if (failure === undefined) throw error;
    return { facts: { failure } };
  }
}

/** The stored render of the deploy that a rollback would return to. */
async function loadRollback(
  run: Run,
  access: Access,
  number?: string,
): Promise<CurrentRelease | { refusal: string } | undefined> {
  if (number === undefined || access.spec.canceled) return undefined;
  if (!/^\d+$/.test(number)) return { refusal: 'ask with NUMBER/ANY-NEW-TEXT' };
  const deploy = access.target.store.record.deploys?.find((other) => other.number === Number(number));
  if (deploy === undefined) return { refusal: `no render is stored for deploy ${number}` };
  const loaded = await loadRelease(run, access, { ...deploy, kind: 'rollback' });
  return loaded instanceof Failure ? { refusal: run.refusal(loaded.details.cause) } : loaded;
}

async function runningHookOf({ context, spec }: Access): Promise<string | undefined> {
  const { deploys: [deploy] = [], runs } = context.store.record;
  const hasHooks = deploy?.change !== undefined || runs?.pre !== undefined;
  if (deploy === undefined || !hasHooks || Date.now() >= deadlineOf(deploy, { spec })) return undefined;
  const hook = await findRunningHook(context);
  return hook && describeObject(idOf(hook));
}
