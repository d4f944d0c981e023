import { Failure } from '../../api/failure.ts';
import type { Deploy } from '../../api/record.ts';
import type { ApplyContext } from '../../apply/context.ts';
import { changeIdOf } from '../../apply/hooks/change.ts';
import { planRelease } from '../../apply/release.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { CurrentRelease } from '../cache.ts';
import { Redaction } from '../redaction.ts';
import type { Run } from '../run.ts';
import { loadRender, type StoredRender } from '../storage/stored-render.ts';
import type { Access } from './access.ts';
import type { RenderedRelease } from './render-release.ts';

/** After a restart, takes up the current deploy from its stored render. Returns why that failed, if it did. */
export async function loadCurrent(run: Run, access: Access): Promise<Failure | undefined> {
  const { target } = access;
  const [deploy] = target.store.record.deploys ?? [];
  if (target.current !== undefined || deploy === undefined) return undefined;
  if (deploy.phase === 'Deployed') run.priority = 'background';
  const loaded = await loadRelease(run, access, deploy);
  // The run gives up its slot in the API queue while it waits for the sources.
  run.leaveQueue();
  run.priority = 'deploy';
  if (loaded instanceof Failure) return loaded;
  // Only the status knows of later commits that left the App's files as they were.
  const { appliedDigest, appliedRevision: revision, appliedCommit: commit } = run.cache.status.latest;
  const isApplied = deploy.phase === 'Deployed' && appliedDigest === deploy.release && revision !== undefined;
  target.current = isApplied ? { ...loaded, version: { ...loaded.version, revision, commit } } : loaded;
  return undefined;
}

/** Returns a Failure if the deploy's render is gone or cannot be used. */
export async function loadRelease(run: Run, { context }: Access, deploy: Deploy): Promise<CurrentRelease | Failure> {
  try {
    const stored = await loadRender(run.renders, deploy);
    const release = await untilAborted(releaseFrom(stored, deploy, context, run.redaction), run.signal);
    return {
      release,
      version: { revision: deploy.revision, commit: stored.commit, skippedFiles: stored.skippedFiles },
    };
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

/** Plans a stored render with the settings that it was deployed with. Its secrets are added to `masking`. */
export async function releaseFrom(
  { secretTexts, layout, lookedUp = [], ownLookups = {}, ...stored }: StoredRender,
  deploy: Deploy,
  { owner, options, cluster }: ApplyContext,
  masking: Redaction,
): Promise<RenderedRelease> {
  const redaction = new Redaction();
  await redaction.addTexts(secretTexts);
  await redaction.addRendered(stored.objects);
  masking.include(redaction);
  const { defaultNamespace, intoNs, mapNs, ignoreFields, prune } = layout;
  const settings = { ...options, intoNs, mapNs, ignoreFields, prune, allowEmpty: true };
  const placement = { owner, options: settings, defaultNamespace };
  const rendered = { ...stored, lookedUp, ownLookups, redaction };
  const isRollback = deploy.kind === 'rollback';
  return planRelease(
    { ...rendered, placement, change: await changeIdOf(stored.objects, placement), isRollback },
    cluster.discovery,
  );
}
