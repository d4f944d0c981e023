import { Failure } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { phaseConditionOf } from '../../api/status.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { runsOf } from '../../apply/hooks/marks.ts';
import { keyingOf } from '../../apply/plan/keying.ts';
import { planFor, type ApplyPlan } from '../../apply/plan/plan.ts';
import { secretsShownIn, secretValuesOf } from '../../apply/redact.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import type { Access } from '../observe/access.ts';
import { observeNewest } from '../observe/newest.ts';
import type { RenderedRelease } from '../observe/render-release.ts';
import { fetchNewest } from '../observe/sources.ts';
import { loadCurrent } from '../observe/stored-release.ts';
import type { Run } from '../run.ts';
import { withRoom } from './quota.ts';
import { seal, unseal, type SealedRender, type StorageContext } from './seal.ts';
import { SecretStorage } from './secret-storage.ts';
import { packRender, readsSecrets, settingsOf, type StoredRender } from './stored-render.ts';

/** Towline 0.1 stored only the objects and the namespace. */
type StoredHooks = Partial<SealedRender> & Pick<StoredRender, 'objects'> & { defaultNamespace: string };

/** Keeps a release's delete hooks in a Secret beside the App, since its source may be gone when they are due. */
export async function storeDeleteHooks(run: Run, context: StorageContext, release: RenderedRelease): Promise<void> {
  const { runs } = release.plan;
  const hasHooks = runs.has('pre-delete') || runs.has('post-delete');
  if (!hasHooks) return replaceStored(run, context, undefined, []);
  const objects = release.objects.filter((object) => runsOf(object)?.some((name) => name.endsWith('-delete')));
  const texts = [
    ...release.redaction.inputTexts,
    ...release.objects.flatMap(({ manifest }) => secretValuesOf(manifest)),
  ];
  const { defaultNamespace } = release.placement;
  await replaceStored(run, context, { objects, defaultNamespace, readsSecrets: release.keying.hasSecrets }, texts);
}

/** Stores again what Towline 0.1 stored. `secretTexts` are those of the App's renders. */
export async function resealDeleteHooks(run: Run, context: StorageContext, secretTexts: string[]): Promise<void> {
  const digest = context.store.record.deleteHooks;
  const hooks = digest && ((await storageOf(run).get({ digest })) as StoredHooks | undefined);
  if (!hooks || hooks.layout !== undefined) return;
  const { objects, defaultNamespace } = hooks;
  await replaceStored(
    run,
    context,
    { objects, defaultNamespace, readsSecrets: readsSecrets({ secretTexts }, run.app) },
    secretTexts,
  );
}

async function replaceStored(
  run: Run,
  context: StorageContext,
  hooks: StoredHooks | undefined,
  texts: string[],
): Promise<void> {
  const before = context.store.record.deleteHooks;
  const render = hooks && { ...asRender(hooks, context), secretTexts: await secretsShownIn(hooks.objects, texts) };
  // The salt derives from the hooks, so that the same hooks keep their Secret.
  const packed =
    render && (await packRender(await seal(render, context, run.key, texts), run.key.keyed(digestOf(hooks))));
  if (packed !== undefined && packed.parts.length > 1) {
    const cause = 'the delete hooks take more than 1 MB when compressed';
    throw new Failure({ stage: 'hooks', reason: 'TooLarge', cause, hint: 'Make them smaller.', terminal: true });
  }
  const storage = storageOf(run);
  const claim = { namespace: run.app.metadata.namespace, isNeeded: true };
  if (packed !== undefined && !(await storage.has(packed.digest))) {
    await storage.put(packed, (create) => withRoom(run, context.store, claim, create));
  }
  if (packed?.digest === before) return;
  context.store.update({ deleteHooks: packed?.digest });
  await context.store.flush();
  if (before !== undefined) await storage.remove({ digest: before });
}

function asRender(hooks: StoredHooks, { owner, options }: StorageContext): SealedRender {
  const layout = settingsOf({ owner, options, defaultNamespace: hooks.defaultNamespace });
  return { secretTexts: [], skippedFiles: [], layout, ...hooks };
}

/**
 * Deleting the hooks' Secret skips them once the teardown has reached them or has failed. If it was lost before that,
 * or its key at any time, the hooks are stored again from the deployed release.
 */
export async function restoreDeleteHooks(run: Run, access: Access): Promise<void> {
  const { context, target } = access;
  const { deleteHooks, runs } = context.store.record;
  const hasFailed = phaseConditionOf(run.cache.status.latest)?.type === 'DeleteFailed';
  if (!deleteHooks) return;
  const stored = (await storageOf(run).get({ digest: deleteHooks })) as StoredHooks | undefined;
  const isSkipped = runs?.['pre-delete'] !== undefined || hasFailed;
  if (stored === undefined ? isSkipped || (await storageOf(run).has(deleteHooks)) : await canOpen(run, context, stored))
    return;
  await loadCurrent(run, access);
  if (target.unopened && !target.current) await completeFromSources(run, access);
  // Nothing can be created in a namespace that is being deleted.
  if (target.current) await ignoreCodes([403], storeDeleteHooks(run, context, target.current.release));
}

async function canOpen(run: Run, context: StorageContext, stored: StoredHooks): Promise<boolean> {
  return !(await unseal(asRender(stored, context), run.key)).masked?.length;
}

/** No live object holds the sealed values of a delete hook. The sources do, if they still give the deployed release. */
async function completeFromSources(run: Run, access: Access): Promise<void> {
  try {
    await observeNewest(run, access, await fetchNewest(run, access, undefined));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
  } finally {
    run.services.sources.unsubscribe(run.cache.key);
  }
}

/** Undefined if there are none, or if their Secret is gone or was changed. */
export async function loadDeleteHooks(run: Run, context: ApplyContext): Promise<ApplyPlan | undefined> {
  const { store, owner, options, cluster } = context;
  const digest = store.record.deleteHooks;
  if (digest === undefined) return undefined;
  const storage = storageOf(run);
  const stored = (await storage.get({ digest })) as StoredHooks | undefined;
  if (stored === undefined) {
    const message = `the delete hooks are skipped: the Secret ${storage.nameOf(digest)} is gone or was changed`;
    run.event('Warning', 'HooksSkipped', message);
    store.update({ deleteHooks: undefined });
    await store.flush();
    return undefined;
  }
  const { objects, secretTexts, masked } = await unseal(asRender(stored, context), run.key);
  if (masked?.length) {
    const cause = 'the delete hooks hold values that were sealed with another key';
    throw new Failure({ stage: 'hooks', reason: 'RenderUnavailable', cause, hint: "Restore the agent's key." });
  }
  await run.redaction.addRendered(objects);
  await run.redaction.addTexts(secretTexts);
  const placement = { owner, options, defaultNamespace: stored.defaultNamespace };
  const keying = keyingOf(run.key, objects, undefined, {
    redact: run.redaction.all,
    readsSecrets: stored.readsSecrets ?? true,
  });
  return planFor({ objects, placement, change: undefined, keying }, cluster.discovery);
}

export function hintOnSkipping(run: Run, digest: string): string {
  return `To go on without the delete hooks, delete the Secret ${storageOf(run).nameOf(digest)}.`;
}

function storageOf(run: Run): SecretStorage {
  return new SecretStorage(run.agentClient, run.app.metadata, 'hooks');
}
