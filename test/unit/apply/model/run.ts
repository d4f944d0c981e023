import assert from 'node:assert';
import { appKey } from '../../../../src/api/app.ts';
import { ANNOTATION, annotationOf, ownerLabels, type Owner } from '../../../../src/api/marks.ts';
import { idOf, type KubeObject } from '../../../../src/api/object.ts';
import { LOCAL_TARGET } from '../../../../src/api/record.ts';
import { applyOptionsOf } from '../../../../src/api/spec/deploy.ts';
import { claimOf, disownPatchOf, withClaimMarks } from '../../../../src/apply/ownership.ts';
import { desiredOf, type Desired } from '../../../../src/apply/plan/desired.ts';
import { applyOrder, deleteOrder } from '../../../../src/apply/plan/order.ts';
import { protectionOf } from '../../../../src/apply/protection.ts';
import { leftoversOf, occupantsOf } from '../../../../src/apply/removal/leftovers.ts';
import { recordForTarget, scopeKey, withoutScopes, withScopes } from '../../../../src/apply/scopes.ts';
import {
  protectionByContract,
  contentsOf,
  keyOf,
  mergePatch,
  put,
  remove,
  type Cluster,
  type Stored,
} from './cluster.ts';

/** Pauses before each request, where anything else may happen, and is told whether the request fails. */
export type Run = Generator<void, boolean, boolean>;

export interface Actor {
  cluster: Cluster;
  owner: Owner;
  /** Notes a decision, so that the test can tell that each kind of them was made. */
  note: (decision: string) => void;
}

/** Record, apply, prune and forget, each as the rules say. With no manifests it is a teardown. True on success. */
export function* deploy(actor: Actor, manifests: readonly KubeObject[]): Run {
  const { cluster, owner } = actor;
  const app = appKey(owner);
  const placement = { owner, defaultNamespace: owner.namespace, options: applyOptionsOf({}) };
  const desired = manifests.map((manifest) =>
    desiredOf({ manifest, origin: '' }, manifest.metadata.namespace !== undefined, placement, new Set()),
  );
  const inUse = desired.map(({ id }) => scopeKey(id));
  const record = withScopes(recordForTarget(cluster.records.get(app), LOCAL_TARGET), inUse);
  if (yield) return false;
  cluster.records.set(app, record);

  for (const item of applyOrder(desired).flat(2)) if ((yield) || !apply(actor, item)) return false;

  if (yield) return false;
  const keys = new Set(desired.map(({ key }) => key));
  const uids = new Set(desired.map(({ key }) => cluster.objects.get(key)?.live.metadata.uid));
  const leftovers = leftoversOf(owner, listLabelled(actor, record.scopes), { keys, uids });
  for (const leftover of deleteOrder(leftovers).flat()) {
    const unlistable = yield;
    if (!dispose(actor, leftover, new Set(manifests.map(keyOf)), unlistable)) return false;
    if (yield) return false;
  }
  cluster.records.set(app, withoutScopes(record, new Set(record.scopes.filter((scope) => !inUse.includes(scope)))));
  return true;
}

function listLabelled({ cluster, owner }: Actor, scopes: readonly string[]): KubeObject[] {
  const selector = Object.entries(ownerLabels(owner));
  return [...cluster.objects.values()]
    .map(({ live }) => live)
    .filter((live) => scopes.includes(scopeKey(idOf(live))))
    .filter((live) => selector.every(([name, value]) => live.metadata.labels?.[name] === value));
}

function apply({ cluster, owner, note }: Actor, { key, manifest, digest }: Desired): boolean {
  const app = appKey(owner);
  const old = cluster.objects.get(key);
  const from = annotationOf(manifest, ANNOTATION.takeFrom);
  const wish = annotationOf(manifest, ANNOTATION.prune);
  const truth = { holder: app, wish, takes: from };
  if (old === undefined) return put(cluster, { ...truth, live: manifest, maker: 'app' });

  const claim = claimOf(owner, manifest, old.live, { adopt: false });
  note(claim.verdict === 'refuse' ? claim.reason : claim.verdict);
  if (claim.verdict === 'refuse') return false;
  if (claim.verdict === 'yield') return true;
  assert(old.maker !== 'rival' && old.maker !== 'controller', `${app} overwrote ${key}, which a ${old.maker} manages`);
  assert([undefined, app, from].includes(old.holder), `${app} overwrote ${key}, which ${old.holder} holds`);
  if (claim.verdict === 'own' && annotationOf(old.live, ANNOTATION.digest) === digest) return true;
  // What a person set is theirs, and outlives the apply.
  const byHand = old.keptByHand ? { metadata: { annotations: { [ANNOTATION.prune]: 'false' } } } : {};
  const live = mergePatch(withClaimMarks(manifest, claim, old.live), byHand);
  const takenFrom = old.holder === app ? old.takenFrom : old.holder;
  return put(cluster, { ...old, ...truth, live, takenFrom, adopted: old.adopted || old.holder === undefined });
}

function dispose(
  { cluster, owner, note }: Actor,
  leftover: KubeObject,
  rendered: Set<string>,
  unlistable: boolean,
): boolean {
  const [app, key] = [appKey(owner), keyOf(leftover)];
  const stored = cluster.objects.get(key);
  if (stored === undefined) return true;
  // The precondition. The UID alone would not notice a take-over or a keep mark since the list.
  if (stored.live.metadata.resourceVersion !== leftover.metadata.resourceVersion) return false;
  assert(stored.holder === app, `${app} pruned ${key}, which is not its own`);
  assert(!rendered.has(key), `${app} pruned ${key}, which it renders`);
  const { verdict } = protectionOf(leftover);
  const kept =
    verdict === 'unlessEmpty' ? unlistable || occupants(cluster, owner, stored).length > 0 : verdict === 'keep';
  note(`${kept ? 'keep' : 'delete'} ${leftover.kind}`);
  const protection = protectionByContract(cluster, stored);
  if (kept) {
    // A CRD is kept even for an instance that the garbage collector is about to remove.
    const mayDoubt = unlistable || leftover.kind === 'CustomResourceDefinition';
    assert(protection !== undefined || mayDoubt, `${app} kept ${key} for no reason`);
    const live = mergePatch(stored.live, disownPatchOf(leftover));
    return put(cluster, { ...stored, live, holder: undefined, takenFrom: undefined });
  }
  assert(protection === undefined, `${app} deleted ${key}, which ${protection}`);
  remove(cluster, leftover);
  return true;
}

function occupants(cluster: Cluster, owner: Owner, { live: container }: Stored): KubeObject[] {
  const contents = contentsOf(cluster, container).map(({ live }) => live);
  if (container.kind !== 'Namespace') return contents;
  const namespacedKinds = ['ConfigMap', 'Secret', 'ServiceAccount', 'PersistentVolumeClaim', 'Widget.example.com'];
  return occupantsOf(owner, contents, new Set(namespacedKinds));
}
