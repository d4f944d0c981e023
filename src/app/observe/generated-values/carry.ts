// The release that takes over from Helm keeps what the chart generated: passwords, certificates and their checksums.
// They are read from the live objects. Helm's values only tell whether a part was generated from the App's inputs.
import { Failure } from '../../../api/failure.ts';
import { valueAt } from '../../../api/json.ts';
import { ownerKey, provenOwnerOf } from '../../../api/marks.ts';
import type { Path } from '../../../apply/fields/path.ts';
import { helmReleaseOf } from '../../../apply/helm-release/marks.ts';
import { forEachInSlices, mapInSlices } from '../../../host/concurrency.ts';
import { digestsByField, fieldKey, templateDigestOf, valueOfField } from '../../../render/differences.ts';
import { Redaction } from '../../redaction.ts';
import { digestsFor, planRender, renderAs, type ProposedRelease, type RenderAttempt } from '../render-release.ts';
import type { RenderedRelease, RenderJob } from '../render-release.ts';
import type { FormerRelease } from '../takeover.ts';
import { carryChecksums } from './checksums.ts';
import { codecOf, liveTextAt } from './fields.ts';
import { itemsOf, plannedOf, setField, type Item, type StubbedValue } from './items.ts';
import { joinParts, partsOf, withoutDerived, type Part } from './parts.ts';

interface Field extends Pick<Item, 'isDeployed'> {
  item: Item;
  path: Path;
  rendered: string;
  parts: Part[];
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
  if (!items.some(({ isChanged }) => isChanged)) return render;

  const manifests = new Map(items.map(({ index, manifest }) => [index, manifest]));
  const objects = release.objects.map((object, at) => ({ ...object, manifest: manifests.get(at) ?? object.manifest }));
  const { redaction } = job;
  redaction.include(release.redaction);
  await redaction.addRendered(objects);
  const varying = [...(release.varying ?? []), ...carried];
  const templateDigest = [release.templateDigest, templateDigestOf(carried, release)].filter(Boolean).join();
  const digests = await digestsFor(job, objects, release.readsSecrets);
  const planned = await planRender(job, { ...release, objects, varying, templateDigest, ...digests, redaction });
  return { inputs, result: { ...result, release: planned } };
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
  const read = (item: Item, path: Path): Field[] => {
    const { key, manifest, live, isDeployed } = item;
    const values = [valueAt(manifest, ...path), stubbed(key, path), asBefore(key, path)];
    const [rendered, withStubs, stubbedAsBefore] = values.map(codecOf(manifest, path).decode);
    if (rendered === undefined) return [];
    const parts = partsOf({ rendered, stubbed: withStubs, stubbedAsBefore, live: liveTextAt(live, manifest, path) });
    const isStale = withStubs !== undefined && isOutdated(item, path);
    return [{ item, path, rendered, isDeployed, parts: isStale ? withoutDerived(parts) : parts }];
  };
  const varying = items.flatMap((item) => item.paths.map((path) => [item, path] as const));
  const fields = (await mapInSlices(varying, ([item, path]) => read(item, path))).flat();
  const joined = joinParts(fields);
  await forEachInSlices(fields, ({ item, path, rendered }, at) => {
    const text = joined[at] ?? rendered;
    if (text === rendered) return;
    const isNumber = typeof valueAt(item.manifest, ...path) === 'number';
    setField(item, path, isNumber ? Number(text) : codecOf(item.manifest, path).encode(text));
  });
}
