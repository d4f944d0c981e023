// What `tearDown` would do, found with its own rules and no write.
import { asFailure } from '../../api/failure.ts';
import { listAt, textAt } from '../../api/json.ts';
import { ANNOTATION, FINALIZER } from '../../api/marks.ts';
import { describeObject, idOf, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { APPS, CLAIMS } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { isContainer, NAMESPACE_KIND, protectionOf } from '../protection.ts';
import { isSpared } from '../removal/collection.ts';
import { describeUnchecked } from '../removal/delete.ts';
import { findCollected } from '../removal/dependents.ts';
import { fatesOf } from '../removal/fate.ts';
import { listOwned, type Owned } from '../removal/find.ts';
import { Lister } from '../removal/lister.ts';
import { occupancyOf } from '../removal/occupancy.ts';
import { AGENT_NEEDS_IT, planTeardown } from '../removal/teardown.ts';
import { accountSubject, type Subject } from '../rights.ts';
import { may } from './removal.ts';

export interface ObjectPreview {
  object: KubeObject;
  /** A Namespace or CRD that `goesIfEmpty` depends on what the other Apps of the same deletion leave in it. */
  fate: 'goes' | 'stays' | 'goesIfEmpty' | 'unknown';
  why?: string;
  /** A dependent that is released from its owners, and so outlasts them. */
  isReleased?: boolean;
}

interface TeardownPreview {
  previews: ObjectPreview[];
  /** What could not be read. Anything may go there. */
  gaps: string[];
  /** The objects that the context's client may not delete or release, one for each kind and namespace. */
  forbidden: KubeObject[];
}

/** With `whyAllStay`, no teardown runs. */
export async function previewTeardown(context: ApplyContext, whyAllStay?: string): Promise<TeardownPreview> {
  const gaps: string[] = [];
  const { metadata } = context.app;
  // The finalizer is written together with the record.
  if (metadata.finalizers?.includes(FINALIZER) && metadata.annotations?.[ANNOTATION.record] === undefined)
    gaps.push('its objects: its record was removed, and the agent may still remember them');
  const lists = await mapLimited(context.inventory.scopes, PARALLEL_OBJECTS, (scope) =>
    listOwned(context, [scope], 'teardown').catch((error: unknown) => void gaps.push(describeGap(error))),
  );
  const owned = lists.flatMap((list) => list ?? []);
  if (whyAllStay !== undefined) {
    const others = owned.filter(({ object }) => object.metadata.uid !== context.app.metadata.uid);
    return { previews: others.map(({ object }) => ({ object, fate: 'stays', why: whyAllStay })), gaps, forbidden: [] };
  }
  const lister = new Lister(context, 'teardown');
  const { due, options, rights } = await planTeardown(context, owned, () => agentOf(context, owned));
  const fates = await fatesOf(context, lister, due, options);
  const deleted = [...fates.filter(({ action }) => action !== 'keep').map(({ object }) => object), ...rights];
  const collected = await findCollected(context, lister, deleted);
  const released = new Set(collected.filter(isSpared).map(({ object }) => object.metadata.uid));

  // A later entry for an object replaces an earlier one.
  const previews = new Map<unknown, ObjectPreview>();
  const set = (object: KubeObject, fate: ObjectPreview['fate'], why?: string): void =>
    void previews.set(object.metadata.uid, { object, fate, why, isReleased: released.has(object.metadata.uid) });
  for (const [claim, statefulSet] of await claimsOfStatefulSets(lister, deleted))
    set(claim, 'stays', `${describeObject(idOf(statefulSet))} leaves its claims`);
  for (const { object, why, goesWith } of collected)
    set(object, why ? 'stays' : 'goes', why ?? `it goes with ${describeObject(idOf(goesWith))}`);
  for (const { object, action, why } of fates) {
    if (why === AGENT_NEEDS_IT) set(object, 'unknown', 'it stays if the agent that tears the App down needs it to run');
    else if (action === 'keep') set(object, 'stays', why);
  }
  for (const object of deleted) set(object, protectionOf(object).verdict === 'unlessEmpty' ? 'goesIfEmpty' : 'goes');
  for (const { object } of owned)
    if (object.metadata.deletionTimestamp && previews.has(object.metadata.uid))
      set(object, 'goes', 'it is being deleted');
  const forced = [...previews.values()].filter(({ object, fate }) => fate === 'goes' && isContainer(object));
  for (const { object } of forced) {
    const [name, contents] = [describeObject(idOf(object)), await occupancyOf(context, object, new Set(), 'all')];
    if (typeof contents === 'string') gaps.push(`${name} goes with all that is in it, and ${contents}`);
    for (const inside of [
      ...(typeof contents === 'string' ? [] : contents),
      ...(await claimsAndAppsIn(lister, object)),
    ]) {
      const known = previews.get(inside.metadata.uid);
      if (known?.fate !== 'goes') set(known?.object ?? inside, 'goes', `it goes with ${name}`);
    }
  }
  gaps.push(...[describeUnchecked(lister) ?? []].flat());

  const samples = new Map(fates.map((fate) => [`${fate.scope} ${fate.action}`, fate]));
  const forbidden = await mapLimited([...samples.values()], PARALLEL_OBJECTS, async (fate) => {
    const verb = fate.action === 'keep' ? 'patch' : 'delete';
    // The question for the whole kind is the same for many Apps.
    const isAllowed = (await may(context, verb, fate, 'all')) || (await may(context, verb, fate));
    return isAllowed ? [] : fate.object;
  });
  return { previews: [...previews.values()], gaps, forbidden: forbidden.flat() };
}

/** A Namespace's occupants leave out what has an owner. A claim or an App must be named all the same. */
async function claimsAndAppsIn(lister: Lister, container: KubeObject): Promise<KubeObject[]> {
  if (kindKeyOf(container) !== NAMESPACE_KIND) return [];
  const lists = await Promise.all([CLAIMS, APPS].map((kind) => lister.all(kind, container.metadata.name)));
  return lists.flat().map(({ object }) => object);
}

/** A teardown deletes nothing while it cannot list. That need not hold for the agent when only the preview cannot. */
function describeGap(error: unknown): string {
  const { where, cause } = asFailure(error, 'teardown').details;
  return [where ?? [], cause.replace(', so nothing is deleted', '')].flat().join(': ');
}

/** The agent knows its own account. A preview knows only that of an agent's Deployment among the App's objects. */
async function agentOf({ owner, cluster }: ApplyContext, owned: readonly Owned[]): Promise<Subject> {
  if (owner.remote) return cluster.subject();
  const agent = owned.find(
    ({ object }) =>
      kindKeyOf(object) === 'Deployment.apps' && object.metadata.labels?.['app.kubernetes.io/name'] === 'towline',
  )?.object;
  const name = textAt(agent, 'spec', 'template', 'spec', 'serviceAccountName') ?? '';
  return accountSubject({ namespace: agent?.metadata.namespace ?? '', name });
}

/** Kubernetes names a StatefulSet's claims TEMPLATE-SET-ORDINAL. Nothing else ties a retained one to it. */
async function claimsOfStatefulSets(
  lister: Lister,
  objects: readonly KubeObject[],
): Promise<[claim: KubeObject, statefulSet: KubeObject][]> {
  const sets = objects.filter((object) => kindKeyOf(object) === 'StatefulSet.apps');
  const found = await mapLimited(sets, PARALLEL_OBJECTS, async (set) => {
    const prefixes = listAt(set, 'spec', 'volumeClaimTemplates').map(
      (template) => `${textAt(template, 'metadata', 'name')}-${set.metadata.name}`,
    );
    return (await lister.all(CLAIMS, idOf(set).namespace))
      .filter(({ object }) => prefixes.includes(/^(.*)-\d+$/.exec(object.metadata.name)?.[1] ?? ''))
      .map(({ object }): [KubeObject, KubeObject] => [object, set]);
  });
  return found.flat();
}
