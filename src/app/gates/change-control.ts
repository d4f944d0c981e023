import type { ReleaseState } from '../../api/record.ts';
import { requestOf } from '../../api/requests.ts';
import { timeOf, type Pending } from '../../api/status.ts';
import type { Candidate, Facts } from '../decide/facts.ts';
import type { Gate, Wait } from './gate.ts';
import { pendingWait } from './pending.ts';
import { nextOpening } from './timetable.ts';

const DAY_MS = 86_400_000;

interface ClosedWindows {
  /** Undefined if no window opens within a year. */
  opensAt: number | undefined;
}

/** With `approval: manual`, a release waits until the `approve` annotation names its id. */
export const approvalGate: Gate = (candidate, state, facts) => {
  const approved = facts.keyedApproval ?? requestOf(facts.app, 'approve');
  const isApproved = facts.spec.approval !== 'manual' || approved === candidate.id;
  if (isApproved || candidate.isCurrent) return undefined;
  return waitFor('AwaitingApproval', candidate, closedWindows(candidate, state, facts), facts);
};

/** A release waits while the App's windows are closed, unless `sync --force` has opened them for it. */
export const windowGate: Gate = (candidate, state, facts) => {
  // The windows are read first, so that an invalid one is reported at once and not with the next commit.
  const closed = closedWindows(candidate, state, facts);
  return closed && !candidate.isCurrent ? waitFor('OutsideWindow', candidate, closed, facts) : undefined;
};

function closedWindows({ id }: Candidate, { forced }: ReleaseState, { spec, now }: Facts): ClosedWindows | undefined {
  const opensAt = spec.windows === undefined ? now : nextOpening(spec.windows, now);
  return opensAt === now || forced === id ? undefined : { opensAt };
}

function waitFor(
  reason: Pending['reason'],
  candidate: Candidate,
  closed: ClosedWindows | undefined,
  { now }: Facts,
): Wait {
  const nextWindow = closed?.opensAt === undefined ? undefined : timeOf(new Date(closed.opensAt));
  return { ...pendingWait(reason, candidate, nextWindow), retryAt: closed && (closed.opensAt ?? now + DAY_MS) };
}
