// The files that `towline migrate` writes into a cluster's folder, and `towline bootstrap` reads.
import type { FileTree } from '../../api/files.ts';
import { FIELD_MANAGER } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { NAMESPACE_KIND } from '../../apply/protection.ts';
import type { KubeClient } from '../../kube/client.ts';
import { NAMESPACES } from '../../kube/resources.ts';
import { joinPath } from '../../render/paths.ts';
import { formatObjects } from '../output/format.ts';
import { objectsIn } from './input.ts';

/** The list of the files that migrate wrote, as `sha256sum` prints it. */
export const LIST_NAME = '.towline-migrate';

/**
 * The root App has bindings in namespaces that its children own. In an empty cluster, bootstrap creates those first.
 * The file that lists them is not named as a manifest, so that the root App does not deploy it.
 */
export const FIRST_NAMESPACES_NAME = 'namespaces.bootstrap';

export function textOfFirstNamespaces(namespaces: readonly KubeObject[]): string {
  const header = '# towline bootstrap creates those of these that a cluster lacks. No App deploys this file.\n';
  return header + formatObjects([...namespaces]);
}

/** Creates the missing Namespaces of a cluster's folder, with no owner, so that the Apps which render them adopt them. */
export async function createFirstNamespaces(client: KubeClient, tree: FileTree, folder: string): Promise<void> {
  const path = joinPath(folder, FIRST_NAMESPACES_NAME);
  if ((await tree.kindOf(path)) !== 'file') return;
  const objects = (await objectsIn([{ path, bytes: await tree.read(path) }])).map(({ manifest }) => manifest);
  const other = objects.find((object) => kindKeyOf(object) !== NAMESPACE_KIND);
  if (other !== undefined) throw new Error(`${path} may hold only Namespaces, and has a ${other.kind}`);
  for (const object of objects) {
    // Under the agent's field manager, a label that has since left git goes with the App's first write.
    if (!(await client.get(NAMESPACES, object.metadata))) await client.apply(NAMESPACES, object, FIELD_MANAGER);
  }
}
