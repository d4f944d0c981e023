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

/** The digests, by object key, of the Jobs that a release has in common with a render whose key is lost. */
export async function unchangedJobsOf(
  { plan, objects }: RenderedRelease,
  unopened: StoredRender,
): Promise<Map<string, string>> {
  const isJob = ({ manifest }: RenderedObject): boolean => kindKeyOf(manifest) === 'Job.batch' && !isSyncHook(manifest);
  const before = (await withValuesOf(unopened, objects.filter(isJob))).objects.filter(isJob);
  const texts = new Set(before.map(({ manifest }) => canonicalJson(manifest)));
  const unchanged = [...plan.objects.values()].filter(({ index }) => {
    const object = objects[index];
    return object !== undefined && isJob(object) && texts.has(canonicalJson(object.manifest));
  });
  return new Map(unchanged.map(({ key, digest }) => [key, digest]));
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
