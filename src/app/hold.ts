import type { App } from '../api/app.ts';
import type { FailureDetails } from '../api/failure.ts';
import { digestOf } from '../api/json.ts';
import type { HoldRecord, SteeringRecord } from '../api/record.ts';
import type { Hold } from '../api/status.ts';

/** No retry mends these. Any other failure may be a passing trouble of the cluster. */
const DEFINITE = ['Unhealthy', 'Timeout', 'HookFailed', 'InvalidObject', 'ImmutableField', 'Denied'];

/** Stands for the fields of a spec that say what is rendered. */
export function recipeOf({ spec }: App): string {
  const { fetch, values, valuesFrom, template, overlays, defaultNamespace, releaseName } = spec;
  return digestOf({ fetch, values, valuesFrom, template, overlays, defaultNamespace, releaseName }).slice(0, 12);
}

/**
 * Whether somebody has changed what a hold keeps back. A commit beside the App's files has not, and nor has a restart.
 * After a failure any new input may be the cure. A person's rollback outlasts a changed Secret or a new agent.
 */
export function endsHold(hold: HoldRecord, newest: HoldRecord): boolean {
  if (newest.release === hold.release) return false;
  const hasMoved = hold.files === undefined ? newest.revision !== hold.revision : newest.files !== hold.files;
  if (hasMoved || newest.recipe !== hold.recipe) return true;
  return hold.failure !== undefined && hold.inputs !== undefined && newest.inputs !== hold.inputs;
}

/** Under `rollbackOnFailure`. A failed prune leaves the new objects in good order. */
export function callsForRollback({ stage, reason }: FailureDetails, timedOut: boolean): boolean {
  return stage !== 'prune' && (timedOut || DEFINITE.includes(reason));
}

export function holdStatusOf({ hold, deploys: [held] = [] }: SteeringRecord): Hold | undefined {
  if (hold === undefined || held?.rollbackTo === undefined) return undefined;
  const { number, rollbackTo, revision, time: since } = held;
  const reason = hold.failure === undefined ? 'Rollback' : 'RollbackOnFailure';
  return { reason, number, rollbackTo, revision, heldBack: hold.revision, since };
}

/** What the spec asks for is not deployed, so an App that the agent rolled back has still failed. */
export function failureOfHold({ hold }: SteeringRecord): FailureDetails | undefined {
  if (hold?.failure === undefined) return undefined;
  const hint = 'Push a fix, or try it again with towline resume.';
  return { stage: 'rollback', reason: 'RolledBack', cause: hold.failure, hint, terminal: true };
}
