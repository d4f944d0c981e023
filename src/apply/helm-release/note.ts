import { releaseKey, type AdoptedRelease } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import type { RecordStore } from '../context.ts';
import { helmReleaseOf } from './marks.ts';

/** Saves which Helm release an object is of, before the write that removes Helm's marks from it. */
export async function noteHelmRelease(store: RecordStore, live: KubeObject): Promise<void> {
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
