import { releaseKey, type AdoptedRelease } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { hasSucceeded } from '../../api/record.ts';
import type { RecordStore } from '../context.ts';
import type { Claim } from '../ownership.ts';
import { helmReleaseOf } from './marks.ts';

/** Saves which Helm release an object is of, before the write that removes Helm's marks from it. */
export async function noteHelmRelease(
  store: RecordStore,
  manifest: KubeObject,
  live: KubeObject,
  { verdict }: Claim,
): Promise<void> {
  // The App's own objects are Helm's too if they were handed back to it, and the App has been created again since.
  // Marks that the App's own manifest writes are no sign of that.
  if (verdict !== 'adopt' && (hasSucceeded(store.record) || helmReleaseOf(manifest))) return;
  const release = helmReleaseOf(live);
  if (release === undefined) return;
  const known = store.record.helmReleases?.find((other) => releaseKey(other) === releaseKey(release));
  updateHelmRelease(store, { ...(known?.outcome ? undefined : known), ...release });
  await store.flush();
}

export function updateHelmRelease(store: RecordStore, release: AdoptedRelease): void {
  const releases = new Map(store.record.helmReleases?.map((other) => [releaseKey(other), other]));
  store.update({ helmReleases: [...releases.set(releaseKey(release), release).values()] });
}
