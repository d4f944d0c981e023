import { MAX_RENDER_PARTS, type Deploy } from '../../api/record.ts';
import type { Commit } from '../../api/status.ts';
import type { ApplyContext, RecordStore } from '../../apply/context.ts';
import { secretsShownIn } from '../../apply/redact.ts';
import { ApiError, isRefusal } from '../../kube/errors.ts';
import type { CurrentRelease } from '../cache.ts';
import { withCurrentDeploy } from '../decide/deploys.ts';
import type { RenderedRelease } from '../observe/render-release.ts';
import type { Run } from '../run.ts';
import { withRoom } from './quota.ts';
import { seal } from './seal.ts';
import { refOf, type Packed } from './secret-storage.ts';
import { settingsOf, packRender } from './stored-render.ts';

export const TOO_LARGE = `it takes more than ${MAX_RENDER_PARTS} MB when compressed`;

/** Seals and compresses the current deploy's render, and names its Secrets in the record. */
export async function prepareRender(run: Run, context: ApplyContext, current: CurrentRelease): Promise<void> {
  const { store } = context;
  if (current.packed !== undefined) return;
  current.packed = await packRelease(run, context, current.release, current.version.commit);
  if (current.packed === undefined) reportUnsaved(run, current, TOO_LARGE);
  else store.update(withCurrentDeploy(store.record, { render: refOf(current.packed) }));
}

/** Seals and compresses a release's render. Undefined if it is too large to store. */
export async function packRelease(
  run: Run,
  context: ApplyContext,
  { objects, lookedUp, ownLookups, varying, templateDigest, upgradeDigest, ...release }: RenderedRelease,
  commit: Commit | undefined,
): Promise<Packed | undefined> {
  // Each compression takes a quarter of a megabyte, and a thousand Apps can get here at once.
  await run.admit();
  const { inputTexts } = release.redaction;
  const render = {
    objects,
    lookedUp,
    ownLookups,
    varying,
    templateDigest,
    upgradeDigest,
    recovered: release.recovered,
    departures: release.departures,
    pullRequests: release.pullRequests,
    skippedFiles: release.skippedFiles,
    secretTexts: await secretsShownIn(objects, inputTexts),
    readsSecrets: release.readsSecrets,
    layout: settingsOf(release.placement),
    commit,
  };
  const packed = await packRender(await seal(render, context, run.key, inputTexts));
  return packed.parts.length > MAX_RENDER_PARTS ? undefined : packed;
}

/** A render that cannot be stored is still deployed. Unless the API server refused it, the next run tries again. */
export async function saveRender(
  run: Run,
  store: RecordStore,
  current: CurrentRelease,
  hasMadeRoom = false,
): Promise<void> {
  const claim = { namespace: run.app.metadata.namespace, isNeeded: false, hasMadeRoom };
  try {
    if (current.packed) await run.renders.put(current.packed, (create) => withRoom(run, store, claim, create));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    reportUnsaved(run, current, error.message);
    if (!isRefusal(error)) return;
    const { deploys } = store.record;
    store.update(withCurrentDeploy(store.record, { render: undefined }));
    await deleteUnusedRenders(run, deploys, store.record.deploys);
  }
  current.needsSaving = false;
  current.packed = undefined;
}

/** Stores a render that the live objects have made whole, with the key that the agent has now. */
export async function resealRender(run: Run, context: ApplyContext, current: CurrentRelease): Promise<void> {
  const { store } = context;
  const { deploys } = store.record;
  await prepareRender(run, context, current);
  await deleteUnusedRenders(run, deploys, store.record.deploys);
  await store.flush();
  await saveRender(run, store, current);
}

export async function deleteUnusedRenders(
  run: Run,
  before: Pick<Deploy, 'render'>[] = [],
  after: Deploy[] = [],
): Promise<void> {
  // A rollback shares the render of the deploy that it returned to.
  const used = new Set(after.map(({ render }) => render?.digest));
  for (const { render } of before) {
    if (render === undefined || used.has(render.digest)) continue;
    await run.renders.remove(render).catch((error: unknown) => {
      // A Secret that cannot be deleted now goes with the App.
      if (!(error instanceof ApiError)) throw error;
    });
  }
}

function reportUnsaved(run: Run, { version }: CurrentRelease, cause: string): void {
  const message = `the render of ${version.revision} is not stored, so no rollback can return to it: ${cause}`;
  run.event('Warning', 'RenderNotStored', message);
}
