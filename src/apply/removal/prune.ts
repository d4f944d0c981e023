import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { Resource } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { isContainer, contains } from '../protection.ts';
import type { Release } from '../release.ts';
import { accountUsername, rightsOf } from '../rights.ts';
import { parseScope } from '../scopes.ts';
import { listOwned, type Owned } from './find.ts';
import { leftoversOf, type Applied } from './leftovers.ts';
import { removeAll, type Remains, type RemovalOptions } from './remove.ts';

interface Candidate {
  scope: string;
  name: string;
  resource: Resource;
}

/** Removes what the App owns and no longer renders. Only for a release that is wholly applied. */
export async function prune(context: ApplyContext, release: Release): Promise<Remains> {
  const { inventory, tracker } = context;
  const { objects, hooksAndPlans: occasional } = release.plan;
  const rendered = new Map<string, Resource | undefined>();
  const unwatched = new Set<string>();
  for (const { key, scope, resource } of objects.values()) {
    rendered.set(scope, resource);
    if (!release.swept && tracker.objects.get(key)?.watch?.state !== 'live') unwatched.add(scope);
  }
  // No watch covers hooks that are at rest.
  for (const { scope, resource } of occasional.values()) {
    if (!release.swept && !rendered.has(scope)) unwatched.add(scope);
    rendered.set(scope, rendered.get(scope) ?? resource);
  }
  const listed = new Set(inventory.scopes.filter((scope) => !rendered.has(scope) || unwatched.has(scope)));
  const strays = [...new Set(tracker.knownKeys())].filter((key) => !objects.has(key) && !occasional.has(key));
  // Watches only name the suspects. What the App's account reads now decides.
  const candidates = strays.flatMap((key): Candidate[] => {
    const [scope, name] = [key.slice(0, key.lastIndexOf('/')), key.slice(key.lastIndexOf('/') + 1)];
    const resource = rendered.get(scope);
    return resource && inventory.covers(scope) && !listed.has(scope) ? [{ scope, name, resource }] : [];
  });

  const remains: Remains =
    listed.size + candidates.length === 0
      ? { lingering: [], waiting: [] }
      : await context.report.timed('prune', () => removeLeftovers(context, release, [...listed], candidates));
  const left = [...remains.lingering, ...remains.waiting];
  const occupied = new Set(left.map(({ scope }) => scope));
  inventory.forget([...listed].filter((scope) => !rendered.has(scope) && !occupied.has(scope)));
  for (const key of tracker.objects.keys()) if (!objects.has(key)) tracker.objects.delete(key);
  release.swept = left.length === 0;
  return remains;
}

async function removeLeftovers(
  context: ApplyContext,
  release: Release,
  scopes: string[],
  candidates: Candidate[],
): Promise<Remains> {
  const keys = new Set([...release.plan.objects.keys(), ...release.plan.hooksAndPlans.keys()]);
  const applied: Applied = { keys, uids: new Set([...keys].map((key) => context.tracker.objects.get(key)?.uid)) };
  const found = [
    ...(await listOwned(context, scopes, 'prune')),
    ...(await mapLimited(candidates, PARALLEL_OBJECTS, (candidate) => read(context, candidate))).flat(),
  ];
  const leftovers = found.filter(({ object }) => leftoversOf(context.owner, [object], applied).length > 0);
  return removeAll(context, leftovers, {
    stage: 'prune',
    spare: await sparing(
      context,
      release,
      leftovers.map(({ object }) => object),
    ),
    onDeleted(object) {
      release.pruned.add(object.metadata.uid);
      context.tracker.objects.delete(objectKey(idOf(object)));
    },
  });
}

/** What left the source, but would take along an object that did not, or the App's means to deploy. */
export async function sparing(
  { app, cluster, owner }: ApplyContext,
  { plan }: Pick<Release, 'plan'>,
  leftovers: readonly KubeObject[],
): Promise<RemovalOptions['spare']> {
  const account = { namespace: app.metadata.namespace, name: app.spec.serviceAccountName ?? '' };
  const username = owner.remote ? (await cluster.subject()).username : accountUsername(account);
  const rights = new Set(rightsOf({ username, groups: [] }, leftovers).map(({ metadata }) => metadata.uid));
  return (object) => {
    const held = isContainer(object) ? [...plan.objects.values()].find(({ id }) => contains(object, id)) : undefined;
    if (held !== undefined) return `it holds ${describeObject(held.id)}, which is still in the source`;
    const isNeeded = rights.has(object.metadata.uid) && annotationOf(object, ANNOTATION.prune) !== 'true';
    return isNeeded ? "the App's own rights rest on it" : undefined;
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
