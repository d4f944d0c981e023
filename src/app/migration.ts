// Towline 0.1 had no key. These steps key the digests that it left, and seal what it stored. Each can be repeated.
import type { App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import { isKeyed } from '../api/key.ts';
import { ANNOTATION, annotationOf, FINALIZER, ownerKey, provenOwnerOf } from '../api/marks.ts';
import { kindKey, type ObjectId } from '../api/object.ts';
import { isUnkeyedId, withKeyedDigests } from '../api/record-keys.ts';
import { LOCAL_TARGET, readableRecordOf, type Deploy, type DeployRecord } from '../api/record.ts';
import { renderReferencesOf } from '../api/spec/secret-uses.ts';
import { requestOf } from '../api/requests.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import type { ApplyContext } from '../apply/context.ts';
import { writeDigest } from '../apply/object/replace-digest.ts';
import { secretValuesOf } from '../apply/redact.ts';
import type { Release } from '../apply/release.ts';
import { ApiError, ignoreCodes } from '../kube/errors.ts';
import { formerPlacementsOf } from './observe/former-placement.ts';
import type { Run } from './run.ts';
import { StateStore } from './state.ts';
import { resealDeleteHooks } from './storage/delete-hooks.ts';
import { excessOf, withRoom } from './storage/quota.ts';
import { seal, type StorageContext } from './storage/seal.ts';
import { deleteStoredSecrets, refOf } from './storage/secret-storage.ts';
import { loadRender, packRender, readsSecrets } from './storage/stored-render.ts';

type Step = NonNullable<DeployRecord['unmigrated']>[number];

/** Keys the digests in the record, the status and the approval, and seals the stored renders and delete hooks. */
export async function migrateToKey(run: Run, context: StorageContext): Promise<void> {
  const { app, key, cache, writer } = run;
  const { store } = context;
  const { deploys: [deploy] = [], hold, pending } = store.record;
  const status = cache.status.latest;
  const approved = requestOf(app, 'approve');
  const waiting = [status.pending?.id, approved].find(isUnkeyedId);
  const isUnkeyed = isUnkeyedId(deploy?.release) || isUnkeyedId(hold?.release) || (!deploy && !pending && waiting);
  if (isUnkeyed) {
    if (isUnkeyedId(approved)) {
      await writer.patch('key its approval', () => ({ annotations: { [ANNOTATION.approve]: key.keyed(approved) } }));
    }
    store.update({
      ...withKeyedDigests(store.record, waiting, key),
      formerPlacements: formerPlacementsOf(store.record, app),
    });
  }
  if (isUnkeyedId(status.appliedDigest)) {
    cache.status.submit({ ...status, appliedDigest: key.keyed(status.appliedDigest) });
  }
  // A paused App does not get back a finalizer that someone has removed.
  if (app.spec.paused && !app.metadata.finalizers?.includes(FINALIZER)) return;
  await once('renders', run, context, async () => {
    await store.flush();
    const secretTexts: string[] = [];
    for (const stored of store.record.deploys ?? []) secretTexts.push(...(await sealRender(run, context, stored)));
    await resealDeleteHooks(run, context, secretTexts);
    await store.flush();
    await deleteStoredSecrets(run.agentClient, app.metadata, store.record);
  });
}

/** The same for an App whose account or kubeconfig is missing. Its stored renders are readable all the same. */
export async function migrateWithoutAccess(run: Run): Promise<void> {
  const { app, cache, services, writer } = run;
  const record = readableRecordOf(app);
  const isDue = isUnkeyedId(record?.deploys?.[0]?.release) || record?.unmigrated?.includes('renders');
  if (record === undefined || !isDue || cache.target !== undefined) return;
  const store = new StateStore(app, record.target, writer);
  store.open(app, writer);
  const owner = { namespace: app.metadata.namespace, name: app.metadata.name, remote: record.target !== LOCAL_TARGET };
  const options = applyOptionsOf(cache.specOf(app));
  await migrateToKey(run, { owner, options, store, cluster: services.clusters.local });
}

/** The objects that hooks and plans have left are never applied again, so their digests are keyed here. */
export function keyDigestsOfHooks(run: Run, context: ApplyContext, { plan }: Release): Promise<void> {
  return once('hooks', run, context, async () => {
    for (const { resource, manifest, digest, id } of plan.notDeployed.values()) {
      if (resource === undefined || !isKeyed(digest)) continue;
      const live = await ignoreCodes([403], context.client.get(resource, manifest.metadata));
      const found = live && provenOwnerOf(live) === ownerKey(context.owner) && annotationOf(live, ANNOTATION.digest);
      if (!live || !found || isKeyed(found)) continue;
      if (context.isVersionNeeded?.(id)) return false;
      await ignoreCodes([403, 404], writeDigest({ context, resource }, live, run.key.keyed(found)));
    }
    return true;
  });
}

/**
 * Whether an App reads this Secret or ConfigMap, and would take a new version of it for a change. The version is part of
 * the id that an approval names, it ends a hold that followed a failure, and a render is compared by it if it is not
 * stored or comes from Towline 0.1.
 */
export function isVersionNeeded(apps: Iterable<App>, id: ObjectId): boolean {
  if (!['Secret', 'ConfigMap'].includes(kindKey(id))) return false;
  return [...apps].some((app) => {
    if (app.metadata.namespace !== id.namespace) return false;
    if (!renderReferencesOf(app.spec).some(({ kind, name }) => kind === id.kind && name === id.name)) return false;
    const { deploys: [deploy] = [], hold } = readableRecordOf(app) ?? {};
    const isComparable = deploy?.render !== undefined && deploy.inputs !== undefined;
    return app.status?.pending !== undefined || hold !== undefined || (deploy !== undefined && !isComparable);
  });
}

/** A step that the API server refuses, or that returns false, holds up no deploy. The next run tries it again. */
async function once(
  step: Step,
  run: Run,
  { store }: StorageContext,
  work: () => Promise<boolean | void>,
): Promise<void> {
  if (!store.record.unmigrated?.includes(step)) return;
  try {
    if ((await work()) === false) return;
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof Failure)) throw error;
    run.event('Warning', 'NotMigrated', `the ${step} of an earlier Towline are not protected yet: ${error.message}`);
    return;
  }
  const left = store.record.unmigrated.filter((other) => other !== step);
  store.update({ unmigrated: left.length > 0 ? left : undefined });
  await store.flush();
}

/** Returns the secret values that the render shows. */
async function sealRender(run: Run, context: StorageContext, { number }: Deploy): Promise<string[]> {
  const [{ store }, { app }] = [context, run];
  const { render: old } = store.record.deploys?.find((deploy) => deploy.number === number) ?? {};
  const stored = await loadRender(run.renders, { number, render: old }, run.key).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
  });
  if (old === undefined || stored === undefined) return [];
  const inputTexts = [...stored.secretTexts, ...run.redaction.inputTexts];
  const texts = [...inputTexts, ...stored.objects.flatMap(({ manifest }) => secretValuesOf(manifest))];
  if (stored.version !== 1) return texts;
  const render = { ...stored, readsSecrets: readsSecrets(stored, app) };
  const sealed = await seal(render, context, run.key, inputTexts);
  if (sealed === render) return texts;

  const packed = await packRender(sealed, run.key.keyed(old.digest));
  await run.renders.put(packed).catch(async (error: unknown) => {
    if (excessOf(error) === undefined) throw error;
    await run.renders.remove(old);
    const claim = { namespace: app.metadata.namespace, isNeeded: false, hasMadeRoom: true };
    await run.renders.put(packed, (create) => withRoom(run, store, claim, create));
  });
  const deploys = store.record.deploys?.map((deploy) =>
    deploy.render?.digest === old.digest ? { ...deploy, render: refOf(packed) } : deploy,
  );
  store.update({ deploys });
  await store.flush();
  await run.renders.remove(old);
  return texts;
}
