// The garbage collector deletes an object once all its owners are gone. These rules say what must not go that way.
import { textAt } from '../../api/json.ts';
import type { Owner } from '../../api/marks.ts';
import { groupOf, kindKeyOf, type KubeObject, type OwnerReference } from '../../api/object.ts';
import { isOrWasOf } from '../ownership.ts';
import { contains, CRD_KIND, keepMarkOn, NAMESPACE_KIND, protectionOf } from '../protection.ts';
import type { Owners } from './lister.ts';

export interface Deletion {
  owner: Owner;
  /** The objects that are to be deleted. */
  deleted: readonly KubeObject[];
  /** The claims, volumes, Namespaces and own objects that may depend on them. */
  candidates: readonly KubeObject[];
  owners: Owners;
}

/** A dependent that the garbage collector would take. */
export interface Collected {
  object: KubeObject;
  /** Why it must be released from its owners first. Undefined if it may go. */
  why?: string;
  /** Its owners that are about to go. */
  from: OwnerReference[];
  /** A deleted object that it would go with. */
  goesWith: KubeObject;
}

export type Spared = Collected & { why: string };

export function isSpared<T extends Collected>(dependent: T): dependent is T & Spared {
  return dependent.why !== undefined;
}

export function collectedBy({ owner, deleted, candidates, owners }: Deletion): Collected[] {
  const causes = new Map(deleted.map((object): [unknown, KubeObject | undefined] => [object.metadata.uid, object]));
  const deletedUids = new Set(causes.keys());
  // Any other CRD is deleted only if it has no objects.
  const definitions = deleted.filter(
    (object) => kindKeyOf(object) === CRD_KIND && protectionOf(object).verdict === 'none',
  );
  const withData = new Set(candidates.filter(holdsData).map(({ metadata }) => metadata.namespace));
  const candidateUids = new Set(candidates.map(({ metadata }) => metadata.uid));

  const whySpared = (object: KubeObject): string | undefined => {
    const protection = protectionOf(object);
    const isOwn = isOrWasOf(owner, object);
    // The App's Namespaces and CRDs are deleted only after a look at what they hold.
    if (isOwn && (!deletedUids.has(object.metadata.uid) || protection.verdict !== 'none'))
      return 'it is not to be deleted with its owner';
    if (protection.verdict === 'keep')
      return keepMarkOn(object) || !isMadeToGo(object, owners) ? protection.why : undefined;
    const isStoring = kindKeyOf(object) === NAMESPACE_KIND && withData.has(object.metadata.name);
    return protection.verdict === 'unlessEmpty' && isStoring ? 'it holds a claim' : undefined;
  };

  /** The deleted object that an owner goes with, if it goes. */
  const causeOfOwner = ({ apiVersion, kind, name, uid }: OwnerReference): KubeObject | undefined => {
    if (!causes.has(uid)) {
      // Owner references can form a cycle, which the garbage collector leaves alone.
      causes.set(uid, undefined);
      const live = owners.get(uid);
      const stays = live === undefined || (candidateUids.has(uid) && whySpared(live) !== undefined);
      const definition = definitions.find((crd) =>
        contains(crd, { group: groupOf(apiVersion), kind, namespace: '', name }),
      );
      causes.set(uid, definition ?? (stays ? undefined : collectionOf(live)?.goesWith));
    }
    return causes.get(uid);
  };

  const collectionOf = ({ metadata }: KubeObject): Pick<Spared, 'from' | 'goesWith'> | undefined => {
    const references = (metadata.ownerReferences ?? []).filter(({ uid }) => uid !== metadata.uid);
    const from = references.filter(causeOfOwner);
    const goesWith = from[0] && causeOfOwner(from[0]);
    const hasOwnerLeft = references.some((reference) => !causeOfOwner(reference) && owners.has(reference.uid));
    return goesWith && !hasOwnerLeft ? { from, goesWith } : undefined;
  };

  return candidates.flatMap((object) => {
    const collection = object.metadata.deletionTimestamp === undefined ? collectionOf(object) : undefined;
    return collection ? [{ object, why: whySpared(object), ...collection }] : [];
  });
}

function holdsData(object: KubeObject): boolean {
  return object.kind === 'PersistentVolumeClaim' && protectionOf(object).verdict === 'keep';
}

/**
 * Whether a claim is a pod's ephemeral volume, or comes from a StatefulSet with `whenDeleted: Delete`. Kubernetes names
 * those after their owner, and makes a StatefulSet the owner under no other policy.
 */
function isMadeToGo({ kind, metadata: { name, ownerReferences = [] } }: KubeObject, owners: Owners): boolean {
  const isMaker = (owner: OwnerReference): boolean => {
    if (owner.kind === 'Pod') return name.startsWith(`${owner.name}-`);
    const policy = textAt(owners.get(owner.uid), 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted');
    return owner.kind === 'StatefulSet' && policy !== 'Retain' && name.replace(/\d+$/, '').endsWith(`-${owner.name}-`);
  };
  return kind === 'PersistentVolumeClaim' && ownerReferences.some(isMaker);
}
