import { Failure } from '../../api/failure.ts';
import type { Owner } from '../../api/marks.ts';
import { describeObject, idOf, type RenderedObject } from '../../api/object.ts';
import type { ApplyOptions } from '../../api/spec/deploy.ts';

export interface Placement {
  owner: Owner;
  defaultNamespace: string;
  options: ApplyOptions;
}

export function namespaceFor({ manifest, origin }: RenderedObject, { defaultNamespace, options }: Placement): string {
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
