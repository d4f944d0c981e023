import { FIELD_MANAGER } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import type { ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { progressIn } from '../hooks/progress.ts';
import { advanceRun, FINISHED, type RunState } from '../hooks/runner.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import { isContainer, protectionOf } from '../protection.ts';
import { accountSubject, agentPartsOf, handoverOf, rightsOf } from '../rights.ts';
import { listOwned, type Owned } from './find.ts';
import { removeAll, type Remains } from './remove.ts';

export interface TeardownState {
  /** Deleted, but held by a finalizer. */
  terminating: Owned[];
  hooks: RunState;
}

/** Removes all that the App owns, between its delete hooks. It needs no source: the record says where to look. */
export async function tearDown(context: ApplyContext, hookPlan: ApplyPlan | undefined): Promise<TeardownState> {
  const { app, inventory, options, store } = context;
  inventory.removeUnwritten(new Set(), new Set());
  if (hookPlan !== undefined && options.prune && !store.record.closing) {
    const run = (name: string): Promise<RunState> =>
      advanceRun(context, hookPlan, { slot: name, name, id: app.metadata.uid ?? '', retriable: true });
    const pre = await run('pre-delete');
    if (!pre.finished) return { terminating: [], hooks: pre };
    if (hookPlan.runs.has('post-delete') && !progressIn(context, 'post-delete')?.finished) {
      const isNeeded = (object: KubeObject): boolean =>
        isContainer(object) || hookPlan.notDeployed.has(objectKey(idOf(object)));
      const { terminating } = await removeOwned(context, isNeeded);
      const hooks = terminating.length > 0 ? FINISHED : await run('post-delete');
      if (terminating.length > 0 || !hooks.finished) return { terminating, hooks };
    }
  }
  return { ...(await removeOwned(context)), hooks: FINISHED };
}

/** If `isNeeded` is given, the objects that it selects and the account's rights are not deleted yet. */
async function removeOwned(context: ApplyContext, isNeeded?: (object: KubeObject) => boolean): Promise<Remains> {
  const { app, cluster, inventory, options, owner } = context;
  const listed = await listOwned(context, inventory.scopes, 'teardown');
  const owned = listed.filter(({ object }) => object.metadata.uid !== app.metadata.uid && !isNeeded?.(object));
  if (!options.prune) return removeAll(context, owned, { stage: 'teardown', keepReason: () => 'prune is off' });

  const objects = owned.map(({ object }) => object);
  const connected = await cluster.subject();
  const agentParts = new Set(owner.remote ? [] : agentPartsOf(connected, objects));
  const agentUids = new Set([...agentParts].map(({ metadata }) => metadata.uid));
  const account = { namespace: app.metadata.namespace, name: app.spec.serviceAccountName ?? '' };
  const deletable = objects.filter((object) => !agentParts.has(object) && protectionOf(object).verdict === 'none');
  const rights = rightsOf(owner.remote ? connected : accountSubject(account), deletable);
  const deletedLater = new Set(rights.map(({ metadata }) => metadata.uid));

  const remains = await removeAll(
    context,
    owned.filter(({ object }) => !deletedLater.has(object.metadata.uid)),
    {
      stage: 'teardown',
      deletedLater,
      keepReason: ({ metadata }) => (agentUids.has(metadata.uid) ? 'the agent needs it to run' : undefined),
    },
  );
  if (isNeeded === undefined && remains.terminating.length === 0 && rights.length > 0)
    await removeRights(context, rights, owned);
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
