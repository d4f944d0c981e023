import { FIELD_MANAGER } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { compareText } from '../../api/wording.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { retry } from '../../host/retry.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { nameOf } from '../components.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { disownPatchOf } from '../ownership.ts';
import { deleteOrder, tierOf } from '../plan/order.ts';
import { markAsPruned } from '../siblings.ts';
import { listOfNames, reportUnchecked, sendDelete } from './delete.ts';
import { findDependents, whileReleased } from './dependents.ts';
import { fatesOf, whyKept, type Fate, type RemovalOptions } from './fate.ts';
import type { Owned } from './find.ts';
import { leftoversOf, NOTHING_APPLIED } from './leftovers.ts';
import { Lister } from './lister.ts';
import { whyOccupied } from './occupancy.ts';

const MAX_ATTEMPTS = 8;

interface Removal extends RemovalOptions {
  onDeleted?: (object: KubeObject) => void;
}

export interface Remains {
  /** Deleted, but held by a finalizer. */
  terminating: Owned[];
  /** Not deleted until the terminating objects are gone. */
  waiting: Owned[];
  /** Not deleted while a pod uses them, or a sibling may take them. They hold up nothing else. */
  deferred: Fate[];
}

export const NO_REMAINS: Remains = { terminating: [], waiting: [], deferred: [] };

/** Deletes objects in order, and disowns those that must be kept. Stops after a group that is still terminating. */
export async function removeAll(context: ApplyContext, owned: readonly Owned[], options: Removal): Promise<Remains> {
  const { stage, deletedLater = [] } = options;
  const lister = new Lister(context, stage);
  const fates = await fatesOf(context, lister, owned, options);
  const having = (wanted: Fate['action']): Fate[] => fates.filter(({ action }) => action === wanted);
  const toDelete = new Map(having('delete').map((fate) => [fate.object, fate]));
  const groups = [
    // A kept workload is disowned after what its pods use, since only the App's own workloads are a reason to keep that.
    having('keep').filter(({ object }) => tierOf(object) === 'support' || tierOf(object) === 'role'),
    having('keep').filter(({ object }) => tierOf(object) !== 'support' && tierOf(object) !== 'role'),
    ...deleteOrder([...toDelete.keys()]).map((group) => group.flatMap((object) => toDelete.get(object) ?? [])),
  ];
  const deferred = having('wait').sort((a, b) => compareText(objectKey(idOf(a.object)), objectKey(idOf(b.object))));
  const deleted: string[] = [];
  const onDeleted = (object: KubeObject): void => {
    deleted.push(describeObject(idOf(object)));
    options.onDeleted?.(object);
  };
  const removeGroups = async (): Promise<Remains> => {
    for (const [index, group] of groups.entries()) {
      const results = await mapLimited(group, PARALLEL_OBJECTS, (fate) =>
        removeOne(context, fate, { ...options, onDeleted }),
      );
      const terminating = results.flatMap((item) => item ?? []);
      if (terminating.length > 0) return { terminating, waiting: groups.slice(index + 1).flat(), deferred };
    }
    return { ...NO_REMAINS, deferred };
  };
  try {
    const dependents = await findDependents(context, lister, [...toDelete.keys(), ...deletedLater]);
    return await whileReleased(context, dependents, stage, removeGroups);
  } finally {
    if (deleted.length > 0) {
      context.report.event('Normal', stage === 'prune' ? 'Pruned' : 'Deleted', `deleted ${listOfNames(deleted)}`);
      reportUnchecked(context, lister, deleted);
    }
  }
}

/** Each write has a resourceVersion precondition, so an object that has changed is read and checked again. */
async function removeOne(context: ApplyContext, fate: Fate, options: Removal): Promise<Owned | undefined> {
  const id = idOf(fate.object);
  try {
    return await retry({ maxAttempts: MAX_ATTEMPTS, isRetriable: (error) => hasCode(error, 409) }, async (attempt) => {
      if (attempt === 1) return deleteOrKeep(context, fate, options);
      const live = await context.client.get(fate.resource, fate.object.metadata);
      const [stillOwned] = leftoversOf(context.owner, live ? [live] : [], NOTHING_APPLIED);
      return stillOwned && deleteOrKeep(context, { ...fate, object: stillOwned }, options);
    });
  } catch (error) {
    throw failureOf(error, options.stage, describeObject(id), id);
  }
}

async function deleteOrKeep(context: ApplyContext, fate: Fate, options: Removal): Promise<Owned | undefined> {
  const { object, resource } = fate;
  const why =
    fate.why ?? whyKept(context, object, options) ?? (await whyOccupied(context, object, options.deletedLater));
  if (why !== undefined) {
    await disown(context, fate, why);
    return undefined;
  }
  if (object.metadata.deletionTimestamp !== undefined) return fate;
  const marked = options.stage === 'prune' ? await markAsPruned(context, fate) : object;
  const terminating = await sendDelete(context, resource, marked);
  options.onDeleted?.(object);
  return terminating && { ...fate, object: terminating };
}

async function disown({ client, report }: ApplyContext, { object, resource }: Owned, why: string): Promise<void> {
  const patching = client.patch(resource, object.metadata, disownPatchOf(object), { fieldManager: FIELD_MANAGER });
  if (!(await ignoreCodes([404], patching))) return;
  const message = `kept and released from the App, because ${why}`;
  report.kept({ ...nameOf(object), message });
  report.event('Normal', 'Kept', `${describeObject(idOf(object))}: ${message}`);
}
