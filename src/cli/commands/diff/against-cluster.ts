import { appKey, type App } from '../../../api/app.ts';
import { messageOf } from '../../../api/failure.ts';
import { parseAppSpec, type AppSpec } from '../../../api/spec/app.ts';
import type { ApplyOptions } from '../../../api/spec/deploy.ts';
import { shortRevision } from '../../../api/wording.ts';
import { HelmLookups } from '../../../app/observe/lookup.ts';
import type { DiffResult } from '../../../apply/diff/report.ts';
import { planFor } from '../../../apply/plan/plan.ts';
import { Preview } from '../../../apply/preview/preview.ts';
import { isCommitId } from '../../../fetch/git/refs.ts';
import { describeVarying } from '../../../render/differences.ts';
import { needsClusterFacts } from '../../../render/renderer.ts';
import { releaseNameOf, type Rendered } from '../../../render/request.ts';
import type { Layer } from '../../../render/values/merge.ts';
import { withCluster, isStackApp } from '../../cluster/target.ts';
import { overridesOf } from '../../local/overrides.ts';
import { withLocalRenderer, type LocalRenderer } from '../../local/renderer.ts';
import { inlineStackSource } from '../../local/stack-files.ts';
import { withDryRun, type DryRun } from './access.ts';
import type { DiffFlags, Operands } from './flags.ts';
import { readProposedApp } from './proposed-app.ts';
import { withSourcesAt, type SourceOverride } from './sources.ts';

const STACK_NOTE =
  'instances are rendered again from the new files. For what changes in one: towline diff KIND/NAME DIR';

interface RenderContext {
  context: DryRun['context'];
  renderer: LocalRenderer;
}

export async function compareWithCluster({ reference, dir }: Operands, flags: DiffFlags): Promise<DiffResult> {
  const overrides = await overridesOf(flags);
  return withCluster(flags, async (session) => {
    const proposed = await readProposedApp(session, reference, flags);
    const { app, spec, stored } = proposed;
    return withDryRun(session, proposed, ({ context, notes }) =>
      withLocalRenderer(proposed, async (renderer): Promise<DiffResult> => {
        const renderContext = { context, renderer };
        // Pack the folder as towline stack install does, because the definitions embed the files of an inline stack.
        const isInlineStack = isStackApp(app) && spec.fetch.length === 1 && spec.fetch[0]?.inline !== undefined;
        const fetch = isInlineStack && dir !== undefined ? [await inlineStackSource(dir)] : spec.fetch;
        const rendered = await render(renderContext, { ...spec, fetch }, { dir, ref: flags.ref }, overrides);
        const { owner, options, cluster } = context;
        for (const check of options.healthChecks ?? []) (await import('../../../apply/health/cel.ts')).compile(check);
        const placement = { owner, options, defaultNamespace: rendered.defaultNamespace };
        const plan = await planFor(rendered.objects, placement, cluster.discovery, false);
        const changes = await new Preview(context, plan).changes();
        const remarks = [
          await learnDeployedSecrets(renderContext, stored),
          describeVarying(rendered),
          describeWait(spec, stored),
          describeMissingObjects(options, stored),
          isStackApp(app) && dir !== undefined ? STACK_NOTE : undefined,
        ];
        const label = [dir, flags.ref].filter(Boolean).join(' at ') || rendered.revision;
        return {
          title: `App ${appKey(app.metadata)} with ${label}`,
          changes,
          notes: [...notes, ...remarks.flatMap((remark) => remark ?? [])],
          secretTexts: [...renderer.secretTexts],
        };
      }),
    );
  });
}

async function render(
  { context, renderer }: RenderContext,
  spec: AppSpec,
  sourceOverride: SourceOverride,
  overrides?: Layer[],
): Promise<Rendered & { revision: string; defaultNamespace: string }> {
  const { discovery, namespace } = context.cluster;
  const placed = { ...spec, defaultNamespace: spec.defaultNamespace ?? spec.cluster?.namespace ?? namespace };
  const app = { metadata: context.app.metadata, spec: placed };
  const defaultNamespace = releaseNameOf(app).namespace;
  const cluster = needsClusterFacts(spec)
    ? { version: await discovery.version(Infinity), groupVersions: (await discovery.apis()).groupVersions }
    : undefined;
  const lookups = new HelmLookups(context.options.confine && defaultNamespace);
  try {
    return await withSourcesAt(spec.fetch, sourceOverride, renderer.downloader, async (sources) => ({
      ...(await renderer.render({
        app,
        sources,
        cluster,
        overrides,
        openCluster: () => lookups.open(context.client),
      })),
      revision: sources.map(({ revision }) => revision).join(','),
      defaultNamespace,
    }));
  } finally {
    for (const text of lookups.secretTexts) renderer.secretTexts.add(text);
  }
}

/**
 * Renders the deployed commit to learn the secrets that only it decrypts, since live objects may contain them.
 * Returns a note if that render fails.
 */
async function learnDeployedSecrets(
  renderContext: RenderContext,
  stored: App | undefined,
): Promise<string | undefined> {
  if (stored?.status?.appliedRevision === undefined || !stored.spec.template?.some(({ sops }) => sops))
    return undefined;
  const ref = stored.status.appliedRevision.split(',')[stored.spec.fetch.findIndex(({ git }) => git)];
  try {
    await render(renderContext, parseAppSpec(stored.spec), { ref: ref && isCommitId(ref) ? ref : undefined });
    return undefined;
  } catch (error) {
    return `the deployed revision does not render, so secrets that only it decrypts are masked only in Secrets: ${messageOf(error)}`;
  }
}

function describeWait(
  { paused, canceled, approval, windows = [] }: AppSpec,
  stored: App | undefined,
): string | undefined {
  if (paused || canceled) return 'the App is paused, so nothing happens until it is resumed';
  const hold = stored?.status?.hold;
  if (hold)
    return `the App is rolled back, so ${shortRevision(hold.heldBack)} waits for a newer commit or towline resume`;
  if (approval === 'manual') return 'a new revision waits for towline approve';
  return windows.length > 0 ? "a new revision waits for the App's windows" : undefined;
}

function describeMissingObjects({ drift }: ApplyOptions, stored: App | undefined): string | undefined {
  if (drift === 'correct' || !stored?.status?.components?.some(({ health }) => health === 'Missing')) return undefined;
  return `with drift: ${drift}, an object that someone deleted is created again only when the App's files or values change`;
}
