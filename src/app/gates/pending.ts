import type { Pending } from '../../api/status.ts';
import type { Candidate } from '../decide/facts.ts';
import { describePending } from '../status/line.ts';
import type { Wait } from './gate.ts';

/** A wait during which the App stays Ready, and `status.pending` shows the change. */
export function pendingWait(reason: Pending['reason'], candidate: Candidate, nextWindow?: string): Wait {
  const { id, revision, commit, images } = candidate;
  const pending = { id, revision, commit, images, reason, nextWindow, ...candidate.describeChanges() };
  return { reason, message: `waiting ${describePending(pending)}`, pending };
}
