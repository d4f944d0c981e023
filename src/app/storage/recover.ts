// Without its key, a sealed render is made whole from what the reader may see: the live objects, or a new render.
import { isMap, textAt, valueAt } from '../../api/json.ts';
import { ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../../apply/context.ts';
import { appliedPartOf } from '../../apply/fields/projection.ts';
import { namespaceFor, placementFrom } from '../../apply/plan/placement.ts';
import { secretValuesOf } from '../../apply/redact.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { PLACEHOLDER } from './seal.ts';
import type { StoredRender } from './stored-render.ts';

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
    return [index, live && provenOwnerOf(live) === ownerKey(owner) ? asManifest(live) : undefined];
  };
  const found = new Map(await mapLimited(render.masked, PARALLEL_OBJECTS, read));
  return filled(render, (_, index) => found.get(index));
}

/** Fills only the names and namespaces, with which the live objects can be found. */
export function withNamesOf(render: StoredRender, fresh: readonly RenderedObject[]): StoredRender {
  return filled(render, (_, index) => {
    const { name, namespace } = fresh[index]?.manifest.metadata ?? {};
    return { metadata: { name, namespace } };
  });
}

export function withValuesOf(render: StoredRender, fresh: readonly RenderedObject[]): StoredRender {
  return filled(render, ({ manifest }, index) => {
    const other = fresh[index]?.manifest;
    return other?.kind === manifest.kind && idOf(other).name === idOf(manifest).name ? other : undefined;
  });
}

function filled(render: StoredRender, source: Source): StoredRender {
  const objects = [...render.objects];
  const recovered: string[] = [];
  for (const index of render.masked ?? []) {
    const object = objects[index];
    if (object === undefined) continue;
    objects[index] = { ...object, manifest: fill(object.manifest, source(object, index), recovered) as KubeObject };
  }
  const ofSecrets = new Set(objects.flatMap(({ manifest }) => secretValuesOf(manifest)));
  return {
    ...render,
    objects,
    masked: render.masked?.filter((index) => hasPlaceholder(objects[index])),
    secretTexts: [...new Set([...render.secretTexts, ...recovered.filter((text) => !ofSecrets.has(text))])],
  };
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

function hasPlaceholder(value: unknown): boolean {
  return PLACEHOLDER.test(JSON.stringify(value));
}

/** The API server has moved a Secret's `stringData` into `data`. */
function asManifest(live: KubeObject): KubeObject {
  const applied = appliedPartOf(live);
  if (kindKeyOf(applied) !== 'Secret' || !isMap(applied.data)) return applied;
  const texts = Object.entries(applied.data).map(([key, data]) => [
    key,
    Buffer.from(String(data), 'base64').toString(),
  ]);
  return { ...applied, stringData: Object.fromEntries(texts) };
}
