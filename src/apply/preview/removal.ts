import { Failure } from '../../api/failure.ts';
import { groupOf, idOf, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { isAllowed } from '../../kube/access-review.ts';
import type { Forecast } from '../diff/report.ts';
import { appliedPartOf } from '../fields/projection.ts';
import { PARALLEL_OBJECTS, type Pass } from '../pass.ts';
import { deleteOrder } from '../plan/order.ts';
import type { Plan } from '../plan/plan.ts';
import { listOwned, searchScopes, type Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { sparing } from '../removal/prune.ts';
import { whyKept, type RemovalOptions } from '../removal/remove.ts';
import { scopeKey } from '../scopes.ts';

/** What `prune` would do once the plan is applied. `found` are the plan's objects that exist. */
export async function forecastRemovals(pass: Pass, plan: Plan, found: readonly KubeObject[]): Promise<Forecast[]> {
  if (!pass.options.prune) {
    // Such an App needs no right to list.
    const leftovers = await leftoversIn(pass, plan, found).catch((error: unknown) => {
      if (error instanceof Failure) return [];
      throw error;
    });
    return leftovers.map(({ object }) => ({ action: 'keep', object, pending: false, note: 'prune is off' }));
  }
  const leftovers = new Map((await leftoversIn(pass, plan, found)).map((owned) => [owned.object, owned]));
  const objects = [...leftovers.keys()];
  const doomed = new Set<unknown>();
  const options: RemovalOptions = { stage: 'prune', doomed, spare: await sparing(pass, { plan }, objects) };
  const forecasts: Forecast[] = [];
  for (const group of deleteOrder(objects)) {
    const owned = group.flatMap((object) => leftovers.get(object) ?? []);
    const results = await mapLimited(owned, PARALLEL_OBJECTS, (item) => forecastRemoval(pass, item, options));
    for (const { action, object } of results) if (action === 'prune') doomed.add(object.metadata.uid);
    forecasts.push(...results);
  }
  return forecasts;
}

async function leftoversIn(pass: Pass, plan: Plan, found: readonly KubeObject[]): Promise<Owned[]> {
  const recorded = new Set(pass.ledger.scopes);
  const own = leftoversOf(pass.owner, found, NOTHING_APPLIED);
  const unrecorded = own.map((object) => scopeKey(idOf(object))).filter((scope) => !recorded.has(scope));
  // An object that the record does not know of shows that the record was lost.
  const searched = unrecorded.length > 0 ? await searchScopes(pass) : [];
  const owned = await listOwned(pass, [...new Set([...recorded, ...unrecorded, ...searched])], 'prune');
  const keys = new Set([...plan.objects.keys(), ...plan.occasional.keys()]);
  const applied = { keys, uids: new Set(found.map(({ metadata }) => metadata.uid)) };
  return owned.filter(({ object }) => leftoversOf(pass.owner, [object], applied).length > 0);
}

async function forecastRemoval(pass: Pass, { object, resource }: Owned, options: RemovalOptions): Promise<Forecast> {
  const why = await whyKept(pass, object, options);
  if (why !== undefined)
    return { action: 'keep', object, pending: true, note: `released from the App, because ${why}` };
  const { namespace, name, deletionTimestamp } = object.metadata;
  if (deletionTimestamp !== undefined) return { action: 'prune', object, pending: false, note: 'it is being deleted' };
  const right = { verb: 'delete', group: groupOf(resource.apiVersion), resource: resource.plural, namespace, name };
  if (await isAllowed(pass.client, right))
    return { action: 'prune', object, pending: true, before: appliedPartOf(object) };
  const note = 'it left the source, but the account may not delete it. Grant that account the right.';
  return { action: 'error', object, pending: false, note };
}
