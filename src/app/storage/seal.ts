// Whoever reads Secrets beside an App reads its stored renders. The secret values that went elsewhere are not theirs.
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { digestOf } from '../../api/json.ts';
import type { Key } from '../../api/key.ts';
import { idOf, kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { maskingSteps } from '../../apply/diff/mask.ts';
import { namespaceFor, placementFrom } from '../../apply/plan/placement.ts';
import {
  indexOf,
  MASK,
  masked,
  maskedInSteps,
  secretsShownIn,
  secretValuesOf,
  STEP_LENGTH,
} from '../../apply/redact.ts';
import { withoutCredentials } from '../../apply/redact/credentials.ts';
import { mapInSlices, pauses } from '../../host/concurrency.ts';
import { parseInSlices, stringifyInSlices } from '../../host/json-slices.ts';
import type { StoredRender } from './stored-render.ts';

/** Stands for a sealed value. Its number is a keyed digest, so that a diff of two renders shows what has changed. */
export const PLACEHOLDER = /\[redacted#\d+\]/;
/** Such as the `checksum/secret` annotation of many charts, which confirms a guess even if it is cut short. */
const CHECKSUM = /^(?:sha\d+[:-])?(?!\d{1,31}$)[0-9a-f]{8,128}$/;
/** A number below 100 is no secret, and would hide many a field that only happens to have it. */
const SHORT = /^(?!\d\d?$).{1,3}$/s;

/** A render as its Secret holds it. */
export interface SealedRender extends StoredRender {
  /** The encrypted `Hidden`. */
  sealed?: string;
}

interface Hidden extends Pick<StoredRender, 'secretTexts' | 'ownLookups' | 'templateDigest' | 'upgradeDigest'> {
  manifests: [index: number, KubeObject][];
}

/** All that storing a render needs. It takes no access to the App's objects. */
export type StorageContext = Pick<ApplyContext, 'owner' | 'options' | 'cluster' | 'store'>;

/**
 * Puts placeholders where secret values go to another namespace or cluster, and encrypts those values. Returns `render`
 * itself if there are none. `inputTexts` are the secret values that the render read.
 */
export async function seal(
  render: StoredRender,
  place: StorageContext,
  key: Key,
  inputTexts: readonly string[],
): Promise<SealedRender> {
  const { objects, secretTexts, ownLookups = {}, varying = [], templateDigest, upgradeDigest } = render;
  const hasSecrets = render.readsSecrets || objects.some(({ manifest }) => kindKeyOf(manifest) === 'Secret');
  const valuesByObject = await mapInSlices(objects, ({ manifest }) => secretValuesOf(manifest));
  const values = valuesByObject.flat();
  // Short values cannot be found in a text, and so are not among `secretTexts`.
  const short = [...inputTexts, ...values].filter((text) => SHORT.test(text));
  const manifests = new Map<number, KubeObject>();
  const shown = [...objects];
  if (hasSecrets) {
    const [isBeside, mask] = [await besideApp(render, place), await masker({ secretTexts, values, short }, key)];
    for (const [index, object] of objects.entries()) {
      if (isBeside(object)) continue;
      const manifest = await mask(object.manifest);
      if (PLACEHOLDER.test(JSON.stringify(manifest))) {
        manifests.set(index, object.manifest);
        shown[index] = { ...object, manifest };
      }
    }
  }
  // A looked-up object also holds what others have added to it.
  const lookups = Object.entries(ownLookups).filter(
    ([, found]) => found === null || (!place.owner.remote && found.metadata.namespace === place.owner.namespace),
  );
  const indexes = [...manifests.keys()];
  if (indexes.length === 0 && lookups.length === Object.keys(ownLookups).length) return render;

  // The delete hooks are sealed again after a restart, and need the short values too.
  const hidden: Hidden = {
    manifests: [...manifests],
    secretTexts: [...new Set([...secretTexts, ...short])],
    ownLookups,
    templateDigest,
    upgradeDigest,
  };
  const unmasked = objects.filter((_, index) => !manifests.has(index));
  const digests = templateDigest?.split(',') ?? [];
  return {
    ...render,
    objects: shown,
    masked: indexes,
    secretTexts: await secretsShownIn(unmasked, [...secretTexts, ...indexes.flatMap((at) => valuesByObject[at] ?? [])]),
    ownLookups: Object.fromEntries(lookups),
    templateDigest: templateDigest && varying.map(({ index }, at) => (manifests.has(index) ? '' : digests[at])).join(),
    upgradeDigest: undefined,
    sealed: key.seal(await promisify(gzip)(await stringifyInSlices(hidden))),
  };
}

/** Without the key that sealed it, a render keeps its placeholders, and `masked` says where. */
export async function unseal({ sealed, ...render }: SealedRender, key: Key | undefined): Promise<StoredRender> {
  const bytes = sealed === undefined ? undefined : key?.open(sealed);
  if (bytes === undefined) return render;
  const { manifests, ...hidden } = (await parseInSlices(await promisify(gunzip)(bytes))) as Hidden;
  const byIndex = new Map(manifests);
  const objects = render.objects.map((object, index) => ({
    ...object,
    manifest: byIndex.get(index) ?? object.manifest,
  }));
  return { ...render, ...hidden, objects, masked: undefined };
}

/** For people to read. */
export function withPlainMasks(render: StoredRender): StoredRender {
  if (!render.masked?.length) return render;
  const objects = JSON.parse(JSON.stringify(render.objects).split(PLACEHOLDER).join(MASK)) as RenderedObject[];
  return { ...render, objects };
}

/** Tells the objects that go to the App's own namespace. */
async function besideApp(
  { layout, objects }: StoredRender,
  { owner, options, cluster }: StorageContext,
): Promise<(object: RenderedObject) => boolean> {
  if (owner.remote || objects.length === 0) return () => false;
  const apis = await cluster.discovery.apis();
  const placement = placementFrom(layout, { owner, options });
  return (object) => {
    // A kind that is not served yet may turn out to have no namespace.
    const isNamespaced = apis.versionsOf(idOf(object.manifest))[0]?.namespaced ?? false;
    return isNamespaced && namespaceFor(object, placement) === owner.namespace;
  };
}

/** Masks what `towline history` masks, and also checksums and whole values that are too short for that. */
async function masker(
  { secretTexts, values, short }: Record<'secretTexts' | 'values' | 'short', readonly string[]>,
  key: Key,
): Promise<(of: KubeObject) => Promise<KubeObject>> {
  const whole = new Set(short.flatMap((text) => [text, Buffer.from(text).toString('base64')]));
  const [ofInputs, ofSecrets] = [await indexOf(secretTexts), await indexOf(values)];
  const indexes = [ofInputs, ofSecrets];
  /** A text that is too long for one step is masked ahead of that step. */
  let long = { text: '', masked: '' };
  const masking = {
    redact: (text: string) =>
      whole.has(text) || CHECKSUM.test(text)
        ? MASK
        : withoutCredentials(text === long.text ? long.masked : masked(text, indexes)),
    redactName: (text: string) => masked(text, [ofInputs]),
  };
  const pause = pauses();
  return async (manifest) => {
    const { kind, metadata } = manifest;
    const maskFor = (hidden: string): string => {
      const digest = key.keyed(digestOf([kind, metadata.namespace, metadata.name, hidden]));
      return `[redacted#${Number.parseInt(digest.slice(-12), 16)}]`;
    };
    const steps = maskingSteps(manifest, { ...masking, maskFor });
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return step.value;
      const text = step.value ?? '';
      if (text.length > STEP_LENGTH) long = { text, masked: await maskedInSteps(text, indexes) };
      await pause();
    }
  };
}
