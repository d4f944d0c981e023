import { Failure } from '../../api/failure.ts';
import type { Key } from '../../api/key.ts';
import type { Deploy } from '../../api/record.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { changeIdOf } from '../../apply/hooks/change.ts';
import { keyingOf, publishedChangeOf } from '../../apply/plan/keying.ts';
import { placementFrom } from '../../apply/plan/placement.ts';
import { planRelease } from '../../apply/release.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { CurrentRelease } from '../cache.ts';
import { Redaction } from '../redaction.ts';
import type { Run } from '../run.ts';
import { withLiveValues } from '../storage/recover.ts';
import { loadRender, readsSecrets, renderUnavailable, type StoredRender } from '../storage/stored-render.ts';
import type { Access } from './access.ts';
import { adoptDigests } from './digests.ts';
import type { RenderedRelease } from './render-release.ts';

/** After a restart, takes up the current deploy from its stored render. Returns why that failed, if it did. */
export async function loadCurrent(run: Run, access: Access): Promise<Failure | undefined> {
  const { target } = access;
  const [deploy] = target.store.record.deploys ?? [];
  if (target.current !== undefined || deploy === undefined) return undefined;
  if (deploy.phase === 'Deployed') run.priority = 'background';
  target.unopened = undefined;
  const loaded = await loadRelease(run, access, deploy, true);
  // The run gives up its slot in the API queue while it waits for the sources.
  run.leaveQueue();
  run.priority = 'deploy';
  if (loaded instanceof Failure) return loaded;
  // Only the status knows of later commits that left the App's files as they were.
  const { appliedDigest, appliedRevision: revision, appliedCommit: commit } = run.cache.status.latest;
  const isApplied = deploy.phase === 'Deployed' && appliedDigest === deploy.release && revision !== undefined;
  const sources = revision === deploy.revision ? deploy.sources : undefined;
  target.current = isApplied ? { ...loaded, version: { ...loaded.version, revision, commit, sources } } : loaded;
  adoptDigests(target.store, loaded.release, true);
  return undefined;
}

/** Returns a Failure if the deploy's render is gone or cannot be used. */
export async function loadRelease(
  run: Run,
  { context, target }: Access,
  deploy: Deploy,
  isCurrent = false,
): Promise<CurrentRelease | Failure> {
  try {
    const opened = await loadRender(run.renders, deploy, run.key);
    const isLive = isCurrent && deploy.phase === 'Deployed';
    const stored = isLive ? await withLiveValues(opened, context) : opened;
    if (stored.masked?.length) {
      if (isCurrent) target.unopened = stored;
      return renderUnavailable(`the render of deploy ${deploy.number} holds values that were sealed with another key`);
    }
    const release = await untilAborted(releaseFrom(stored, deploy, context, run.key, run.redaction), run.signal);
    const { revision, images, sources } = deploy;
    const version = { revision, images, sources, commit: stored.commit, skippedFiles: stored.skippedFiles };
    // A render that the live objects have made whole is sealed again, with the key that the agent has now.
    return { release, version, needsSaving: stored !== opened };
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

/** Plans a stored render with the settings that it was deployed with. Its secrets are added to `masking`. */
export async function releaseFrom(
  render: StoredRender,
  deploy: Deploy,
  context: ApplyContext,
  key: Key,
  masking: Redaction,
): Promise<RenderedRelease> {
  const { secretTexts, layout, lookedUp = [], ownLookups = {}, ...stored } = render;
  const redaction = new Redaction();
  await redaction.addTexts(secretTexts);
  await redaction.addRendered(stored.objects);
  masking.include(redaction);
  const placement = placementFrom(layout, context);
  const secrets = { redact: redaction.all, readsSecrets: readsSecrets(render, context.app) };
  const keying = keyingOf(key, stored.objects, await changeIdOf(stored.objects, placement), secrets);
  const rendered = { ...stored, lookedUp, ownLookups, redaction, readsSecrets: secrets.readsSecrets };
  const change = deploy.change ?? publishedChangeOf(keying);
  const isRollback = deploy.kind === 'rollback';
  return planRelease({ ...rendered, placement, keying, change, isRollback }, context.cluster.discovery);
}
