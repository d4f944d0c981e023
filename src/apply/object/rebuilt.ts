import type { KubeObject } from '../../api/object.ts';
import { isOwnEntry } from '../fields/field-set.ts';
import type { Path } from '../fields/path.ts';
import { pathInAppliedObject } from '../plan/desired.ts';
import type { Step } from './step.ts';

/**
 * A render that was not stored is made again after a restart, and then has new random values. If the deploy has
 * already applied this object, it keeps the old ones, and this returns their fields.
 */
export function randomFieldsToKeep({ release, deploy, planned }: Step, live: KubeObject): Path[] | undefined {
  if (!release.isRebuilt) return undefined;
  const paths = (release.varying ?? []).flatMap(({ index, path }) =>
    index === planned.index && path.length > 0 ? [pathInAppliedObject(planned.manifest, path)] : [],
  );
  const appliedAt = Date.parse(live.metadata.managedFields?.find(isOwnEntry)?.time ?? '');
  const isApplied = deploy.phase === 'Deployed' || (paths.length > 0 && appliedAt >= Date.parse(deploy.time));
  return isApplied ? paths : undefined;
}
