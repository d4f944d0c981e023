// kustomize ends the name of a generated ConfigMap or Secret with a hash of its content. An App that named it would
// go stale at the next edit.
import { textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { HASH_SUFFIX } from '../tree/placement.ts';
import type { Mount } from './artifact.ts';
import type { Build, Cluster, Deployed } from './cluster.ts';
import { ENCRYPTED, keyOf } from './kinds.ts';
import { scopeOf, type Scope } from './variables.ts';

/** The one file that a generated ConfigMap has this text from, if its Kustomization changes nothing in it. */
export async function fileBehind(
  { object, parent }: Deployed,
  text: string,
  { files }: Cluster,
): Promise<Pick<Mount, 'source' | 'from'> | undefined> {
  const isSubstituted = scopeOf(valueAt(parent?.object, 'spec', 'postBuild'), undefined) !== undefined;
  if (!HASH_SUFFIX.test(object.metadata.name) || isSubstituted || text.includes(ENCRYPTED)) return undefined;
  const matches = [];
  for (const mount of parent?.build?.folders ?? []) {
    for (const path of await files.named(mount)) {
      if ((await files.text({ mount, path })) === text) matches.push({ source: mount.source, from: path });
    }
  }
  return matches.length === 1 ? matches[0] : undefined;
}

/**
 * The name under which an App reads an object. The written tree keeps a copy of a generated one under a fixed name, but
 * not for tenants, whose Apps name an account. There the App that deploys the object takes the hash from its name.
 */
export function stableName({ object, parent }: Deployed, cluster: Cluster, hasAccount: boolean): string {
  const { name, namespace } = object.metadata;
  const isOfTenant = hasAccount || (textAt(parent?.object, 'spec', 'serviceAccountName') ?? cluster.defaultAccount());
  if (!HASH_SUFFIX.test(name) || parent?.build === undefined) return name;
  if (!isOfTenant && !parent.build.renames.has(object)) return name;
  const plain = name.replace(HASH_SUFFIX, '');
  const stable = cluster.find(object.kind, namespace, plain) === undefined ? plain : `${plain}-generated`;
  parent.build.renames.set(object, stable);
  return stable;
}

export function withStableNames(scope: Scope, cluster: Cluster, hasAccount = false): Scope {
  const from = scope.from.map((ref) => {
    const deployed = cluster.objects.get(keyOf(ref.kind, scope.namespace, ref.name));
    return deployed ? { ...ref, name: stableName(deployed, cluster, hasAccount) } : ref;
  });
  return { ...scope, from };
}

export function renamingOverlays({ renames }: Build): JsonMap[] {
  return Array.from(renames, ([{ kind, metadata }, value]) => {
    const name = metadata.name.replace(HASH_SUFFIX, '').replaceAll('.', '\\.') + HASH_SUFFIX.source;
    const patch = JSON.stringify([{ op: 'replace', path: '/metadata/name', value }]);
    return { target: { kind, name, namespace: metadata.namespace }, patch };
  });
}
