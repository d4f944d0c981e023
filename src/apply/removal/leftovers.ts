import { isOfNamesake, LABEL, ownerKey, ownerLabels, provenOwnerOf, type Owner } from '../../api/marks.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject, type OwnerReference } from '../../api/object.ts';
import { protectionOf } from '../protection.ts';

export interface Applied {
  keys: ReadonlySet<string>;
  uids: ReadonlySet<string | undefined>;
}

export const NOTHING_APPLIED: Applied = { keys: new Set(), uids: new Set() };

/** The live objects that the App provably owns and no longer renders. */
export function leftoversOf(owner: Owner, live: readonly KubeObject[], applied: Applied): KubeObject[] {
  return live.filter(
    (object) =>
      hasOwnerLabels(owner, object) &&
      provenOwnerOf(object) === ownerKey(owner) &&
      !isOfNamesake(owner, object) &&
      !applied.keys.has(objectKey(idOf(object))) &&
      // Two API groups can serve one object.
      !applied.uids.has(object.metadata.uid),
  );
}

export function hasOwnerLabels(owner: Owner, { metadata: { labels = {} } }: KubeObject): boolean {
  const expected = ownerLabels(owner);
  return [LABEL.app, LABEL.appNamespace].every((name) => labels[name] === expected[name]);
}

const EVENT_KINDS = new Set(['Event', 'Event.events.k8s.io']);
const CLUSTER_MADE = new Set(['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt']);

/**
 * The objects that deleting their namespace would destroy and that somebody may miss.
 * `contents` is everything in it, and `namespacedKinds` every kind that was listed to find that.
 */
export function occupantsOf(
  owner: Owner,
  contents: readonly KubeObject[],
  namespacedKinds: ReadonlySet<string>,
): KubeObject[] {
  return contents.filter((object) => {
    const kind = kindKeyOf(object);
    const { name, uid, deletionTimestamp, finalizers = [], ownerReferences = [] } = object.metadata;
    if (EVENT_KINDS.has(kind)) return false;
    // Stored renders and hooks do not count. If their App is still there, the App itself counts.
    if (kind === 'Secret' && object.metadata.labels?.[LABEL.storedFor] !== undefined && name.startsWith('towline-'))
      return false;
    // A terminating object counts only if it will orphan its dependents, which then stay.
    if (deletionTimestamp !== undefined) return finalizers.includes('orphan');
    // Endpoints follow their Service without an owner reference.
    if (CLUSTER_MADE.has(`${kind}/${name}`) || (kind === 'Endpoints' && hasOwnerLabels(owner, object))) {
      return provenOwnerOf(object) !== undefined || protectionOf(object).verdict === 'keep';
    }
    // A dependent does not count, since its namespaced owners either count themselves or are gone.
    const outlivesOwners = (parent: OwnerReference): boolean =>
      parent.uid === uid || !namespacedKinds.has(kindKeyOf(parent));
    return ownerReferences.length === 0 || ownerReferences.some(outlivesOwners);
  });
}
