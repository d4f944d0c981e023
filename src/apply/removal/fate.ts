import { GROUP } from '../../api/app.ts';
import type { Stage } from '../../api/failure.ts';
import { describeObject, idOf, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import { isSharedCrd } from '../chart-crds.ts';
import type { ApplyContext } from '../context.ts';
import { contains, CRD_KIND, isContainer, NAMESPACE_KIND, protectionOf } from '../protection.ts';
import type { Interest } from '../siblings.ts';
import type { Owned } from './find.ts';
import type { Lister } from './lister.ts';
import { findUsers } from './users.ts';

export interface RemovalOptions {
  stage: Extract<Stage, 'prune' | 'teardown'>;
  /** A further reason to keep an object. */
  keepReason?: (object: KubeObject) => string | undefined;
  /** Objects that are deleted later, and so are no reason to keep another. */
  deletedLater?: readonly KubeObject[];
}

/** What becomes of an object that the App no longer wants. A Namespace or CRD may still be kept for what it holds. */
export type Fate = Owned & ({ action: 'delete'; why?: undefined } | { action: 'keep' | 'wait'; why: string });

export async function fatesOf(
  context: ApplyContext,
  lister: Lister,
  owned: readonly Owned[],
  options: RemovalOptions,
): Promise<Fate[]> {
  const live = owned.map(({ object }) => object).filter(({ metadata }) => metadata.deletionTimestamp === undefined);
  const interests = context.options.prune ? await context.siblings.interestsIn(live) : [];
  const interestIn = new Map(live.map((object, index) => [object, interests[index]]));
  const fates = owned.map((item) => fateOf(item, whyKept(context, item.object, options), interestIn.get(item.object)));
  const deletable = fates.filter(({ action, object }) => action === 'delete' && interestIn.has(object));
  const users = await findUsers(
    context,
    lister,
    deletable.map(({ object }) => object),
  );
  return withContainersWaiting(withUsers(fates, users, options));
}

export function whyKept(context: ApplyContext, object: KubeObject, options: RemovalOptions): string | undefined {
  const protection = protectionOf(object);
  return protection.verdict === 'keep'
    ? protection.why
    : (options.keepReason?.(object) ?? whyAppNeeds(context, object));
}

/** Deleting the App, its Namespace or its CRD would leave the App's teardown waiting for itself. */
function whyAppNeeds({ app, owner }: ApplyContext, object: KubeObject): string | undefined {
  const { uid, name } = object.metadata;
  if (uid === app.metadata.uid) return 'it is the App itself';
  const containers = [`${NAMESPACE_KIND}/${app.metadata.namespace}`, `${CRD_KIND}/apps.${GROUP}`];
  return !owner.remote && containers.includes(`${kindKeyOf(object)}/${name}`) ? 'it holds the App itself' : undefined;
}

/** An object that is kept anyway waits only for a sibling that is known to take it. One that shares a CRD need not take it. */
export function fateOf(item: Owned, whyKeep: string | undefined, interest: Interest | undefined): Fate {
  if (interest?.kind === 'takes' && !isSharedCrd(item.object)) return { ...item, action: 'wait', why: interest.why };
  if (whyKeep !== undefined) return { ...item, action: 'keep', why: whyKeep };
  if (interest === undefined) return { ...item, action: 'delete' };
  return { ...item, action: interest.kind === 'needs' ? 'keep' : 'wait', why: interest.why };
}

/** An object in use waits for its pods to go. It is kept if they stay for good, as they do beyond a teardown. */
export function withUsers(
  fates: readonly Fate[],
  users: ReadonlyMap<string, readonly KubeObject[]>,
  { stage, deletedLater = [] }: RemovalOptions,
): Fate[] {
  const actions = new Map([
    ...deletedLater.map(({ metadata }) => [metadata.uid, 'delete'] as const),
    ...fates.map(({ object, action }) => [object.metadata.uid, action] as const),
  ]);
  return fates.map((fate) => {
    const actionOf = ({ metadata }: KubeObject): Fate['action'] | undefined => actions.get(metadata.uid);
    const user = users.get(objectKey(idOf(fate.object)))?.find((other) => actionOf(other) !== 'delete');
    if (user === undefined) return fate;
    const staysForGood = actionOf(user) === 'keep' || (stage === 'teardown' && actionOf(user) === undefined);
    const why = `a pod of ${describeObject(idOf(user))} still uses it`;
    return { ...fate, action: staysForGood ? 'keep' : 'wait', why };
  });
}

function withContainersWaiting(fates: readonly Fate[]): Fate[] {
  const waiting = fates.filter(({ action }) => action === 'wait').map(({ object }) => idOf(object));
  return fates.map((fate) => {
    const isDue = fate.action === 'delete' && isContainer(fate.object);
    const inside = isDue ? waiting.find((id) => contains(fate.object, id)) : undefined;
    return inside
      ? { ...fate, action: 'wait', why: `it holds ${describeObject(inside)}, which is not deleted yet` }
      : fate;
  });
}
