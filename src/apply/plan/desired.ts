import { ANNOTATION, identityOf, ownerLabels } from '../../api/marks.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject, type ObjectId, type RenderedObject } from '../../api/object.ts';
import { markThatLeavesOut } from '../../api/other-tools/hooks.ts';
import { hasMarkMeaning } from '../../api/other-tools/read.ts';
import { parsePointer, type Path } from '../fields/path.ts';
import { REPLICAS } from '../fields/unmanaged.ts';
import { manifestDigestOf } from './digest.ts';
import { normalise } from './normalise.ts';
import { namespaceFor, type Placement } from './placement.ts';

/** A rendered object in its namespace and with its marks: what the cluster should hold. */
export interface Desired extends RenderedObject {
  id: ObjectId;
  key: string;
  /** Changes when the object has to be applied again. */
  digest: string;
  /** The fields that are set at creation, and then left to others. */
  ignored: Path[];
  /** The object is never applied. The deploy waits for it, only lists it, or leaves it out of the list too. */
  external?: 'awaited' | 'ignored' | 'leftOut';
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
  const digest = manifestDigestOf(plain, ignored);
  // Write-once fields count for the digest, so that an expired Job runs again when they change.
  if (hasMarkMeaning(plain, 'write once')) ignored.push(...contentPathsOf(plain));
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
    isChartCrd: rendered.isChartCrd,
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
  if (markThatLeavesOut(object) !== undefined) return 'leftOut';
  if (hasMarkMeaning(object, 'wait for it')) return 'awaited';
  return hasMarkMeaning(object, 'never write') ? 'ignored' : undefined;
}
