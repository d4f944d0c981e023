import { Failure } from '../../api/failure.ts';
import type { RenderedObject } from '../../api/object.ts';
import type { ApplyContext, RecordStore } from '../../apply/context.ts';
import { runsOf } from '../../apply/hooks/marks.ts';
import { planFor, type ApplyPlan } from '../../apply/plan/plan.ts';
import type { Release } from '../../apply/release.ts';
import type { Run } from '../run.ts';
import { pack, SecretStorage } from './secret-storage.ts';

interface StoredHooks {
  version: 1;
  defaultNamespace: string;
  objects: RenderedObject[];
}

/** Keeps a release's delete hooks in a Secret beside the App, since its source may be gone when they are due. */
export async function storeDeleteHooks(run: Run, store: RecordStore, release: Release): Promise<void> {
  const { runs } = release.plan;
  const hasHooks = runs.has('pre-delete') || runs.has('post-delete');
  const before = store.record.deleteHooks;
  if (release.progress.visited || (!hasHooks && before === undefined)) return;
  const objects = release.objects.filter((object) => runsOf(object)?.some((name) => name.endsWith('-delete')));
  const stored: StoredHooks = { version: 1, defaultNamespace: release.placement.defaultNamespace, objects };
  const packed = hasHooks ? await pack(stored) : undefined;
  if (packed !== undefined && packed.parts.length > 1) {
    const cause = 'the delete hooks take more than 1 MB when compressed';
    throw new Failure({ stage: 'hooks', reason: 'TooLarge', cause, hint: 'Make them smaller.', terminal: true });
  }
  const storage = storageOf(run);
  if (packed !== undefined && !(await storage.has(packed.digest))) await storage.put(packed);
  if (packed?.digest === before) return;
  store.update({ deleteHooks: packed?.digest });
  await store.flush();
  if (before !== undefined) await storage.remove({ digest: before });
}

/** Undefined if there are none, or if their Secret is gone or was changed. */
export async function loadDeleteHooks(
  run: Run,
  { store, owner, options, cluster }: ApplyContext,
): Promise<ApplyPlan | undefined> {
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
  await run.redaction.addRendered(stored.objects);
  const placement = { owner, options: { ...options, allowEmpty: true }, defaultNamespace: stored.defaultNamespace };
  return planFor({ objects: stored.objects, placement, change: undefined }, cluster.discovery, false);
}

export function hintOnSkipping(run: Run, digest: string): string {
  return `To go on without the delete hooks, delete the Secret ${storageOf(run).nameOf(digest)}.`;
}

function storageOf(run: Run): SecretStorage {
  return new SecretStorage(run.agentClient, run.app.metadata, 'hooks');
}
