import { specDigestOf } from '../../api/app.ts';
import { haveDifferentKeys } from '../../api/key.ts';
import type { HoldRecord } from '../../api/record.ts';
import type { Candidate, Facts } from '../decide/facts.ts';
import type { Gate } from './gate.ts';

/** After a rollback, the release that was rolled back from stays out until someone changes it. */
export const holdGate: Gate = (candidate, { hold }, facts) =>
  hold === undefined || endsHold(hold, holdRecordOf(candidate, facts)) ? undefined : { reason: 'Held' };

export function holdRecordOf({ revision, files, objects, id, inputs }: Candidate, { app }: Facts): HoldRecord {
  return { revision, files, objects, release: id, recipe: specDigestOf(app.spec), inputs, uid: app.metadata.uid };
}

/**
 * A change to the App's spec ends any hold, and so does a change to its files that gives other objects. A changed Secret
 * ends only a hold that followed a failure, since it may be the fix. Digests that a lost key made show no change.
 */
export function endsHold(hold: HoldRecord, newest: HoldRecord): boolean {
  if (newest.release === hold.release) return false;
  if (newest.recipe !== hold.recipe) return true;
  const differs = (field: 'files' | 'inputs'): boolean =>
    newest[field] !== hold[field] && !haveDifferentKeys(newest[field], hold[field]);
  const hasSameObjects = hold.objects !== undefined && newest.objects === hold.objects;
  if (newest.revision !== hold.revision && differs('files')) return !hasSameObjects;
  // A restore gives every Secret a new version, which is no change.
  const isRestored = hold.uid !== undefined && hold.uid !== newest.uid;
  return !isRestored && hold.failure !== undefined && hold.inputs !== undefined && differs('inputs');
}
