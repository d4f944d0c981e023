// Stored renders count against a namespace's quota of Secrets. They give way to the Secrets that are needed now.
import { setTimeout as delay } from 'node:timers/promises';
import { appKey, type App } from '../../api/app.ts';
import { readableRecordOf, type Deploy, type ReleaseState } from '../../api/record.ts';
import { isAnswered, requestOf } from '../../api/requests.ts';
import type { RecordStore } from '../../apply/context.ts';
import { hasCode } from '../../kube/errors.ts';
import { rollbackTargetOf } from '../history.ts';
import type { Run } from '../run.ts';
import { SecretStorage, type StoredRef } from './secret-storage.ts';

/** The quota controller counts a deleted Secret out a moment later. */
const RECOUNT_DELAYS_MS = [25, 50, 100, 200, 400, 800, 1600, 3200];
/** Someone else may take the room that was made. */
const MAX_ROUNDS = 2;

interface StoredFor {
  app: App;
  render: StoredRef;
  /** Undefined for the render of a release that waits for approval. */
  deploy?: Deploy;
}

interface Claim {
  namespace: string;
  /** An App's own Secret or hook, which counts for more than all of that App's renders. */
  isNeeded: boolean;
  /** The render of a release that waits for approval, to which no other such render gives way. */
  isPending?: boolean;
  /** A Secret was just deleted to make the room. */
  hasMadeRoom?: boolean;
}

/** How many Secrets must go before a quota admits the one that it refused. Undefined for any other error. */
export function excessOf(error: unknown): number | undefined {
  const [, used = '', limited = ''] =
    (hasCode(error, 403) && /exceeded quota: .*, used: (\S+), limited: (\S+)/.exec(error.message)) || [];
  const [count, limit] = [used, limited].map((list) => /(?:^|,)(?:count\/)?secrets=(\d+)(k?)(?:,|$)/.exec(list));
  const numberOf = ([, digits, kilo]: string[]): number => Number(digits) * (kilo ? 1000 : 1);
  return count && limit ? Math.max(1, numberOf(count) + 1 - numberOf(limit)) : undefined;
}

/** Creates a Secret. If a quota refuses it and stored renders can make the room, they are deleted, the oldest first. */
export async function withRoom<T>(run: Run, store: RecordStore, claim: Claim, create: () => Promise<T>): Promise<T> {
  let delays = claim.hasMadeRoom ? [...RECOUNT_DELAYS_MS] : [];
  for (let rounds = 0; ;) {
    try {
      return await create();
    } catch (error) {
      const excess = excessOf(error);
      if (excess === undefined) throw error;
      if (delays.length === 0) {
        const hasRoom = ++rounds <= MAX_ROUNDS && (await run.evictions.run(() => evict(run, store, claim, excess)));
        if (!hasRoom) throw error;
        delays = [...RECOUNT_DELAYS_MS];
      }
      await delay(delays.shift(), undefined, { signal: run.signal });
    }
  }
}

/** Takes the renders that have given way out of an App's record. */
export function forgetEvicted({ services, cache }: Run, store: RecordStore): void {
  const digests = services.evictedRenders.get(cache.key);
  if (digests === undefined) return;
  services.evictedRenders.delete(cache.key);
  const forget = <T extends { render?: StoredRef }>(one: T): T =>
    digests.has(one.render?.digest ?? '') ? { ...one, render: undefined } : one;
  const { deploys, pendingRender } = store.record;
  store.update({ deploys: deploys?.map(forget), pendingRender: pendingRender && forget(pendingRender) });
}

/**
 * The deploys whose renders may go, the oldest first. The current deploy and the one that a rollback would return to
 * keep theirs, unless `withNewest`. An App that is asked to roll back keeps all.
 */
export function expendableDeploysOf(app: App, state: ReleaseState, withNewest: boolean): Deploy[] {
  const { deploys = [], hold } = state;
  const request = requestOf(app, 'rollback');
  if (hold?.dueRollback !== undefined || (request && !isAnswered(state, 'rollback', request))) return [];
  // A rollback shares the render of the deploy that it returned to.
  const newest = [rollbackTargetOf(deploys), deploys[0]].flatMap((deploy) => (deploy?.render ? deploy : []));
  const seen = new Set(newest.map(({ render }) => render?.digest));
  const older = deploys.filter(({ render }) => render && !seen.has(render.digest) && seen.add(render.digest));
  return withNewest ? [...older.reverse(), ...newest] : older.reverse();
}

/** Deletes nothing if that cannot make the room. */
async function evict(run: Run, store: RecordStore, claim: Claim, excess: number): Promise<boolean> {
  const { services, cache } = run;
  const chosen: StoredFor[] = [];
  let room = 0;
  for (const stored of candidatesOf(run, store, claim)) {
    if (room >= excess) break;
    chosen.push(stored);
    room += stored.render.parts ?? 1;
  }
  if (room < excess) return false;
  for (const { app, render, deploy } of chosen) {
    const key = appKey(app.metadata);
    await new SecretStorage(run.agentClient, app.metadata, 'render').remove(render);
    services.evictedRenders.set(key, (services.evictedRenders.get(key) ?? new Set<string>()).add(render.digest));
    const whose = deploy ? `deploy ${deploy.number}` : 'the change that waits for approval';
    const message = `the render of ${whose} gave way to the namespace's quota of Secrets`;
    services.events.record(app, { type: 'Normal', reason: 'RenderDeleted', message }, 'background');
    if (key !== cache.key) services.wake(key, 0);
  }
  forgetEvicted(run, store);
  await store.flush();
  return true;
}

/** First the renders of old deploys, then those that wait for approval, and last the App's own newest. */
function candidatesOf({ app: own, services }: Run, store: RecordStore, claim: Claim): StoredFor[] {
  const { namespace, isNeeded, isPending } = claim;
  const stored = (app: App, render: StoredRef | undefined, deploy?: Deploy): StoredFor[] =>
    render && !services.evictedRenders.get(appKey(app.metadata))?.has(render.digest) ? [{ app, render, deploy }] : [];
  const stateOf = (app: App): ReleaseState =>
    appKey(app.metadata) === appKey(own.metadata) ? store.record : (readableRecordOf(app) ?? {});
  const ofDeploys = (app: App, withNewest: boolean): StoredFor[] =>
    expendableDeploysOf(app, stateOf(app), withNewest).flatMap((deploy) => stored(app, deploy.render, deploy));
  const apps = [...services.apps.all()].filter((app) => app.metadata.namespace === namespace);
  const began = ({ deploy }: StoredFor): number => Date.parse(deploy?.time ?? '');
  const old = apps.flatMap((app) => ofDeploys(app, false)).sort((a, b) => began(a) - began(b));
  const waiting = isPending ? [] : apps.flatMap((app) => stored(app, stateOf(app).pendingRender?.render));
  const last = isNeeded && own.metadata.namespace === namespace ? ofDeploys(own, true) : [];
  return [
    ...old,
    ...waiting,
    ...last.filter(({ render }) => !old.some((other) => other.render.digest === render.digest)),
  ];
}
