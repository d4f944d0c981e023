import { Failure } from '../../api/failure.ts';
import { groupOf, idOf, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { isAllowed } from '../../kube/access-review.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import type { PlannedChange } from '../diff/report.ts';
import { appliedPartOf } from '../fields/projection.ts';
import { deleteOrder } from '../plan/order.ts';
import type { Release } from '../release.ts';
import { listOwned, searchScopes, type Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { isRetained, pruneKeepReasons } from '../removal/prune.ts';
import { whyKept, type RemovalOptions } from '../removal/remove.ts';
import { scopeKey } from '../scopes.ts';

/** What `prune` would do once the release is applied. `found` are its objects that exist. */
export async function previewRemovals(
  context: ApplyContext,
  release: Release,
  found: readonly KubeObject[],
): Promise<PlannedChange[]> {
  if (!context.options.prune) {
    // An App that does not prune needs no right to list.
    const leftovers = await leftoversIn(context, release, found).catch((error: unknown) => {
      if (error instanceof Failure) return [];
      throw error;
    });
    return leftovers.map(({ object }) => ({ action: 'keep', object, pending: false, note: 'prune is off' }));
  }
  const leftovers = new Map((await leftoversIn(context, release, found)).map((owned) => [owned.object, owned]));
  const objects = [...leftovers.keys()];
  const deletedLater = new Set<unknown>();
  const options: RemovalOptions = {
    stage: 'prune',
    deletedLater,
    keepReason: await pruneKeepReasons(context, release, objects),
  };
  const changes: PlannedChange[] = [];
  for (const group of deleteOrder(objects)) {
    const owned = group.flatMap((object) => leftovers.get(object) ?? []);
    const results = await mapLimited(owned, PARALLEL_OBJECTS, (item) => previewRemoval(context, item, options));
    for (const { action, object } of results) if (action === 'prune') deletedLater.add(object.metadata.uid);
    changes.push(...results);
  }
  return changes;
}

async function leftoversIn(context: ApplyContext, release: Release, found: readonly KubeObject[]): Promise<Owned[]> {
  const recorded = new Set(context.inventory.scopes);
  const own = leftoversOf(context.owner, found, NOTHING_APPLIED);
  const unrecorded = own.map((object) => scopeKey(idOf(object))).filter((scope) => !recorded.has(scope));
  // An object that the record does not know of shows that the record was lost.
  const searched = unrecorded.length > 0 ? await searchScopes(context) : [];
  const owned = await listOwned(context, [...new Set([...recorded, ...unrecorded, ...searched])], 'prune');
  const keys = new Set([...release.plan.objects.keys(), ...release.plan.notDeployed.keys()]);
  const applied = { keys, uids: new Set(found.map(({ metadata }) => metadata.uid)) };
  return owned.filter(
    ({ object }) => leftoversOf(context.owner, [object], applied).length > 0 && !isRetained(release, object),
  );
}

async function previewRemoval(
  context: ApplyContext,
  { object, resource }: Owned,
  options: RemovalOptions,
): Promise<PlannedChange> {
  const why = await whyKept(context, object, options);
  if (why !== undefined)
    return { action: 'keep', object, pending: true, note: `released from the App, because ${why}` };
  const { namespace, name, deletionTimestamp } = object.metadata;
  if (deletionTimestamp !== undefined) return { action: 'prune', object, pending: false, note: 'it is being deleted' };
  const right = { verb: 'delete', group: groupOf(resource.apiVersion), resource: resource.plural, namespace, name };
  if (await isAllowed(context.client, right))
    return { action: 'prune', object, pending: true, before: appliedPartOf(object) };
  const note = 'it left the source, but the account may not delete it. Grant that account the right.';
  return { action: 'error', object, pending: false, note };
}
