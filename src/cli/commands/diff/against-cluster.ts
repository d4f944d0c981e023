import { appKey, type App } from '../../../api/app.ts';
import { Failure, messageOf } from '../../../api/failure.ts';
import { isKeyed, Key } from '../../../api/key.ts';
import type { Deploy } from '../../../api/record.ts';
import { parseAppSpec, type AppSpec } from '../../../api/spec/app.ts';
import type { ApplyOptions } from '../../../api/spec/deploy.ts';
import { shortVersion } from '../../../api/wording.ts';
import { adoptDigests } from '../../../app/observe/digests.ts';
import { nextRelease, type NextRelease } from '../../../app/observe/next-release.ts';
import type { RenderJob } from '../../../app/observe/render-release.ts';
import { placementOf, renderTargetOf } from '../../../app/observe/sources.ts';
import { releaseFrom } from '../../../app/observe/stored-release.ts';
import { Redaction } from '../../../app/redaction.ts';
import { withLiveValues } from '../../../app/storage/recover.ts';
import { SecretStorage } from '../../../app/storage/secret-storage.ts';
import { loadRender } from '../../../app/storage/stored-render.ts';
import { reportOf, type PlannedChange } from '../../../apply/diff/report.ts';
import { Preview } from '../../../apply/preview/preview.ts';
import { planRelease } from '../../../apply/release.ts';
import { whatEndsHold } from '../../../client/request-result.ts';
import { suggestFor } from '../../../host/suggest.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { describeVarying } from '../../../render/differences.ts';
import type { Layer } from '../../../render/values/merge.ts';
import { isStackApp, withCluster } from '../../cluster/target.ts';
import { describeGiven, type LocalAnswer } from '../../local/generators.ts';
import { overridesOf } from '../../local/input.ts';
import { withLocalRenderer, type LocalRenderer } from '../../local/renderer.ts';
import { inlineStackSource } from '../../local/stack.ts';
import { changesSinceDeploy, deployedCommitOf } from './deployed-answers.ts';
import { withDryRun, type DryRunContext } from './dry-run.ts';
import type { DiffFlags, Operands } from './flags.ts';
import type { Comparison } from './generated.ts';
import { describePromotion, reportedPinsOf } from './promotion.ts';
import { readProposedApp, type ProposedApp } from './proposed-app.ts';
import { withSourcesAt, type SourceOverride } from './sources.ts';

const STACK_NOTE =
  'instances are rendered again from the new files. For what changes in one: towline diff KIND/NAME DIR';
const UNREADABLE_NOTE =
  'the stored render cannot be read, so random values show as changes even if no release would start';
const SEALED_NOTE =
  'some sealed values are random or in no live object, so a change to nothing but them would not show here';

type Stored = Pick<RenderJob, 'current' | 'unopened'> & { hasBlindSpots?: boolean };

interface RenderContext {
  /** No user has the agent's key. This one makes digests that can be compared with each other. */
  key: Key;
  context: DryRunContext;
  renderer: LocalRenderer;
}

/** Compares the next release with the live objects. */
export async function compare({ reference, dir }: Operands, flags: DiffFlags): Promise<Comparison> {
  const overrides = await overridesOf(flags);
  return withCluster(flags, async (session) => {
    const proposed = await readProposedApp(session, reference, flags);
    const { app, spec, stored } = proposed;
    return withDryRun(session, proposed, (context, rightsNote) =>
      withLocalRenderer({ ...proposed, cloud: context.cloud }, async (renderer): Promise<Comparison> => {
        const renderContext = { context, renderer, key: Key.temporary() };
        // Pack the folder as towline stack install does, because the definitions embed the files of an inline stack.
        const isInlineStack = isStackApp(app) && spec.fetch.length === 1 && spec.fetch[0]?.inline !== undefined;
        const fetch = isInlineStack && dir !== undefined ? [await inlineStackSource(dir)] : spec.fetch;
        const [deploy] = context.store.record.deploys ?? [];
        const known = (deploy && (await readRelease(renderContext, session.client, deploy))) ?? { current: undefined };
        const source = { dir, ref: flags.ref, pins: reportedPinsOf(proposed) };
        const next = await render(renderContext, { ...spec, fetch }, source, overrides, known);
        const { release, revision, generated } = next;
        const lookedUp = generated.filter(({ isGiven }) => !isGiven);
        const current = next.replacesLost ? release : known.current;
        const changes = await changesOf(context, next, { ...known, current });
        const notes = [
          rightsNote,
          ...generated.filter(({ isGiven }) => isGiven).map(describeGiven),
          await learnDeployedSecrets(renderContext, stored),
          release === current ? undefined : describeVarying(release),
          deploy && !current && release.varying?.length ? UNREADABLE_NOTE : undefined,
          release === current && known.hasBlindSpots ? SEALED_NOTE : undefined,
          describePromotion(proposed, dir !== undefined || flags.ref !== undefined),
          describeWait(proposed),
          describeMissingObjects(context.options, stored),
          isStackApp(app) && dir !== undefined ? STACK_NOTE : undefined,
        ];
        const label = [dir, flags.ref].filter(Boolean).join(' at ') || revision;
        return {
          title: `App ${appKey(app.metadata)} with ${label}`,
          changes,
          generated: await changesSinceDeploy(lookedUp, stored, renderer, dir),
          notes: notes.filter((note) => note !== undefined),
          secretTexts: [...renderer.secretTexts],
        };
      }),
    );
  });
}

async function changesOf(
  context: DryRunContext,
  { release, kind }: NextRelease,
  { current, unopened }: Stored,
): Promise<PlannedChange[]> {
  const { store, cluster } = context;
  const [deploy] = store.record.deploys ?? [];
  const isDeployed = deploy?.phase === 'Deployed';
  // With no stored render to compare with, a Job's keyed digest is taken to stand for its manifest.
  adoptDigests(store, current ?? release, true);
  adoptDigests(store, release, false);
  const unfinished = isDeployed ? undefined : deploy?.kind;
  if (!current && !unopened && isKeyed(deploy?.change) && release.change !== undefined) {
    // Nor can the id of the change be checked. It is taken to be the same unless an object changes.
    const asDeployed = await planRelease({ ...release, change: deploy?.change }, cluster.discovery);
    const changes = await new Preview(context, asDeployed).changes(unfinished);
    if (!reportOf({ title: '', changes, notes: [], secretTexts: [] }).changed) return changes;
  }
  const preview = new Preview(context, release, isDeployed ? current : undefined);
  return preview.changes(release === current ? unfinished : kind);
}

/** Undefined if the stored render is gone, or may not be read by the user. Sealed values come from the live objects. */
async function readRelease(
  { context, renderer, key }: RenderContext,
  client: KubeClient,
  deploy: Deploy,
): Promise<Stored | undefined> {
  try {
    const sealed = await loadRender(new SecretStorage(client, context.app.metadata, 'render'), deploy, undefined);
    if (sealed.masked?.length && deploy.phase !== 'Deployed') return undefined;
    const stored = await withLiveValues(sealed, context);
    for (const text of stored.secretTexts) renderer.secretTexts.add(text);
    if (stored.masked?.length) return { current: undefined, unopened: stored, hasBlindSpots: true };
    const hasBlindSpots = sealed.varying?.some(({ index }) => sealed.masked?.includes(index));
    return { current: await releaseFrom(stored, deploy, context, key, new Redaction()), hasBlindSpots };
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/** The release that the agent would deploy next, which is `current` if nothing has changed. */
async function render(
  { context, renderer, key }: RenderContext,
  spec: AppSpec,
  sourceOverride: SourceOverride,
  overrides?: Layer[],
  stored: Stored = { current: undefined },
): Promise<NextRelease & { revision: string; generated: LocalAnswer[] }> {
  const redaction = new Redaction();
  const target = await renderTargetOf(context, spec, context.cluster);
  try {
    return await withSourcesAt(spec.fetch, sourceOverride, renderer.downloader, async (sources) => {
      const { references, downloader: download } = renderer;
      const generated = await renderer.generate({ ...target, sources, overrides, pins: sourceOverride.pins });
      const request = { ...target, sources, generated, overrides, references, download, signal: context.signal };
      const placement = placementOf(context, spec, context.cluster);
      // The digests of local files equal none that the agent has recorded, so only the objects are compared.
      const job = { ...stored, context, request, key, digest: '', filesDigest: '', placement, redaction };
      const { result } = await nextRelease({ ...job, render: (asked, trace) => renderer.render(asked, trace) });
      if (result instanceof Failure) throw result;
      return { ...result, generated, revision: sources.map(({ revision }) => revision).join(',') };
    });
  } finally {
    for (const text of redaction.inputTexts) renderer.secretTexts.add(text);
  }
}

/**
 * Renders the deployed commit to learn the secrets that only it decrypts, since live objects may contain them.
 * Returns a note if that render fails.
 */
async function learnDeployedSecrets(renderContext: RenderContext, stored?: App): Promise<string | undefined> {
  if (stored?.status?.appliedRevision === undefined || !stored.spec.template?.some(({ sops }) => sops))
    return undefined;
  try {
    await render(renderContext, parseAppSpec(stored.spec), { ref: deployedCommitOf(stored) });
    return undefined;
  } catch (error) {
    return `the deployed revision does not render, so secrets that only it decrypts are masked only in Secrets: ${messageOf(error)}`;
  }
}

function describeWait({ spec, stored }: ProposedApp): string | undefined {
  const { paused, canceled, approval, windows = [] } = spec;
  if (paused || canceled) return 'the App is paused, so nothing happens until it is resumed';
  const hold = stored?.status?.hold;
  if (stored && hold) {
    const heldBack = shortVersion({ revision: hold.heldBack, images: hold.images });
    return `the App is rolled back from ${heldBack}. That hold ends with ${whatEndsHold(hold.images)}, or with: ${suggestFor(stored, 'resume')}`;
  }
  if (approval === 'manual') return 'a new revision waits for towline approve';
  return windows.length > 0 ? "a new revision waits for the App's windows" : undefined;
}

function describeMissingObjects({ drift }: ApplyOptions, stored: App | undefined): string | undefined {
  if (drift === 'correct' || !stored?.status?.components?.some(({ health }) => health === 'Missing')) return undefined;
  return `with drift: ${drift}, an object that someone deleted is created again only by the next release`;
}
