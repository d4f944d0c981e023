import type { KubeObject } from '../../api/object.ts';
import { isOwnEntry } from '../fields/field-set.ts';
import type { Path } from '../fields/path.ts';
import { pathInAppliedObject } from '../plan/desired.ts';
import type { ObjectTask } from './task.ts';

/**
 * A render that was not stored, or cannot be opened, is made again after a restart, and then has new random values. If the deploy has
 * already applied this object, it keeps the old ones, and this returns their fields.
 */
export function randomFieldsToKeep(
  { release, deploy, planned }: Pick<ObjectTask, 'release' | 'deploy' | 'planned'>,
  live: KubeObject,
): Path[] | undefined {
  if (!release.isRebuilt) return undefined;
  const paths = (release.varying ?? []).flatMap(({ index, path }) =>
    index === planned.index && path.length > 0 ? [pathInAppliedObject(planned.manifest, path)] : [],
  );
  const appliedAt = Date.parse(live.metadata.managedFields?.find(isOwnEntry)?.time ?? '');
  const isApplied = deploy.phase === 'Deployed' || (paths.length > 0 && appliedAt >= Date.parse(deploy.time));
  return isApplied ? paths : undefined;
}

/** Whether the deployed object that this one was rendered for has another name, which can no longer be known. */
export function hasLostName({ release, planned }: ObjectTask): boolean {
  const isName = ({ index, path }: { index: number; path: string[] }): boolean =>
    index === planned.index && (path.length === 0 || path.join('.') === 'metadata.name');
  return release.isRebuilt === true && (release.varying ?? []).some(isName);
}
