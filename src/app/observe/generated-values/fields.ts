import { textAt, valueAt } from '../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../api/object.ts';
import type { Path } from '../../../apply/fields/path.ts';
import { podSpecPathOf } from '../../../apply/fields/pod-spec.ts';

const CHECKSUM = /^(?:[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128})$/;

/** How a field holds its text. Each text here has one character for each byte, so that any bytes survive. */
interface Codec {
  decode: (value: unknown) => string | undefined;
  encode: (text: string) => string;
}

export function codecOf(manifest: KubeObject, [field]: Path): Codec {
  const encoding = kindKeyOf(manifest) === 'Secret' && field === 'data' ? 'base64' : 'utf8';
  return {
    decode: (value) =>
      typeof value === 'string' || typeof value === 'number'
        ? Buffer.from(String(value), encoding).toString('latin1')
        : undefined,
    encode: (text) => Buffer.from(text, 'latin1').toString(encoding),
  };
}

/** The text that a live object has in a manifest's field. An item of a list is found by its name, if it has one. */
export function liveTextAt(live: KubeObject | undefined, manifest: KubeObject, path: Path): string | undefined {
  const isFolded = kindKeyOf(manifest) === 'Secret' && path[0] === 'stringData';
  const livePath = isFolded ? ['data', ...path.slice(1)] : path;
  let [wanted, found]: unknown[] = [manifest, live];
  for (const key of livePath) {
    wanted = valueAt(wanted, key);
    const name = textAt(wanted, 'name');
    found = Array.isArray(found) && name ? found.find((item) => textAt(item, 'name') === name) : valueAt(found, key);
  }
  return codecOf(manifest, livePath).decode(found);
}

/** The annotations of a pod template that hold a checksum, by which charts restart pods when their settings change. */
export function checksumPathsOf(manifest: KubeObject): string[][] {
  const template = podSpecPathOf(manifest)?.slice(0, -1);
  if (template === undefined) return [];
  const path = [...template, 'metadata', 'annotations'];
  const entries = Object.entries(valueAt(manifest, ...path) ?? {});
  return entries.flatMap(([name, value]) => (CHECKSUM.test(textAt(value) ?? '') ? [[...path, name]] : []));
}

export function holdsSettings(manifest: KubeObject): boolean {
  return ['Secret', 'ConfigMap'].includes(kindKeyOf(manifest));
}

/** Whether a live Secret or ConfigMap has all that the manifest puts into it. */
export function hasSettingsOf(live: KubeObject | undefined, manifest: KubeObject): boolean {
  const paths = ['data', 'stringData', 'binaryData'].flatMap((field) =>
    Object.keys(valueAt(manifest, field) ?? {}).map((key) => [field, key]),
  );
  return paths.every(
    (path) =>
      (codecOf(manifest, path).decode(valueAt(manifest, ...path)) ?? '') === (liveTextAt(live, manifest, path) ?? ''),
  );
}
