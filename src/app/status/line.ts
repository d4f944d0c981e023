import type { AppStatus, Condition, Pending, Phase } from '../../api/status.ts';
import { shortRevision, shortVersion } from '../../api/wording.ts';

type PhaseVerdict = Pick<Condition, 'reason' | 'message'> & { type: Phase };

/** An App's state in one line. `trouble` says what is wrong with objects that were deployed. */
export function statusLine(
  phase: PhaseVerdict,
  trouble: string | undefined,
  status: AppStatus,
  halted: string | undefined,
): string {
  const { hold, pending } = status;
  const lines: Record<Phase, string> = {
    Reconciling: `Reconciling: ${phase.message}`,
    ReconcileSucceeded: trouble === undefined ? 'Reconcile succeeded' : `Deployed, but ${trouble}`,
    ReconcileFailed: `Reconcile failed: ${phase.message}`,
    Deleting: `Deleting: ${phase.message}`,
    DeleteFailed: `Delete failed: ${phase.message}`,
  };
  const parts = [
    phase.reason === halted ? `${halted}: ${phase.message}` : halted,
    hold && `Held at ${shortRevision(hold.revision)}`,
    pending && `Waiting ${describePending(pending)}`,
    phase.reason !== halted && phase.reason !== pending?.reason && lines[phase.type],
    // Any other phase says itself what the App waits for.
    ...(phase.type === 'ReconcileSucceeded' ? promotionLines(status) : []),
  ];
  return parts.filter(Boolean).join('. ');
}

/** The text that follows the word "waiting". */
export function describePending(pending: Pending): string {
  const { reason, summary, nextWindow } = pending;
  const change = `${shortVersion(pending)} (${summary})`;
  if (reason === 'AwaitingApproval') return `for approval of ${change}`;
  if (reason === 'Soaking') return `for the soak to end, to deploy ${change}`;
  return `for a window to deploy ${change}: ${nextWindow ? `the next opens at ${nextWindow}` : 'none opens within a year'}`;
}

function promotionLines({ verification, promotion }: AppStatus): (string | undefined)[] {
  return [
    verification && `${shortVersion(verification)} is not verified: ${verification.message}`,
    promotion?.message?.replace(/^waiting/, 'Waiting'),
  ];
}
