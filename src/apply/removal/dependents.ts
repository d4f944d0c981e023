import { Failure, type Stage } from '../../api/failure.ts';
import { FIELD_MANAGER, ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { describeObject, idOf, type KubeObject, type OwnerReference } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { retry } from '../../host/retry.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { CLAIMS, NAMESPACES, VOLUMES } from '../../kube/resources.ts';
import { nameOf } from '../components.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { failureOf } from '../failures.ts';
import { collectedBy, isSpared, type Collected, type Spared } from './collection.ts';
import { RETRY_ON_SERVER_ERROR, type Listed, type Lister } from './lister.ts';

export type Dependent = Spared & Listed;

/** What the garbage collector would take with these objects, and must not. */
export async function findDependents(
  context: ApplyContext,
  lister: Lister,
  deleted: readonly KubeObject[],
): Promise<Dependent[]> {
  return (await findCollected(context, lister, deleted)).filter(isSpared);
}

/** The claims, volumes, Namespaces and own objects that the garbage collector would take with these objects. */
export async function findCollected(
  { owner }: ApplyContext,
  lister: Lister,
  deleted: readonly KubeObject[],
): Promise<(Collected & Listed)[]> {
  // An object owns only what is in its namespace, unless it is cluster-scoped.
  const namespaces = [...new Set(deleted.map((object) => idOf(object).namespace))];
  const lists = await mapLimited(namespaces, PARALLEL_OBJECTS, async (namespace) => {
    const kinds = namespace === '' ? [CLAIMS, VOLUMES, NAMESPACES] : [CLAIMS];
    const listed = await Promise.all([lister.own(namespace), ...kinds.map((kind) => lister.all(kind, namespace))]);
    const objects = listed.flat().map(({ object }) => object);
    return { listed: listed.flat(), owners: await lister.owners(objects, namespace) };
  });
  const byUid = new Map(lists.flatMap(({ listed }) => listed).map((item) => [item.object.metadata.uid, item]));
  const owners = new Map([
    ...lists.flatMap((list) => [...list.owners]),
    ...deleted.map((object) => [object.metadata.uid, object] as const),
  ]);
  const candidates = [...byUid.values()].map(({ object }) => object);
  return collectedBy({ owner, deleted, candidates, owners }).flatMap((dependent) => {
    const listed = byUid.get(dependent.object.metadata.uid);
    return listed ? [{ ...listed, ...dependent }] : [];
  });
}

export function describeRelease({ goesWith, why }: Spared): string {
  return `kept when ${describeObject(idOf(goesWith))} is deleted, because ${why}`;
}

/**
 * Releases dependents from their owners, and then calls `deleteOwners`. An operator may put its owner reference back at
 * once, so until the owners are deleted each dependent also owns itself, which keeps the garbage collector away.
 */
export async function whileReleased<T>(
  context: ApplyContext,
  dependents: readonly Dependent[],
  stage: Stage,
  deleteOwners: () => Promise<T>,
): Promise<T> {
  const { report, owner } = context;
  if (dependents.length > 0) await context.assertAppUnchanged();
  const released: Dependent[] = [];
  try {
    await mapLimited(dependents, PARALLEL_OBJECTS, async (dependent) => {
      const object = await release(context, dependent, stage, true);
      if (object === undefined) return;
      released.push({ ...dependent, object });
      if (provenOwnerOf(object) === ownerKey(owner)) return;
      report.kept({ ...nameOf(object), message: describeRelease(dependent) });
      report.event('Normal', 'Kept', `${describeObject(idOf(object))}: ${describeRelease(dependent)}`);
    });
    return await deleteOwners();
  } finally {
    // An aborted run finishes this too, since no later one comes back to it.
    const unabortable = { ...context, client: context.client.with({ signal: undefined }) };
    await mapLimited(released, PARALLEL_OBJECTS, (dependent) => release(unabortable, dependent, stage, false));
  }
}

/** Returns the object as it is afterwards, unless it has gone. */
async function release(
  { client }: Pick<ApplyContext, 'client'>,
  { object, resource, from, goesWith }: Dependent,
  stage: Stage,
  ownsItself: boolean,
): Promise<KubeObject | undefined> {
  const { name, uid = '' } = object.metadata;
  const dropped = new Set([uid, ...from.map((reference) => reference.uid)]);
  const itself: OwnerReference[] = ownsItself ? [{ apiVersion: object.apiVersion, kind: object.kind, name, uid }] : [];
  const isRetriable = RETRY_ON_SERVER_ERROR.isRetriable;
  const delayMs = (_attempt: number, error: unknown): number => (hasCode(error, 409) ? 0 : 250);
  try {
    return await retry({ maxAttempts: 8, isRetriable, delayMs }, async (attempt) => {
      const live = attempt === 1 ? object : await client.get(resource, object.metadata);
      if (live?.metadata.uid !== uid) return undefined;
      const { resourceVersion, ownerReferences = [] } = live.metadata;
      const left = [...ownerReferences.filter((reference) => !dropped.has(reference.uid)), ...itself];
      const patch = { metadata: { resourceVersion, ownerReferences: left.length > 0 ? left : null } };
      return ignoreCodes([404], client.patch(resource, live.metadata, patch, { fieldManager: FIELD_MANAGER }));
    });
  } catch (error) {
    const { details } = failureOf(error, stage, describeObject(idOf(goesWith)));
    const cause = `deleting it would take ${describeObject(idOf(object))} along, which cannot be released: ${details.cause}`;
    throw new Failure({ ...details, cause });
  }
}
