// The release that takes over from Helm keeps what the chart generated: passwords, certificates and their checksums.
// They are read from the live objects. Helm's values only tell whether a part was generated from the App's inputs.
import { Failure } from '../../../api/failure.ts';
import { valueAt } from '../../../api/json.ts';
import { ownerKey, provenOwnerOf } from '../../../api/marks.ts';
import type { KubeObject } from '../../../api/object.ts';
import { PARALLEL_OBJECTS } from '../../../apply/context.ts';
import { withValueAt, type Path } from '../../../apply/fields/path.ts';
import { helmReleaseOf } from '../../../apply/helm-release/marks.ts';
import { hasHookMark } from '../../../apply/hooks/marks.ts';
import type { PlannedObject } from '../../../apply/plan/plan.ts';
import { mapInSlices, mapLimited } from '../../../host/concurrency.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import {
  digestsByField,
  fieldKey,
  templateDigestOf,
  valueOfField,
  type Difference,
} from '../../../render/differences.ts';
import { Redaction } from '../../redaction.ts';
import { digestsFor, planRender, renderAs, type ProposedRelease, type RenderAttempt } from '../render-release.ts';
import type { RenderedRelease, RenderJob } from '../render-release.ts';
import type { FormerRelease } from '../takeover.ts';
import { checksumPathsOf, codecOf, hasSettingsOf, holdsSettings, liveTextAt } from './fields.ts';
import { joinParts, partsOf, withoutDerived } from './parts.ts';

/** What a field of the object with this key holds in a render with stubs. */
type StubbedValue = (key: string, path: Path) => unknown;

interface Item extends Pick<PlannedObject, 'key' | 'index'> {
  /** As rendered, and then with what is carried over. */
  manifest: KubeObject;
  live: KubeObject | undefined;
  isDeployed: boolean;
  /** Its varying fields, checksums aside. */
  paths: Path[];
}

/** Whether the live object may have a field from other inputs than the render's. */
type IsOutdated = (item: Item, path: Path) => boolean;

export async function withGeneratedValues(
  job: RenderJob,
  render: RenderAttempt,
  releases: readonly FormerRelease[],
): Promise<RenderAttempt> {
  const { inputs, result } = render;
  if (result instanceof Failure || releases.length === 0 || inputs.trace.randomCalls.size === 0) return render;
  const { release } = result;
  const items = await itemsOf(job, release);
  const stubbed = stubbedValuesOf({ inputs, result });
  const asBefore = (await stubbedAsBefore(job, result, releases)) ?? stubbed;
  await carryParts(items, stubbed, asBefore, outdatedFieldsOf(job, release));
  const carried = carryChecksums(items, release, stubbed, asBefore);

  const manifests = new Map(items.map(({ index, manifest }) => [index, manifest]));
  const objects = release.objects.map((object, at) => ({ ...object, manifest: manifests.get(at) ?? object.manifest }));
  await job.redaction.addRendered(objects);
  const varying = [...(release.varying ?? []), ...carried];
  const templateDigest = [release.templateDigest, templateDigestOf(carried, release)].filter(Boolean).join();
  const digests = await digestsFor(job, objects, release.readsSecrets);
  const planned = await planRender(job, { ...release, objects, varying, templateDigest, ...digests });
  return { inputs, result: { ...result, release: planned } };
}

async function itemsOf({ context: { client, owner } }: RenderJob, release: RenderedRelease): Promise<Item[]> {
  const { plan, objects, varying = [] } = release;
  const paths = new Map<number, Path[]>();
  for (const { index, path } of varying) (paths.get(index) ?? paths.set(index, []).get(index))?.push(path);
  const wanted = plannedOf(release).filter(
    ({ index, manifest }) => paths.has(index) || holdsSettings(manifest) || checksumPathsOf(manifest).length > 0,
  );
  return mapLimited(wanted, PARALLEL_OBJECTS, async ({ key, index, resource, ...planned }) => {
    const manifest = objects[index]?.manifest ?? planned.manifest;
    const live = resource && (await ignoreCodes([403], client.get(resource, planned.manifest.metadata)));
    // Helm does not mark its hooks, and the App's first write removes the marks of the other objects.
    const isHelms = live && (helmReleaseOf(live) ?? (hasHookMark(live) || provenOwnerOf(live) === ownerKey(owner)));
    const checksums = new Set(checksumPathsOf(manifest).map((path) => JSON.stringify(path)));
    const others = paths.get(index)?.filter((path) => !checksums.has(JSON.stringify(path))) ?? [];
    return { key, index, manifest, live: isHelms ? live : undefined, isDeployed: plan.objects.has(key), paths: others };
  });
}

function plannedOf({ plan }: RenderedRelease): PlannedObject[] {
  return [...plan.notDeployed.values(), ...plan.objects.values()];
}

function stubbedValuesOf({ inputs, result }: RenderAttempt & { result: ProposedRelease }): StubbedValue {
  const indexes = new Map(plannedOf(result.release).map(({ key, index }) => [key, index]));
  return (key, path) => {
    const field = { index: indexes.get(key) ?? -1, path: [...path] };
    const { stubbedValues } = inputs.trace;
    return stubbedValues.has(fieldKey(field))
      ? stubbedValues.get(fieldKey(field))
      : valueOfField(result.release, field);
  };
}

/** Renders the App's charts with Helm's values. Undefined if those are unknown, or the chart no longer takes them. */
async function stubbedAsBefore(
  job: RenderJob,
  { renderedAs }: ProposedRelease,
  releases: readonly FormerRelease[],
): Promise<StubbedValue | undefined> {
  const helmValues = new Map(releases.flatMap(({ key, values }) => (values ? [[key, values] as const] : [])));
  if (helmValues.size === 0) return undefined;
  const request = { ...job.request, helmValues };
  const { inputs, result } = await renderAs({ ...job, request, redaction: new Redaction() }, renderedAs);
  return result instanceof Failure ? undefined : stubbedValuesOf({ inputs, result });
}

/** Helm's values do not tell what an object was made from once the App has written it. Only the current release does. */
function outdatedFieldsOf({ context, current }: RenderJob, release: RenderedRelease): IsOutdated {
  const indexes = new Map(current && plannedOf(current).map(({ key, index }) => [key, index]));
  const [before, now] = [current && digestsByField(current), digestsByField(release)];
  return ({ key, index, live }, path) => {
    if (live === undefined || helmReleaseOf(live) || provenOwnerOf(live) !== ownerKey(context.owner)) return false;
    const field = { index: indexes.get(key) ?? -1, path: [...path] };
    const manifest = current?.objects[field.index]?.manifest;
    if (manifest === undefined || before?.get(fieldKey(field)) !== now.get(fieldKey({ ...field, index }))) return true;
    return liveTextAt(live, manifest, path) !== codecOf(manifest, path).decode(valueAt(manifest, ...path));
  };
}

async function carryParts(
  items: readonly Item[],
  stubbed: StubbedValue,
  asBefore: StubbedValue,
  isOutdated: IsOutdated,
): Promise<void> {
  const texts = items.flatMap((item) =>
    item.paths.flatMap((path) => {
      const { key, manifest, live } = item;
      const values = [valueAt(manifest, ...path), stubbed(key, path), asBefore(key, path)];
      const [rendered, withStubs, stubbedAsBefore] = values.map(codecOf(manifest, path).decode);
      if (rendered === undefined) return [];
      return { item, path, rendered, stubbed: withStubs, stubbedAsBefore, live: liveTextAt(live, manifest, path) };
    }),
  );
  const fields = await mapInSlices(texts, (one) => {
    const isStale = one.stubbed !== undefined && isOutdated(one.item, one.path);
    return { ...one.item, parts: isStale ? withoutDerived(partsOf(one)) : partsOf(one) };
  });
  const joined = joinParts(fields);
  for (const [at, { item, path, rendered }] of texts.entries()) {
    const text = joined[at] ?? rendered;
    if (text === rendered) continue;
    const isNumber = typeof valueAt(item.manifest, ...path) === 'number';
    item.manifest = withValueAt(
      item.manifest,
      path,
      isNumber ? Number(text) : codecOf(item.manifest, path).encode(text),
    );
  }
}

/**
 * A checksum stays while the settings that it may cover do. Returns those that are not random: a chart that looks its
 * password up has, at its install, taken the checksum of a password that it then threw away.
 */
function carryChecksums(
  items: readonly Item[],
  { varying = [], lookedUp }: RenderedRelease,
  stubbed: StubbedValue,
  asBefore: StubbedValue,
): Difference[] {
  const changed = items.filter(
    ({ isDeployed, manifest, live }) => isDeployed && holdsSettings(manifest) && !hasSettingsOf(live, manifest),
  );
  const keepsRandom = !changed.some(({ paths, key }) => paths.length > 0 || lookedUp.includes(key));
  const keepsOthers =
    changed.length === 0 && items.some(({ key, manifest }) => holdsSettings(manifest) && lookedUp.includes(key));
  const random = new Set(varying.map(fieldKey));
  const carried: Difference[] = [];
  for (const item of items) {
    for (const path of checksumPathsOf(item.manifest)) {
      const { key, index, manifest } = item;
      const [live, isRandom] = [liveTextAt(item.live, manifest, path), random.has(fieldKey({ index, path }))];
      if (live === undefined || live === valueAt(manifest, ...path)) continue;
      if (!(isRandom ? keepsRandom : keepsOthers) || stubbed(key, path) !== asBefore(key, path)) continue;
      item.manifest = withValueAt(manifest, path, live);
      if (!isRandom) carried.push({ index, path, isCarried: true });
    }
  }
  return carried;
}
