import { releaseKey, type AdoptedRelease } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { hasSucceeded } from '../../api/record.ts';
import type { RecordStore } from '../context.ts';
import { ownershipFailure } from '../failures.ts';
import type { ObjectTask } from '../object/task.ts';
import type { Claim } from '../ownership.ts';
import { helmReleaseOf } from './marks.ts';

/** Saves which Helm release an object is of, before the write that removes Helm's marks from it. */
export async function noteHelmRelease(task: ObjectTask, live: KubeObject, { verdict }: Claim): Promise<void> {
  const { store } = task.context;
  // The App's own objects are Helm's too if they were handed back to it, and the App has been created again since.
  // Marks that the App's own manifest writes are no sign of that.
  if (verdict !== 'adopt' && (hasSucceeded(store.record) || helmReleaseOf(task.planned.manifest))) return;
  const release = helmReleaseOf(live);
  if (release === undefined) return;
  if (verdict === 'adopt') refuseNewValues(task);
  const known = store.record.helmReleases?.find((other) => releaseKey(other) === releaseKey(release));
  updateHelmRelease(store, { ...(known?.outcome ? undefined : known), ...release });
  await store.flush();
}

export function updateHelmRelease(store: RecordStore, release: AdoptedRelease): void {
  const releases = new Map(store.record.helmReleases?.map((other) => [releaseKey(other), other]));
  store.update({ helmReleases: [...releases.set(releaseKey(release), release).values()] });
}

/** A deploy goes on while the next release waits at a gate or for its source, and sees `adopt` as soon as it is set. */
function refuseNewValues({ context, deploy, release, planned }: ObjectTask): void {
  if (!context.options.adopt || deploy.adopts || !release.varying?.length) return;
  throw ownershipFailure('apply', planned, {
    verdict: 'refuse',
    reason: 'OwnedByOtherDeployer',
    cause: "it is managed by Helm, and this deploy, which began without adopt, would replace Helm's generated values",
    hint: 'The next release takes it over.',
  });
}
