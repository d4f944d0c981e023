import { setTimeout as delay } from 'node:timers/promises';
import type { FetchedSource } from '../api/files.ts';
import type { AppSpec } from '../api/spec/app.ts';
import type { Pending } from '../api/status.ts';
import { untilAborted } from '../host/concurrency.ts';
import type { Access } from './access.ts';
import { build, fetchSources, versionOf } from './build.ts';
import { changedSettings } from './changes.ts';
import { closureOf, noteForce, pendingOf } from './gates.ts';
import { dependencyWait } from './gates/dependencies.ts';
import { recipeOf } from './hold.ts';
import { isHeldBack } from './rollback.ts';
import type { Run } from './run.ts';
import type { Build, Version } from './session.ts';
import { recognise, start } from './start.ts';
import { describePending } from './status/line.ts';
import type { Outcome } from './status/status.ts';

/** How long a rollback that is under way waits for the sources in each run. */
const PATIENCE_MS = 500;

/** Why the newest revision is not being deployed. */
export interface Holdup {
  /** What the App reports instead of the last deploy's result. */
  outcome?: Outcome;
  version?: Version;
  pending?: Pending;
  dueAt?: number;
}

/** Makes the newest revision the current release, if nothing stands in its way. */
export async function advance(run: Run, spec: AppSpec, access: Access): Promise<Holdup | undefined> {
  const { presence, context } = access;
  const { hold } = context.inventory.steering;
  let version: Version | undefined;
  try {
    // A window that makes no sense is reported now, and not with the next commit.
    closureOf(spec);
    const fetching = fetchNewest(run, spec, access);
    const isRollingBack = hold !== undefined && !presence.current?.release.settled;
    const sources = await (isRollingBack ? Promise.race([fetching, delay(PATIENCE_MS, undefined)]) : fetching);
    if (sources === undefined) return { dueAt: Date.now() + PATIENCE_MS };
    version = versionOf(sources);
    const built = recognise(run, access, await build(run, spec, access, sources));
    await noteForce(run, access, built.release);
    run.answer();
    if (await isHeldBack(run, access, built, sources)) return undefined;
    const isCurrent = presence.current?.release === built.release;
    if (isCurrent && presence.current?.revision === version.revision && hold === undefined) return undefined;

    const gate = isCurrent ? undefined : await pendingOf(run, spec, access, built.release, version);
    if (gate !== undefined) return { ...gate, outcome: outcomeWhile(run, access, built, gate.pending) };
    const revisions = sources.map((source) => source.revision);
    const wait = dependencyWait(run.app, revisions, (key) => run.services.apps.get(key));
    if (wait === undefined) await start(run, access, built, version);
    // Noting a commit early would let this App's own dependents go ahead of its dependencies.
    if (wait === undefined || isCurrent) return undefined;
    return { version, outcome: { phase: 'Reconciling', reason: 'DependencyNotReady', message: wait } };
  } catch (error) {
    const failure = run.failureOf(error, version === undefined ? 'fetch' : 'render');
    if (failure === undefined) throw error;
    run.answer();
    const isHeld = hold !== undefined && hold.revision === version?.revision && hold.recipe === recipeOf(run.app);
    return isHeld && failure.terminal ? undefined : { version, outcome: { phase: 'ReconcileFailed', failure } };
  }
}

/** A request to sync is answered by a poll that began after it, and by a fresh look at every object. */
async function fetchNewest(run: Run, spec: AppSpec, access: Access): Promise<FetchedSource[]> {
  const { session, services, unansweredSync: request } = run;
  if (request !== undefined && request !== session.polledFor) {
    // Only sources that are followed get polled. What fails here fails again below.
    await fetchSources(run, spec, access).catch(() => undefined);
    const { tracker, current, next } = access.presence;
    for (const tracked of tracker.objects.values()) tracked.basis = undefined;
    for (const known of [current, next]) known?.basis?.expire();
    // A poll that finds a commit aborts this run, and need not be repeated by the next.
    await untilAborted(
      services.sources.pollNow([session.key]).then(() => (session.polledFor = request)),
      run.signal,
    );
  }
  return fetchSources(run, spec, access);
}

/** An App stays Ready while a commit waits at a gate, but not while its own spec does. */
function outcomeWhile(
  run: Run,
  { presence: { current } }: Access,
  { release }: Build,
  pending: Pending,
): Outcome | undefined {
  if (current?.recipe === recipeOf(run.app) && changedSettings(current.release, release).length === 0) return undefined;
  return { phase: 'Reconciling', reason: pending.reason, message: `waiting ${describePending(pending)}` };
}
