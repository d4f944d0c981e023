import { isMap, type JsonMap } from '../../api/json.ts';
import { ANNOTATION, OWNER_ANNOTATIONS } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { withoutRepeatedKeys } from './repeated-keys.ts';

const AGENT_ANNOTATIONS = new Set<string>([...OWNER_ANNOTATIONS, ANNOTATION.record]);
export const SERVER_METADATA = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];

/** Drops what only the server may set, so that a manifest exported from a cluster applies as it is. */
export function normalise({ status: _status, ...manifest }: KubeObject, namespace: string | undefined): KubeObject {
  const metadata: JsonMap = { ...manifest.metadata, namespace };
  for (const field of SERVER_METADATA) delete metadata[field];
  const annotations = Object.entries(manifest.metadata.annotations ?? {}).filter(
    ([name]) => !AGENT_ANNOTATIONS.has(name),
  );
  metadata.annotations = Object.fromEntries(annotations);
  const plain = withoutRepeatedKeys({ ...manifest, metadata } as unknown as KubeObject);
  return kindKeyOf(plain) === 'Secret' ? foldStringData(plain) : plain;
}

/** The server moves `stringData` into `data` after it has noted the fields, so a removed key would stay for ever. */
export function foldStringData(secret: KubeObject): KubeObject {
  const { stringData, ...rest } = secret;
  const data = secret.data ?? {};
  // A malformed Secret is left for the server to refuse.
  if (!isMap(data) || !isMap(stringData)) return secret;
  if (Object.values(stringData).some((value) => typeof value !== 'string' && value !== null)) return secret;
  const encoded = Object.entries(stringData).map(([key, value]) => [
    key,
    Buffer.from((value as string | null) ?? '').toString('base64'),
  ]);
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}
