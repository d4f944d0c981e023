import { digestOf, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { withValueAt, type Path } from '../fields/path.ts';

/** Changes when the object has to be applied again. */
export function manifestDigestOf(manifest: KubeObject, ignored: readonly Path[]): string {
  return digestOf(ignored.reduce(blankOut, manifest));
}

/** Removes a field. A list item becomes null instead, so that the indexes in other paths stay valid. */
function blankOut(object: KubeObject, path: Path): KubeObject {
  return withValueAt(object, path, Array.isArray(valueAt(object, ...path.slice(0, -1))) ? null : undefined);
}
