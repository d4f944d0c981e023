import { Failure } from '../api/failure.ts';
import type { RenderedObject } from '../api/object.ts';
import type { ApplyContext } from '../apply/context.ts';
import { runsOf } from '../apply/hooks/marks.ts';
import { planFor, type ApplyPlan } from '../apply/plan/plan.ts';
import type { Release } from '../apply/release.ts';
import type { Run } from './run.ts';
import { pack, SecretStorage } from './storage/secret-storage.ts';

interface Stored {
  version: 1;
  defaultNamespace: string;
  objects: RenderedObject[];
}

/** Keeps a release's delete hooks in a Secret beside the App, since its source may be gone when they are due. */
export async function storeDeleteHooks(run: Run, { inventory }: ApplyContext, release: Release): Promise<void> {
  const { runs } = release.plan;
  const any = runs.has('pre-delete') || runs.has('post-delete');
  const before = inventory.deleteHooks;
  if (release.visited || (!any && before === undefined)) return;
  const objects = release.rendered.filter((object) => runsOf(object)?.some((name) => name.endsWith('-delete')));
  const stored: Stored = { version: 1, defaultNamespace: release.placement.defaultNamespace, objects };
  const packed = any ? await pack(stored) : undefined;
  if (packed !== undefined && packed.parts.length > 1) {
    const cause = 'the delete hooks take more than 1 MB when compressed';
    throw new Failure({ stage: 'hooks', reason: 'TooLarge', cause, hint: 'Make them smaller.', terminal: true });
  }
  const shelf = shelfOf(run);
  if (packed !== undefined && !(await shelf.has({ digest: packed.digest }))) await shelf.put(packed);
  if (packed?.digest === before) return;
  await inventory.noteDeleteHooks(packed?.digest);
  if (before !== undefined) await shelf.remove({ digest: before });
}

/** Undefined if there are none, or if their Secret is gone or was changed. */
export async function loadDeleteHooks(
  run: Run,
  { inventory, owner, options, cluster }: ApplyContext,
): Promise<ApplyPlan | undefined> {
  const digest = inventory.deleteHooks;
  if (digest === undefined) return undefined;
  const shelf = shelfOf(run);
  const stored = (await shelf.get({ digest })) as Stored | undefined;
  if (stored === undefined) {
    const message = `the delete hooks are skipped: the Secret ${shelf.nameOf(digest)} is gone or was changed`;
    run.event('Warning', 'HooksSkipped', message);
    await inventory.noteDeleteHooks(undefined);
    return undefined;
  }
  run.redaction.addRendered(stored.objects);
  return planFor(
    stored.objects,
    { owner, options: { ...options, allowEmpty: true }, defaultNamespace: stored.defaultNamespace },
    cluster.discovery,
    false,
  );
}

export function hintOnSkipping(run: Run, digest: string): string {
  return `To go on without the delete hooks, delete the Secret ${shelfOf(run).nameOf(digest)}.`;
}

function shelfOf(run: Run): SecretStorage {
  return new SecretStorage(run.homeClient, run.app.metadata, 'hooks');
}
