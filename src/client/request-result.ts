import type { App } from '../api/app.ts';
import { isPendingPrune } from '../api/removals.ts';
import { parseAppSpec } from '../api/spec/app.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import { phaseConditionOf, type Pending } from '../api/status.ts';
import { shortVersion } from '../api/wording.ts';
import { describePending } from '../app/status/line.ts';
import { describeNotice } from '../app/status/status.ts';
import { suggestFor } from '../host/suggest.ts';
import { appliedImagesOf } from './view/images.ts';

/** `images` are those of the deploy that the App is held at. */
export function whatEndsHold(images: readonly string[] | undefined): string {
  return `a commit${images ? ', a newer image' : ''} or a change of the App's spec that gives other objects`;
}

/** Blocked means that nothing has failed, but the deploy waits for a person, a window, a soak or an earlier stage. */
export interface RequestResult {
  result: 'Succeeded' | 'Failed' | 'Blocked' | 'TimedOut';
  message: string;
}

/** The result for an App that the agent does not deploy at all, because it is paused, canceled or being deleted. */
export function blockerOf(app: App): RequestResult | undefined {
  const { metadata, spec } = app;
  if (metadata.deletionTimestamp !== undefined) return { result: 'Failed', message: 'the App is being deleted' };
  const state = spec.canceled ? 'canceled' : spec.paused && 'paused';
  return state
    ? { result: 'Blocked', message: `the App is ${state}. To go on: ${suggestFor(app, 'resume')}` }
    : undefined;
}

function endHoldHint(app: App): string {
  return `To deploy what is held back: ${suggestFor(app, 'resume')}`;
}

/** The agent handles no request while it cannot use the App's account or kubeconfig. */
export function accessFailureOf(
  { status: { usefulErrorMessage = '' } = {} }: App,
  request: string,
): RequestResult | undefined {
  if (!usefulErrorMessage.startsWith('access: ')) return undefined;
  return { result: 'Failed', message: `${usefulErrorMessage}\nThe ${request} starts once that is fixed.` };
}

function waitingFor(pending: Pending, app: App): RequestResult {
  const hint = pending.reason === 'AwaitingApproval' ? `. To see it: ${suggestFor(app, 'status')}` : soakHint(app);
  return { result: 'Blocked', message: `waiting ${describePending(pending)}${hint}` };
}

/** For a change that waits for a soak: how long that goes on, and how to end it. */
export function soakHint(app: App): string {
  const { pending, verification } = app.status ?? {};
  if (pending?.reason !== 'Soaking') return '';
  const state = verification ? `. ${shortVersion(verification)} is not verified: ${verification.message}` : '';
  return `${state}. To deploy now, and leave it unverified: ${suggestFor(app, 'sync', '--force')}`;
}

/** The result of deploying the newest revision, or the release `wanted`. Undefined while the deploy is in progress. */
export function deployResult(app: App, wanted?: string): RequestResult | undefined {
  const { status = {} } = app;
  const { pending, hold, verification, appliedDigest, appliedRevision = '' } = status;
  const phase = phaseConditionOf(status);
  if (phase === undefined || status.observedGeneration !== app.metadata.generation) return undefined;
  const waiting = pending && waitingFor(pending, app);
  // While this release waits at a gate, the phase is the previous deploy's. Removals wait after their deploy instead.
  const hasFailedSince = isPendingPrune(pending) && phase.type === 'ReconcileFailed';
  if (waiting && !hasFailedSince && (wanted ?? pending.id) === pending.id) return waiting;
  if (phase.reason === 'RolledBack') return { result: 'Failed', message: `${phase.message} ${endHoldHint(app)}` };
  if (phase.type === 'ReconcileFailed') return { result: 'Failed', message: phase.message };
  if (phase.reason === 'AwaitingPromotion') return { result: 'Blocked', message: phase.message };
  if (phase.type !== 'ReconcileSucceeded' && phase.reason !== pending?.reason) return undefined;
  if (waiting && appliedDigest !== wanted) return waiting;
  const images = appliedImagesOf(status);
  if (hold !== undefined) {
    return {
      result: 'Blocked',
      message: `held at ${shortVersion({ revision: hold.revision, images })}. ${endHoldHint(app)}`,
    };
  }
  const [worst] = status.components ?? [];
  if (worst === undefined || worst.health === 'Healthy' || !applyOptionsOf(parseAppSpec(app.spec)).wait) {
    const unverified = verification ? `. It is not verified: ${verification.message}` : '';
    return {
      result: 'Succeeded',
      message: `deployed ${shortVersion({ revision: appliedRevision, images })}${unverified}`,
    };
  }
  return worst.health === 'Progressing' ? undefined : { result: 'Failed', message: describeNotice(worst) };
}

/** A sync asks for the newest revision, so it is blocked while that waits for an earlier stage. */
export function syncResult(app: App): RequestResult | undefined {
  const [result, wait] = [deployResult(app), app.status?.promotion?.message];
  if (result?.result !== 'Succeeded') return result;
  if (wait === undefined) {
    const later = '. It takes a newer revision once the Apps in promotion.from have verified that';
    return { ...result, message: result.message + (app.spec.promotion?.from?.length ? later : '') };
  }
  const { status = {} } = app;
  const applied = shortVersion({ revision: status.appliedRevision ?? '', images: appliedImagesOf(status) });
  return { result: 'Blocked', message: `${wait}. It stays at ${applied}` };
}

export function promoteResult(app: App): RequestResult | undefined {
  const refusal = app.status?.promotion?.refusal;
  return refusal === undefined ? deployResult(app) : { result: 'Failed', message: `nothing was promoted: ${refusal}` };
}

/** The result of the approved removals `id`. Neither a hold nor a newer change that waits keeps them from being done. */
export function pruneResult(app: App, id: string): RequestResult | undefined {
  const { pending, deferred: [deferred] = [] } = app.status ?? {};
  if (pending?.id === id && phaseConditionOf(app.status)?.type !== 'ReconcileFailed') return undefined;
  const other = isPendingPrune(pending) && pending?.id !== id ? pending : undefined;
  const result = deployResult({ ...app, status: { ...app.status, hold: undefined, pending: other } });
  if (result?.result !== 'Succeeded') return result;
  const rest = deferred ? `. A delete waits: ${describeNotice(deferred)}` : '. Nothing is left to remove';
  return { ...result, message: result.message + rest };
}

/** The result of the last rollback request. The phase is ignored, because the sources may be failing. */
export function rollbackResult(app: App): RequestResult | undefined {
  const { status = {} } = app;
  const { requests, hold, history = [], usefulErrorMessage } = status;
  if (requests?.refusal !== undefined) return { result: 'Failed', message: requests.refusal };
  if (phaseConditionOf(status)?.reason === 'HookRunning') return undefined;
  if (hold === undefined) return { result: 'Failed', message: 'a newer change, or a resume, has ended the hold' };
  const entry = history.find(({ number }) => number === hold.number);
  if (entry?.result === 'Failed') {
    return { result: 'Failed', message: `the rollback has failed. ${usefulErrorMessage ?? entry.reason ?? ''}` };
  }
  const message = `rolled back to ${shortVersion({ revision: hold.revision, images: entry?.images })}, and is held there until ${whatEndsHold(entry?.images)}, or ${suggestFor(app, 'resume')}`;
  return entry && { result: 'Succeeded', message };
}
