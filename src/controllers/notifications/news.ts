import type { Occasion } from '../../api/spec/notifications.ts';
import { type AppStatus, phaseConditionOf } from '../../api/status.ts';
import { describeNotice } from '../../app/status/status.ts';

/** How an App last ended up, whatever it is doing now. */
export interface Standing {
  failed: boolean;
  revision: string | undefined;
  /** Of the last deploy that succeeded. */
  digest: string | undefined;
  reason: string;
  message: string;
}

export interface News extends Standing {
  /** The weightiest first. */
  occasions: Occasion[];
  /** A new commit left the App as it was. */
  unchanged: boolean;
}

/** Undefined while the outcome is open. */
export function standingOf(status: AppStatus = {}): Standing | undefined {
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

/** What has been told already, as far as the status that a new agent finds can say. */
export function toldOf(status: AppStatus = {}): Standing | undefined {
  const [last] = status.history ?? [];
  const known = last && { failed: last.result === 'Failed', revision: last.revision, digest: status.appliedDigest };
  return standingOf(status) ?? (known && { ...known, reason: '', message: '' });
}

/** A failure is told once for each revision, however often it is retried and however its message changes. */
export function newsOf(told: Standing | undefined, now: Standing): News | undefined {
  const isNew = now.revision !== told?.revision;
  const changed = now.digest !== told?.digest;
  const occasions: Occasion[] = [];
  if (now.failed && (isNew || !told?.failed)) occasions.push('failure');
  if (!now.failed && told?.failed) occasions.push('recovery');
  if (!now.failed && (isNew || changed)) occasions.push('revision');
  return occasions.length > 0 ? { ...now, occasions, unchanged: !now.failed && !changed } : undefined;
}
