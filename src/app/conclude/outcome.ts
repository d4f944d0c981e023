import type { FailureDetails } from '../../api/failure.ts';
import { describeObject } from '../../api/object.ts';
import type { Component } from '../../api/status.ts';
import { extended } from '../../api/wording.ts';
import { worstFirst } from '../status/lists.ts';
import { describeNotice, type Outcome } from '../status/status.ts';

/** Where a deploy stands after an apply. */
export interface Progress {
  digest: string;
  failures: readonly FailureDetails[];
  /** The objects that success still waits for. */
  awaited: readonly Component[];
  /** The pruned objects that are not gone yet. */
  terminating: readonly Component[];
  /** The timeout as the App spells it, once it has passed. */
  expired?: string;
}

export function deployOutcome({ digest, failures, awaited, terminating, expired }: Progress): Outcome {
  const [failure] = failures;
  if (failure !== undefined) {
    const cause = extended(failure.cause, andMore(failures.length - 1, 'failed too'));
    return { phase: 'ReconcileFailed', failure: { ...failure, cause } };
  }
  const [worst] = [...worstFirst(awaited), ...terminating];
  if (worst === undefined) return { phase: 'ReconcileSucceeded', digest };

  const pruning = awaited.length === 0;
  const others = andMore(awaited.length + terminating.length - 1, 'still to come');
  if (worst.health !== 'Failed' && expired === undefined) {
    const message = `waiting for ${extended(describeNotice(worst), others)}`;
    return { phase: 'Reconciling', reason: pruning ? 'Pruning' : 'Progressing', message };
  }
  const where = describeObject({ ...worst, namespace: worst.namespace ?? '' });
  const { message = '' } = worst;
  const stage = pruning ? 'prune' : 'health';
  if (worst.health === 'Failed') {
    return { phase: 'ReconcileFailed', failure: { stage, reason: 'Unhealthy', where, cause: message } };
  }
  const cause = `${pruning ? 'not gone' : 'not healthy'} after ${expired ?? ''}: ${extended(message, others)}`;
  return { phase: 'ReconcileFailed', failure: { stage, reason: 'Timeout', where, cause } };
}

/** Takes the running delete hooks, and the deleted objects that are not gone yet. */
export function teardownOutcome([first, ...others]: readonly [Component, ...Component[]], expired?: string): Outcome {
  const message = extended(describeNotice(first), andMore(others.length, 'still to go'));
  if (expired === undefined) return { phase: 'Deleting', reason: 'Deleting', message: `waiting for ${message}` };
  const hint = 'See what holds it, or set noopDelete to leave the rest in place.';
  return {
    phase: 'DeleteFailed',
    failure: { stage: 'teardown', reason: 'Timeout', cause: `after ${expired}, ${message}`, hint },
  };
}

function andMore(count: number, what: string): string {
  return count > 0 ? ` (${count} more ${what})` : '';
}
