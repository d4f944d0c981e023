import type { App } from '../api/app.ts';
import { parseAppSpec } from '../api/spec/app.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import { phaseConditionOf } from '../api/status.ts';
import { shortRevision } from '../api/wording.ts';
import { describePending } from '../app/status/line.ts';
import { describeNotice } from '../app/status/status.ts';

/** How a request to deploy has ended. Blocked: nothing has failed, but it takes a person or a window to go on. */
export interface RequestResult {
  result: 'Succeeded' | 'Failed' | 'Blocked';
  message: string;
}

/** What stops the agent from deploying an App at all. */
export function haltOf({ metadata, spec }: App): RequestResult | undefined {
  if (metadata.deletionTimestamp !== undefined) return { result: 'Failed', message: 'the App is being deleted' };
  const halt = spec.canceled ? 'canceled' : spec.paused && 'paused';
  return halt ? { result: 'Blocked', message: `the App is ${halt}. ${wayOn(metadata)}` } : undefined;
}

function wayOn({ name, namespace }: App['metadata']): string {
  return `To go on: towline resume ${name} -n ${namespace}`;
}

/** Of the deploy of the newest revision, or of the release `wanted`. Undefined while it is under way. */
export function deployEnding(app: App, wanted?: string): RequestResult | undefined {
  const { status = {} } = app;
  const { pending, hold, appliedDigest, appliedRevision = '' } = status;
  const phase = phaseConditionOf(status);
  if (phase === undefined || status.observedGeneration !== app.metadata.generation) return undefined;
  const waiting = pending && ({ result: 'Blocked', message: `waiting ${describePending(pending)}` } as const);
  // The phase then tells of an earlier deploy.
  if (waiting && (wanted ?? pending.id) === pending.id) return waiting;
  if (phase.type === 'ReconcileFailed') return { result: 'Failed', message: phase.message };
  if (phase.type !== 'ReconcileSucceeded' && phase.reason !== pending?.reason) return undefined;
  if (waiting && appliedDigest !== wanted) return waiting;
  if (hold !== undefined) {
    return { result: 'Blocked', message: `held at ${shortRevision(hold.revision)}. ${wayOn(app.metadata)}` };
  }
  const [worst] = status.components ?? [];
  if (worst === undefined || worst.health === 'Healthy' || !applyOptionsOf(parseAppSpec(app.spec)).wait) {
    return { result: 'Succeeded', message: `deployed ${shortRevision(appliedRevision)}` };
  }
  return worst.health === 'Progressing' ? undefined : { result: 'Failed', message: describeNotice(worst) };
}

/** Of the rollback that the App has last been asked for. It does not depend on the sources, which may be failing. */
export function rollbackEnding({
  status: { requests, hold, history = [], usefulErrorMessage } = {},
}: App): RequestResult | undefined {
  if (requests?.refusal !== undefined) return { result: 'Failed', message: requests.refusal };
  if (hold === undefined) return { result: 'Failed', message: 'a newer change, or a resume, has ended the hold' };
  const entry = history.find(({ number }) => number === hold.number);
  if (entry?.result === 'Failed') {
    return { result: 'Failed', message: `the rollback has failed. ${usefulErrorMessage ?? entry.reason ?? ''}` };
  }
  const message = `rolled back to ${shortRevision(hold.revision)}, and is held there until a commit changes the App, or towline resume`;
  return entry && { result: 'Succeeded', message };
}
