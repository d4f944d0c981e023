import { appKey } from '../../api/app.ts';
import { ANNOTATION, annotationOf, FIELD_MANAGER, LABEL } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { stopAbandonedAtTeardown } from '../hooks/abandoned.ts';
import { hasHookMark } from '../hooks/marks.ts';
import { progressIn } from '../hooks/progress.ts';
import { advanceRun, FINISHED, type RunState } from '../hooks/runner.ts';
import { forgetFirstInstall } from '../installation/known.ts';
import { jobsYetToMove } from '../object/moving-job.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import { isContainer, protectionOf } from '../protection.ts';
import { accountSubject, agentPartsOf, handoverOf, rightsOf, type Subject } from '../rights.ts';
import { parseScope } from '../scopes.ts';
import { fateOf, type Fate, type RemovalOptions } from './fate.ts';
import { listOwned, type Owned } from './find.ts';
import { NO_REMAINS, removeAll, type Remains } from './remove.ts';

export const AGENT_NEEDS_IT = 'the agent needs it to run';

export interface TeardownState extends Remains {
  hooks: RunState;
}

/** Removes all that the App owns, between its delete hooks. It needs no source: the record says where to look. */
export async function tearDown(context: ApplyContext, hookPlan: ApplyPlan | undefined): Promise<TeardownState> {
  const { app, inventory, options, store } = context;
  if (!store.record.closing && (await context.siblings.isWantedAgain())) {
    context.report.event('Normal', 'Kept', 'its objects stay, because it is about to be created again');
    return { ...NO_REMAINS, hooks: FINISHED };
  }
  inventory.removeUnwritten(new Set(), new Set());
  const hasHooks = hookPlan !== undefined && options.prune && !store.record.closing;
  const moves = hasHooks && !progressIn(context, 'pre-delete') ? await movesOf(context) : undefined;
  if (moves?.deferred.length) return { ...NO_REMAINS, deferred: moves.deferred, hooks: FINISHED };
  if (hasHooks && !moves?.isAllMoved) {
    const run = (name: string): Promise<RunState> =>
      advanceRun(context, hookPlan, { slot: name, name, id: app.metadata.uid ?? '', retriable: true });
    const isPreDone = progressIn(context, 'pre-delete')?.finished;
    const terminating = isPreDone ? [] : await stopAbandonedAtTeardown(context, forgetFirstInstall);
    if (terminating.length > 0) return { ...NO_REMAINS, terminating, hooks: FINISHED };
    const pre = await run('pre-delete');
    if (!pre.finished) return { ...NO_REMAINS, hooks: pre };
    if (hookPlan.runs.has('post-delete') && !progressIn(context, 'post-delete')?.finished) {
      const isNeeded = (object: KubeObject): boolean =>
        isContainer(object) || hookPlan.notDeployed.has(objectKey(idOf(object)));
      const remains = await removeOwned(context, isNeeded);
      const hooks = isDone(remains) ? await run('post-delete') : FINISHED;
      if (!isDone(remains) || !hooks.finished) return { ...remains, hooks };
    }
  }
  return { ...(await removeOwned(context)), hooks: FINISHED };
}

function isDone({ terminating, deferred }: Remains): boolean {
  return terminating.length + deferred.length === 0;
}

/** The delete hooks wait until no object can move any more, and do not run if all have moved to other Apps. */
async function movesOf(context: ApplyContext): Promise<{ deferred: Fate[]; isAllMoved: boolean }> {
  const owned = await listOwned(context, context.inventory.scopes, 'teardown');
  const interests = await context.siblings.interestsIn(owned.map(({ object }) => object));
  const fates = owned.map((item, index) => fateOf(item, undefined, interests[index]));
  const isAnyLeft = fates.some(({ action, object }) => action !== 'keep' && !hasHookMark(object));
  return {
    deferred: fates.filter(({ action }) => action === 'wait'),
    isAllMoved: !isAnyLeft && (await hasHandedOver(context)),
  };
}

/** Whether another App has taken over an object of this one. */
async function hasHandedOver({ client, cluster, inventory, owner }: ApplyContext): Promise<boolean> {
  const apis = await cluster.discovery.apis();
  const lists = await mapLimited(inventory.scopes.map(parseScope), PARALLEL_OBJECTS, async (scope) => {
    const [resource] = apis.versionsOf(scope);
    const options = { namespace: scope.namespace, labelSelector: LABEL.app, metadataOnly: true };
    return (resource && (await ignoreCodes([403, 404], client.list(resource, options)))) ?? [];
  });
  return lists.flat().some((object) => annotationOf(object, ANNOTATION.takenFrom) === appKey(owner));
}

/** What a teardown removes first, and on what terms. The account's own `rights` go last. */
interface TeardownPlan {
  due: Owned[];
  options: RemovalOptions;
  rights: KubeObject[];
}

/**
 * `subject` gives the user that the agent reaches the App's cluster as. If `isNeeded` is given, the objects that it
 * selects are not due yet.
 */
export async function planTeardown(
  context: ApplyContext,
  listed: readonly Owned[],
  subject: () => Promise<Subject>,
  isNeeded?: (object: KubeObject) => boolean,
): Promise<TeardownPlan> {
  const { app, options, owner } = context;
  const owned = listed.filter(({ object }) => object.metadata.uid !== app.metadata.uid);
  if (!options.prune)
    return { due: owned, options: { stage: 'teardown', keepReason: () => 'prune is off' }, rights: [] };

  const objects = owned.map(({ object }) => object);
  const connected = await subject();
  const agentParts = new Set(owner.remote ? [] : agentPartsOf(connected, objects));
  const agentUids = new Set([...agentParts].map(({ metadata }) => metadata.uid));
  const account = { namespace: app.metadata.namespace, name: app.spec.serviceAccountName ?? '' };
  const deletable = objects.filter((object) => !agentParts.has(object) && protectionOf(object).verdict === 'none');
  const ownRights = rightsOf(owner.remote ? connected : accountSubject(account), deletable);
  const interests = await context.siblings.interestsIn(ownRights);
  const rights = ownRights.filter((_, index) => interests[index] === undefined);
  const later = new Set([...rights, ...deletable.filter((object) => isNeeded?.(object))]);
  return {
    due: owned.filter(({ object }) => !later.has(object) && !isNeeded?.(object)),
    options: {
      stage: 'teardown',
      deletedLater: [...later],
      keepReason: ({ metadata }) => (agentUids.has(metadata.uid) ? AGENT_NEEDS_IT : undefined),
    },
    rights,
  };
}

/** If `isNeeded` is given, the objects that it selects and the account's rights are not deleted yet. */
async function removeOwned(context: ApplyContext, isNeeded?: (object: KubeObject) => boolean): Promise<Remains> {
  const owned = await listOwned(context, context.inventory.scopes, 'teardown');
  const { due, options, rights } = await planTeardown(context, owned, () => context.cluster.subject(), isNeeded);
  const removed = await removeAll(context, due, options);
  if (!context.options.prune) return removed;
  const liveKeys = new Set(owned.map(({ object }) => objectKey(idOf(object))));
  const expired = await jobsYetToMove(context, (key) => liveKeys.has(key));
  const remains = { ...removed, deferred: [...removed.deferred, ...expired] };
  if (isNeeded === undefined && isDone(remains) && rights.length > 0) await removeRights(context, rights, owned);
  return remains;
}

async function removeRights(
  context: ApplyContext,
  rights: readonly KubeObject[],
  owned: readonly Owned[],
): Promise<void> {
  const { client, app, owner } = context;
  await context.assertAppUnchanged();
  context.store.update({ closing: true });
  await context.store.flush();
  const resources = new Map(owned.map(({ object, resource }) => [object, resource]));
  const write = async (object: KubeObject, to?: KubeObject): Promise<void> => {
    const resource = resources.get(object);
    if (resource === undefined) return;
    const { uid, resourceVersion } = object.metadata;
    try {
      if (to === undefined) {
        await client.delete(resource, object.metadata, { uid, resourceVersion });
        return;
      }
      const ownerReferences = [
        { apiVersion: to.apiVersion, kind: to.kind, name: to.metadata.name, uid: to.metadata.uid },
      ];
      const patch = { metadata: { uid, resourceVersion, ownerReferences } };
      await ignoreCodes([404], client.patch(resource, object.metadata, patch, { fieldManager: FIELD_MANAGER }));
    } catch (error) {
      throw failureOf(error, 'teardown', describeObject(idOf(object)));
    }
  };
  const { dependents, deletions } = handoverOf(rights, owner.remote ? undefined : app);
  for (const { object, to } of dependents) await write(object, to);
  for (const object of deletions) await write(object);
}
