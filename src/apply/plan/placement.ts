import { Failure } from '../../api/failure.ts';
import type { Owner } from '../../api/marks.ts';
import { describeObject, idOf, type RenderedObject } from '../../api/object.ts';
import type { ApplyOptions } from '../../api/spec/deploy.ts';

export interface Placement {
  owner: Owner;
  defaultNamespace: string;
  options: ApplyOptions;
}

/** The settings of the spec that a release is deployed with, and that a rollback restores. */
export interface DeploySettings extends Pick<ApplyOptions, 'intoNs' | 'mapNs' | 'ignoreFields' | 'prune'> {
  defaultNamespace: string;
}

export function placementFrom(
  { defaultNamespace, intoNs, mapNs, ignoreFields, prune }: DeploySettings,
  { owner, options }: Pick<Placement, 'owner' | 'options'>,
): Placement {
  return { owner, defaultNamespace, options: { ...options, intoNs, mapNs, ignoreFields, prune } };
}

/** The namespaces that these objects have from their charts' releases. */
export function releaseNamespacesOf(objects: readonly RenderedObject[]): string[] {
  return objects.flatMap(({ manifest, releaseNamespace }) =>
    manifest.metadata.namespace ? [] : (releaseNamespace ?? []),
  );
}

export function namespaceFor(
  object: RenderedObject,
  { defaultNamespace, options }: { defaultNamespace: string; options: Pick<ApplyOptions, 'intoNs' | 'mapNs'> },
): string {
  const { manifest, origin, releaseNamespace } = object;
  const namespace = options.intoNs ?? (manifest.metadata.namespace || (releaseNamespace ?? defaultNamespace));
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
