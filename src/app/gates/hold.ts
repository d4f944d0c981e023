import { specDigestOf } from '../../api/app.ts';
import type { HoldRecord } from '../../api/record.ts';
import type { Candidate, Facts } from '../decide/facts.ts';
import type { Gate } from './gate.ts';

/** After a rollback, the release that was rolled back from stays out until someone changes it. */
export const holdGate: Gate = (candidate, { hold }, facts) =>
  hold === undefined || endsHold(hold, holdRecordOf(candidate, facts)) ? undefined : { reason: 'Held' };

export function holdRecordOf({ revision, files, id, inputs }: Candidate, { app }: Facts): HoldRecord {
  return { revision, files, release: id, recipe: specDigestOf(app.spec), inputs, uid: app.metadata.uid };
}

/**
 * A change to the App's files or spec ends any hold. A changed Secret ends only a hold that followed a failure, since
 * it may be the fix.
 */
export function endsHold(hold: HoldRecord, newest: HoldRecord): boolean {
  if (newest.release === hold.release) return false;
  const hasNewFiles = newest.revision !== hold.revision && newest.files !== hold.files;
  if (hasNewFiles || newest.recipe !== hold.recipe) return true;
  // A restore gives every Secret a new version, which is no change.
  const isRestored = hold.uid !== undefined && hold.uid !== newest.uid;
  return !isRestored && hold.failure !== undefined && hold.inputs !== undefined && newest.inputs !== hold.inputs;
}
