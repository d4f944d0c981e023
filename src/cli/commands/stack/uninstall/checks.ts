import { appKey, type App } from '../../../../api/app.ts';
import type { Definition } from '../../../../api/definition.ts';
import { provenOwnerOf } from '../../../../api/marks.ts';
import { describeObject, idOf, type KubeObject } from '../../../../api/object.ts';
import { parseAppSpec } from '../../../../api/spec/app.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import { protectionOf } from '../../../../apply/protection.ts';
import { isStackApp } from '../../../cluster/target.ts';

/** Why deleting this App would not uninstall a stack. */
export function uninstallBlockerOf(app: App): string | undefined {
  const spec = parseAppSpec(app.spec);
  const parent = provenOwnerOf(app);
  if (!isStackApp(app)) return 'it has no stack step';
  if (spec.cluster !== undefined) return 'it deploys to another cluster. Delete the instances there, and then the App';
  if (parent !== undefined) return `the App ${parent} deploys it, and would bring it back. Remove it from that source`;
  if (spec.noopDelete || !applyOptionsOf(spec).prune) return 'noopDelete or prune: false would keep its definitions';
  return undefined;
}

/** The definitions that are deleted with the App. The owner label can be copied, so the identity annotation decides. */
export function definitionsToDelete(app: App, definitions: readonly Definition[]): Definition[] {
  return definitions.filter(
    (definition) => provenOwnerOf(definition) === appKey(app.metadata) && protectionOf(definition).verdict === 'none',
  );
}

/** Describes the instances that another App deploys, and would create again. */
export function deployedElsewhere(app: App, instances: readonly KubeObject[]): string[] {
  return instances.flatMap((instance) => {
    const owner = provenOwnerOf(instance) ?? appKey(app.metadata);
    return owner === appKey(app.metadata) ? [] : `${describeObject(idOf(instance))} (App ${owner})`;
  });
}
