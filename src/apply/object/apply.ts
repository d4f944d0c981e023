import { isDeepStrictEqual } from 'node:util';
import { ANNOTATION, FIELD_MANAGER } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { hasCode } from '../../kube/errors.ts';
import { withoutRefusedNulls } from '../fields/nulls.ts';
import { withValueAt } from '../fields/path.ts';
import type { Target } from './task.ts';

/** A server-side apply that, like a create, drops the nulls that the object's schema does not allow. */
export async function applyManifest(target: Target, manifest: KubeObject, dryRun?: 'All'): Promise<KubeObject> {
  const { context, resource } = target;
  try {
    return await context.client.apply(resource, manifest, FIELD_MANAGER, dryRun);
  } catch (error) {
    if (!hasCode(error, 422)) throw error;
    const withoutNulls = withoutRefusedNulls(manifest, error.causes, false);
    if (!isDeepStrictEqual(withoutNulls, manifest)) return applyManifest(target, withoutNulls, dryRun);
    const withoutMaps = withoutRefusedNulls(manifest, error.causes, true);
    if (isDeepStrictEqual(withoutMaps, manifest)) throw error;
    // One apply cannot empty a map of a custom object. So this one removes the map, and the next puts it back.
    if (dryRun) return applyManifest(target, withoutMaps, dryRun);
    // Without its digest, the object does not look up to date if the second apply never happens.
    const removed = await applyManifest(
      target,
      withValueAt(withoutMaps, ['metadata', 'annotations', ANNOTATION.digest], undefined),
    );
    const metadata = { ...manifest.metadata, resourceVersion: removed.metadata.resourceVersion };
    return context.client.apply(resource, { ...manifest, metadata }, FIELD_MANAGER);
  }
}
