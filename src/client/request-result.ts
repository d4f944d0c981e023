import type { App } from '../api/app.ts';
import { parseAppSpec } from '../api/spec/app.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import { phaseConditionOf } from '../api/status.ts';
import { shortRevision } from '../api/wording.ts';
import { describePending } from '../app/status/line.ts';
import { describeNotice } from '../app/status/status.ts';

export const WHAT_ENDS_HOLD = "a commit or a change of the App's spec that gives other objects";

/** Blocked means that nothing has failed, but the deploy waits for a person or a window. */
export interface RequestResult {
  result: 'Succeeded' | 'Failed' | 'Blocked' | 'TimedOut';
  message: string;
}

/** The result for an App that the agent does not deploy at all, because it is paused, canceled or being deleted. */
export function blockerOf({ metadata, spec }: App): RequestResult | undefined {
  if (metadata.deletionTimestamp !== undefined) return { result: 'Failed', message: 'the App is being deleted' };
  const state = spec.canceled ? 'canceled' : spec.paused && 'paused';
  return state ? { result: 'Blocked', message: `the App is ${state}. ${resumeHint(metadata)}` } : undefined;
}

function resumeHint({ name, namespace }: App['metadata']): string {
  return `To go on: towline resume ${name} -n ${namespace}`;
}

/** The result of deploying the newest revision, or the release `wanted`. Undefined while the deploy is in progress. */
export function deployResult(app: App, wanted?: string): RequestResult | undefined {
  const { status = {} } = app;
  const { pending, hold, appliedDigest, appliedRevision = '' } = status;
  const phase = phaseConditionOf(status);
  if (phase === undefined || status.observedGeneration !== app.metadata.generation) return undefined;
  const waiting = pending && ({ result: 'Blocked', message: `waiting ${describePending(pending)}` } as const);
  // While this release waits at a gate, the phase is the previous deploy's.
  if (waiting && (wanted ?? pending.id) === pending.id) return waiting;
  if (phase.type === 'ReconcileFailed') return { result: 'Failed', message: phase.message };
  if (phase.type !== 'ReconcileSucceeded' && phase.reason !== pending?.reason) return undefined;
  if (waiting && appliedDigest !== wanted) return waiting;
  if (hold !== undefined) {
    return { result: 'Blocked', message: `held at ${shortRevision(hold.revision)}. ${resumeHint(app.metadata)}` };
  }
  const [worst] = status.components ?? [];
  if (worst === undefined || worst.health === 'Healthy' || !applyOptionsOf(parseAppSpec(app.spec)).wait) {
    return { result: 'Succeeded', message: `deployed ${shortRevision(appliedRevision)}` };
  }
  return worst.health === 'Progressing' ? undefined : { result: 'Failed', message: describeNotice(worst) };
}

/** The result of the last rollback request. The phase is ignored, because the sources may be failing. */
export function rollbackResult({ status = {} }: App): RequestResult | undefined {
  const { requests, hold, history = [], usefulErrorMessage } = status;
  if (requests?.refusal !== undefined) return { result: 'Failed', message: requests.refusal };
  if (phaseConditionOf(status)?.reason === 'HookRunning') return undefined;
  if (hold === undefined) return { result: 'Failed', message: 'a newer change, or a resume, has ended the hold' };
  const entry = history.find(({ number }) => number === hold.number);
  if (entry?.result === 'Failed') {
    return { result: 'Failed', message: `the rollback has failed. ${usefulErrorMessage ?? entry.reason ?? ''}` };
  }
  const message = `rolled back to ${shortRevision(hold.revision)}, and is held there until ${WHAT_ENDS_HOLD}, or towline resume`;
  return entry && { result: 'Succeeded', message };
}
