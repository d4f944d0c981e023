import type { Stage } from '../../api/failure.ts';
import { describeObject, idOf, type KubeObject } from '../../api/object.ts';
import { someOf } from '../../api/wording.ts';
import type { Resource } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { findDependents, whileReleased } from './dependents.ts';
import { Lister } from './lister.ts';

const MAX_NAMED = 10;

/** Deletes one object outside a prune or teardown, and spares its dependents as those do. */
export async function deleteObject(
  context: ApplyContext,
  resource: Resource,
  object: KubeObject,
  stage: Stage,
  lister = new Lister(context, stage),
): Promise<KubeObject | undefined> {
  const dependents = await findDependents(context, lister, [object]);
  const terminating = await whileReleased(context, dependents, stage, () => sendDelete(context, resource, object));
  reportUnchecked(context, lister, [describeObject(idOf(object))]);
  return terminating;
}

/** Deletes an object unless it has changed since it was read. Returns it while it is terminating. */
export async function sendDelete(
  context: ApplyContext,
  resource: Resource,
  { metadata }: KubeObject,
): Promise<KubeObject | undefined> {
  await context.assertAppUnchanged();
  return context.client.delete(resource, metadata, { uid: metadata.uid, resourceVersion: metadata.resourceVersion });
}

export function reportUnchecked({ report }: ApplyContext, lister: Lister, deleted: readonly string[]): void {
  const unchecked = describeUnchecked(lister);
  if (unchecked !== undefined)
    report.event('Warning', 'NotChecked', `deleted ${listOfNames(deleted)}, but ${unchecked}`);
}

export function describeUnchecked({ unchecked }: Lister): string | undefined {
  if (unchecked.size === 0) return undefined;
  return `dependents and users were not checked among what cannot be listed: ${listOfNames([...unchecked].sort())}`;
}

export function listOfNames(names: readonly string[]): string {
  return someOf(names, MAX_NAMED);
}
