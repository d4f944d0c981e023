// Without its key, a sealed render is made whole from what the reader may see: the live objects, or a new render.
import { isMap, textAt, valueAt } from '../../api/json.ts';
import { ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../../apply/context.ts';
import { withValueAt, type Path } from '../../apply/fields/path.ts';
import { appliedPartOf } from '../../apply/fields/projection.ts';
import { normalise } from '../../apply/plan/normalise.ts';
import { namespaceFor, placementFrom } from '../../apply/plan/placement.ts';
import { secretValuesOf } from '../../apply/redact.ts';
import { forEachInSlices, mapInSlices, mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { differingPaths } from '../../render/differences.ts';
import type { RenderedRelease } from '../observe/render-release.ts';
import { PLACEHOLDER } from './seal.ts';
import type { StoredRender } from './stored-render.ts';

/** An apply under another name than Towline's removes none of its marks, some of which are in immutable fields. */
const DRY_RUN_MANAGER = 'towline-dry-run';

type Source = (object: RenderedObject, index: number) => unknown;

/** Fills placeholders from the fields that Towline has applied. Only a deploy that is Deployed has left its values there. */
export async function withLiveValues(
  render: StoredRender,
  context: Pick<ApplyContext, 'owner' | 'options' | 'cluster' | 'client'>,
): Promise<StoredRender> {
  const { owner, client, cluster } = context;
  if (!render.masked?.length) return render;
  const [apis, placement] = [await cluster.discovery.apis(), placementFrom(render.layout, context)];
  const read = async (index: number): Promise<[number, unknown]> => {
    const object = render.objects[index];
    const { apiVersion = '', kind = '', metadata = { name: '' } } = object?.manifest ?? {};
    const resource = apis.find(apiVersion, kind);
    if (!object || !resource || hasPlaceholder([metadata.name, metadata.namespace])) return [index, undefined];
    const namespace = resource.namespaced ? namespaceFor(object, placement) : undefined;
    const live = await ignoreCodes([403], client.get(resource, { namespace, name: metadata.name }));
    return [index, live && provenOwnerOf(live) === ownerKey(owner) ? asManifest(appliedPartOf(live)) : undefined];
  };
  const found = new Map(await mapLimited(render.masked, PARALLEL_OBJECTS, read));
  const recovered = [...new Set([...(render.recovered ?? []), ...render.masked])];
  return { ...(await filled(render, (_, index) => found.get(index))), recovered };
}

/**
 * The objects of `fresh`, spelled as in `current` where that was recovered and the API server stores both alike: `1Gi`
 * for `1024Mi`, an empty text for null, or what a webhook makes of a value. Only a dry run can tell.
 */
export async function withRecoveredSpelling(
  current: RenderedRelease,
  fresh: RenderedRelease,
  { client }: Pick<ApplyContext, 'client'>,
): Promise<readonly RenderedObject[]> {
  if (current.recovered === undefined) return fresh.objects;
  const objects = [...fresh.objects];
  const random = new Set(fresh.varying?.map(({ index, path }) => JSON.stringify([index, path])));
  const recovered = new Set(current.recovered);
  const planned = [...fresh.plan.objects.values(), ...fresh.plan.notDeployed.values()];
  await mapLimited(planned, PARALLEL_OBJECTS, async ({ index, resource, manifest: { metadata } }) => {
    const [old, object] = [current.objects[index]?.manifest, objects[index]];
    if (!recovered.has(index) || !resource || !object || !old || keyOf(old) !== keyOf(object.manifest)) return;
    const paths = differingPaths(old, object.manifest);
    const others = paths.filter((path) => !random.has(JSON.stringify([index, path])));
    const isValue = (path: Path): boolean =>
      [old, object.manifest]
        .map((one) => valueAt(one, ...path))
        .every((at) => at !== undefined && !(at instanceof Object));
    if (others.length === 0 || !others.every(isValue)) return;
    const copied = (into: KubeObject, from: KubeObject): KubeObject =>
      others.reduce((result, path) => withValueAt(result, path, valueAt(from, ...path)), into);
    // The random values stay as they are, since the object may be immutable.
    const tried = normalise(copied(old, object.manifest), metadata.namespace);
    const stored = await ignoreCodes([400, 403, 404, 409, 422], client.apply(resource, tried, DRY_RUN_MANAGER, 'All'));
    const fields = stored?.metadata.managedFields?.find(({ manager }) => manager === DRY_RUN_MANAGER)?.fieldsV1;
    const spelled = stored && fields && asManifest(appliedPartOf(stored, fields));
    if (others.every((path) => valueAt(spelled, ...path) === valueAt(old, ...path))) {
      objects[index] = { ...object, manifest: copied(object.manifest, old) };
    }
  });
  return objects;
}

/** Fills only the names and namespaces, with which the live objects can be found. */
export function withNamesOf(render: StoredRender, fresh: readonly RenderedObject[]): Promise<StoredRender> {
  return filled(render, (_, index) => {
    const { name, namespace } = fresh[index]?.manifest.metadata ?? {};
    return { metadata: { name, namespace } };
  });
}

export function withValuesOf(render: StoredRender, fresh: readonly RenderedObject[]): Promise<StoredRender> {
  const byKey = new Map(fresh.map(({ manifest }) => [keyOf(manifest), manifest]));
  return filled(render, ({ manifest }, index) => {
    // Hooks of different events may share a key.
    const other = fresh[index]?.manifest;
    return other && keyOf(other) === keyOf(manifest) ? other : byKey.get(keyOf(manifest));
  });
}

async function filled(render: StoredRender, source: Source): Promise<StoredRender> {
  const objects = [...render.objects];
  const masked: number[] = [];
  const recovered: string[] = [];
  await forEachInSlices(render.masked ?? [], (index) => {
    const object = objects[index];
    if (object === undefined) return;
    const manifest = fill(object.manifest, source(object, index), recovered) as KubeObject;
    objects[index] = { ...object, manifest };
    if (hasPlaceholder(manifest)) masked.push(index);
  });
  const ofSecrets = new Set((await mapInSlices(objects, ({ manifest }) => secretValuesOf(manifest))).flat());
  const secretTexts = [...new Set([...render.secretTexts, ...recovered.filter((text) => !ofSecrets.has(text))])];
  return { ...render, objects, masked, secretTexts };
}

/** A text is taken from `source` only if it agrees with all that the placeholders left of it. */
function fill(masked: unknown, source: unknown, recovered: string[]): unknown {
  if (Array.isArray(masked)) {
    const items = Array.isArray(source) && source.length === masked.length ? source : [];
    return masked.map((item, index) => fill(item, items[index], recovered));
  }
  if (isMap(masked)) {
    const entries = Object.entries(masked).map(([name, item]) => {
      const key = PLACEHOLDER.test(name) ? onlyKeyLike(name, source, masked) : name;
      if (key !== name) recovered.push(...(hiddenPartsOf(name, key) ?? []));
      return [key, fill(item, valueAt(source, key), recovered)];
    });
    return Object.fromEntries(entries);
  }
  const text = typeof source === 'number' ? String(source) : textAt(source);
  const parts = typeof masked === 'string' && text !== undefined ? hiddenPartsOf(masked, text) : undefined;
  recovered.push(...(parts ?? []));
  return parts === undefined ? masked : source;
}

function onlyKeyLike(name: string, source: unknown, masked: object): string {
  const keys = Object.keys(isMap(source) ? source : {}).filter((key) => !(key in masked) && hiddenPartsOf(name, key));
  return keys.length === 1 ? (keys[0] ?? name) : name;
}

/** What the placeholders of `masked` stand for in `text`. Undefined if it has none, or does not fit. */
function hiddenPartsOf(masked: string, text: string): string[] | undefined {
  const [first = '', ...between] = masked.split(PLACEHOLDER);
  const last = between.pop();
  if (last === undefined || !text.startsWith(first) || !text.slice(first.length).endsWith(last)) return undefined;
  let rest = text.slice(first.length, text.length - last.length);
  const parts: string[] = [];
  for (const shown of between) {
    const at = rest.indexOf(shown, 1);
    if (at < 0) return undefined;
    parts.push(rest.slice(0, at));
    rest = rest.slice(at + shown.length);
  }
  return [...parts, rest];
}

function keyOf(manifest: KubeObject): string {
  return objectKey(idOf(manifest));
}

function hasPlaceholder(value: unknown): boolean {
  return PLACEHOLDER.test(JSON.stringify(value));
}

/** The API server has moved a Secret's `stringData` into `data`. */
function asManifest(applied: KubeObject): KubeObject {
  if (kindKeyOf(applied) !== 'Secret' || !isMap(applied.data)) return applied;
  const texts = Object.entries(applied.data).map(([key, data]) => [
    key,
    Buffer.from(String(data), 'base64').toString(),
  ]);
  return { ...applied, stringData: Object.fromEntries(texts) };
}
