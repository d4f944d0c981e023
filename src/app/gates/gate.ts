import { Failure, type FailureDetails } from '../../api/failure.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { Pending } from '../../api/status.ts';
import type { Candidate, Facts } from '../decide/facts.ts';

/** Why a release does not start. */
export interface Wait {
  /** The reason of the App's Reconciling condition. */
  reason: string;
  message?: string;
  /** Set if the release cannot start until something is corrected. The App then reports this failure. */
  failure?: FailureDetails;
  /** Set if a person, the calendar or the end of a soak must let the release through. The App stays Ready meanwhile. */
  pending?: Pending;
  /** When to ask the gate again, if nothing else starts a run. */
  retryAt?: number;
}

/** A pure function that may keep a release from starting. It throws a Failure if its settings make no sense. */
export type Gate = (candidate: Candidate, state: ReleaseState, facts: Facts) => Wait | undefined;

export function orFailedWait(check: () => Wait | undefined): Wait | undefined {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { reason: error.details.reason, failure: error.details };
  }
}
