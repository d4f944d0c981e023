import type { AdoptedRelease } from '../../api/helm-release.ts';
import { ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { describeObject, idOf, objectKey, type KubeObject, type ObjectId } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { SECRETS } from '../../kube/resources.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import { findHelmReleases, isSuspended, storageNamespaceOf } from './flux.ts';
import { updateHelmRelease } from './note.ts';
import { MAX_REVISION_MIB } from './revision.ts';
import { copyRevision, findRecord, numberOf, readRevision, RETIRED, retiredSelector } from './storage.ts';
import type { HelmRecord } from './storage.ts';

const HELM_WROTE = 'Helm changed it while it was being moved. It is tried again.';

/**
 * Moves Helm's record of a release to Secrets that Helm ignores, and notes the outcome in the App's record. Returns why
 * the record has to stay, if it does. Throws if a request fails, and can be repeated from wherever that was.
 */
export async function retire(
  context: ApplyContext,
  plan: ApplyPlan,
  adopted: AdoptedRelease,
): Promise<string | undefined> {
  const { client, store } = context;
  const helmReleases = await findHelmReleases(context, adopted);
  const [first] = helmReleases;
  const release = { ...adopted, storageNamespace: first ? storageNamespaceOf(first) : adopted.storageNamespace };
  updateHelmRelease(store, release);
  const active = helmReleases.find((helmRelease) => !isSuspended(helmRelease));
  if (active) return `${describeObject(idOf(active))} manages the release. Suspend it.`;
  if (context.owner.remote && release.flux && release.storageNamespace === undefined) {
    const helmRelease = describeObject({ kind: 'HelmRelease', ...release.flux });
    return `${helmRelease} is not in the target cluster, and may manage the release from another one.`;
  }

  const record = await findRecord(client, release);
  if (record !== undefined) {
    const obstacle = await obstacleIn(context, plan, record);
    if (obstacle !== undefined) return obstacle;
    release.storageNamespace = record.namespace;
    updateHelmRelease(store, { ...release });
    await store.flush();
    const trouble = await move(context, record);
    if (trouble !== undefined) return trouble;
    if (await findRecord(client, release)) return HELM_WROTE;
  }
  const namespace = release.storageNamespace ?? release.namespace;
  const copies = await client.list(SECRETS, { namespace, labelSelector: retiredSelector(release), metadataOnly: true });
  updateHelmRelease(store, { ...release, outcome: copies.length > 0 ? 'Retired' : 'NotFound' });
  return undefined;
}

async function obstacleIn(context: ApplyContext, plan: ApplyPlan, record: HelmRecord): Promise<string | undefined> {
  const { resource, revisions } = record;
  const statusOf = ({ metadata }: KubeObject): string => metadata.labels?.status ?? '';
  if (/^(pending-|uninstalling)/.test(statusOf(revisions[0]))) {
    const stored = describeObject(idOf(revisions[0]));
    return `revision ${numberOf(revisions[0])} is ${statusOf(revisions[0])}. If Helm is no longer at work, delete ${stored}.`;
  }
  // A failed upgrade leaves objects of its own beside those of the last revision that was deployed.
  const deployed = revisions.findIndex((revision) => statusOf(revision) === 'deployed');
  const objects = new Map<string, ObjectId>();
  for (const [index, revision] of revisions.slice(0, Math.max(deployed, 0) + 1).entries()) {
    const content = index === 0 ? record.newest : await readRevision(context.client, resource, revision);
    if (content === undefined) {
      return `${describeObject(idOf(revision))} is damaged, or unpacks to more than ${MAX_REVISION_MIB} MiB.`;
    }
    for (const id of content.objects) objects.set(objectKey(id), id);
  }
  const foreign = await findForeign(context, plan, [...objects.values()]);
  return foreign && `the App does not own ${describeObject(foreign)}. Add that to the App, or delete it.`;
}

/** One of these objects that exists, and is not the App's. */
async function findForeign(
  { client, cluster, owner }: ApplyContext,
  plan: ApplyPlan,
  ids: readonly ObjectId[],
): Promise<ObjectId | undefined> {
  const cached = await cluster.discovery.apis();
  const isCacheEnough = ids.every((id) => cached.versionsOf(id).length > 0);
  const apis = isCacheEnough ? cached : await cluster.discovery.completeApis();
  const placed = ids.map((id) => (apis.versionsOf(id)[0]?.namespaced === false ? { ...id, namespace: '' } : id));
  const isForeign = async (id: ObjectId): Promise<boolean> => {
    const [resource] = apis.versionsOf(id);
    if (resource === undefined) return apis.unavailableGroups.has(id.group);
    const live = await client.get(resource, id);
    return live !== undefined && provenOwnerOf(live) !== ownerKey(owner);
  };
  // What the App does not render comes first, so that a wait for such an object costs few requests.
  for (const id of placed) if (!plan.objects.has(objectKey(id)) && (await isForeign(id))) return id;
  const rendered = placed.filter((id) => plan.objects.has(objectKey(id)));
  return rendered[(await mapLimited(rendered, PARALLEL_OBJECTS, isForeign)).indexOf(true)];
}

/** Every revision is copied before one is deleted, and the newest goes last. So no crash leaves Helm an older one as the newest. */
async function move(context: ApplyContext, { resource, revisions }: HelmRecord): Promise<string | undefined> {
  const { client } = context;
  for (const { metadata } of revisions) {
    const stored = await client.get(resource, metadata);
    if (stored === undefined || stored.metadata.resourceVersion !== metadata.resourceVersion) return HELM_WROTE;
    if (await copyRevision(client, stored)) continue;
    const other = describeObject({
      kind: 'Secret',
      namespace: metadata.namespace ?? '',
      name: RETIRED + metadata.name,
    });
    return `${other} holds an earlier record. Delete the Secrets of that one.`;
  }
  await context.assertAppUnchanged();
  for (const { metadata } of revisions.toReversed()) {
    await client.delete(resource, metadata, { uid: metadata.uid, resourceVersion: metadata.resourceVersion });
  }
  return undefined;
}
