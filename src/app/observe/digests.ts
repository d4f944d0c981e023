import { canonicalJson } from '../../api/json.ts';
import { kindKeyOf, type RenderedObject } from '../../api/object.ts';
import { withDigestsOf } from '../../api/record-keys.ts';
import type { RecordStore } from '../../apply/context.ts';
import { isSyncHook } from '../../apply/hooks/marks.ts';
import { releaseNamespacesOf } from '../../apply/plan/placement.ts';
import { digestInSlices } from '../../host/json-slices.ts';
import { withoutVarying } from '../../render/differences.ts';
import { withValuesOf } from '../storage/recover.ts';
import { settingsOf, type StoredRender } from '../storage/stored-render.ts';
import type { RenderedRelease } from './render-release.ts';

/** Has the record name its hooks and Jobs by this release's digests. See `withDigestsOf`. */
export function adoptDigests(store: RecordStore, { plan, change, keying }: RenderedRelease, isCurrent: boolean): void {
  const digestOf = (key: string): string | undefined => (plan.objects.get(key) ?? plan.notDeployed.get(key))?.digest;
  store.update(withDigestsOf(store.record, { change, digestOf }, { key: keying.key, isCurrent }));
}

/** For a release that replaces one whose key is lost: the Jobs that it leaves as they were have run already. */
export function adoptUnchangedJobs(store: RecordStore, release: RenderedRelease, unopened: StoredRender): void {
  const { plan, objects, keying } = release;
  const isJob = ({ manifest }: RenderedObject): boolean => kindKeyOf(manifest) === 'Job.batch' && !isSyncHook(manifest);
  const before = withValuesOf(unopened, objects.filter(isJob)).objects.filter(isJob);
  const unchanged = new Set(before.map(({ manifest }) => canonicalJson(manifest)));
  const digestOf = (key: string): string | undefined => {
    const planned = plan.objects.get(key);
    return planned && unchanged.has(canonicalJson(objects[planned.index]?.manifest)) ? planned.digest : undefined;
  };
  store.update(withDigestsOf(store.record, { change: undefined, digestOf }, { key: keying.key, isCurrent: true }));
}

const objectDigests = new WeakMap<RenderedRelease, string>();

/** Tells whether two renders give the same objects in the same places, when only one of them is at hand. */
export async function objectsDigestOf(release: RenderedRelease): Promise<string> {
  const { objects, templateDigest, placement, keying } = release;
  const places = [settingsOf(placement), releaseNamespacesOf(objects)];
  const digest =
    objectDigests.get(release) ?? (await digestInSlices([withoutVarying(release), templateDigest, places]));
  objectDigests.set(release, digest);
  return keying.key.keyed(digest);
}
