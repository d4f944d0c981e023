import { setImmediate } from 'node:timers/promises';
import { Failure } from '../../api/failure.ts';
import type { FetchedSource } from '../../api/files.ts';
import { imagesOf, type Generated } from '../../api/generated.ts';
import { digestOf } from '../../api/json.ts';
import { FairQueue } from '../../host/fair-queue.ts';
import { describeVarying } from '../../render/differences.ts';
import type { Rendered, RenderRequest } from '../../render/request.ts';
import type { Trace } from '../../render/trace.ts';
import { isNewestDeployed, type NewestRender } from '../cache.ts';
import { inputsOf, type Input } from '../causes/inputs.ts';
import type { Candidate, SourceFailure } from '../decide/facts.ts';
import { sourceRevisionsOf } from '../promotion/sources.ts';
import { Redaction } from '../redaction.ts';
import type { Run } from '../run.ts';
import type { Access } from './access.ts';
import { changesBetween } from './changes.ts';
import { adoptDigests, objectsDigestOf } from './digests.ts';
import { inputsDigestOf, filesDigestOf, versionsDigestOf } from './inputs.ts';
import { nextRelease } from './next-release.ts';
import { pendingRecordOf } from './pending.ts';
import { checkRecordSize } from './record-size.ts';
import { upgradeDigestOf, type RenderedRelease } from './render-release.ts';
import { placementOf, renderRequestOf } from './sources.ts';

/** One render starts per event loop iteration, namespace by namespace, so that many Apps delay no probe and no tenant. */
const renderStarts = new FairQueue(1, 1);

export interface Newest {
  facts: Candidate | SourceFailure;
  release?: RenderedRelease;
  /** Undefined if a look-up failed. */
  generated?: readonly Generated[];
}

/** Finds the release that the newest revision gives. It renders only if an input has changed. */
export async function observeNewest(run: Run, access: Access, sources: FetchedSource[]): Promise<Newest> {
  const { spec, target, loaded } = access;
  const revisions = sources.map((source) => source.revision);
  const revision = revisions.join(',');
  const commit = sources.find((source) => source.commit !== undefined)?.commit;
  let generated: readonly Generated[] | undefined;
  let inputList: readonly Input[] | undefined;
  try {
    const filesDigest = (run.filesDigest = await filesDigestOf(sources));
    const request = await renderRequestOf(run, access, sources);
    generated = request.generated ?? [];
    const images = imagesOf(generated);
    const { inputs, versions, result } = await cachedRender(run, access, request, filesDigest);
    const writers = run.services.apps.writersOf(run.app);
    inputList = await inputsOf({ ...request, app: run.app, spec, writers, loaded, trace: inputs.trace }, run.key);
    if (result instanceof Failure) throw result;
    const { release, skippedFiles, replacesLost, ...identity } = result;
    if (replacesLost && target.current === undefined) {
      // No rollback must return to random values that were never deployed, so such a render is not stored.
      target.current = {
        release,
        version: { revision, commit, images, skippedFiles },
        needsSaving: !release.isRebuilt,
      };
      adoptDigests(target.store, release, true);
    }
    const current = target.current?.release;
    if (release !== current) checkRecordSize(access.context, release, identity.manifestFiles);

    // Inline files come from the spec, or from Secrets and ConfigMaps, and a change to them is no commit.
    const committed = sources.filter((_, index) => spec.fetch[index]?.inline === undefined);
    const { reachesOutside } = inputs.trace;
    const files = [
      reachesOutside && !images ? committed.map((source) => source.revision).join(',') : await filesDigestOf(committed),
      // The commit that an image is built from must not count as a change to the App's files.
      ...(reachesOutside && images ? [inputs.trace.digest] : []),
      ...generated.flatMap(({ isFromCommit, digest }) => (isFromCommit ? digest : [])),
    ].join();
    const known = target.store.record.pending;
    const isFormer = release !== current && known && !known.digest && known.id === (await inputs.formerIdOf(release));
    const named = { digest: identity.id, revision, versions };
    const pending = isFormer ? { ...known, ...named } : pendingRecordOf(known, named, run.cache.status.latest);
    const facts: Candidate = {
      ...identity,
      id: release === current ? identity.id : pending.id,
      pending,
      versions,
      objects:
        target.store.record.hold || images || isUnrepeatable(release) ? await objectsDigestOf(release) : undefined,
      revision,
      commit,
      images,
      sources: sourceRevisionsOf(spec, sources, generated, run.promotion?.pins),
      skippedFiles,
      revisions: sources,
      inputs: inputs.digest,
      inputList,
      statedInputs:
        generated.length > 0 ? run.key.keyed(await inputsDigestOf({ ...request, generated: [] }, spec)) : undefined,
      files: run.key.keyed(digestOf(files)),
      change: release.change,
      isCurrent: release === current,
      describeChanges: () => changesBetween(current, release),
    };
    return { facts, release, generated };
  } catch (error) {
    const failure = run.failureOf(error, 'render');
    if (failure === undefined) throw error;
    const version = { revision, commit, images: generated && imagesOf(generated), inputList };
    return {
      facts: { ...version, sources: sourceRevisionsOf(spec, sources, generated, run.promotion?.pins), failure },
      generated,
    };
  }
}

/** Deploying such a release a second time would change random values, or run hooks. */
function isUnrepeatable({ varying, change }: RenderedRelease): boolean {
  return Boolean(varying?.length) || change !== undefined;
}

async function cachedRender(
  run: Run,
  access: Access,
  request: RenderRequest,
  filesDigest: string,
): Promise<NewestRender> {
  const { spec, context, target, loaded } = access;
  const { newest, current } = target;
  const digest = await inputsDigestOf(request, spec);
  const [deploy] = target.store.record.deploys ?? [];
  // A release that has not started was rendered to follow one deploy, as an install or as an upgrade.
  const previousDeployKey = `${deploy?.number} ${deploy?.phase === 'Deployed'}`;
  // The deploy under way may also have created an object, such as a password, that the waiting render looked for.
  const isReusable = async ({ inputs, previousDeployKey: key }: NewestRender): Promise<boolean> =>
    (await inputs.isUpToDate(digest, request, context)) &&
    (isNewestDeployed(target) || (key === previousDeployKey && (await inputs.areLookupsUnchanged(context, true))));
  if (newest !== undefined && (await isReusable(newest))) {
    run.redaction.include(newest.redaction);
    return newest;
  }

  target.newest = undefined;
  const redaction = new Redaction();
  await redaction.addReferences(spec, loaded);
  const render = async (asked: RenderRequest, trace: Trace): Promise<Rendered> => {
    await renderStarts.run(run.app.metadata.namespace, run.signal, setImmediate);
    return run.timed('render', () => run.services.renderer.render(asked, trace));
  };
  const versions = await versionsDigestOf(request, spec);
  const job = {
    context,
    request,
    key: run.key,
    digest,
    versions,
    filesDigest,
    placement: placementOf(context, spec, target.cluster),
    current: current?.release,
    // The live objects hold the values only of a deploy that is Deployed.
    unopened: deploy?.phase === 'Deployed' ? target.unopened : undefined,
    render,
    redaction,
  };
  const maskSecrets = (): void => run.redaction.include(redaction);
  const { inputs, result } = await nextRelease(job).finally(maskSecrets);
  const isNew = !(result instanceof Failure) && result.release !== current?.release && !result.replacesLost;
  // `changesOnlyAnUpgrade` compares later inputs with what those of an install would render as an upgrade.
  if (isNew && result.kind === 'install' && inputs.trace.readsRelease) {
    result.release.upgradeDigest ??= await upgradeDigestOf(job, result.release, result.renderedAs).finally(maskSecrets);
  }
  // A password that is generated once and looked up from then on differs only until it is deployed.
  const varying = isNew && !inputs.lookups.missedOwnObject ? describeVarying(result.release) : undefined;
  if (varying !== undefined) run.event('Warning', 'RenderNotRepeatable', varying);
  return (target.newest = {
    inputs,
    versions,
    redaction,
    result,
    previousDeployKey,
    hasGenerators: !!request.generated?.length,
  });
}
