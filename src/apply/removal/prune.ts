import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { splitTags, tagOf } from '../../api/removals.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { Resource } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { isHelmHook } from '../hooks/marks.ts';
import { nextHealthCheckAt } from '../live/schedule.ts';
import type { ApplyRequest } from '../object/task.ts';
import { isContainer, contains } from '../protection.ts';
import type { Release } from '../release.ts';
import { accountUsername, rightsOf } from '../rights.ts';
import { parseScope } from '../scopes.ts';
import { whyRollbackKeeps } from '../siblings.ts';
import { applyLimit } from './approval.ts';
import type { RemovalOptions } from './fate.ts';
import { listOwned, type Owned } from './find.ts';
import { leftoversOf, type Applied } from './leftovers.ts';
import { NO_REMAINS, removeAll, type Remains } from './remove.ts';

interface Candidate {
  scope: string;
  name: string;
  resource: Resource;
}

/** `unapproved` are the leftovers that stay until a person approves, or a new release comes. */
type Pruned = Remains & { unapproved: Owned[] };

/**
 * Removes what the App owns and no longer renders. The release must be wholly applied. If the request does not allow
 * pruning, the leftovers are only found, and returned as `waiting`.
 */
export async function prune(context: ApplyContext, request: ApplyRequest): Promise<Remains> {
  const { inventory, tracker, options, store, syncPeriodMs } = context;
  const { plan, progress, isRebuilt } = request.release;
  const { unapproved: known } = progress;
  if (store.record.removals?.request && known && known.limit === options.pruneLimit && Date.now() < known.until)
    return NO_REMAINS;
  progress.unapproved = undefined;
  // A deploy that has succeeded has pruned, but for what had to wait for approval. A rebuilt render may give other names
  // than the deployed objects have, so it prunes nothing else.
  const { unapproved: waited = '', approved = '' } = store.record.removals ?? {};
  const only = isRebuilt && request.deploy.phase === 'Deployed' ? splitTags(waited + approved) : undefined;
  if (only?.size === 0) return NO_REMAINS;
  const rendered = new Map<string, Resource | undefined>();
  for (const { scope, resource } of [...plan.notDeployed.values(), ...plan.objects.values()]) {
    rendered.set(scope, resource ?? rendered.get(scope));
  }
  const listed = scopesToList(context, request.release, rendered);
  // The watches only suggest what to prune. A read with the App's account decides.
  const candidates = [...new Set(tracker.knownKeys())].flatMap((key): Candidate[] => {
    if (plan.objects.has(key) || plan.notDeployed.has(key) || progress.retained.has(key)) return [];
    const [scope, name] = [key.slice(0, key.lastIndexOf('/')), key.slice(key.lastIndexOf('/') + 1)];
    const resource = rendered.get(scope);
    return resource && inventory.isSaved(scope) && !listed.has(scope) ? [{ scope, name, resource }] : [];
  });

  const work = async (): Promise<Pruned> => {
    const leftovers = await findLeftovers(context, request.release, [...listed], candidates);
    const isDue = ({ object }: Owned): boolean => only?.has(tagOf(objectKey(idOf(object)))) ?? true;
    const pruned = await removeLeftovers(context, request, leftovers.filter(isDue));
    return { ...pruned, unapproved: [...pruned.unapproved, ...leftovers.filter((owned) => !isDue(owned))] };
  };
  const { unapproved, ...remains } = await (listed.size + candidates.length === 0
    ? work()
    : context.report.timed('prune', work));
  const left = [...remains.terminating, ...remains.waiting, ...remains.deferred, ...unapproved];
  if (unapproved.length > 0 && unapproved.length === left.length) {
    const until = nextHealthCheckAt(Date.parse(request.deploy.time), Date.now(), syncPeriodMs);
    progress.unapproved = { limit: options.pruneLimit, until };
  }
  const occupied = new Set([...left.map(({ scope }) => scope), ...progress.retained.values()]);
  inventory.remove([...listed].filter((scope) => !rendered.has(scope) && !occupied.has(scope)));
  tracker.retain(plan.objects);
  progress.hasListedScopes = left.length === 0;
  return remains;
}

/** The scopes in which a leftover could exist with no watch to report it. */
function scopesToList(
  { inventory, tracker }: ApplyContext,
  { plan, progress }: Release,
  rendered: ReadonlyMap<string, unknown>,
): Set<string> {
  const covered = new Set(progress.hasListedScopes ? [...rendered.keys(), ...progress.retained.values()] : []);
  for (const { key, scope } of plan.objects.values()) {
    if (tracker.objects.get(key)?.watch?.state === 'live') covered.add(scope);
  }
  return new Set(inventory.scopes.filter((scope) => !covered.has(scope)));
}

async function findLeftovers(
  context: ApplyContext,
  release: Release,
  scopes: string[],
  candidates: Candidate[],
): Promise<Owned[]> {
  if (scopes.length + candidates.length === 0) return [];
  const { tracker, owner } = context;
  const { plan, progress } = release;
  const keys = new Set([...plan.objects.keys(), ...plan.notDeployed.keys()]);
  const applied: Applied = { keys, uids: new Set([...keys].map((key) => tracker.objects.get(key)?.uid)) };
  const found = [
    ...(await listOwned(context, scopes, 'prune')),
    ...(await mapLimited(candidates, PARALLEL_OBJECTS, (candidate) => read(context, candidate))).flat(),
  ];
  const leftovers: Owned[] = [];
  for (const owned of found.filter(({ object }) => leftoversOf(owner, [object], applied).length > 0)) {
    if (isRetained(release, owned.object)) progress.retained.set(objectKey(idOf(owned.object)), owned.scope);
    else leftovers.push(owned);
  }
  return leftovers;
}

async function removeLeftovers(context: ApplyContext, request: ApplyRequest, leftovers: Owned[]): Promise<Pruned> {
  const { tracker } = context;
  const { release, mayPrune } = request;
  if (!mayPrune) return { ...NO_REMAINS, waiting: leftovers, unapproved: [] };
  const { due, unapproved, undecided } = await applyLimit(context, request, leftovers);
  if (due.length === 0) return { ...NO_REMAINS, deferred: undecided, unapproved };
  const objects = leftovers.map(({ object }) => object);
  const remains = await removeAll(context, due, {
    stage: 'prune',
    keepReason: await pruneKeepReasons(context, release, objects),
    onDeleted(object) {
      tracker.writes++;
      tracker.objects.delete(objectKey(idOf(object)));
      release.progress.pruned.add(object.metadata.uid);
    },
  });
  return { ...remains, deferred: [...remains.deferred, ...undecided], unapproved };
}

/** Such an object stays the App's until teardown, although the release does not render it. */
export function isRetained({ lookedUp }: Release, object: KubeObject): boolean {
  return isHelmHook(object) || lookedUp.includes(objectKey(idOf(object)));
}

/**
 * Keeps a leftover that contains an object which is still rendered, that gives the App's account its rights, or that a
 * rollback would delete although another App had deployed it before.
 */
export async function pruneKeepReasons(
  { app, cluster, owner }: ApplyContext,
  { plan, isRollback }: Pick<Release, 'plan' | 'isRollback'>,
  leftovers: readonly KubeObject[],
): Promise<RemovalOptions['keepReason']> {
  const account = { namespace: app.metadata.namespace, name: app.spec.serviceAccountName ?? '' };
  const username = owner.remote ? (await cluster.subject()).username : accountUsername(account);
  const rights = new Set(rightsOf({ username, groups: [] }, leftovers).map(({ metadata }) => metadata.uid));
  return (object) => {
    const inside = isContainer(object) ? [...plan.objects.values()].find(({ id }) => contains(object, id)) : undefined;
    if (inside !== undefined) return `it holds ${describeObject(inside.id)}, which is still in the source`;
    const isNeeded = rights.has(object.metadata.uid) && annotationOf(object, ANNOTATION.prune) !== 'true';
    if (isNeeded) return "the App's own rights rest on it";
    return isRollback ? whyRollbackKeeps(object) : undefined;
  };
}

async function read({ client }: ApplyContext, { scope, name, resource }: Candidate): Promise<Owned[]> {
  const id = { ...parseScope(scope), name };
  try {
    const object = await client.get(resource, id);
    return object === undefined ? [] : [{ object, resource, scope }];
  } catch (error) {
    throw failureOf(error, 'prune', describeObject(id));
  }
}
