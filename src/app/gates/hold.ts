import { specDigestOf } from '../../api/app.ts';
import { haveDifferentKeys } from '../../api/key.ts';
import type { Deploy, HoldRecord, ReleaseState } from '../../api/record.ts';
import type { Candidate, Facts } from '../decide/facts.ts';
import type { Gate } from './gate.ts';

/** After a rollback, the release that was rolled back from stays out until someone changes it. */
export const holdGate: Gate = (candidate, state, facts) => {
  const { hold, deploys } = state;
  const isHeld = hold !== undefined && !endsHold(hold, holdRecordOf(candidate, state, facts), deploys);
  return isHeld ? { reason: 'Held' } : undefined;
};

/** The hold as it is stored if it keeps this release out. */
export function holdRecordOf(candidate: Candidate, { hold, deploys }: ReleaseState, { app }: Facts): HoldRecord {
  const { revision, files, images, objects, id: release, inputs, statedInputs = inputs } = candidate;
  const undone = deploys?.find(({ kind }) => kind !== 'rollback');
  // A hold on a release that was pending may keep out a commit that no deploy has had.
  const hasUndoneFiles = images && undone && undone.files === (hold?.files ?? files);
  const sameFilesAs = hold?.sameFilesAs ?? (hasUndoneFiles ? firstWithFilesOf(undone) : undefined);
  const [recipe, uid] = [specDigestOf(app.spec), app.metadata.uid];
  return { ...hold, revision, files, images, objects, release, recipe, inputs: statedInputs, uid, sameFilesAs };
}

/** `Deploy.sameFilesAs` for a release that begins. */
export function sameFilesAs({ files, images }: Candidate, state: ReleaseState, { app }: Facts): number | undefined {
  const { hold, deploys: [current] = [] } = state;
  const isSame = (other: Deploy | HoldRecord): boolean =>
    images !== undefined && other.files === files && other.recipe === specDigestOf(app.spec);
  if (current && isSame(current)) return firstWithFilesOf(current);
  return hold && isSame(hold) ? hold.sameFilesAs : undefined;
}

/**
 * A change to the App's spec ends any hold, and so does a change to its files that gives other objects. A changed Secret
 * ends only a hold that followed a failure, since it may be the fix. Digests that a lost key made show no change. Of
 * the generators' answers, only those that follow from the commit and a new image can end a hold.
 */
export function endsHold(hold: HoldRecord, newest: HoldRecord, deploys: readonly Deploy[] = []): boolean {
  if (newest.release === hold.release) return false;
  if (newest.recipe !== hold.recipe) return true;
  const differs = (field: 'files' | 'inputs'): boolean =>
    newest[field] !== hold[field] && !haveDifferentKeys(newest[field], hold[field]);
  // A commit may come before the first run that notes the objects in the hold.
  const objects = hold.objects ?? deploys.find(({ release }) => release === hold.release)?.objects;
  const hasSameObjects = objects !== undefined && newest.objects === objects;
  if (!hasSameObjects && replacesUndoneImages(hold, newest, deploys)) return true;
  if (newest.revision !== hold.revision && differs('files')) return !hasSameObjects;
  // A restore gives every Secret a new version, which is no change.
  const isRestored = hold.uid !== undefined && hold.uid !== newest.uid;
  return !isRestored && hold.failure !== undefined && hold.inputs !== undefined && differs('inputs');
}

/** Whether the rollback undid images and no commit, and the newest release has none of those images under any tag. */
function replacesUndoneImages(hold: HoldRecord, newest: HoldRecord, [current, ...earlier]: readonly Deploy[]): boolean {
  const { images = [] } = newest;
  if (current?.rollbackTo === undefined || images.join() === (hold.images ?? []).join()) return false;
  if (newest.sameFilesAs !== firstWithFilesOf(current)) return false;
  const { rollbackTo } = current;
  const undone = earlier.filter(({ kind, number }) => kind !== 'rollback' && number > rollbackTo);
  const undoneImages = undone.flatMap((deploy) => deploy.images ?? []).filter((one) => !current.images?.includes(one));
  // What was undone may have been a changed Secret, or another generator's answer.
  if (undone.length > 0 && undoneImages.length === 0) return false;
  return !undoneImages.some((one) => images.some((other) => withoutTag(other) === withoutTag(one)));
}

function firstWithFilesOf({ sameFilesAs: first, rollbackTo, number }: Deploy): number {
  return first ?? rollbackTo ?? number;
}

function withoutTag(image: string): string {
  return image.replace(/:[^:/]+@/, '@');
}
