import { GROUP } from '../../api/app.ts';
import type { Stage } from '../../api/failure.ts';
import { FIELD_MANAGER } from '../../api/marks.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { someOf } from '../../api/wording.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { retry } from '../../host/retry.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { disownPatchOf } from '../ownership.ts';
import { deleteOrder } from '../plan/order.ts';
import { CRD_KIND, NAMESPACE_KIND, protectionOf } from '../protection.ts';
import { deleteObject } from './delete.ts';
import type { Owned } from './find.ts';
import { leftoversOf, NOTHING_APPLIED } from './leftovers.ts';
import { whyOccupied } from './occupancy.ts';

const MAX_ATTEMPTS = 8;
const MAX_NAMED = 10;

export interface RemovalOptions {
  stage: Extract<Stage, 'prune' | 'teardown'>;
  /** A further reason to keep an object. */
  keepReason?: (object: KubeObject) => string | undefined;
  /** UIDs of objects that are deleted later, and so are no reason to keep their Namespace. */
  deletedLater?: ReadonlySet<unknown>;
  onDeleted?: (object: KubeObject) => void;
}

interface Removal extends RemovalOptions {
  /** The UIDs of all objects that will be deleted. */
  leaving: ReadonlySet<unknown>;
}

export interface Remains {
  /** Deleted, but held by a finalizer. */
  terminating: Owned[];
  /** Not deleted until the terminating objects are gone. */
  waiting: Owned[];
}

export const NO_REMAINS: Remains = { terminating: [], waiting: [] };

/** Deletes objects in order, and disowns those that must be kept. Stops after a group that is still terminating. */
export async function removeAll(
  context: ApplyContext,
  owned: readonly Owned[],
  options: RemovalOptions,
): Promise<Remains> {
  const byObject = new Map(owned.map((item) => [item.object, item]));
  // Kept objects are disowned first, or the garbage collector would delete them with their owners.
  const isKept = (object: KubeObject): boolean => protectionOf(object).verdict === 'keep';
  const objects = [...byObject.keys()];
  const groups = [objects.filter(isKept), ...deleteOrder(objects.filter((object) => !isKept(object)))].map((group) =>
    group.flatMap((object) => byObject.get(object) ?? []),
  );
  const leaving = new Set([
    ...(options.deletedLater ?? []),
    ...objects.filter((object) => !isKept(object) && !options.keepReason?.(object)).map(({ metadata }) => metadata.uid),
  ]);
  const deleted: string[] = [];
  const onDeleted = (object: KubeObject): void => {
    deleted.push(describeObject(idOf(object)));
    options.onDeleted?.(object);
  };
  try {
    for (const [index, group] of groups.entries()) {
      const results = await mapLimited(group, PARALLEL_OBJECTS, (item) =>
        removeOne(context, item, { ...options, onDeleted, leaving }),
      );
      const terminating = results.flatMap((item) => item ?? []);
      if (terminating.length > 0) return { terminating, waiting: groups.slice(index + 1).flat() };
    }
    return NO_REMAINS;
  } finally {
    const reason = options.stage === 'prune' ? 'Pruned' : 'Deleted';
    if (deleted.length > 0) context.report.event('Normal', reason, `deleted ${listOfNames(deleted)}`);
  }
}

export function listOfNames(names: readonly string[]): string {
  return someOf(names, MAX_NAMED);
}

/** Each write has a resourceVersion precondition, so an object that has changed is read and checked again. */
async function removeOne(context: ApplyContext, item: Owned, options: Removal): Promise<Owned | undefined> {
  const id = idOf(item.object);
  try {
    return await retry({ maxAttempts: MAX_ATTEMPTS, isRetriable: (error) => hasCode(error, 409) }, async (attempt) => {
      if (attempt === 1) return deleteOrKeep(context, item, options);
      const live = await context.client.get(item.resource, item.object.metadata);
      const [stillOwned] = leftoversOf(context.owner, live ? [live] : [], NOTHING_APPLIED);
      return stillOwned && deleteOrKeep(context, { ...item, object: stillOwned }, options);
    });
  } catch (error) {
    throw failureOf(error, options.stage, describeObject(id), id);
  }
}

async function deleteOrKeep(context: ApplyContext, item: Owned, options: Removal): Promise<Owned | undefined> {
  const { object, resource } = item;
  const why = await whyKept(context, object, options);
  if (why !== undefined) {
    await disown(context, item, why, options);
    return undefined;
  }
  if (object.metadata.deletionTimestamp !== undefined) return item;
  const terminating = await deleteObject(context, resource, object);
  options.onDeleted?.(object);
  return terminating && { ...item, object: terminating };
}

export async function whyKept(
  context: ApplyContext,
  object: KubeObject,
  { keepReason, deletedLater = new Set() }: RemovalOptions,
): Promise<string | undefined> {
  const protection = protectionOf(object);
  const why = protection.verdict === 'keep' ? protection.why : (keepReason?.(object) ?? whyAppNeeds(context, object));
  const unchecked = protection.verdict === 'unlessEmpty' && object.metadata.deletionTimestamp === undefined;
  return why ?? (unchecked ? whyOccupied(context, object, deletedLater) : undefined);
}

/** Deleting the App, its Namespace or its CRD would leave the App's teardown waiting for itself. */
function whyAppNeeds({ app, owner }: ApplyContext, object: KubeObject): string | undefined {
  const { uid, name } = object.metadata;
  if (uid === app.metadata.uid) return 'it is the App itself';
  const containers = [`${NAMESPACE_KIND}/${app.metadata.namespace}`, `${CRD_KIND}/apps.${GROUP}`];
  return !owner.remote && containers.includes(`${kindKeyOf(object)}/${name}`) ? 'it holds the App itself' : undefined;
}

async function disown({ client, report }: ApplyContext, item: Owned, why: string, options: Removal): Promise<void> {
  const { object, resource } = item;
  const { namespace, name } = object.metadata;
  const patch = disownPatchOf(object, options.leaving);
  if (!(await ignoreCodes([404], client.patch(resource, object.metadata, patch, { fieldManager: FIELD_MANAGER }))))
    return;
  const message = `kept and released from the App, because ${why}`;
  report.kept({ apiVersion: object.apiVersion, kind: object.kind, namespace, name, message });
  report.event('Normal', 'Kept', `${describeObject(idOf(object))}: ${message}`);
}
