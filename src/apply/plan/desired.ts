import { Failure } from '../../api/failure.ts';
import { digestOf, isMap, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { ANNOTATION, identityOf, marksOf, OWNER_ANNOTATIONS, ownerLabels, type Owner } from '../../api/marks.ts';
import {
  describeObject,
  groupOf,
  idOf,
  kindKeyOf,
  objectKey,
  type KubeObject,
  type ObjectId,
  type RenderedObject,
} from '../../api/object.ts';
import type { ApplyOptions } from '../../api/spec/deploy.ts';
import { parsePointer, withValueAt, type Path } from '../fields/path.ts';
import { REPLICAS } from '../fields/unmanaged.ts';

const AUTOSCALER_KIND = 'HorizontalPodAutoscaler.autoscaling';
const FLUX_APPLY = 'kustomize.toolkit.fluxcd.io/ssa';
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

/** A rendered object in its namespace and with its marks: what the cluster should hold. */
export interface Desired extends RenderedObject {
  id: ObjectId;
  key: string;
  /** Changes when the object has to be applied again. */
  digest: string;
  /** The fields that are set at creation, and then left to others. */
  ignored: Path[];
  /** The object is made elsewhere, and the deploy either waits for it or does not. */
  external?: 'awaited' | 'ignored';
}

export interface Placement {
  owner: Owner;
  defaultNamespace: string;
  options: ApplyOptions;
}

/** `autoscaled` holds the keys of the objects that an autoscaler in the same render targets. */
export function desiredOf(
  rendered: RenderedObject,
  namespaced: boolean,
  placement: Placement,
  autoscaled: ReadonlySet<string>,
): Desired {
  const plain = normalise(rendered.manifest, namespaced ? namespaceFor(rendered, placement) : undefined);
  const id = idOf(plain);
  const key = objectKey(id);
  const ignored = (placement.options.ignoreFields ?? [])
    .filter(({ kind = id.kind, name = id.name }) => kind === id.kind && name === id.name)
    .flatMap(({ paths }) => paths.map(parsePointer))
    .map((path) => pathInAppliedObject(plain, path));
  if (autoscaled.has(key)) ignored.push(REPLICAS);
  const digest = digestOf(ignored.reduce(blankOut, plain));
  // Write-once fields count for the digest, so that an expired Job runs again when they change.
  if (/^ifnotpresent$/i.test(marksOf(plain)[FLUX_APPLY] ?? '')) ignored.push(...contentPathsOf(plain));
  const { labels, annotations } = plain.metadata;
  const metadata = {
    ...plain.metadata,
    labels: { ...labels, ...ownerLabels(placement.owner) },
    annotations: {
      ...annotations,
      [ANNOTATION.identity]: identityOf(placement.owner, id),
      [ANNOTATION.digest]: digest,
    },
  };
  return {
    manifest: { ...plain, metadata },
    origin: rendered.origin,
    id,
    key,
    digest,
    ignored,
    external: externalMarkOf(plain),
  };
}

/** A Secret's `stringData` is applied as `data`. */
export function pathInAppliedObject(manifest: KubeObject, path: Path): Path {
  return kindKeyOf(manifest) === 'Secret' && path[0] === 'stringData' ? ['data', ...path.slice(1)] : path;
}

/** Every top-level field but the metadata, including those that a placeholder leaves for someone else to fill in. */
function contentPathsOf({ apiVersion: _version, kind: _kind, metadata: _metadata, ...content }: KubeObject): Path[] {
  return [...new Set([...Object.keys(content), 'data', 'binaryData', 'spec'])].map((field) => [field]);
}

function externalMarkOf(object: KubeObject): Desired['external'] {
  const marks = marksOf(object);
  if ('kapp.k14s.io/exists' in marks) return 'awaited';
  const flux = [marks['kustomize.toolkit.fluxcd.io/reconcile'], marks[FLUX_APPLY]];
  return 'kapp.k14s.io/noop' in marks || flux.some((value) => /^(disabled|ignore)$/i.test(value ?? ''))
    ? 'ignored'
    : undefined;
}

/** Removes a field. A list item becomes null instead, so that the indexes in other paths stay valid. */
function blankOut(object: KubeObject, path: Path): KubeObject {
  return withValueAt(object, path, Array.isArray(valueAt(object, ...path.slice(0, -1))) ? null : undefined);
}

export function autoscaledKeys(objects: readonly RenderedObject[], placement: Placement): Set<string> {
  const autoscalers = objects.filter(({ manifest }) => kindKeyOf(manifest) === AUTOSCALER_KIND);
  return new Set(autoscalers.map((object) => scaleTargetKey(object.manifest, namespaceFor(object, placement))));
}

export function scaleTargetKey(autoscaler: KubeObject, namespace: string): string {
  const target = (field: string): string => textAt(autoscaler, 'spec', 'scaleTargetRef', field) ?? '';
  return objectKey({ group: groupOf(target('apiVersion')), kind: target('kind'), namespace, name: target('name') });
}

function namespaceFor({ manifest, origin }: RenderedObject, { defaultNamespace, options }: Placement): string {
  const namespace = options.intoNs ?? (manifest.metadata.namespace || defaultNamespace);
  if (options.mapNs === undefined || options.mapNs.length === 0) return namespace;
  const mapping = options.mapNs.find((entry) => entry.startsWith(`${namespace}=`));
  if (mapping !== undefined) return mapping.slice(namespace.length + 1);
  throw new Failure({
    stage: 'apply',
    reason: 'UnmappedNamespace',
    where: `${describeObject(idOf(manifest))} (${origin})`,
    cause: `mapNs has no entry for the namespace ${namespace}`,
    hint: `Add ${namespace}=${namespace} to leave it there.`,
    terminal: true,
  });
}

/** Drops what only the server may set, so that a manifest exported from a cluster applies as it is. */
function normalise({ status: _status, ...manifest }: KubeObject, namespace: string | undefined): KubeObject {
  const metadata: JsonMap = { ...manifest.metadata, namespace };
  for (const field of SERVER_METADATA) delete metadata[field];
  const annotations = Object.entries(manifest.metadata.annotations ?? {}).filter(
    ([name]) => !AGENT_ANNOTATIONS.has(name),
  );
  metadata.annotations = Object.fromEntries(annotations);
  const plain = { ...manifest, metadata } as unknown as KubeObject;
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
