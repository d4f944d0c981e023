import { Failure } from '../../api/failure.ts';
import { describeObject, idOf, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { isAllowed, rightTo } from '../../kube/access-review.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import type { PlannedChange } from '../diff/report.ts';
import { appliedPartOf } from '../fields/projection.ts';
import { deleteOrder } from '../plan/order.ts';
import type { Release } from '../release.ts';
import { previewLimit } from '../removal/approval.ts';
import { describeUnchecked } from '../removal/delete.ts';
import { describeRelease, findDependents, type Dependent } from '../removal/dependents.ts';
import { fatesOf, type Fate } from '../removal/fate.ts';
import { listOwned, searchScopes, type Owned } from '../removal/find.ts';
import { leftoversOf, NOTHING_APPLIED } from '../removal/leftovers.ts';
import { Lister, type Listed } from '../removal/lister.ts';
import { whyOccupied } from '../removal/occupancy.ts';
import { isRetained, pruneKeepReasons } from '../removal/prune.ts';
import { scopeKey } from '../scopes.ts';

/**
 * What `prune` would do once the release is applied, and which dependents would be spared. `found` are the release's
 * objects that exist, and `replaced` those of them that are deleted to be created again.
 */
export async function previewRemovals(
  context: ApplyContext,
  release: Release,
  found: readonly KubeObject[],
  replaced: readonly KubeObject[],
): Promise<PlannedChange[]> {
  const { prune } = context.options;
  const unrendered = await leftoversIn(context, release, found).catch((error: unknown) => {
    // An App that does not prune needs no right to list.
    if (error instanceof Failure && !prune) return [];
    throw error;
  });
  const [leftovers, untouched] = prune ? [unrendered, []] : [[], unrendered];
  const objects = leftovers.map(({ object }) => object);
  const lister = new Lister(context, 'prune');
  const keepReason = await pruneKeepReasons(context, release, objects);
  const judged = await fatesOf(context, lister, leftovers, { stage: 'prune', keepReason });
  const fates = new Map(judged.map((fate) => [fate.object, fate]));
  const deleted = judged.filter(({ action }) => action !== 'keep').map(({ object }) => object);
  const dependents = await findDependents(context, lister, [...deleted, ...replaced]);
  const spared = dependents.map(({ object }) => object);
  const overLimit = previewLimit(context, release, leftovers);
  const unapproved = new Set(overLimit?.objects);
  const wait = `waits for towline approve, unless the children are only renamed: ${overLimit?.summary}`;
  const withWait = (change: PlannedChange): PlannedChange =>
    unapproved.has(change.object) ? { ...change, note: [wait, change.note ?? []].flat().join('; ') } : change;
  const gone: KubeObject[] = [];
  const changes = untouched.map(({ object }): PlannedChange => ({
    action: 'keep',
    object,
    pending: false,
    note: 'prune is off',
  }));
  for (const group of deleteOrder(objects)) {
    const due = group.flatMap((object) => fates.get(object) ?? []);
    const results = await mapLimited(due, PARALLEL_OBJECTS, async (fate) => {
      const why = fate.action === 'keep' ? fate.why : await whyOccupied(context, fate.object, gone, spared);
      return why === undefined ? previewDelete(context, fate, lister) : previewKeep(fate.object, why);
    });
    gone.push(...results.filter(({ action }) => action === 'prune').map(({ object }) => object));
    changes.push(...results.map(withWait));
  }
  const judgedUids = new Set(objects.map(({ metadata }) => metadata.uid));
  const others = dependents.filter(({ object }) => !judgedUids.has(object.metadata.uid));
  return [...changes, ...(await mapLimited(others, PARALLEL_OBJECTS, (item) => previewRelease(context, item)))];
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

function previewKeep(object: KubeObject, why: string): PlannedChange {
  return { action: 'keep', object, pending: true, note: `released from the App, because ${why}` };
}

async function previewDelete(context: ApplyContext, fate: Fate, lister: Lister): Promise<PlannedChange> {
  const { object, why } = fate;
  if (object.metadata.deletionTimestamp !== undefined)
    return { action: 'prune', object, pending: false, note: 'it is being deleted' };
  if (!(await may(context, 'delete', fate))) {
    const note = 'it left the source, but the account may not delete it. Grant that account the right.';
    return { action: 'error', object, pending: false, note };
  }
  const note = [why && `not while ${why}`, describeUnchecked(lister)].filter(Boolean).join('; ') || undefined;
  return { action: 'prune', object, pending: true, before: appliedPartOf(object), note };
}

async function previewRelease(context: ApplyContext, dependent: Dependent): Promise<PlannedChange> {
  const { object, goesWith } = dependent;
  if (await may(context, 'patch', dependent))
    return { action: 'keep', object, pending: true, note: describeRelease(dependent) };
  const note = `it would go with ${describeObject(idOf(goesWith))}, and the account may not patch it to keep it. Grant that account the right.`;
  return { action: 'error', object, pending: false, note };
}

export function may(
  { client }: ApplyContext,
  verb: string,
  { object, resource }: Listed,
  which: 'one' | 'all' = 'one',
): Promise<boolean> {
  const { namespace } = object.metadata;
  const name = which === 'one' ? object.metadata.name : undefined;
  return isAllowed(client, rightTo(verb, resource, { namespace, name }));
}
