import { haveDifferentKeys } from '../../api/key.ts';
import type { PendingRecord } from '../../api/record.ts';
import type { AppStatus } from '../../api/status.ts';

/** What identifies the newest release. */
export type Identity = Required<Omit<PendingRecord, 'id'>>;

/**
 * An approval and a forced sync name a release by its id. So the release that last waited for them keeps its id, even
 * if the key has changed since. It is then known by its revision, spec and versions of Secrets.
 */
export function pendingRecordOf(known: PendingRecord | undefined, newest: Identity, status: AppStatus): PendingRecord {
  if (known?.digest === newest.digest) return known;
  // Only the status knows of later commits that left the App's files as they were.
  const revisions = [known?.revision, status.pending?.id === known?.id ? status.pending?.revision : undefined];
  const isSame =
    haveDifferentKeys(known?.digest, newest.digest) &&
    known?.versions === newest.versions &&
    revisions.includes(newest.revision);
  return { ...newest, id: isSame ? known.id : newest.digest };
}
