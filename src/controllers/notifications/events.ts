// Which events an App's status holds, given what was notified before. These functions are pure.
import { APP_KIND, appKey, type App } from '../../api/app.ts';
import { instanceKey } from '../../api/definition.ts';
import { isKeyed } from '../../api/key.ts';
import { kindKeyOf } from '../../api/object.ts';
import { isUnkeyedId } from '../../api/record-keys.ts';
import { readableRecordOf } from '../../api/record.ts';
import type { EventType } from '../../api/spec/notifications.ts';
import { type AppStatus, type Hold, phaseConditionOf } from '../../api/status.ts';
import { describeNotice } from '../../app/status/status.ts';
import { backingName } from '../definitions/backing.ts';
import { isRevisionsFault, type EventFacts } from './compose.ts';
import type { Notified } from './state.ts';

/** A window or a soak that ends sooner than this is routine. */
const LONG_WAIT_MS = 15 * 60_000;
/** A release and a prune can take turns in `status.pending`. */
const REMEMBERED_CHANGES = 2;

export interface AppEvent extends EventFacts {
  /** For a rollback, the revisions that it undid. */
  undone?: string[];
  /** The App runs what a rollback returned to, which whoever hears of rollbacks knows already. */
  followsRollback?: boolean;
  /** For a failure of objects' health, the keys that their Apps have if they are Apps or instances. */
  becauseOf?: string[];
}

type Result = Omit<AppEvent, 'types' | 'unchanged'>;

export interface NewEvents {
  notified: Notified;
  events: AppEvent[];
}

/** What counts as known of an App that nothing is stored for, so that its past is not announced. */
export function baselineOf(app: App): Notified {
  const { history: [last] = [], appliedDigest: digest, pending, hold } = app.status ?? {};
  const failed = last?.result === 'Failed' || hold?.reason === 'RollbackOnFailure';
  // An upgrade from Towline 0.1 keys the id of the change that waits, which is then known by its revision.
  const waiting = pending && [pending.id, ...(isUnkeyedId(pending.id) ? [pending.revision] : [])];
  return eventsOf({ failed, revision: last?.revision, digest, pending: waiting }, app, 0).notified;
}

/** The events since `notified`, the earliest first. */
export function eventsOf(notified: Notified, app: App, now: number): NewEvents {
  const rollback = rollbackSince(notified, app);
  const result = resultSince(rollback.notified, app);
  const pending = pendingSince(result.notified, app.status ?? {}, now);
  return { notified: pending.notified, events: [...rollback.events, ...result.events, ...pending.events] };
}

/** The failure that the App's status shows now, whether or not it is new. */
export function failureOf(app: App): AppEvent | undefined {
  const { hold } = app.status ?? {};
  const result = resultOf(app.status) ?? (hold && rollbackOf(app, hold));
  return result?.failed ? { ...result, types: ['failure'], unchanged: false } : undefined;
}

/** Whether the App's failure names only children that have succeeded since, so that it is about to recover too. */
export function lagsBehindChildren(app: App, find: (key: string) => App | undefined): boolean {
  return failureOf(app)?.becauseOf?.every((key) => resultOf(find(key)?.status)?.failed === false) ?? false;
}

/** The status also shows no change as waiting while the App is paused, fetches or cannot fetch. */
export function hasStoppedWaiting({ spec, status = {} }: App): boolean {
  const { reason = 'Fetching', message = '' } = phaseConditionOf(status) ?? {};
  const isUnknown = spec.paused || spec.canceled || reason === 'Fetching' || !isRevisionsFault(message);
  return status.pending === undefined && !isUnknown;
}

/** Undefined while the App is progressing, and while it only shows that `rollbackOnFailure` has acted. */
function resultOf(status: AppStatus = {}): Result | undefined {
  const { attemptedRevision, appliedRevision: revision, hold, components = [] } = status;
  const { type = '', reason = '', message = '' } = phaseConditionOf(status) ?? {};
  if (reason === 'RolledBack') return undefined;
  if (type.endsWith('Failed')) {
    const becauseOf = message.startsWith('health:') ? culpritsOf(status) : undefined;
    return { failed: true, revision: attemptedRevision, reason, message, becauseOf };
  }
  const isUndone = hold !== undefined && (hold.reason === 'RollbackOnFailure' || hold.revision !== revision);
  if (type !== 'ReconcileSucceeded' || isUndone) return undefined;
  const worst = components.find(({ health }) => health !== 'Healthy');
  if (worst === undefined) return { failed: false, revision, reason, message, followsRollback: hold !== undefined };
  if (worst.health !== 'Failed') return undefined;
  const becauseOf = culpritsOf(status);
  return { failed: true, revision, reason: 'Unhealthy', message: describeNotice(worst), becauseOf };
}

function culpritsOf({ components = [] }: AppStatus): string[] | undefined {
  const failed = components.filter(({ health }) => health === 'Failed');
  const culprits = failed.length > 0 ? failed : components.filter(({ health }) => health !== 'Healthy');
  const keys = culprits.map(({ apiVersion, kind, namespace = '', name }) => {
    const object = { apiVersion, kind, metadata: { namespace, name } };
    return appKey(kindKeyOf(object) === APP_KIND ? object.metadata : backingName(instanceKey(object)));
  });
  return keys.length > 0 ? keys : undefined;
}

/** A failure is one event for each revision, however often it is retried and however its message changes. */
function resultSince(before: Notified, app: App): NewEvents {
  const result = resultOf(app.status);
  if (result === undefined) return restoredSince(before, app);
  const { failed, revision } = result;
  const digest = app.status?.appliedDigest;
  const isNew = revision !== before.revision;
  // An upgrade from Towline 0.1 keys the digest of the same release.
  const changed = digest !== before.digest && !(isUnkeyedId(before.digest) && isKeyed(digest));
  const types: EventType[] = [];
  if (failed && (isNew || !before.failed)) types.push('failure');
  if (!failed && before.failed) types.push('recovery');
  if (!failed && (isNew || changed)) types.push('revision');
  const events = types.length > 0 ? [{ ...result, types, unchanged: !failed && !changed }] : [];
  // A change that was deployed can wait again, as when a later one is reverted.
  const pending = before.pending?.filter((id) => failed || events.length === 0 || id !== digest);
  return { notified: { ...before, failed, revision, digest, pending }, events };
}

/** An automatic rollback that failed at first, and then succeeded, must not leave the good commit marked as failed. */
function restoredSince(before: Notified, app: App): NewEvents {
  const { hold, appliedDigest: digest } = app.status ?? {};
  if (hold === undefined || phaseConditionOf(app.status)?.reason !== 'RolledBack')
    return { notified: before, events: [] };
  const { revision } = rollbackOf(app, hold);
  const wasBlamed = before.revision === hold.revision && revision !== hold.revision;
  const restored = { failed: false, revision: hold.revision, reason: 'Deployed', message: '', unchanged: true };
  return { notified: { ...before, revision, digest }, events: wasBlamed ? [{ ...restored, types: ['revision'] }] : [] };
}

function rollbackSince(before: Notified, app: App): NewEvents {
  const { hold } = app.status ?? {};
  const id = hold && `${hold.number} ${hold.since}`;
  if (hold === undefined || id === before.rollback) return { notified: before, events: [] };
  const result = rollbackOf(app, hold);
  const { failed, revision } = result;
  // Commits that changed nothing may have followed the undone deploy's, and were reported as deployed too.
  const later = before.revision === undefined || before.revision === hold.revision ? [] : [before.revision];
  const undone = [...new Set([...(result.undone ?? []), ...later])];
  const event = { ...result, undone, unchanged: false };
  if (!failed) return { notified: { ...before, rollback: id }, events: [{ ...event, types: ['rollback'] }] };
  // The status may go from progressing to rolled back, and never show the failure.
  const isKnown = before.failed && undone.includes(before.revision ?? '');
  const failure: AppEvent[] = isKnown ? [] : [{ ...event, undone: undefined, types: ['failure'] }];
  return {
    notified: { ...before, rollback: id, failed, revision },
    events: [...failure, { ...event, types: ['rollback', 'failure'] }],
  };
}

/** The record names what was undone. `heldBack` does not: it moves on with each commit that is held back. */
function rollbackOf(app: App, hold: Hold): Result {
  const record = readableRecordOf(app);
  const earlier = record?.deploys?.filter(({ number }) => number < hold.number) ?? [];
  const revision = earlier[0]?.revision ?? hold.heldBack;
  const others = earlier.filter(({ kind, number }) => kind !== 'rollback' && number > hold.rollbackTo);
  const undone = [revision, ...others.map((deploy) => deploy.revision)];
  if (hold.reason === 'Rollback') {
    const message = `${revision} was rolled back to ${hold.revision}`;
    return { failed: false, revision, undone, reason: hold.reason, message };
  }
  const reason = app.status?.history?.find(({ result }) => result === 'Failed')?.reason ?? hold.reason;
  const cause = record?.hold?.failure?.replace(/^.*? failed and was undone: /, '');
  return { failed: true, revision, undone, reason, message: cause ?? `${revision} failed with ${reason}` };
}

function pendingSince(before: Notified, status: AppStatus, now: number): NewEvents {
  const { pending, verification } = status;
  if (pending === undefined || before.pending?.includes(pending.id)) return { notified: before, events: [] };
  const { id, revision, reason, summary: message, nextWindow } = pending;
  if (before.pending?.includes(revision)) return { notified: { ...before, pending: [id] }, events: [] };
  const isFar = (time: string): boolean => Date.parse(time) - now >= LONG_WAIT_MS;
  const isLong = {
    AwaitingApproval: true,
    OutsideWindow: nextWindow === undefined || isFar(nextWindow),
    Soaking: verification?.until !== undefined && isFar(verification.until),
  }[reason];
  if (!isLong) return { notified: before, events: [] };
  return {
    notified: { ...before, pending: [id, ...(before.pending ?? [])].slice(0, REMEMBERED_CHANGES) },
    events: [{ types: ['pending'], failed: false, revision, reason, message, unchanged: false }],
  };
}
