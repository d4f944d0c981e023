import { isMap, valueAt } from '../../api/json.ts';
import { ANNOTATION, withAnnotation } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { digestInSlices } from '../../host/json-slices.ts';
import { withValueAt, type Path } from '../fields/path.ts';
import { releaseNamespacesOf, type Placement } from '../plan/placement.ts';
import { hasHookMark, isSyncHook, runsOf } from './marks.ts';

const DEPLOY_EVENT = /^((pre|post)-(install|upgrade|rollback)|failure)$/;

/** Hooks run once for each value of this digest of what a deploy applies. Undefined if a deploy has no hooks. */
export async function changeIdOf(
  objects: readonly RenderedObject[],
  placement: Placement,
): Promise<string | undefined> {
  const applied = objects.filter((object) => runsOf(object)?.some((name) => DEPLOY_EVENT.test(name)) ?? true);
  const manifests = applied.map(({ manifest }) => manifest);
  const { defaultNamespace, options } = placement;
  return manifests.some(hasHookMark)
    ? digestInSlices([manifests, defaultNamespace, options.intoNs, options.mapNs, ...releaseNamespacesOf(applied)])
    : undefined;
}

/** Where a Sync hook holds the id of its change. A Job that has run keeps that id, since changing it runs the Job again. */
export function stampPathsOf(manifest: KubeObject): Path[] {
  return isStamped(manifest) ? [['spec', 'template', 'metadata', 'annotations', ANNOTATION.run]] : [];
}

function isStamped(manifest: KubeObject): boolean {
  return kindKeyOf(manifest) === 'Job.batch' && isSyncHook(manifest);
}

/** Puts the id of the change into a Sync hook's pod template, so that the Job is replaced for each change. */
export function stampedForChange(manifest: KubeObject, change: string): KubeObject {
  if (!isStamped(manifest)) return manifest;
  const path = ['spec', 'template', 'metadata'];
  const metadata = valueAt(manifest, ...path);
  const annotations = valueAt(metadata, 'annotations');
  const stamped = {
    ...(isMap(metadata) && metadata),
    annotations: { ...(isMap(annotations) && annotations), [ANNOTATION.run]: change },
  };
  return withAnnotation(withValueAt(manifest, path, stamped), ANNOTATION.replace, 'true');
}
