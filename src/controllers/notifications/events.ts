import { isKeyed } from '../../api/key.ts';
import { isUnkeyedId } from '../../api/record-keys.ts';
import type { EventType } from '../../api/spec/notifications.ts';
import { type AppStatus, phaseConditionOf } from '../../api/status.ts';
import { withoutLog } from '../../api/wording.ts';
import { describeNotice } from '../../app/status/status.ts';

/** An App's latest success or failure. */
export interface AppResult {
  failed: boolean;
  revision: string | undefined;
  /** The digest of the last successful deploy. */
  digest: string | undefined;
  reason: string;
  message: string;
}

export interface AppEvent extends AppResult {
  /** The most important first. */
  types: EventType[];
  /** A new commit left the App as it was. */
  unchanged: boolean;
}

/** Undefined while the App is progressing. */
export function resultOf(status: AppStatus = {}): AppResult | undefined {
  const { attemptedRevision, appliedRevision, appliedDigest: digest, hold, components = [], history = [] } = status;
  const { type = '', reason = '', message = '' } = phaseConditionOf(status) ?? {};
  if (hold?.reason === 'RollbackOnFailure') {
    const cause = history.find(({ result }) => result === 'Failed')?.reason ?? 'Unknown';
    const text = `${hold.heldBack} failed with ${cause}, and was rolled back to ${hold.revision}`;
    return { failed: true, revision: hold.heldBack, digest, reason: hold.reason, message: text };
  }
  if (type.endsWith('Failed')) return { failed: true, revision: attemptedRevision, digest, reason, message };
  if (type !== 'ReconcileSucceeded') return undefined;
  const applied = { revision: appliedRevision, digest };
  const worst = components.find(({ health }) => health !== 'Healthy');
  if (worst === undefined) return { ...applied, failed: false, reason, message };
  return worst.health === 'Failed'
    ? { ...applied, failed: true, reason: 'Unhealthy', message: describeNotice(worst) }
    : undefined;
}

/** The result that was last notified, as far as the status shows after a restart. */
export function lastResultOf(status: AppStatus = {}): AppResult | undefined {
  const [last] = status.history ?? [];
  const known = last && { failed: last.result === 'Failed', revision: last.revision, digest: status.appliedDigest };
  return resultOf(status) ?? (known && { ...known, reason: '', message: '' });
}

/** A failure is one event for each revision, however often it is retried and however its message changes. */
export function eventBetween(notified: AppResult | undefined, now: AppResult): AppEvent | undefined {
  const isNew = now.revision !== notified?.revision;
  // An upgrade from Towline 0.1 keys the digest of the same release.
  const wasKeyed = isUnkeyedId(notified?.digest) && isKeyed(now.digest);
  const changed = now.digest !== notified?.digest && !wasKeyed;
  const types: EventType[] = [];
  if (now.failed && (isNew || !notified?.failed)) types.push('failure');
  if (!now.failed && notified?.failed) types.push('recovery');
  if (!now.failed && (isNew || changed)) types.push('revision');
  // A container's log stays in the cluster.
  const message = withoutLog(now.message);
  return types.length > 0 ? { ...now, message, types, unchanged: !now.failed && !changed } : undefined;
}
